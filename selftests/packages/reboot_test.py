# SPDX-License-Identifier: GPL-2.0
"""The next boot of the disk that service_test.py leaves."""

from lib.guest import RELEASE, add_rxe
from lib.harness import equal, main, run
from node import STATE, Service, apt, traces, unit_property

service = Service()


def test_comes_up_at_boot_with_its_module_and_history() -> None:
    equal(unit_property("ActiveState"), "active")
    equal(run("systemctl", "is-system-running", "--wait"), "running\n")
    service.remembers("unit:before-upgrade.service")
    add_rxe()
    service.counts_a_job_exactly("after-reboot")


def test_removal_keeps_history_and_purge_leaves_nothing() -> None:
    packages = "rdmascope", f"rdmascope-modules-{RELEASE}"
    apt("remove", *packages)
    equal(run("ps", "-e", "-o", "comm=").count("rdmascoped"), 0)
    assert any(STATE.iterdir())
    apt("purge", *packages)
    equal(traces(), [])


main()
