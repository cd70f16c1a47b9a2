# SPDX-License-Identifier: GPL-2.0
"""What history adds to the daemon's work, by callgrind, and to its memory."""

import re
import sys
import time
from pathlib import Path

from lib.daemon import Daemon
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


def memory() -> None:
    """Two real daemons on a tree whose counters move, until a block has been packed."""
    def move(tick: int) -> None:
        tree.write({f"hca{port}/ports/1/counters/port_{name}": 2**32 + tick * tick * 1000
                    for port in range(PORTS)
                    for name in ("xmit_data", "rcv_data", "xmit_packets", "rcv_packets")})

    def usage(daemon: Daemon) -> dict[str, int]:
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        return {key: int(kb) for key, kb in re.findall(r"(VmHWM|RssAnon|RssFile):\s+(\d+)", status)}

    tree = Tree({})
    move(0)
    daemons = [tree.watch("--set", "sample.interval_ms=100", "--set", f"history.enabled={enabled}")
               for enabled in (0, 1)]
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < SECONDS + 20:
        move(int(elapsed * 10))
        time.sleep(0.1)
    without, with_history = map(usage, daemons)
    print("KiB added:", {key: with_history[key] - without[key] for key in without})


def all_work() -> None:
    work("idle")
    for rates in (TRAFFIC, BUSY):
        work(f"{len(rates)} counters move", "pace 100", "start 1 1000 0", *noise(PORTS, rates))


for part in (all_work, memory):
    if any(word in part.__name__ for word in sys.argv[1:] or [""]):
        with scope():
            part()
