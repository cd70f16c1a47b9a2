# SPDX-License-Identifier: GPL-2.0
# kernel: long
"""An ordinary user cannot stop the daemon, lock root out, make it grow, or blame another job."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from lib.daemon import Connection, Daemon
from lib.genl import command_id, family_id
from lib.guest import LOCAL_WRITE, Verbs, add_rxe, cgroup, load_module, slurm_cgroup
from lib.harness import ROOT, becomes, equal, main, run, scratch, spawn

MALLORY, ALICE = 1001, 1002
AS_MALLORY: dict[str, Any] = {"user": MALLORY, "group": MALLORY, "cwd": "/"}
DELEGATED = f"user.slice/user-{MALLORY}.slice/user@{MALLORY}.service"
MALLORYS_JOB = f"unit:user@{MALLORY}.service"
MEMORY_CAP = "48M"


def capped_daemon() -> Daemon:
    """The kernel kills it at the cap, which then fails the test."""
    (cgroup("") / "cgroup.subtree_control").write_text("+memory")
    group = cgroup("capped")
    (group / "memory.max").write_text(MEMORY_CAP)
    return Daemon(preexec_fn=lambda: (group / "cgroup.procs").write_text("0"))


def abuser(*arguments: object) -> tuple[object, ...]:
    return ("/usr/bin/python3", shutil.copy(ROOT / "selftests/workload/abuser.py", scratch()),
            *arguments)


def start_abuse(kind: str, daemon: Daemon) -> "subprocess.Popen[str]":
    process = spawn(*abuser(kind, daemon.socket), stdout=subprocess.PIPE, **AS_MALLORY)
    assert process.stdout and process.stdout.readline()
    return process


def root_is_served(daemon: Daemon) -> None:
    daemon.await_samples("rxe0", 1)
    for view in ("why", "jobs", "mrs?limit=1", "history", "jobs?since=0"):
        daemon.get(view)


def sockets_of(daemon: Daemon) -> set[str]:
    links = [os.path.realpath(entry) for entry in Path(f"/proc/{daemon.process.pid}/fd").iterdir()]
    return set(re.findall(r"socket:\[(\d+)", " ".join(links)))


def test_flood_of_the_socket() -> None:
    load_module()
    daemon = capped_daemon()
    Verbs(slurm_cgroup(1), uid=MALLORY)("hold", 5000, 64)
    at_rest = len(sockets_of(daemon))

    flood = start_abuse("flood", daemon)
    for _ in range(3):
        root_is_served(daemon)
    assert flood.poll() is None
    flood.kill()
    becomes(lambda: len(sockets_of(daemon)) <= at_rest, True, 120)


def test_oversized_request_is_refused() -> None:
    daemon = capped_daemon()
    for request, status in ((f"GET /{'a' * 70_000} HTTP/1.1\r\n", 414),
                            (f"GET /v1/why HTTP/1.1\r\nX: {'a' * 70_000}\r\n", 431)):
        with Connection(daemon.socket).sock as client:
            client.sendall(request.encode())
            equal(int(client.recv(100).split()[1]), status)


def test_stalled_readers_during_churn() -> None:
    load_module()
    daemon = capped_daemon()
    verbs = Verbs(slurm_cgroup(2), uid=MALLORY)
    verbs("hold", 20_000, 64)
    start_abuse("stall", daemon)
    verbs("churn", 50_000)

    root_is_served(daemon)
    becomes(lambda: daemon.job("slurm:2")["registrations"]["total"], 70_000)
    becomes(lambda: daemon.job("slurm:2")["registrations"]["live"], 20_000)


def test_cgroup_churn_under_borrowed_names() -> None:
    """Through four times as many cgroups as the module has room for."""
    load_module("max_owners=256")
    daemon = capped_daemon()
    Verbs(slurm_cgroup(3), uid=ALICE)("reg", 4096, LOCAL_WRITE)
    home = cgroup(f"{DELEGATED}/home")
    verbs = Verbs(home, uid=MALLORY, name="rdmascope-probe")

    for number in range(1024):
        group = cgroup(f"{DELEGATED}/system.slice/slurmstepd.scope/job_{3 + number % 2 * number}")
        (group / "cgroup.procs").write_text(str(verbs.pid))
        verbs("churn", 1)
        (home / "cgroup.procs").write_text(str(verbs.pid))
        group.rmdir()

    becomes(lambda: {job["job"]: job["registrations"]["total"] for job in daemon.rows("jobs")
                     if job["registrations"]["total"]}, {"slurm:3": 1, MALLORYS_JOB: 1024})


def test_forged_netlink_events() -> None:
    """The kernel refuses a user's. Root's reach the daemon, which believes only the kernel."""
    load_module()
    daemon = capped_daemon()
    table = map(str.split, Path("/proc/net/netlink").read_text().splitlines())
    ports = [row[2] for row in table if row[1] == "16" and row[-1] in sockets_of(daemon)]
    forgery = abuser("forge", family_id(), command_id("events-ntf"), *ports)

    equal(set(run(*forgery, **AS_MALLORY).splitlines()), {"Operation not permitted"})
    equal(set(run(*forgery).splitlines()), {"sent"})
    Verbs(slurm_cgroup(4))("churn", 10)
    becomes(lambda: len(daemon.events(event="mr_release", job="slurm:4")), 10)
    equal(daemon.get("status")["events_lost"], 0)


main(add_rxe)
