# SPDX-License-Identifier: GPL-2.0
"""Debian's Prometheus, promtool and node_exporter, on the loopback interface."""

import json
import os
import re
import socket
import subprocess
import threading
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Mapping, NamedTuple

from lib.daemon import Daemon
from lib.harness import BUILD, PATIENCE_S, ROOT, Json, attempt, defer, equal, run, scratch, spawn
from lib.harness import wait_for

PROGRAMS = ROOT / "build/prometheus/usr/bin"
PROMTOOL = PROGRAMS / "promtool"
NODE_EXPORTER = ROOT / "build/bench/usr/bin/prometheus-node-exporter"

os.environ["no_proxy"] = "*"


class Series(NamedTuple):
    name: str
    labels: tuple[tuple[str, str], ...]


class Scrape(dict[Series, float]):
    def __init__(self, text: str) -> None:
        self.text = text
        for line in text.splitlines():
            if line.startswith("#"):
                continue
            name, pairs, value = re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", line)[0]
            labels = [(key, re.sub(r"\\(.)", r"\1", label))
                      for key, label in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', pairs) if label]
            series = Series(name, tuple(sorted(labels)))
            assert series not in self, f"twice: {line}"
            self[series] = float(value)

    def select(self, name: str, **labels: str) -> dict[Series, float]:
        """The name is without rdmascope_."""
        return {series: value for series, value in self.items()
                if series.name == f"rdmascope_{name}" and set(labels.items()) <= {*series.labels}}

    def one(self, name: str, **labels: str) -> float:
        values = list(self.select(name, **labels).values())
        assert len(values) < 2, f"{len(values)} series of {name}"
        return values[0]

    def labelled(self, name: str, label: str, **labels: str) -> set[str]:
        return {dict(series.labels)[label] for series in self.select(name, **labels)}


def lint(text: str) -> None:
    result = attempt(PROMTOOL, "check", "metrics", input=text)
    equal((result.returncode, result.stdout + result.stderr), (0, ""))


def replayed(recording: str) -> str:
    return run(BUILD / "rdmascope", "replay", "--view", "metrics", "-", input=recording)


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return "%s:%d" % probe.getsockname()


def get(url: str) -> str:
    """Empty while nothing answers."""
    try:
        with urllib.request.urlopen(url, timeout=4 * PATIENCE_S) as answer:
            text: str = answer.read().decode()
            return text
    except OSError:
        return ""


class Pages(ThreadingHTTPServer):
    """Serves texts by their paths, and status 503 for the rest."""
    request_queue_size = 1024

    def __init__(self, pages: Mapping[str, str]) -> None:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                page = served.get(self.path)
                self.send_response(200 if page else 503)
                self.end_headers()
                self.wfile.write((page or "").encode())

            def log_message(self, *_: object) -> None:
                pass

        self.pages = served = dict(pages)
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        serve(self)


def serve(server: ThreadingHTTPServer) -> None:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    defer(server.server_close)
    defer(server.shutdown)


class Prometheus:
    def __init__(self, targets: list[Json], interval_s: int = 1, **config: object) -> None:
        """Each target is an entry of static_configs."""
        directory, address = scratch(), free_address()
        self.url = f"http://{address}"
        (directory / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": f"{interval_s}s", "scrape_timeout": f"{interval_s}s",
                       "evaluation_interval": f"{interval_s}s"},
            "scrape_configs": [{"job_name": "rdmascope", "static_configs": targets}], **config}))
        with (directory / "log").open("w") as log:
            self.process = spawn(
                PROGRAMS / "prometheus", f"--config.file={directory}/prometheus.yml",
                f"--storage.tsdb.path={directory}/data", f"--web.listen-address={address}",
                "--scrape.discovery-reload-interval=1ms", stderr=log)
        wait_for(lambda: self.process.poll() is not None or get(f"{self.url}/-/ready"),
                 patience_s=4 * PATIENCE_S)
        assert self.process.poll() is None, (directory / "log").read_text()

    def api(self, path: str, **parameters: object) -> Any:
        answer = get(f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert answer, f"refused: {parameters}"
        return json.loads(answer)["data"]

    def query(self, query: str) -> list[Json]:
        result: list[Json] = self.api("query", query=query)["result"]
        return result

    def number(self, query: str) -> float:
        return float(self.query(f"{query} or vector(0)")[0]["value"][1])

    def fleet(self, *arguments: object) -> "subprocess.CompletedProcess[str]":
        return attempt(BUILD / "rdmascope", "fleet", "--prometheus", self.url, *arguments)

    def verdict(self, *arguments: object) -> Json:
        result = self.fleet("--json", *arguments)
        assert result.stdout and not result.stderr, result.stderr
        verdict: Json = json.loads(result.stdout)
        equal(("healthy", "degraded", "critical", "unknown")[result.returncode], verdict["status"])
        return verdict


def start_node_exporter(sysfs: object = "/sys") -> str:
    """Its URL, once it answers."""
    address = free_address()
    spawn(NODE_EXPORTER, "--collector.disable-defaults", "--collector.infiniband",
          "--web.disable-exporter-metrics", f"--web.listen-address={address}",
          f"--path.sysfs={sysfs}", stderr=subprocess.DEVNULL)
    wait_for(lambda: get(f"http://{address}/metrics"))
    return f"http://{address}/metrics"


def infiniband_series(url: str) -> dict[Series, float]:
    return {series: value for series, value in Scrape(get(url)).items()
            if series.name.startswith("node_infiniband_")}


def differences(daemon: Daemon, theirs: Mapping[Series, float]) -> set[tuple[Series, float]]:
    """Debian's node_exporter is older than the series that come from hw_counters/."""
    ours = Scrape(daemon.text("/metrics?compat=node_exporter"))
    newer = re.findall(r"^# HELP (\w+) From hw_counters/", ours.text, re.MULTILINE)
    return {item for item in ours.items() if item[0].name not in newer} ^ set(theirs.items())
