# SPDX-License-Identifier: GPL-2.0
"""The guest as an operator has it: apt, systemd and the installed service."""

import json
import os
import subprocess
from pathlib import Path

from lib.daemon import Daemon, totals
from lib.guest import RELEASE
from lib.harness import ROOT, Json, attempt, becomes, defer, equal, run, wait_for

VERSION = (ROOT / "VERSION").read_text().strip()
PACKAGES = ROOT / "build/packages"
WORK = ROOT / "build/package-tests"
MAIN_PACKAGE = PACKAGES / f"rdmascope_{VERSION}_amd64.deb"
DKMS_PACKAGE = PACKAGES / f"rdmascope-dkms_{VERSION}_all.deb"
MODULE_PACKAGE = PACKAGES / f"rdmascope-modules-{RELEASE}_{VERSION}_amd64.deb"
STATE = Path("/var/lib/rdmascope")
SETTINGS = Path("/etc/rdmascope/rdmascoped.conf")
DROP_INS = Path("/etc/systemd/system/rdmascoped.service.d")
ALICE = 1000

WRITES, WRITE_SIZE = 50, 4096
PERFTEST = f"ib_write_bw -d rxe0 -x 1 -F -n {WRITES} -s {WRITE_SIZE}"
WORKLOAD = (f"{PERFTEST} & until grep -qi :4853 /proc/net/tcp; do sleep 0.2; done; "
            f"{PERFTEST} 192.0.2.1 && wait $!")


def slowly(*command: object) -> str:
    """For what may take a compiler's time. Returns the output and the errors."""
    result = subprocess.run([str(word) for word in command], text=True, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT,
                            env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
    assert result.returncode == 0, f"{command} failed: {result.stdout}"
    return result.stdout


def apt(*arguments: object) -> str:
    return slowly("apt-get", "-qy", "-o", "Dpkg::Use-Pty=0", *arguments)


def systemctl(*arguments: str) -> None:
    run("systemctl", *arguments)


def unit_property(name: str, unit: str = "rdmascoped") -> str:
    return run("systemctl", "show", "--value", "-p", name, unit).strip()


def journal(*matches: str) -> list[Json]:
    return [json.loads(line) for line in run("journalctl", "-b", "-o", "json", *matches).split("\n")
            if line]


def logged(*matches: str) -> str:
    return run("journalctl", "-b", "-o", "cat", *matches)


def write_for_now(path: Path, text: str) -> None:
    """Until the test ends."""
    before = path.read_text() if path.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    defer(lambda: path.unlink() if before is None else path.write_text(before))


def module_is_loaded() -> bool:
    return Path("/sys/module/rdmascope").exists()


class Service(Daemon):
    """Whatever answers on the default socket, and the command that is on the path."""

    def __init__(self) -> None:
        self.socket = Path("/run/rdmascope/api.sock")

    def cli(self, *arguments: object) -> str:
        return run("rdmascope", *arguments)

    def await_module(self, loaded: bool = True) -> None:
        becomes(lambda: self.get("status")["module"]["loaded"], loaded)

    def await_workload(self, job: str) -> None:
        becomes(lambda: totals(self.job(job), "tx_bytes", "rx_writes"),
                (WRITES * WRITE_SIZE, WRITES))

    def counts_a_job_exactly(self, name: str) -> str:
        self.await_module()
        wait_for(lambda: self.port("rxe0"))
        run_workload(name)
        self.await_workload(f"unit:{name}.service")
        return f"unit:{name}.service"

    def remembers(self, job: str) -> None:
        """From history alone."""
        equal(self.rows("jobs", job=job), [])
        wait_for(lambda: self.get("status")["history"]["state"] == "ok")
        equal(totals(self.get(f"summary?job={job}"), "tx_bytes"), (WRITES * WRITE_SIZE,))


def run_workload(name: str) -> None:
    """Another user's writes, from one process to another of the same unit."""
    if attempt("id", ALICE).returncode:
        run("useradd", "--uid", ALICE, "alice")
    run("systemd-run", "--quiet", "--wait", "--pipe", "--unit", name, "--uid", ALICE,
        "-p", "LimitMEMLOCK=infinity", "sh", "-c", WORKLOAD.replace("$", "$$"))


def traces() -> list[str]:
    """Every file, account, unit and module that bears our name."""
    lab = [word for place in (ROOT, (ROOT / "build/lab").resolve(), "/tmp")
           for word in ("-path", place, "-prune", "-o")]
    files = run("find", "/", "/run", "-xdev", *lab, "-name", "*rdmascope*", "-print").splitlines()
    lists = "".join(Path(name).read_text() for name in (
        "/etc/passwd", "/etc/group", "/proc/modules", "/var/lib/dpkg/status",
        f"/lib/modules/{RELEASE}/modules.dep"))
    lists += run("systemctl", "list-units", "--plain", "--no-legend")
    return files + [line for line in lists.splitlines() if "rdmascope" in line]
