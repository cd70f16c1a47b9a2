# SPDX-License-Identifier: GPL-2.0
"""rdmascope and rdmascope-dkms, from installation to purge. Each test builds on the last."""

from pathlib import Path

from lib.daemon import totals
from lib.guest import RELEASE, add_rxe, rdma
from lib.harness import equal, main, run, wait_for
from node import (DKMS_PACKAGE, MAIN_PACKAGE, VERSION, Service, apt, logged, module_is_loaded,
                  run_workload, slowly, traces, unit_property)

service = Service()


def test_service_starts_although_the_module_does_not_build() -> None:
    equal(traces(), [])
    add_rxe()
    unbuilt_ofed = Path("/usr/src/ofa_kernel/default")
    unbuilt_ofed.mkdir(parents=True)
    output = apt("install", MAIN_PACKAGE, DKMS_PACKAGE)
    unbuilt_ofed.rmdir()

    assert "the module did not build" in output, output
    log = Path(f"/var/lib/dkms/rdmascope/{VERSION}/build/make.log").read_text()
    assert "is not a built OFED" in log, log
    equal((unit_property("ActiveState"), unit_property("UnitFileState")), ("active", "enabled"))
    assert "ready, without the kernel module" in logged("-u", "rdmascoped")
    assert "the module is not loaded" in service.cli("status")

    run_workload("unseen")
    sent = rdma("statistic", "show", "link", "rxe0/1")[0]["sent_pkts"]
    wait_for(lambda: totals(service.port("rxe0"), "tx_packets") == (sent,) and sent)


def test_dkms_builds_it_and_the_running_service_loads_it() -> None:
    pid = unit_property("MainPID")
    output = slowly("dpkg-reconfigure", "rdmascope-dkms")
    assert f"{RELEASE}, x86_64: installed" in run("dkms", "status", "rdmascope"), output
    add_rxe()
    service.counts_a_job_exactly("writer")
    equal(unit_property("MainPID"), pid)
    equal(run("modinfo", "-F", "version", "rdmascope").strip(), VERSION)


def test_purge_leaves_nothing() -> None:
    assert module_is_loaded()
    apt("purge", "rdmascope", "rdmascope-dkms")
    equal(traces(), [])


main()
