# SPDX-License-Identifier: GPL-2.0
"""The CPU time of the commands that ask about the past, as the table in docs/report.md."""

import resource
import time
from pathlib import Path

from lib.daemon import Daemon
from lib.harness import BUILD, attempt, run, scope, scratch
from lib.history import BUSY, PAST_NODE, noise, serve

# Ports, seconds, and jobs an hour.
NODES = {"2 ports, 15 min": (2, 900, 0), "8 ports, a day": (8, 86400, 20),
         "128 ports, an hour": (128, 3600, 0), "5,000 jobs in 2 h": (8, 7200, 2500)}
COMMANDS = ["why --at -9m", "why --since -1d", "jobs 7", "jobs --since -1d", "ports --since -1d",
            "history", "history --since -1d", "report", "report --since -1d"]


def node(ports: int, seconds: int, jobs: int) -> Daemon:
    """Job 7 suffers packet loss for 200 s, from ten minutes before the end."""
    directory = scratch()
    steady = {name: rate for name, rate in BUSY.items() if "pause" not in name}
    script = [*noise(ports, {**steady, "ecn_marked": 50, "cnp_sent": 20, "cnp_handled": 20}),
              "start 7 1000 0", f"churn {jobs}", f"run {seconds - 600}",
              "rate 0 sequence_naks 900", "run 200", "rate 0 sequence_naks 0", "end 7", "run 400",
              "stop", ""]
    run(PAST_NODE, directory, int(time.time()) - seconds, ports, input="\n".join(script))
    return serve(directory)


def spent_s(daemon: Daemon) -> float:
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return commands.ru_utime + commands.ru_stime + \
        sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def cost_ms(daemon: Daemon, command: str) -> float:
    before = spent_s(daemon)
    result = attempt(BUILD / "rdmascope", "--socket", daemon.socket, *command.split())
    assert result.stdout and not result.stderr, result
    return (spent_s(daemon) - before) * 1000


with scope():
    daemons = [node(*size) for size in NODES.values()]
    print("| |", " | ".join(NODES), "|\n|---" + "|--:" * len(NODES) + "|")
    for line in COMMANDS:
        costs = (min(cost_ms(daemon, line) for _ in range(3)) for daemon in daemons)
        print(f"| `{line}` |", " | ".join(f"{cost:.0f}" for cost in costs), "|")
