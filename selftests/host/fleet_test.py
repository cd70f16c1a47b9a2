# SPDX-License-Identifier: GPL-2.0
"""rdmascope fleet, the rules and the dashboard, against Debian's Prometheus."""

import base64
import json
import re
import socket
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Optional

from cluster.cases import CASES
from cluster.nodes import Clusters
from cluster.samples import node_with_everything
from lib.harness import (BUILD, LONG, ROOT, attempt, becomes, defer, equal, main, pick, run,
                         scratch, wait_for)
from lib.prometheus import PROMTOOL, Pages, Prometheus, free_address, replayed, serve
from lib.tree import one_port

RULES = ROOT / "packaging/prometheus/rdmascope.rules.yml"
QUICK = ("slow_receiver", "switch_dies", "routes_collide", "common_peer_is_missing", "incast",
         "late_receives", "two_subnets_have_the_same_lids")
SECRET = "hunter2"


def check_dashboard(prometheus: Prometheus) -> None:
    dashboard = json.loads((ROOT / "packaging/grafana/rdmascope.json").read_text())
    values = {"instance": ".+", "top": "10", "__rate_interval": "1m"}
    for panel in dashboard["panels"]:
        for target in panel.get("targets", ()):
            query = re.sub(r"\$(\w+)", lambda name: values[name[1]], target["expr"])
            labels = wait_for(lambda: (query, prometheus.query(query)[0]))[1]["metric"]
            assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= {*labels}, query

    metric, label = re.findall(r"label_values\((\w+), (\w+)\)", json.dumps(dashboard))[0]
    assert "full" in prometheus.api(f"label/{label}/values", **{"match[]": metric})


def check_rules(prometheus: Prometheus) -> None:
    """promtool's tests make their own series, and would not notice a name that no node has."""
    for name in set(re.findall(r"\brdmascope_\w+(?![\w:])", RULES.read_text())):
        assert prometheus.query(f"last_over_time({name}[1h])"), name
    equal({rule["lastError"] for group in prometheus.api("rules")["groups"]
           for rule in group["rules"] if rule["health"] == "err"}, set())


def check_screen(clusters: Clusters) -> None:
    result = clusters.prometheus.fleet(*clusters.only("slow_receiver"))
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    equal((result.returncode, lines[0][:8]), (1, "DEGRADED"))
    assert {"root node2 mlx5_0/1", "suffer node0, node1, node4"} <= {*lines}, result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80, result.stdout


def check_the_past(clusters: Clusters) -> None:
    """The root stops answering, and then only a past time still has it."""
    def now() -> list[object]:
        root = clusters.prometheus.verdict("--match", '{cluster="slow_receiver"}')["roots"][0]
        return [root["blame"], root["nodes"], [row["node"] for row in root["unseen"]]]

    del clusters.server.pages["/slow_receiver/2"]
    becomes(now, ["missing", [], ["node2"]])
    CASES["slow_receiver"]().check(clusters.prometheus.verdict(*clusters.only("slow_receiver")))


def test_on_a_real_prometheus() -> None:
    """One test, since Prometheus takes long to start."""
    cases = {name: make() for name, make in CASES.items() if LONG or name in QUICK}
    address = free_address()
    pages = Pages({"/full": replayed(node_with_everything()), "/web": "requests_total 1\n"})
    one_port().watch("--listen", address, "--set", "sample.interval_ms=1000")
    clusters = Clusters({name: case.nodes for name, case in cases.items()}, 2, [
        {"targets": [address]},
        *({"targets": [pages.address],
           "labels": {"instance": name, "job": "pods", "__metrics_path__": f"/{name}"}}
          for name in ("full", "web", "dead_web"))], rule_files=[str(RULES)])

    for name, case in cases.items():
        print(f"# {name}")
        case.check(clusters.prometheus.verdict(*clusters.only(name)))
    check_screen(clusters)
    check_the_past(clusters)
    check_dashboard(clusters.prometheus)
    check_rules(clusters.prometheus)

    # In a job that has other programs too, a target that has never answered is no missing node.
    becomes(lambda: pick(clusters.prometheus.verdict("--match", 'job="pods"')["nodes"],
                         "total", "degraded"), (1, 1))
    for arguments, named in ((("--match", "cluster="), "parse error"),
                             (("--match", 'cluster="none"'), "no rdmascope_status series"),
                             (("--at", "2 days ago"), "no rdmascope_status series")):
        refused(named, "--prometheus", clusters.prometheus.url, *arguments)


