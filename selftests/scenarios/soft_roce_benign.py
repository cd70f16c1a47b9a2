# SPDX-License-Identifier: GPL-2.0
"""Healthy real traffic that looks like a fault. None of it may raise a finding."""

from scenarios.job import MIB
from scenarios.plan import Step
from scenarios.trial import (FLAT_OUT, FOREVER, KIB, READ, SEND, SLOW_WIRE, USUAL_TIMEOUT, Trial,
                             scenario)


@scenario("benign")
def saturated_link(trial: Trial) -> None:
    trial.tc(0, SLOW_WIRE)
    trial.job(qps=1)
    trial.post(2, trial.job().near, FLAT_OUT, window=8 << trial.strength)


@scenario("benign")
def saturated_by_two(trial: Trial) -> None:
    trial.tc(0, SLOW_WIRE)
    for job in trial.job(), trial.job():
        trial.post(0, job.near, FLAT_OUT, window=4 << trial.strength)


@scenario("benign")
def job_start_and_kill(trial: Trial) -> None:
    """It registers its buffers, sends before its peer is ready, and dies in mid-transfer."""
    trial.busy_job()
    job = trial.job(trial.onset - 3, trial.end - 2, qps=2 << trial.strength)
    trial.register(trial.onset - 3, job, MIB, trial.level(25, 60, 150), FOREVER)
    trial.register(trial.onset - 1, job, MIB, 0, FOREVER)
    trial.post(trial.onset, job.near, 100, SEND, 4 * KIB)
    trial.at(trial.onset + 0.05, "tell", job.far, "receive", FLAT_OUT)


@scenario("benign")
def driver_reload(trial: Trial) -> None:
    """Other runs share the driver, so only this device goes and comes back, between two jobs."""
    back = trial.onset + trial.level(1, 2, 4)
    trial.post(0, trial.job(stop=trial.onset - 1).near, 40)
    trial.at(trial.onset, "shell", f"rdma link delete {trial.device}")
    trial.add_device(back)
    trial.post(back + 1, trial.job(back + 1).near, 40)


@scenario("benign")
def port_always_down(trial: Trial) -> None:
    """Its interface goes down before the device is added."""
    trial.steps.insert(1, Step(0, "shell", (f"ip link set {trial.netdev} down",)))


@scenario("benign")
def flush_qps(trial: Trial) -> None:
    job = trial.job()
    trial.bystanders()
    trial.at(0, "tell", job.near, "flush", USUAL_TIMEOUT)
    trial.post(2, job.near, trial.level(40, 80, 160), READ, 4 * KIB)


@scenario("benign")
def cache_filling(trial: Trial) -> None:
    job = trial.busy_job()
    trial.bystanders()
    rate = trial.level(20, 50, 120)
    for second in range(2, int(trial.end), 2):
        trial.register(second, job, MIB, rate * 0.7**(second / 2 - 1), FOREVER)


@scenario("benign")
def storage_checkpoint(trial: Trial) -> None:
    """The job stops its own exchanges while a storage client writes its state out."""
    trial.tc(0, SLOW_WIRE)
    job = trial.busy_job()
    storage = trial.job(unit=f"storage{trial.number}.service")
    trial.post(trial.onset, job.near, 0)
    trial.post(trial.onset, storage.near, trial.level(10, 16, 30), length=64 * KIB)
    trial.post(trial.end, storage.near, 0)
    trial.post(trial.end, job.near, 40)
