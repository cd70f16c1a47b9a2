# SPDX-License-Identifier: GPL-2.0
"""What history adds to the daemon's work, by callgrind, and to its memory."""

import re
import time
from pathlib import Path

from lib.harness import attempt, scope, scratch
from lib.history import BUSY, PAST_NODE, START, noise, size_of
from lib.tree import Tree

SECONDS = 300
PORTS = 8
TRAFFIC = {name: BUSY[name] for name in ("tx_bytes", "rx_bytes", "tx_packets", "rx_packets",
                                         "rx_writes")}


def instructions(commands: list[str], seconds: int, enabled: int) -> tuple[int, int]:
    """And the store's size."""
    directory = scratch()
    result = attempt("valgrind", "--tool=callgrind", f"--callgrind-out-file={scratch()}/out",
                     PAST_NODE, directory, START, PORTS, f"history.enabled={enabled}",
                     input="\n".join([*commands, f"run {seconds}", "stop", ""]))
    counted = re.search(r"Collected : (\d+)", result.stderr)
    assert counted and not result.returncode, result.stderr
    return int(counted[1]), size_of(directory)


def work(label: str, *commands: str) -> None:
    """A longer run less a shorter one, which takes the start and the stop out."""
    runs = {(seconds, enabled): instructions(list(commands), seconds, enabled)
            for seconds in (20, 20 + SECONDS) for enabled in (0, 1)}
    added = [runs[seconds, 1][0] - runs[seconds, 0][0] for seconds in (20, 20 + SECONDS)]
    grown = runs[20 + SECONDS, 1][1] - runs[20, 1][1]
    print(f"{label}: {(added[1] - added[0]) / SECONDS / PORTS:,.0f} instructions and "
          f"{grown / SECONDS / PORTS:.0f} bytes per port and second", flush=True)


def memory(enabled: int) -> dict[str, int]:
    """The real daemon, on a tree whose counters move, until a block has been packed."""
    names = ("port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets")
    tree = Tree({})
    daemon = None
    for tick in range(3200):
        tree.write({f"hca{port}/ports/1/counters/{name}": 2**32 + tick * tick * 1000
                    for port in range(PORTS) for name in names})
        daemon = daemon or tree.watch("--set", "sample.interval_ms=100",
                                      "--set", f"history.enabled={enabled}")
        time.sleep(0.1)
    assert daemon
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return {key: int(kb) for key, kb in re.findall(r"(VmHWM|RssAnon|RssFile):\s+(\d+)", status)}


with scope():
    jobs = [f"start {port + 1} 1000 {port}" for port in range(PORTS)]
    work("idle")
    work(f"{len(TRAFFIC)} counters move, one job", "pace 100", jobs[0], *noise(PORTS, TRAFFIC))
    work(f"{len(BUSY)} counters move, one job", "pace 100", jobs[0], *noise(PORTS, BUSY))
    work(f"{len(BUSY)} counters move, a job on each port", "pace 100", *jobs, *noise(PORTS, BUSY))
    without, with_history = memory(0), memory(1)
    print("memory in KiB:", {key: with_history[key] - without[key] for key in without})
