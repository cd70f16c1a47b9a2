# SPDX-License-Identifier: GPL-2.0
# kernel: 6.12
"""Devices, drivers, ports and QPs come and go, and the hooks and views follow."""

import errno
import json
import os
import socket
from pathlib import Path

from lib.daemon import Daemon, totals
from lib.guest import (LOCAL_WRITE, NOT_IN_THE_LAB, REMOTE_READ, REMOTE_WRITE, Verbs, add_rxe,
                       load_module, remove_rxe, slurm_cgroup)
from lib.harness import becomes, defer, equal, main, pick, run, scratch, wait_for

ACCESS = LOCAL_WRITE | REMOTE_WRITE | REMOTE_READ


def states(daemon: Daemon, module: str) -> set[str]:
    return {hook["state"] for name, hook in daemon.hooks().items()
            if hook["module"] == module and name not in NOT_IN_THE_LAB}


def write_ten(job_id: int, device: str = "rxe0") -> Verbs:
    verbs = Verbs(slurm_cgroup(job_id), device)
    verbs("write", verbs("qp")[0], verbs("reg", 1000, ACCESS)[0], 10)
    return verbs


def test_hooks_follow_their_modules() -> None:
    load_module()
    daemon = Daemon()
    for job_id in (1, 2):
        becomes(lambda: states(daemon, "rdma_rxe") | states(daemon, "ib_uverbs"), {"absent"})
        equal(states(daemon, "ib_core"), {"armed"})
        equal(daemon.rows("ports"), [])

        add_rxe()
        becomes(lambda: states(daemon, "rdma_rxe") | states(daemon, "ib_uverbs"), {"armed"})
        verbs = write_ten(job_id)
        becomes(lambda: totals(daemon.job(f"slurm:{job_id}"), "tx_bytes"), (10000,))
        equal(daemon.rows("mrs")[0]["memory"], "host")
        assert "rxe_reg_user_mr" in daemon.hooks()

        verbs.exit()
        remove_rxe()
        run("rmmod", "rdma_rxe", "ib_uverbs")


def test_daemon_loads_no_module() -> None:
    run("modprobe", "-r", "rdma_rxe", "ib_uverbs", "ib_core")
    daemon = Daemon()
    assert "no RDMA device" in daemon.blind_spots()
    assert not Path("/sys/module/ib_core").exists()

    # Nor does it keep one from being unloaded.
    add_rxe()
    daemon.await_samples(wait_for(lambda: daemon.rows("ports")[0])["device"], 1)
    remove_rxe()
    becomes(lambda: os.system("modprobe -r rdma_rxe ib_uverbs ib_core 2>/dev/null"), 0)
    becomes(lambda: daemon.rows("ports"), [])


def check_rename() -> None:
    add_rxe()
    daemon = Daemon()
    write_ten(3)
    before = daemon.await_samples("rxe0", 2)
    run("rdma", "dev", "set", "rxe0", "name", "mlx5_0")
    wait_for(lambda: daemon.port("mlx5_0"))
    after = daemon.await_samples("mlx5_0", 2)
    equal(pick(after, "driver", "state"), ("rxe", "ACTIVE"))
    equal(totals(after, "tx_packets"), totals(before, "tx_packets"))
    assert after["samples"] > before["samples"] and len(daemon.rows("ports")) == 1
    becomes(lambda: [region["device"] for region in daemon.rows("mrs")], ["mlx5_0"])


def test_rename() -> None:
    load_module()
    check_rename()


def test_rename_without_the_module() -> None:
    check_rename()


def test_port_events() -> None:
    add_rxe()
    load_module()
    daemon = Daemon()
    stream = daemon.follow("--json", "--recent", 1)
    assert stream.stdout and stream.stdout.readline()

    run("ip", "link", "set", "eth0", "down")
    becomes(lambda: daemon.port("rxe0")["state"], "DOWN")
    run("ip", "link", "set", "eth0", "up")
    becomes(lambda: daemon.port("rxe0")["state"], "ACTIVE")

    seen = []
    while "port_active" not in seen:
        seen.append(json.loads(stream.stdout.readline()).get("async"))
    assert "port_error" in seen


