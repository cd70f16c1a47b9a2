# SPDX-License-Identifier: GPL-2.0
"""Awkward names of devices, counters, cgroups, processes and GPUs stay plain text everywhere.

A real daemon gets the names that a copy of sysfs can carry, and a recording has the rest.
vm/operator_test.py gives a real process and cgroup such names.
"""

import subprocess
import time
from pathlib import Path

from lib.daemon import Daemon
from lib.harness import BUILD, attempt, main, scratch, wait_for
from lib.plain_text import (AWKWARD, COMM, SPELT, SPELT_COMM, Journal, check_command, check_top,
                            output, plain, plain_html, plain_metrics)
from lib.replayed import Names, Replayed, recording
from lib.tree import Tree

DEVICE, COUNTER, JOB, GPU = (f"{prefix}{SPELT}" for prefix in ("hca", "ctr", "cgroup:/", "gpu"))


def watch(tree: Tree, run_directory: Path) -> Daemon:
    """Root, and with a /run of its own, in namespaces of its own."""
    class Isolated(Daemon):
        PROGRAM = scratch() / "rdmascoped"

    Isolated.PROGRAM.write_text(f"""#!/bin/sh
        exec unshare --map-root-user --mount sh -ec '
            mount --bind {run_directory} /run
            JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2) exec "$@"' sh "{Daemon.PROGRAM}" "$@"
        """)
    Isolated.PROGRAM.chmod(0o755)
    return Isolated("--sysfs", tree.root, "--set", "sample.interval_ms=200")


def test_device_and_counter_of_a_live_daemon() -> None:
    run_directory = scratch()
    (run_directory / "systemd/journal").mkdir(parents=True)
    journal = Journal(run_directory / "systemd/journal/socket")
    port = f"hca{AWKWARD}/ports/1"
    tree = Tree({f"{port}/state": "4: ACTIVE", f"{port}/hw_counters/ctr{AWKWARD}": 2,
                 f"{port}/counters/port_xmit_data": 1,
                 f"{port}/counters/port_xmit_wait": 2**32 - 1})
    daemon = watch(tree, run_directory)
    journal.expect(f"RDMASCOPE_DEVICE={DEVICE}")

    live = ("--socket", daemon.socket)
    check_command(*live, "ports", "--raw", "--counters", "--congestion", "--dma",
                  names=(DEVICE, COUNTER))
    for command in (("ports", "--device", f"hca{AWKWARD}"), ("status",), ("events", "--no-follow"),
                    ("doctor", "--root", scratch())):
        check_command(*live, *command, names=(DEVICE,))
    check_command(*live, "topo")
    assert DEVICE in plain_metrics(daemon.text("/metrics"))
    assert DEVICE in plain(output("__complete", *live, "ports", "--device", "").expandtabs())
    check_top(daemon.socket, ("", DEVICE), ("Enter", "tx_wait_ticks"), ("b", f"{DEVICE}/1:"))

    def has_kept_traffic() -> bool:
        tree.write({f"{port}/counters/port_xmit_data": time.monotonic_ns() // 1000})
        return any(daemon.get("history?counters=tx_bytes")["series"][0]["mean"])

    wait_for(has_kept_traffic)
    for command in ("history",), ("ports", "--since=-1m"):
        check_command(*live, *command, names=(DEVICE,))
    assert DEVICE in plain_html(output(*live, "report", "--since=-1m"))

    path = scratch() / "recorded.jsonl"
    attempt(BUILD / "rdmascope", *live, "record", "--duration", 1, path)
    plain(path.read_bytes().decode())
    check_command("replay", path, "--view", "ports", "--raw", names=(DEVICE, COUNTER))


def test_every_name_of_a_recording() -> None:
    path = recording(Names(f"hca{AWKWARD}", f"/{AWKWARD}", COMM, f"ctr{AWKWARD}", f"gpu{AWKWARD}"))
    check_command("replay", path, names=(DEVICE, JOB))
    for view, names in {"ports --raw": (DEVICE, COUNTER), "jobs": (JOB,), "qps": (DEVICE, JOB),
                        "mrs": (DEVICE, JOB, SPELT_COMM), "events": (DEVICE, JOB, SPELT_COMM),
                        "gpus": (DEVICE, JOB, GPU), "atomics": (DEVICE, JOB)}.items():
        check_command("replay", path, "--view", *view.split(), names=names)
    assert JOB in plain_metrics(output("replay", path, "--view", "metrics"))

    node = Replayed(path)
    check_command("--socket", node.socket, "check", names=(DEVICE,))
    check_top(node.socket, ("", JOB), ("1 Enter", f"victims    {JOB}"), ("3 Enter", SPELT_COMM),
              ("4 Enter", GPU))


def test_names_in_complaints() -> None:
    for arguments in [AWKWARD], ["replay", AWKWARD], ["--socket", f"{scratch()}/{AWKWARD}", "qps"]:
        result = subprocess.run([BUILD / "rdmascope", *arguments], capture_output=True)
        assert SPELT in plain(result.stderr.decode()) and result.stderr.count(b"\n") == 1, result


main()
