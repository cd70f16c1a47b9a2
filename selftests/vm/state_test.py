# SPDX-License-Identifier: GPL-2.0
# kernel: long
# lab: --timeout 1500
"""History on real file systems that freeze, fill up and are shared, and under a real clock step."""

import json
import os
import socket
import threading
import time
from pathlib import Path

from lib.daemon import Daemon
from lib.guest import load_module, slurm_cgroup
from lib.harness import (PATIENCE_S, Json, attempt, becomes, defer, equal, main, pick, run, scratch,
                         wait_for)
from lib.history import close_to, seconds
from lib.simnic import Nic, hold, load_simnic

BLOCKED_S = 300
PACKETS_PER_S = 100_000


def set_up() -> None:
    load_simnic()
    load_module()


def mounted(*arguments: object) -> Path:
    directory = scratch()
    run("mount", *arguments, directory)
    defer(lambda: run("umount", directory))
    return directory


def disk() -> Path:
    image = scratch() / "disk"
    run("modprobe", "-a", "loop", "crc32c_generic", "ext4")
    run("mkfs.ext4", "-q", image, "64M")
    return mounted("-o", "loop", image)


def freeze(directory: Path) -> None:
    run("fsfreeze", "--freeze", directory)
    defer(lambda: attempt("fsfreeze", "--unfreeze", directory))


def busy_nic() -> Nic:
    nic = Nic("hca", "mlx5_roce")
    nic.flow("train", "tx", PACKETS_PER_S)
    return nic


def history(daemon: Daemon) -> Json:
    state: Json = daemon.get("status")["history"]
    return state


def reaches(daemon: Daemon, state: str) -> Json:
    row: Json = wait_for(lambda: history(daemon), lambda seen: seen["state"] == state)
    return row


def watchdog(path: Path) -> list[float]:
    """When each message came. A thread reads them, since a full queue would block the daemon."""
    def listen() -> None:
        while manager.recv(256):
            times.append(time.time())

    times: list[float] = []
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.bind(str(path))
    threading.Thread(target=listen, daemon=True).start()
    return times


