# SPDX-License-Identifier: GPL-2.0
"""Counts work under the lab's --icount, where a nanosecond of run time is one instruction."""

import os
import re
import resource
import subprocess
from pathlib import Path
from typing import Callable, NamedTuple

EVERYONE = "[0-9]*"


class Work(NamedTuple):
    instructions: int
    wakeups: int


def report(what: str, value: float, unit: str = "instructions") -> None:
    print(f"{what:<68} {value:>14,.{0 if value >= 10 else 1}f} {unit}", flush=True)


def work_so_far(pids: object) -> Work:
    instructions = wakeups = 0
    for path in Path("/proc").glob(f"{pids}/task/*/schedstat"):
        if path.parts[2] != str(os.getpid()):
            run_ns, _, turns = map(int, path.read_text().split())
            instructions, wakeups = instructions + run_ns, wakeups + turns
    return Work(instructions, wakeups)


def work_of(action: Callable[[], object], pids: object = EVERYONE) -> Work:
    """Of every task but ourselves, kernel workers included, unless one process is named."""
    before = work_so_far(pids)
    action()
    return Work(*(now - then for now, then in zip(work_so_far(pids), before)))


def cost_of(action: Callable[[], object], pids: object = EVERYONE) -> int:
    return work_of(action, pids).instructions


def cost_of_command(*command: object) -> float:
    """Whatever its status, since that of `why` is a verdict. It must have printed something."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run([str(word) for word in command], capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert result.stdout and not result.stderr, result
    return 1e9 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def peak_rss_kb(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
