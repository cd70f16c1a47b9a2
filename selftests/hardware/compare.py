# SPDX-License-Identifier: GPL-2.0
"""
Holds rdmascope against `rdma`, perfquery and perftest on this machine's own adapters.

It loads, resets and configures nothing. Its only traffic is 1,000 small writes from
each active port to itself. It needs nothing of the lab, and so prints its own KTAP.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Callable

from lib.daemon import Client, Daemon
from lib.harness import Json, attempt, run, scope, spawn, wait_for
from lib.perfquery import perfquery

SERVICE_SOCKET = Path("/run/rdmascope/api.sock")
WRITES, WRITE_BYTES = 1000, 1024

# Counters that the firmware refreshes only once a second must have had their turn.
SETTLE_S = 2


class Skip(Exception):
    """This adapter or machine cannot be held to that tool."""


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise Skip(f"{program} is not installed")


def fresh(daemon: Client, port: Json) -> Json:
    time.sleep(SETTLE_S)
    return daemon.await_samples(port["device"], 2, port["port"])


def bracket(daemon: Client, port: Json, read: Callable[[], dict[str, int]]) -> str:
    """Jobs may be running, so each of our readings must lie between two of the tool's."""
    before = read()
    ours = fresh(daemon, port)
    time.sleep(SETTLE_S)
    after = read()

    # A gauge, or a counter that has wrapped, can be anywhere.
    names = [name for name in before if before[name] <= after[name] and name in ours["raw"]
             and not name.startswith("active_")]
    wrong = {name: (before[name], ours["raw"][name], after[name]) for name in names
             if not before[name] <= ours["raw"][name] <= after[name]}
    assert not wrong, f"theirs, ours, theirs: {wrong}"
    assert names, "no counter in common"
    missing = sorted(set(before) - set(ours["raw"]))
    return f"{len(names)} counters" + (f"; not read: {' '.join(missing)}" if missing else "")


def counters_equal_rdma_statistic(daemon: Client, port: Json) -> str:
    def read() -> dict[str, int]:
        link = f"{port['device']}/{port['port']}"
        rows = json.loads(attempt("rdma", "-j", "statistic", "show", "link", link).stdout or "[]")
        if not rows:
            raise Skip("rdma shows no counters for it")
        return {name: value for name, value in rows[0].items()
                if name not in ("ifindex", "ifname", "port")}

    need("rdma")
    return bracket(daemon, port, read)


def counters_equal_perfquery(daemon: Client, port: Json) -> str:
    if port["link_layer"] != "InfiniBand" or port["role"] != "physical":
        raise Skip("perfquery needs a physical InfiniBand port")
    need("perfquery")
    return bracket(daemon, port, lambda: perfquery(port["device"], port["port"]))


def regions_equal_rdma_resource(daemon: Client, port: Json) -> str:
    """Those that lived from before our listing until after it must be in it."""
    def theirs() -> set[tuple[int, int]]:
        rows = json.loads(run("rdma", "-j", "resource", "show", "mr", "dev", port["device"]))
        return {(row["mrn"], row["pid"]) for row in rows if "pid" in row}

    need("rdma")
    before = theirs()
    time.sleep(SETTLE_S)
    ours = {(row["mrn"], row["pid"]) for row in daemon.rows("mrs", device=port["device"])}
    lasting = before & theirs()
    if not lasting:
        raise Skip("no job holds a region on it")
    assert lasting <= ours, f"missing, as (mrn, pid): {sorted(lasting - ours)[:10]}"
    return f"{len(lasting)} regions"


def traffic_covers_perftest(daemon: Client, port: Json) -> str:
    need("ib_write_bw", "ss")
    if port["driver"] == "efa":
        raise Skip("EFA has no reliable connections")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        number = free.getsockname()[1]
    command = ("ib_write_bw", "-d", port["device"], "-i", port["port"], "-p", number, "-F",
               "-n", WRITES, "-s", WRITE_BYTES, *os.environ.get("PERFTEST_OPTIONS", "").split())

    before = fresh(daemon, port)["counters"]
    server = spawn(*command, stdout=subprocess.DEVNULL)
    wait_for(lambda: f":{number} " in run("ss", "-ltn"))
    run(*command, "127.0.0.1")
    server.wait()
    after = fresh(daemon, port)["counters"]

    results = []
    if daemon.get("status")["module"]["in_use"]:
        seen = Counter(event["event"] for event in daemon.events(pid=server.pid))
        assert seen["mr_register"] == seen["mr_release"] > 0 and seen["qp_create"], seen
        results.append(f"{seen['mr_register']} of the server's regions came and went")
    # An adapter may leave what it sends to itself out of its bytes, but not out of its requests.
    if "rx_writes" in after:
        writes = after["rx_writes"]["total"] - before["rx_writes"]["total"]
        assert writes >= WRITES, f"{writes} writes were counted, and {WRITES} sent"
        results.append(f"{writes} writes counted, {WRITES} of them perftest's")
    if not results:
        raise Skip("its driver counts no writes, and the module is not in use")
    return "; ".join(results)


CHECKS = (counters_equal_rdma_statistic, counters_equal_perfquery, regions_equal_rdma_resource,
          traffic_covers_perftest)


def compare() -> bool:
    daemon = Client(SERVICE_SOCKET) if SERVICE_SOCKET.exists() else Daemon()
    ports = [port for port in daemon.rows("ports", state="ACTIVE")
             if port["role"] != "representor"
             and (port["device"] in sys.argv[1:] or not sys.argv[1:])]
    results: Counter[str] = Counter()

    print(f"KTAP version 1\n1..{len(ports) * len(CHECKS)}")
    for spot in daemon.get("status")["blind_spots"]:
        print(f"# blind spot: {spot}")
    for port in ports:
        for check in CHECKS:
            name = (f"{sum(results.values()) + 1} {port['device']}/{port['port']} "
                    f"({port['driver']}) {check.__name__}")
            try:
                outcome, line = "passed", f"ok {name} # {check(daemon, port)}"
            except Skip as reason:
                outcome, line = "skipped", f"ok {name} # SKIP {reason}"
            except AssertionError as error:
                outcome, line = "failed", f"not ok {name} # {' '.join(str(error).split())}"
            results[outcome] += 1
            print(line, flush=True)
    print(f"{results['passed']} passed, {results['failed']} failed, {results['skipped']} skipped"
          + ("" if ports else ": there is no active RDMA port"))
    return results["passed"] > 0 and not results["failed"]


if os.geteuid():
    sys.exit("run it as root: perfquery and other users' regions need that")
with scope():
    passed = compare()
sys.exit(not passed)