def test_queue_pair_events() -> None:
    add_rxe()
    load_module()
    daemon = Daemon()
    verbs = Verbs(slurm_cgroup(4))
    qp, qpn = verbs("qp")[:2]
    verbs("write", qp, verbs("reg", 2500, ACCESS)[0], 4)
    becomes(lambda: totals(daemon.rows("qps", qpn=qpn)[0], "tx_bytes", "tx_writes"), (10000, 4))
    verbs("drain", qp)
    verbs("destroy", qp)

    wait_for(lambda: daemon.events(event="qp_destroy"))
    events = daemon.events(job="slurm:4", qpn=qpn)
    equal([pick(event, "event", "state") for event in events if "async" not in event],
          [("qp_create", "reset"), ("qp_modify", "init"), ("qp_connect", "rtr"),
           ("qp_modify", "rts"), ("qp_modify", "sqd"), ("qp_destroy", "sqd")])
    equal(pick(events[2], "remote_qpn", "remote_gid"), (qpn, "::ffff:192.0.2.1"))
    equal([event["async"] for event in events if "async" in event], ["sq_drained"])


def test_refused_read_moves_no_bytes() -> None:
    add_rxe()
    load_module()
    daemon = Daemon()
    verbs = Verbs(slurm_cgroup(5))
    equal(verbs.attempt("badread", verbs("qp")[0], verbs("reg", 1 << 20, ACCESS)[0], 1)[0],
          errno.EIO)
    verbs.exit()
    job = wait_for(lambda: daemon.job("slurm:5"), lambda job: not job["active"])
    equal(totals(job, "tx_reads", "rx_bytes", "tx_bytes"), (1, 0, 0))


def test_packet_hooks_off() -> None:
    add_rxe()
    load_module("packet_hooks=0")
    daemon = Daemon()
    write_ten(6)
    becomes(lambda: daemon.job("slurm:6")["registrations"]["total"], 1)
    equal(daemon.hooks()["rxe_xmit_packet"]["state"], "off")
    assert "tx_bytes" not in daemon.job("slurm:6")["counters"]
    assert "tx_bytes" not in daemon.await_samples("rxe0")["counters"]


def test_silenced_hooks() -> None:
    add_rxe()
    load_module()
    daemon = Daemon()
    verbs = Verbs(slurm_cgroup(7))
    gone = verbs("reg", 1000, ACCESS)[0]
    wait_for(lambda: daemon.rows("mrs"))

    switch = Path("/proc/sys/kernel/ftrace_enabled")
    switch.write_text("0")
    defer(lambda: switch.write_text("1"))
    verbs("dereg", gone)
    verbs("hold", 2, 2000)
    becomes(lambda: [region["length"] for region in daemon.rows("mrs")], [2000, 2000])
    assert "ftrace_enabled" in daemon.blind_spots()


def test_exclusion_follows_renames() -> None:
    add_rxe()
    load_module()
    write_ten(8)
    daemon = Daemon("--set", "devices.exclude=ib*, rxe[0-3]")
    equal((daemon.rows("ports"), daemon.rows("mrs")), ([], []))
    run("rdma", "dev", "set", "rxe0", "name", "wanted")
    becomes(lambda: [pick(row, "device", "memory") for row in daemon.rows("mrs")],
            [("wanted", "host")])
    run("rdma", "dev", "set", "wanted", "name", "ib7")
    becomes(lambda: (daemon.rows("ports"), daemon.rows("mrs")), ([], []))


def test_journal_fields() -> None:
    add_rxe()
    Path("/run/systemd/journal").mkdir(parents=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal, \
            (scratch() / "stream").open("w") as stream:
        journal.bind("/run/systemd/journal/socket")
        journal.settimeout(60)
        status = os.fstat(stream.fileno())
        Daemon(stderr=stream, env={"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"})
        fields = journal.recv(4096).decode().splitlines()
    assert {"MESSAGE=rxe0: found", "PRIORITY=6", "RDMASCOPE_DEVICE=rxe0",
            "RDMASCOPE_EVENT=device_add"} <= set(fields), fields


main()
