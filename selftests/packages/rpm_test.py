# SPDX-License-Identifier: GPL-2.0
"""The RPMs' files and scriptlets, with Debian's rpm. Each test builds on the last."""

from lib.guest import RELEASE, add_rxe
from lib.harness import equal, main
from node import PACKAGES, STATE, VERSION, Service, slowly, systemctl, traces

NAMES = "rdmascope", f"rdmascope-modules-{RELEASE}"
service = Service()


def test_installs_a_working_service() -> None:
    slowly("rpm", "--nodeps", "--install",
           *(PACKAGES / f"{name}-{VERSION}-1.x86_64.rpm" for name in NAMES))
    systemctl("enable", "--now", "rdmascoped")
    add_rxe()
    service.counts_a_job_exactly("writer")


def test_erasing_leaves_only_history_and_its_owner() -> None:
    slowly("rpm", "--nodeps", "--erase", *NAMES)
    kept = str(STATE), "/run/rdmascope", "rdmascope:x:"
    equal([trace for trace in traces() if not trace.startswith(kept)], [])


main()