def test_rules_and_example() -> None:
    tests = ROOT / "selftests/cluster/rules_test.yml"
    run(PROMTOOL, "test", "rules", tests)
    run(PROMTOOL, "check", "config", RULES.with_name("prometheus.yml"))
    for name in re.findall(r"- (?:alert|record): (\S+)", RULES.read_text()):
        assert name in tests.read_text(), f"{name} has no test"


def refused(named: str, *arguments: object) -> None:
    result = attempt(BUILD / "rdmascope", "fleet", *arguments, stdin=subprocess.DEVNULL)
    equal((result.returncode, result.stdout, result.stderr.count("\n")), (3, "", 1))
    assert named in result.stderr and SECRET not in result.stderr, result.stderr


class Impostor(ThreadingHTTPServer):
    """Answers /STATUS/BODY/ with that status and body, and keeps the last credentials."""
    BODIES = {"page": f"<html>{SECRET}</html>", "other": json.dumps({"error": SECRET}),
              "cut": '{"status":"success","data":{"resultType":"vector","result":[',
              "part": json.dumps({"status": "success", "warnings": ["store b is down"],
                                  "data": {"resultType": "vector", "result": [
                                      {"metric": {"instance": "a\x1b"}, "value": [9, "0"]}]}})}

    def __init__(self, certificate: Optional[Path] = None) -> None:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                _, status, body, *_ = self.path.split("/")
                credentials[:] = [self.headers["Authorization"]]
                self.send_response(int(status))
                self.send_header("Location", f"/200/{SECRET}")
                self.end_headers()
                self.wfile.write(Impostor.BODIES[body].encode())

            def log_message(self, *_: object) -> None:
                pass

        credentials: list[Optional[str]] = []
        super().__init__(("127.0.0.1", 0), Handler)
        self.credentials, self.address = credentials, f"127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            context.load_verify_locations(certificate)
            context.verify_mode = ssl.CERT_REQUIRED
            self.socket = context.wrap_socket(self.socket, server_side=True)
        serve(self)


def test_mistakes_show_no_password() -> None:
    closed = socket.socket()
    defer(closed.close)
    closed.bind(("127.0.0.1", 0))
    address = "%s:%d" % closed.getsockname()
    url = f"http://ana:{SECRET}@{address}"

    refused("no server given")
    refused("goes after --prometheus", url)
    refused("unknown option '--url'", f"--url={url}")
    refused("must begin with http://", "--prometheus", url.removeprefix("http://"))
    refused("bad URL", "--prometheus", f"{url}x")
    refused("%2F", "--prometheus", f"http://{address}/{SECRET}@{address}")
    refused("--at", "--prometheus", url, "--at", "soon")
    refused("No such file", "--prometheus", url, "--token-file", scratch() / SECRET)
    refused(f"cannot reach http://{address}/: Connection refused",
            "--prometheus", f"{url}?token={SECRET}")


def test_servers_that_are_no_prometheus() -> None:
    server, directory = Impostor(), scratch()
    for path, named in (("200/page", "does not answer as Prometheus"), ("302/page", "redirects"),
                        ("200/other", "does not answer as Prometheus"), ("404/page", "base URL"),
                        ("200/cut", "does not answer as Prometheus"), ("401/other", "credentials")):
        refused(named, "--prometheus", f"http://ana:{SECRET}@{server.address}/{path}")
    basic = "Basic " + base64.b64encode(f"ana:{SECRET}".encode()).decode()
    equal(server.credentials, [basic])

    for option, text, sent in (
            ("token", f"{SECRET}\r\n", f"Bearer {SECRET}"),
            ("netrc", f"machine 127.0.0.1 login ana password {SECRET}\n", basic)):
        (directory / option).write_text(text)
        refused("status 403", "--prometheus", f"http://{server.address}/403/page",
                f"--{option}-file", directory / option)
        equal(server.credentials, [sent])


def test_a_partial_answer_is_marked() -> None:
    result = attempt(BUILD / "rdmascope", "fleet", "--prometheus",
                     f"http://{Impostor().address}/200/part")
    equal(result.returncode, 3)
    assert "store b is down" in result.stdout and "a\\x1b" in result.stdout, result.stdout


def test_tls() -> None:
    certificate = scratch() / "server.pem"
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=test", "-addext",
        "subjectAltName=IP:127.0.0.1", "-keyout", certificate, "-out", certificate)
    url = f"https://ana:{SECRET}@{Impostor(certificate).address}/503/page"
    refused("not trusted", "--prometheus", url)
    refused("no whole answer", "--prometheus", url, "--ca-file", certificate)
    refused("status 503", "--prometheus", url, "--ca-file", certificate, "--cert-file", certificate)
    refused("plain http", "--prometheus", f"https://{Impostor().address}")


main()
