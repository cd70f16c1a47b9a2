# SPDX-License-Identifier: GPL-2.0
"""An hour of jobs, registrations, devices, findings and clients coming and going."""

import itertools
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from lib.daemon import Daemon
from lib.guest import Verbs, add_rxe, cgroup, load_module
from lib.harness import equal, main
from lib.simnic import Nic, load_simnic

MINUTES, JOBS_A_MINUTE = 60, 20
PATHS = ("/v1/why", "/v1/jobs", "/v1/ports", "/v1/mrs", "/metrics", "/v1/history", "/v1/atomics")

# Finished jobs, removed devices and events are kept for 15 minutes, and until then add up.
SETTLED_MINUTE = 25
SLACK_KB = 512


class Footprint(NamedTuple):
    rss_kb: int
    descriptors: int
    threads: int
    kernel_kb: int


def field(path: str, name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path(path).read_text())[0])


def footprint(pid: int) -> Footprint:
    """The least of a few looks, since workers have things open for a moment."""
    def look() -> Footprint:
        time.sleep(0.3)
        return Footprint(field(f"/proc/{pid}/status", "RssAnon"),
                         len(os.listdir(f"/proc/{pid}/fd")),
                         field(f"/proc/{pid}/status", "Threads"),
                         field("/proc/meminfo", "SUnreclaim"))

    return Footprint(*(min(values) for values in zip(look(), look(), look())))


def test_memory_and_descriptors_stay_flat() -> None:
    add_rxe()
    load_simnic()
    # A small table of owners, so that it is full and recycling within the hour.
    load_module("max_owners=256")
    nic = Nic("hca", "mlx5_roce")
    nic.flow("job", "tx", 1_000_000)
    nic.flow("job", "rx", 1_000_000)
    daemon = Daemon()
    home = cgroup("launcher")
    verbs = Verbs(home)
    numbers = itertools.count(1)
    footprints = []
    findings = set()

    for minute in range(1, MINUTES + 1):
        passing = Nic(f"vf{minute}", "mlx5_ib")
        nic("rate", 1, "hw/packet_seq_err", 5000 if minute % 3 == 0 else 0)
        for turn in range(JOBS_A_MINUTE):
            group = cgroup(f"system.slice/slurmstepd.scope/job_{next(numbers)}")
            (group / "cgroup.procs").write_text(str(verbs.pid))
            verbs("churn", 100)
            verbs("destroy", verbs("qp")[0])
            (home / "cgroup.procs").write_text(str(verbs.pid))
            group.rmdir()
            if turn < len(PATHS):
                daemon.text(PATHS[turn])
            time.sleep(60 / JOBS_A_MINUTE)
        findings |= {finding["since"] for finding in daemon.get("why")["findings"]}
        passing("del")
        footprints.append(footprint(daemon.process.pid))
        if minute % 5 == 0:
            print(f"# minute {minute}: {footprints[-1]}", flush=True)

    assert len(findings) >= MINUTES // 6, findings
    settled, last = footprints[SETTLED_MINUTE - 5:SETTLED_MINUTE + 5], footprints[-10:]
    before, after = (Footprint(*(max(values) for values in zip(*part)))
                     for part in (settled, last))
    equal((after.descriptors, after.threads), (before.descriptors, before.threads))
    assert after.rss_kb <= before.rss_kb + SLACK_KB, (before, after)
    assert after.kernel_kb <= before.kernel_kb + 2 * SLACK_KB, (before, after)


main()
