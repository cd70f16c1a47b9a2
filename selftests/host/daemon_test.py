# SPDX-License-Identifier: GPL-2.0
"""The daemon as a service: configuration, readiness, watchdog, sockets and shutdown."""

import json
import os
import signal
import socket
import subprocess
import urllib.error
import urllib.request

from lib.daemon import Connection, Daemon
from lib.harness import (BUILD, PATIENCE_S, ROOT, becomes, equal, main, run, scratch, spawn)
from lib.tree import Tree, one_port


def test_configuration_as_people_save_it() -> None:
    tree = Tree({f"{name}/ports/1/counters/port_xmit_data": 1 for name in ("a0", "b0", "c0")})
    path = scratch() / "rdmascoped.conf"
    clean = "[sample]\ninterval_ms = 250\n[devices]\nexclude = a* c0\n"
    for content in [
        clean,
        clean.replace("\n", "\r\n"),
        "\ufeff" + clean,
        clean.upper(),
        clean.rstrip(),
        "\n\n  [ sample ]  \n\tinterval_ms=250 # fast\n\n[devices] ; these\n  exclude : a*, c0\n",
        "# a comment\n[sample]\ninterval_ms = \"250\"\n[devices]\nexclude = 'a*'\nexclude = c0\n",
        "sample.interval_ms = 250\ndevices.exclude = \"a*\" \"c0\"\n",
    ]:
        path.write_bytes(content.encode())
        ports = Daemon("--config", path, "--sysfs", tree.root).rows("ports")
        equal([(port["device"], port["sampling"]["interval_ms"]) for port in ports], [("b0", 250)])

    overridden = Daemon("--set", "sample.interval_ms=75", "--config", path, "--sysfs", tree.root)
    equal(overridden.port("b0")["sampling"]["interval_ms"], 75)


def test_shipped_configuration() -> None:
    """With every commented default switched on, it is still valid."""
    path = scratch() / "rdmascoped.conf"
    lines = (ROOT / "packaging/rdmascoped.conf").read_text().splitlines(keepends=True)
    path.write_text("".join(line.removeprefix(";") for line in lines))
    assert Daemon("--config", path, "--sysfs", one_port().root).port("hca0")


def test_readiness_watchdog_and_shutdown() -> None:
    path = scratch() / "notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(path))
        manager.settimeout(PATIENCE_S)
        daemon = Daemon("--sysfs", one_port().root,
                        env={"NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "400000"})
        messages: list[bytes] = []
        while b"READY=1" not in messages or messages.count(b"WATCHDOG=1") < 3:
            messages.append(manager.recv(256))

        stream = daemon.follow("--recent", 1)
        assert stream.stdout and "device_add" in stream.stdout.readline()
        daemon.process.send_signal(signal.SIGINT)
        while manager.recv(256) != b"STOPPING=1":
            pass
    equal(daemon.process.wait(PATIENCE_S), 0)
    assert not daemon.socket.exists()
    assert "has stopped" in stream.communicate()[1] and stream.returncode


def test_restart_after_a_crash() -> None:
    tree = one_port()
    crashed = tree.watch()
    crashed.process.kill()
    crashed.process.wait()
    spawn(Daemon.PROGRAM, "--config", "/dev/null", "--sysfs", tree.root, "--socket", crashed.socket,
          stderr=subprocess.DEVNULL)
    becomes(crashed.listening, True)
    assert crashed.port("hca0")


def test_socket_activation() -> None:
    path = scratch() / "passed.sock"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        daemon = spawn("sh", "-c", 'exec 3<&0; LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"', "sh",
                       Daemon.PROGRAM, "--config", "/dev/null", "--sysfs", one_port().root,
                       "--socket", path.parent / "unused.sock", stdin=listener,
                       stderr=subprocess.DEVNULL)
    assert "hca0" in run(BUILD / "rdmascope", "--socket", path, "ports")
    daemon.terminate()
    equal((daemon.wait(), os.listdir(path.parent)), (0, ["passed.sock"]))


def test_tcp_serves_only_metrics() -> None:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = "%s:%d" % probe.getsockname()
    one_port().watch("--listen", address)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = direct.open(f"http://{address}/metrics").read().decode().splitlines()
    assert 'rdmascope_port_tx_bytes_total{device="hca0",port="1"} 4000' in metrics
    try:
        status = direct.open(f"http://{address}/v1/jobs").status
    except urllib.error.HTTPError as error:
        status = error.code
    equal(status, 404)


def test_cli_and_curl_get_the_same() -> None:
    daemon = one_port().watch()
    for view in ("status", "jobs", "mrs", "qps"):
        equal(daemon.cli(view, "--json"), daemon.curl(f"/v1/{view}"))
    equal(json.loads(daemon.cli("ports", "--json"))["ports"][0]["raw"], {"port_xmit_data": 1000})
    equal(daemon.cli("ports").splitlines()[1].split()[:5],
          ["hca0/1", "unknown", "ACTIVE", "200", "Gb/s"])
    assert "3.91 KiB" in daemon.cli("ports", "--counters")
    assert "No RDMA ports on device x" in daemon.cli("ports", "--device", "x")


def test_streams_have_heartbeats_and_are_reaped() -> None:
    daemon = one_port().watch()

    def descriptors() -> int:
        links = (entry.path for entry in os.scandir(f"/proc/{daemon.process.pid}/fd"))
        return sum("socket" in os.path.realpath(link) for link in links)

    connection = Connection(daemon.socket)
    connection.request("GET", "/v1/events")
    response = connection.getresponse()
    equal(json.loads(response.readline())["event"], "heartbeat")
    before = descriptors()
    response.close()
    connection.close()
    becomes(descriptors, before - 1)


main()
