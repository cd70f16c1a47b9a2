# SPDX-License-Identifier: GPL-2.0
# kernel: long
"""`top`, `doctor` and awkward names, with the real module, real processes and real cgroups."""

import json
import os
import shutil
from pathlib import Path

from lib.daemon import Daemon
from lib.guest import (LOCAL_WRITE, MODULE, RELEASE, REMOTE_WRITE, Verbs, add_rxe, cgroup,
                       load_module, slurm_cgroup)
from lib.harness import BUILD, Json, attempt, defer, main, run, scratch, wait_for
from lib.plain_text import (AWKWARD, COMM, SPELT, SPELT_COMM, Journal, check_command, check_top,
                            output, plain_html, plain_metrics)
from lib.simnic import Nic, hold, load_simnic
from lib.terminal import Terminal, top


def test_awkward_process_and_cgroup() -> None:
    """The kernel allows no newline in a cgroup's name."""
    job = "cgroup:/" + SPELT.replace("\\x0a", "")
    add_rxe()
    load_module()
    Path("/run/systemd/journal").mkdir(parents=True)
    journal = Journal(Path("/run/systemd/journal/socket"))
    with (scratch() / "stream").open("w") as stream:
        status = os.fstat(stream.fileno())
        daemon = Daemon(stderr=stream, env={"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"})

    process = Verbs(cgroup(AWKWARD.replace("\n", "")), name=COMM)
    process("reg", 4096, LOCAL_WRITE)
    assert process.attempt("reg", 4096, REMOTE_WRITE)[0]
    journal.expect(f"RDMASCOPE_JOB={job}")

    live = ("--socket", daemon.socket)
    check_command(*live, "jobs", names=(job,))
    check_command(*live, "mrs", names=(job, SPELT_COMM))
    check_command(*live, "events", "--no-follow", names=(job, SPELT_COMM))
    assert job in plain_metrics(daemon.text("/metrics"))
    check_top(daemon.socket, ("", job), ("3 / c g r Enter Enter", SPELT_COMM))

    for command in ("history",), ("jobs", job), ("jobs", "--since=-1m"):
        check_command(*live, *command, names=(job,))
    assert job in plain_html(output(*live, "report", "--since=-5m"))

    path = scratch() / "recorded.jsonl"
    daemon.cli("record", "--duration", 1, path)
    check_command("replay", path, "--view", "mrs", names=(job, SPELT_COMM))


def test_top_shows_a_flow_and_keeps_other_users_private() -> None:
    load_simnic()
    load_module()
    nic = Nic("hca", "mlx5_roce")
    daemon = Daemon()
    _, qpns = hold(slurm_cgroup(7), "hca", "--qps", 1)
    nic.flow("train", "tx", 1250000, 4000, qps=qpns)
    top(daemon.socket).until(lambda screen: any("slurm:7" in line and "40.0G" in line
                                                for line in screen.splitlines()), "40 Gb/s")

    terminal = Terminal("setpriv", "--reuid=1000", "--regid=1000", "--clear-groups",
                        shutil.copy(BUILD / "rdmascope", scratch()), "--socket", daemon.socket,
                        "top")
    assert "slurm:7" not in terminal.shows("your jobs only", "others", "hca/1")
    terminal.press("Enter")
    assert "slurm:7" not in terminal.shows("Port hca/1", "others", "tx_bytes")


def module_check(socket: Path) -> Json:
    answer = attempt(BUILD / "rdmascope", "--socket", socket, "doctor", "--json").stdout
    check: Json = next(row for row in json.loads(answer)["checks"] if row["topic"] == "module")
    return check


def test_doctor_knows_why_the_kernel_refuses_the_module() -> None:
    """This one comes last, since a kernel that enforces signatures never stops."""
    modules = Path("/lib/modules") / RELEASE
    copy = scratch() / RELEASE
    shutil.copytree(modules / "kernel/drivers/infiniband/core", copy / "kernel")
    run("modprobe", "ib_core")
    run("mount", "--bind", copy, modules)
    defer(lambda: run("umount", modules))
    daemon = Daemon()
    assert "not installed" in module_check(daemon.socket)["text"]

    shutil.copy(MODULE, copy)
    run("depmod")
    check = module_check(daemon.socket)
    assert "but not loaded" in check["text"], check
    run(*check["fix"][0].split()[1:])
    wait_for(lambda: module_check(daemon.socket)["state"] == "ok")
    run("rmmod", "rdmascope")

    Path("/sys/module/module/parameters/sig_enforce").write_text("1")
    assert "Key was rejected" in attempt("modprobe", "rdmascope").stderr
    wait_for(lambda: "it is unsigned" in module_check(daemon.socket)["text"])


main()
