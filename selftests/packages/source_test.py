# SPDX-License-Identifier: GPL-2.0
"""`make install` from a fresh clone, which the host has compiled. Each test builds on the last."""

from pathlib import Path

from lib.guest import add_rxe
from lib.harness import ROOT, equal, main, run
from node import (DROP_INS, SETTINGS, STATE, WORK, Service, slowly, systemctl, traces,
                  unit_property, write_for_now)

MAKE = "make", "-C", WORK / "clone", f"KDIR={(ROOT / 'build/lab/6.1/headers').resolve()}"
service = Service()

# The unit of 0.1.0, as far as it differs, and the drop-in from its manual.
DYNAMIC_UNIT = """[Service]
Type=notify
ExecStart=/usr/local/sbin/rdmascoped
DynamicUser=yes
AmbientCapabilities=CAP_NET_ADMIN
RuntimeDirectory=rdmascope
StateDirectory=rdmascope
"""
CREDENTIAL = """[Service]
LoadCredential=conf:/etc/rdmascope/rdmascoped.conf
ExecStart=
ExecStart=/usr/local/sbin/rdmascoped --config %d/conf
"""


def test_the_readmes_commands_give_a_working_service() -> None:
    run("groupadd", "--system", "rdmascope")
    slowly(*MAKE, "install", "install-kmod")
    systemctl("enable", "--now", "rdmascoped")
    add_rxe()
    service.counts_a_job_exactly("writer")
    equal(run("ps", "-o", "user:20=", "-p", unit_property("MainPID")), "rdmascope\n")


def test_a_dynamic_users_state_and_credential_carry_over() -> None:
    systemctl("stop", "rdmascoped")
    run("rm", "-r", STATE)
    write_for_now(SETTINGS, "congestion.key = 0x1f2e\nsample.interval_ms = 750\n")
    SETTINGS.chmod(0o600)
    write_for_now(DROP_INS / "override.conf", CREDENTIAL)
    Path("/usr/local/lib/systemd/system/rdmascoped.service").write_text(DYNAMIC_UNIT)
    systemctl("daemon-reload")
    systemctl("start", "rdmascoped")
    assert STATE.is_symlink()
    add_rxe()
    job = service.counts_a_job_exactly("dynamic")

    slowly(*MAKE, "install")
    run("rmmod", "rdmascope")
    systemctl("restart", "rdmascoped")
    equal((STATE.is_symlink(), {path.owner() for path in STATE.iterdir()}), (False, {"rdmascope"}))
    service.remembers(job)
    equal(service.port("rxe0")["sampling"]["interval_ms"], 750)


def test_uninstall_leaves_only_what_is_the_operators() -> None:
    systemctl("disable", "--now", "rdmascoped")
    run("rmmod", "rdmascope")
    slowly(*MAKE, "uninstall")
    kept = tuple(map(str, (STATE, SETTINGS.parent, DROP_INS, "/run/rdmascope", "rdmascope:x:")))
    equal([trace for trace in traces() if not trace.startswith(kept)], [])


main()