def test_a_frozen_directory_delays_nothing_else() -> None:
    directory, path = disk(), scratch() / "notify"
    busy_nic()
    messages = watchdog(path)
    daemon = Daemon("--state-dir", directory,
                    env={"NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "2000000"})
    reaches(daemon, "ok")

    # The store's thread is meant to hang here, and the kernel is not to report that.
    Path("/proc/sys/kernel/hung_task_timeout_secs").write_text(str(BLOCKED_S + 120))
    freeze(directory)
    since = last = time.time()
    samples = daemon.port("hca")["samples"]
    messages[:] = [since]
    while last < since + BLOCKED_S:
        daemon.await_samples("hca", 1)
        time.sleep(2)
        last = time.time()
    longest = max(after - before for before, after in zip(messages, messages[1:] + [last]))
    print(f"# {daemon.port('hca')['samples'] - samples} samples in {last - since:.0f} s, and at "
          f"most {longest:.1f} s between watchdog messages")
    assert longest < PATIENCE_S
    equal(history(daemon)["state"], "blocked")
    assert f"{directory} has not answered" in daemon.blind_spots()
    equal(daemon.request("/v1/history")[0], 503)

    run("fsfreeze", "--unfreeze", directory)
    equal(reaches(daemon, "ok")["lost_s"], 0)
    answer = daemon.get(f"ports?since={since}&until={last}")
    close_to(answer["covered_s"], last - since, 0.05)
    close_to(answer["ports"][0]["counters"]["tx_packets"]["rate"], PACKETS_PER_S, 0.05)


def test_start_and_stop_while_it_is_frozen() -> None:
    directory = disk()
    busy_nic()
    options = "--state-dir", directory, "--listen", "127.0.0.1:9555"
    first = Daemon(*options, "--set", "jobs.bind_counters=1")
    path = reaches(first, "ok")["path"]
    freeze(directory)
    reaches(first, "blocked")
    first.process.terminate()
    wait_for(lambda: "stopped" in first.log() and not first.socket.exists())
    assert "auto off" in run("rdma", "statistic", "qp", "mode", "link", "hca/1")

    since = time.time()
    second = Daemon(*options)
    equal(second.await_samples("hca")["sampling"]["source"], "module")
    reaches(second, "blocked")
    run("fsfreeze", "--unfreeze", directory)
    equal(reaches(second, "ok")["path"], path)
    assert second.get(f"ports?since={since}")["covered_s"] > 3


def test_tmpfs_full_and_read_only() -> None:
    directory = mounted("-t", "tmpfs", "-o", "size=100M", "tmpfs")
    busy_nic()
    daemon = Daemon("--state-dir", directory)
    equal(reaches(daemon, "ok")["max_bytes"], 32_000_000)
    start = daemon.get("history")["since"]

    attempt("dd", "if=/dev/zero", f"of={directory}/filler", "bs=1M")
    assert "No space left" in reaches(daemon, "failing")["problem"]
    daemon.await_samples("hca")
    equal(daemon.get("history")["since"], start)
    (directory / "filler").unlink()
    reaches(daemon, "ok")
    equal(pick(daemon.get("history"), "since", "gaps"), (start, []))
    daemon.stop()

    run("mount", "-o", "remount,ro", directory)
    daemon = Daemon("--state-dir", directory)
    assert "Read-only" in reaches(daemon, "failing")["problem"]
    daemon.await_samples("hca")
    before = daemon.get("history")
    equal((before["since"], len(before["covered"])), (start, 2))
    run("mount", "-o", "remount,rw", directory)
    reaches(daemon, "ok")
    daemon.process.kill()
    daemon.process.wait()
    equal(Daemon("--state-dir", directory).get("history")["gaps"][0], before["gaps"][0])


def test_nodes_of_one_image_never_share_a_store() -> None:
    """One after the other, so that no lock can be what keeps them apart."""
    def boot(name: str, address: str) -> tuple[str, int]:
        socket.sethostname(name)
        run("ip", "link", "set", "eth0", "address", address)
        daemon = Daemon("--state-dir", shared)
        path = reaches(daemon, "ok")["path"]
        starts = [event["event"] for event in daemon.get("history")["events"]].count("daemon_start")
        daemon.stop()
        return path, starts

    shared = Path(os.environ["LAB_OUT"]) / "state"
    nodes = [("image", "00:11:22:00:00:01"), ("image", "00:11:22:00:00:02"),
             ("other", "00:11:22:00:00:02")]
    paths = [boot(*node)[0] for node in nodes]
    equal(len(set(paths)), len(nodes))
    equal([boot(*node) for node in nodes], [(path, 2) for path in paths])


def test_clock_steps() -> None:
    busy_nic()
    daemon = Daemon()
    becomes(lambda: daemon.get("why")["status"], "healthy")
    moments = []
    for step_s in (3600, -7200, 3600):
        daemon.await_samples("hca", 40)
        moments.append(time.time() - 1)
        time.clock_settime(time.CLOCK_REALTIME, time.time() + step_s)
    daemon.await_samples("hca", 20)

    for moment in moments:
        answer = daemon.get(f"ports?at={moment}")
        assert moment - 2 < seconds(answer["at"]) <= moment
        close_to(answer["ports"][0]["counters"]["tx_packets"]["rate"], PACKETS_PER_S, 0.1)
    close_to(daemon.get("ports?since=1")["ports"][0]["counters"]["tx_packets"]["peak"],
             PACKETS_PER_S, 0.1)
    equal(sorted(round(event["step_s"]) for event in daemon.get("history")["events"]
                 if "step_s" in event), [-7200, 3600, 3600])


def test_an_epilog_gets_the_whole_job_across_a_restart() -> None:
    nic, state = Nic("hca", "mlx5_roce"), ("--state-dir", scratch())
    daemon = Daemon(*state)
    daemon.await_samples("hca")
    started = time.time()
    job, qps = hold(slurm_cgroup(7), "hca", "--mrs", 3, "--qps", 1, uid=1000)
    wait_for(lambda: daemon.get("summary?job=slurm:7")["active"])
    daemon.stop()

    daemon = Daemon(*state)
    daemon.await_samples("hca")
    nic.flow("train", "tx", PACKETS_PER_S, qps=qps)
    daemon.await_samples("hca", 30)
    nic.flow("train", "tx", 0)
    job.communicate()
    ended = time.time()

    summary = json.loads(daemon.curl("/v1/summary?job=slurm:7", user=1000, cwd="/"))
    equal((*pick(summary, "active", "peak_qps"), summary["registrations"]["total"]), (False, 1, 3))
    equal(summary["counters"]["tx_bytes"]["total"], nic.traffic("tx")["train"].bytes)
    assert started < seconds(summary["start"]) < seconds(summary["end"]) < ended + 1, summary


main(set_up)
