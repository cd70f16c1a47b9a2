# SPDX-License-Identifier: GPL-2.0
# kernel: debug
# lab: --gpus --timeout 1800
"""The module's allocations fail, and those that the kernel makes on its behalf."""

import contextlib
import ctypes
import errno
import os
from pathlib import Path
from typing import Iterator

from lib.daemon import Daemon
from lib.gpu import Memory, Workload
from lib.guest import MODULE, REMOTE_WRITE, Verbs, add_rxe, load_module, slurm_cgroup
from lib.harness import becomes, equal, main, pick, run, wait_for
from lib.simnic import Nic, load_simnic, tally
from lib.stress import (check_against_the_kernel, check_nothing_is_hooked, load_gpus, mixed_work,
                        start_work, stop_work, unload_when_idle)

FAILSLAB = Path("/sys/kernel/debug/failslab")
MODULE_AREA = (0xffffffffa0000000, 0xffffffffff000000)
SYS_FINIT_MODULE = 313
PLENTY = 10**9


@contextlib.contextmanager
def failing(text: tuple[int, int], percent: int, depth: int = 32) -> Iterator[None]:
    """Only allocations with that code among their nearest callers."""
    settings = {"verbose": 0, "ignore-gfp-wait": "N", "times": PLENTY, "stacktrace-depth": depth,
                "require-start": hex(text[0]), "require-end": hex(text[1]), "probability": percent}
    for name, value in settings.items():
        (FAILSLAB / name).write_text(str(value))
    try:
        yield
    finally:
        (FAILSLAB / "probability").write_text("0")


def failures() -> int:
    return PLENTY - int((FAILSLAB / "times").read_text())


def our_text() -> tuple[int, int]:
    addresses = [int(line.split()[0], 16) for line in Path("/proc/kallsyms").open()
                 if line.endswith("[rdmascope]\n") and line.split()[1] in "tT"]
    return min(addresses), max(addresses) + 4096


def test_hooks_events_and_samples_go_without() -> None:
    add_rxe()
    nic = load_gpus()
    load_module()
    daemon = Daemon("--set", "sample.interval_ms=50")
    works = [mixed_work(job_id) for job_id in (1, 2)]
    text = our_text()

    for percent in (10, 50, 100):
        with failing(text, percent):
            answers = start_work(10 + percent)
            for work in works:
                work.start_churn(300, seed=percent, keep=30)
            odd = Workload(slurm_cgroup(20 + percent), "hca")
            buffer = odd.alloc(Memory.NVIDIA, 4096)
            for _ in range(20):
                odd("unqueue", odd("queue", buffer, 4096, False)[0])
                with contextlib.suppress(OSError):
                    odd.register(buffer, 4096, REMOTE_WRITE)
            odd.exit()

            # No job's call may fail for want of our memory.
            equal([work.receive()[0] for work in works], [300, 300])
            wait_for(lambda: answers.read_text().count("\n") > 10)
            stop_work(10 + percent)
            equal({line.split()[0] for line in answers.read_text().splitlines()}, {"0"})
            assert failures() > percent

        check_against_the_kernel(daemon)
        daemon.await_samples("hca")

    assert daemon.get("status")["events_lost"] and "found no room" in daemon.blind_spots()
    for job_id, work in zip((1, 2), works):
        work.exit()
        becomes(lambda: pick(daemon.job(f"slurm:{job_id}")["registrations"], "total", "live"),
                (tally(nic, pid=work.pid).total, 0))


def test_new_device_is_sampled_or_its_failure_logged() -> None:
    load_simnic()
    load_module()
    daemon = Daemon("--set", "sample.interval_ms=200")
    text, followed = our_text(), set()
    for number, percent in enumerate((0, 5, 10, 10, 20, 20, 40, 100)):
        name = f"late{number}"
        with failing(text, percent):
            nic = Nic(name, ("mlx5_ib", "efa", "irdma")[number % 3])
        work = Workload(slurm_cgroup(30), name)
        work.mix(Memory.HOST)
        work("churn", 20, number, 5)

        is_followed = f"rdmascope: cannot follow {name}" not in run("dmesg")
        followed.add(is_followed)
        if is_followed:
            wait_for(lambda: daemon.port(name)["samples"] > 1)
            check_against_the_kernel(daemon)
        work.exit()
        nic("del")
    equal(followed, {True, False})


def load_failing(nth: int) -> tuple[int, bool]:
    """The errno of a load whose nth allocation fails, and whether it made that many."""
    libc = ctypes.CDLL(None, use_errno=True)
    with MODULE.open() as module, open("/proc/thread-self/fail-nth", "r+b", buffering=0) as switch:
        os.pwrite(switch.fileno(), b"%d" % nth, 0)
        error = ctypes.get_errno() if libc.syscall(SYS_FINIT_MODULE, module.fileno(), b"", 0) else 0
        reached = not int(os.pread(switch.fileno(), 32, 0))
        os.pwrite(switch.fileno(), b"0", 0)
    return error, reached


def test_loading() -> None:
    Path("/sys/kernel/rcu_expedited").write_text("1")
    add_rxe()
    outcomes, nth, reached = [], 0, True
    while reached:
        # The first ones are all different, and the later ones repeat for each hook.
        nth += 1 + nth // 8
        with failing(MODULE_AREA, 0, depth=8):
            error, reached = load_failing(nth)
        outcomes.append(error)
        verbs = Verbs(slurm_cgroup(40))
        verbs("churn", 5)
        verbs("qp")
        verbs.exit()
        if not error:
            unload_when_idle()
        check_nothing_is_hooked()
    equal(set(outcomes), {0, errno.ENOMEM})


main()
