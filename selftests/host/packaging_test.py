# SPDX-License-Identifier: GPL-2.0
"""The Slurm hook against a fake scontrol, and the unit as systemd judges it."""

import importlib
import os
import signal

from lib.harness import BUILD, ROOT, attempt, equal, main, run, scratch
from lib.tree import one_port

FAULT = "hca0/1: the \"link\" $(reboot) `is` %s down \\n (bad_link, for 2 min)"
EPILOG = {"SLURM_JOB_ID": "42"}


class Node:
    """Its programs note their arguments, a line each. Slurm gives a hook no other environment."""

    def __init__(self, **settings: object) -> None:
        self.home = scratch()
        self.evidence = self.home / "evidence"
        self.settings = self.home / "settings"
        self.set(PATH=f"{self.home}:{BUILD}:/usr/bin:/bin", EVIDENCE_DIR=self.evidence,
                 **{"PATIENCE_S": 60, "SOCKET": self.home / "nobody.sock", **settings})
        self.fake("logger", f"cd {self.home}; touch logging; cat >>log; rm logging")
        self.slurm_says("IDLE")

    def set(self, **settings: object) -> None:
        with self.settings.open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in settings.items())

    def fake(self, name: str, script: str) -> None:
        program = self.home / name
        program.write_text(f"#!/bin/sh\nprintf '%s\\n' \"$*\" >>{program}.calls\n{script}\n")
        program.chmod(0o755)

    def slurm_says(self, state: str) -> None:
        self.fake("scontrol", f"[ $1 = update ] || echo NodeName=gpu7 State={state} Owner=N/A")

    def daemon_says(self, verdict: str, job: str = "") -> None:
        """A recording fails if it eats into the logger's time limit."""
        (self.home / "verdict").write_text(verdict + "\n")
        self.fake("rdmascope", f"""case $3 in
            check) cat {self.home}/verdict; exit 2 ;;
            record) sleep 0.2; [ -e {self.home}/logging ] || echo lines >"$6" ;;
            report) echo page ;;
            jobs) [ "$4" = '{job}' ] && printf 'sent\\nreceived\\n' ;;
            esac""")

    def read(self, name: str) -> list[str]:
        path = self.home / name
        return path.read_text().splitlines() if path.exists() else []

    def updates(self) -> list[str]:
        return [call for call in self.read("scontrol.calls") if call.startswith("update")]

    def hook(self, **environment: str) -> None:
        run(ROOT / "packaging/slurm/slurm-hook", env={
            "RDMASCOPE_HOOK_SETTINGS": self.settings, "SLURMD_NODENAME": "gpu7", **environment})


def test_a_fault_drains_once_and_leaves_evidence() -> None:
    node = Node(EVIDENCE_KEPT=2)
    node.daemon_says(f"DRAIN {FAULT}")
    others = ["drain-20200102T000000Z-gpu7", "drain-20200101T000000Z-gpu8", "notes"]
    for name in "drain-20200101T000000Z-gpu7", *others:
        (node.evidence / name).mkdir(parents=True)

    node.hook()
    equal(node.updates(), [f"update NodeName=gpu7 State=DRAIN Reason=rdmascope: {FAULT}"])
    saved, = [path for path in node.evidence.iterdir() if path.name not in others]
    equal({path.name: path.read_text() for path in saved.iterdir()},
          {"reason.txt": f"DRAIN {FAULT}\n", "recording.jsonl": "lines\n", "report.html": "page\n"})
    equal((saved.stat().st_mode & 0o7, len(os.listdir(node.evidence))), (0, 4))
    equal(node.read("log"), [f"drained gpu7: DRAIN {FAULT}", f"the evidence is in {saved}"])

    for state in "MIXED+DRAIN", "DOWN":
        node.slurm_says(state)
        node.hook()
    equal((len(node.updates()), len(node.read("log"))), (1, 2))


def test_a_drain_needs_no_room_for_evidence() -> None:
    node = Node()
    node.daemon_says(f"DRAIN {FAULT}")
    node.evidence.write_text("not a directory")
    node.hook(**EPILOG)
    equal(len(node.updates()), 1)
    assert str(node.evidence) in node.read("log")[1]


def test_a_victim_and_a_trial_stay_in_service() -> None:
    node = Node(DRAIN="no")
    for verdict in "KEEP hca0/1: job unit:DRAIN is slow", f"DRAIN {FAULT}":
        node.daemon_says(verdict)
        node.hook()
    equal((node.updates(), node.read("log")),
          ([], [f"not draining gpu7, as DRAIN=no: DRAIN {FAULT}"]))


def test_a_daemon_that_is_down_or_hangs_keeps_the_node() -> None:
    node = Node()
    node.hook(**EPILOG)
    line, = node.read("log")
    assert line.startswith("KEEP unknown") and "nobody.sock" in line, line

    daemon = one_port().watch()
    daemon.process.send_signal(signal.SIGSTOP)
    node.set(SOCKET=daemon.socket, PATIENCE_S=2)
    node.hook(**EPILOG)
    equal((node.read("scontrol.calls"), node.read("log")[1:]),
          ([], ["KEEP unknown: no answer from rdmascope within 2 s"]))


def test_the_epilog_never_fails() -> None:
    node = Node()
    node.daemon_says(f"DRAIN {FAULT}")
    node.fake("scontrol", "echo 'Unable to contact slurm controller' >&2; exit 1")
    node.hook(**EPILOG)
    assert "cannot drain gpu7 (Unable to contact" in node.read("log")[0]
    assert not node.evidence.exists()

    node.set(DRAIN="'")
    node.hook(**EPILOG)


def test_the_epilog_logs_the_job_by_either_name() -> None:
    for job, log in [("slurm:42", 2), ("slurm:sEKNKTV3WPV500", 2), ("slurm:43", 0)]:
        node = Node()
        node.daemon_says("KEEP healthy", job)
        node.hook(SLURM_JOB_SLUID="sEKNKTV3WPV500", **EPILOG)
        equal(node.read("log"), ["job 42: sent", "job 42: received"][:log])


def test_installed_unit_is_hardened_and_uninstalls() -> None:
    root = scratch()
    make = ("make", "-C", ROOT, "--old-file=all", f"BUILD={BUILD.relative_to(ROOT)}",
            f"DESTDIR={root}", "PREFIX=/usr")
    alone = {"PATH": os.environ["PATH"]}
    run(*make, "install", env=alone)
    unit = root / "usr/lib/systemd/system/rdmascoped.service"
    score = attempt("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
    assert not score.returncode and unit.name not in score.stderr, score

    run(*make, "uninstall", env=alone)
    equal([path for path in root.rglob("*") if not path.is_dir() or "rdmascope" in path.name], [])


def test_daemonset_names_this_version() -> None:
    text = (ROOT / "packaging/kubernetes/daemonset.yaml").read_text()
    *_, daemonset = importlib.import_module("yaml").safe_load_all(text)
    pod = daemonset["spec"]["template"]["spec"]
    equal({container["image"] for container in pod["initContainers"] + pod["containers"]},
          {"rdmascope:" + (ROOT / "VERSION").read_text().strip()})


main()
