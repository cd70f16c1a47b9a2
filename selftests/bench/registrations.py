# SPDX-License-Identifier: GPL-2.0
"""What it costs to follow registrations and jobs, beside bpftrace."""

import time

from bench.measure import cost_of, peak_rss_kb, report
from lib.daemon import Daemon
from lib.guest import Verbs, add_rxe, cgroup, load_module, slurm_cgroup
from lib.harness import scratch, spawn, wait_for

PAIRS = 5000
BPFTRACE_PROGRAM = """
kprobe:rxe_reg_user_mr { @start[tid] = nsecs; @length[tid] = arg2; @access[tid] = arg4 }
kretprobe:rxe_reg_user_mr { printf("reg %d %s %d %d %d %d %d\\n", pid, comm, cgroup, @length[tid],
                                   @access[tid], nsecs - @start[tid], retval) }
kprobe:ib_dereg_mr_user { printf("dereg %d %s\\n", pid, comm) }
"""


def registrations() -> None:
    def pair() -> float:
        def churn() -> None:
            verbs("churn", PAIRS)
            time.sleep(0.3)

        churn()
        return sum(cost_of(churn) for _ in range(3)) / 3 / PAIRS

    add_rxe()
    verbs = Verbs(slurm_cgroup(1))
    alone = pair()
    report("register and release 4 KiB, unwatched", alone)

    output = scratch() / "events"
    tracer = spawn("bpftrace", "-o", output, "-e", BPFTRACE_PROGRAM)
    # Its output is buffered, and the guest's clock leaps while its libraries are read.
    wait_for(lambda: verbs("churn", 20) and output.exists() and "dereg" in output.read_text(),
             patience_s=3600)
    report("  added by bpftrace", pair() - alone)
    tracer.terminate()
    tracer.wait()

    load_module()
    Daemon()
    report("  added by the module and the daemon", pair() - alone)


def short_jobs(per_hour: int) -> None:
    """Measured once finished jobs are forgotten as fast as new ones come."""
    numbers = iter(range(1, per_hour))

    def run_for(minutes: int) -> None:
        for _ in range(per_hour * minutes // 60):
            group = cgroup(f"system.slice/slurmstepd.scope/job_{next(numbers)}")
            (group / "cgroup.procs").write_text(str(verbs.pid))
            verbs("churn", 1)
            (home / "cgroup.procs").write_text(str(verbs.pid))
            group.rmdir()
            time.sleep(3600 / per_hour)

    add_rxe()
    load_module()
    daemon = Daemon()
    home = cgroup("launcher")
    verbs = Verbs(home)
    run_for(16)
    report(f"{per_hour} short jobs an hour: the daemon, per second",
           cost_of(lambda: run_for(2), daemon.process.pid) / 120)
    report("  peak RSS", peak_rss_kb(daemon.process.pid), "KiB")
    for path in ("/v1/jobs", "/metrics"):
        report(f"  GET {path}", cost_of(lambda: daemon.text(path), daemon.process.pid))
