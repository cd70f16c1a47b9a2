# SPDX-License-Identifier: GPL-2.0
"""The hook under Debian's Slurm, on a cluster of one node. Each test builds on the last."""

import json
import os
import re
import signal
from pathlib import Path

from lib.guest import add_rxe
from lib.harness import PATIENCE_S, becomes, defer, equal, main, run, wait_for
from lib.simnic import Nic, load_simnic
from node import (MAIN_PACKAGE, MODULE_PACKAGE, WORKLOAD, Service, apt, logged, systemctl,
                  unit_property)

HOOK = "/usr/libexec/rdmascope/slurm-hook"
SLURM_CONF = f"""ClusterName=lab
SlurmctldHost=lab1(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/cgroup
MessageTimeout=100
ReturnToService=2
NodeName=gpu7 NodeHostname=lab1 NodeAddr=127.0.0.1
PartitionName=all Nodes=gpu7 Default=YES
Epilog={HOOK}
HealthCheckProgram={HOOK}
HealthCheckInterval=30
"""
service = Service()


def hook_log() -> str:
    return logged("-t", "rdmascope-slurm")


def node_state() -> str:
    return run("sinfo", "--noheader", "--format", "%T %E").strip()


def run_job(script: str) -> str:
    """Returns its id once the epilog has ended."""
    job = run("srun", "--chdir", "/", "sh", "-c", f"({script}) >&2 && echo $SLURM_JOB_ID").strip()
    becomes(lambda: run("squeue", "--noheader"), "", 2 * PATIENCE_S)
    return job


def test_a_job_is_named_and_its_epilog_logs_it() -> None:
    apt("install", MAIN_PACKAGE, MODULE_PACKAGE)
    run("hostname", "lab1")
    Path("/etc/hosts").write_text("127.0.0.1 localhost lab1\n")
    Path("/etc/slurm/slurm.conf").write_text(SLURM_CONF)
    Path("/etc/slurm/cgroup.conf").touch()
    Path("/etc/rdmascope/slurm-hook.conf").write_text("PATIENCE_S=15\nRECORD_S=3\n")
    systemctl("start", "munge", "slurmctld", "slurmd")
    becomes(node_state, "idle none")

    add_rxe()
    service.await_module()
    job = run_job(WORKLOAD)
    service.await_workload(f"slurm:{job}")
    assert re.search(f"job {job}: .*slurm:{job}", hook_log()), hook_log()
    equal(node_state(), "idle none")


def test_the_node_stays_in_service_without_an_answer() -> None:
    systemctl("stop", "rdmascoped")
    run_job("true")
    assert "KEEP unknown" in hook_log(), hook_log()

    systemctl("start", "rdmascoped")
    defer(lambda: systemctl("restart", "rdmascoped"))
    systemctl("service-watchdogs", "no")
    pid = int(unit_property("MainPID"))
    os.kill(pid, signal.SIGSTOP)
    run_job("true")
    assert "no answer" in hook_log(), hook_log()
    equal(node_state(), "idle none")


def test_a_lasting_fault_drains_the_node_and_is_recorded() -> None:
    load_simnic()
    nic = Nic("hca", "mlx5_ib")
    nic("rate", 1, "pma/symbol_error", 50)
    state = wait_for(node_state, lambda state: state.startswith("drained"), 4 * PATIENCE_S)
    assert "rdmascope: hca/1: the link damages packets" in state, state

    wait_for(lambda: "the evidence is in" in hook_log())
    evidence, = Path("/var/log/rdmascope").iterdir()
    equal({path.group() for path in evidence.iterdir()}, {"rdmascope"})
    replayed = json.loads(run("rdmascope", "replay", "--json", "--view", "ports",
                              evidence / "recording.jsonl"))
    assert replayed["ports"][0]["counters"]["symbol_errors"]["rate"] > 0, replayed
    assert "bad_link" in (evidence / "report.html").read_text()


main()
