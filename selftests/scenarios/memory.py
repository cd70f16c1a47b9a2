# SPDX-License-Identifier: GPL-2.0
"""Faults of registered memory, of GPUDirect and of the PCIe path."""

from scenarios.adapters import EVERY, MLX5, MLX5_ROCE
from scenarios.gpus import Gpu
from scenarios.job import MIB, Job
from scenarios.key import ABRUPT_S, DOCUMENTED_S
from scenarios.nic import Nic
from scenarios.run import Run, Truth, scenario


def blame(run: Run, nic: Nic, cause: str, job: Job, delay_s: int = ABRUPT_S,
          lead_s: int = 0) -> None:
    run.bystanders(nic)
    run.expect(Truth(cause, nic, run.onset, run.end, "culprit", delay_s, lead_s, guilty=job,
                     evident=True))


def churn(run: Run, nic: Nic, rate: float, length: int, cached: int) -> None:
    """The oldest region goes for each new one. That takes a tenth to a half of the job's time."""
    run.end = run.onset + run.rng.randint(25, 35)
    job = run.job(nic, run.steady(nic, 0.1, 0.1), regions=cached)
    left = run.level(0.85, 0.7, 0.45)

    def effect(second: int) -> None:
        count = int(rate * nic.jitter(0.2))
        for turn in range(count):
            run.out.now = max(run.out.now, round(second + 0.25 + 0.7 * turn / count, 6))
            job.register(length)
            job.release(-1 - cached)
        job.flow.slow(left, left)
    run.during(effect)
    blame(run, nic, "registration_churn", job)


@scenario("registration_churn", *EVERY)
def no_cache(run: Run, nic: Nic) -> None:
    churn(run, nic, run.level(250, 500, 1000), 2 * MIB, 0)


@scenario("registration_churn", *EVERY)
def cache_too_small(run: Run, nic: Nic) -> None:
    churn(run, nic, run.level(40, 80, 150), 16 * MIB, 64)


def leak(run: Run, nic: Nic, length: int, per_second: int, limit: int | None) -> None:
    job = run.job(nic, run.steady(nic, 0.1, 0.1), stop=run.end, regions=0)

    def effect(_: int) -> None:
        for _ in range(per_second):
            pinned = len(job.regions) * length
            if limit is not None and pinned + length > limit:
                job.refuse(length, "ENOMEM", memlock_limit=limit, pinned=pinned, wanted=length)
                return
            job.register(length)
    run.during(effect)
    if limit is None:
        blame(run, nic, "pinned_memory", job, DOCUMENTED_S["leak"])
    else:
        blame(run, nic, "pinned_memory", job, lead_s=limit // (length * per_second))


@scenario("pinned_memory", *EVERY)
def leak_to_the_limit(run: Run, nic: Nic) -> None:
    per_second = (2, 5, 12)[run.strength]
    leak(run, nic, 64 * MIB, per_second, 64 * MIB * per_second * 30)


@scenario("pinned_memory", *EVERY)
def leak_without_limit(run: Run, nic: Nic) -> None:
    run.end = run.onset + 900
    leak(run, nic, (32, 64, 128)[run.strength] * MIB, 2, None)


@scenario("pinned_memory", *EVERY)
def launcher_limit(run: Run, nic: Nic) -> None:
    """The job has inherited the default of 8 MiB, and keeps trying."""
    leak(run, nic, 4 * MIB, 3 + run.strength, 8 * MIB)


@scenario("pinned_memory", *EVERY)
def cgroup_limit(run: Run, nic: Nic) -> None:
    job = run.job(nic, run.steady(nic, 0.1, 0.1), stop=run.end, regions=56)

    def effect(second: int) -> None:
        if (second - run.onset) % (5, 2, 1)[run.strength] == 0:
            job.refuse(MIB, "EAGAIN", stage="cgroup", cgroup_objects=64)
    run.during(effect)
    blame(run, nic, "pinned_memory", job)


def gpu_job(run: Run, nic: Nic, gpu: Gpu, load: float, memory: str, start: int = 0,
            stop: int | None = None) -> Job:
    """With no kind of memory it registers only host buffers."""
    job = run.job(nic, run.steady(nic, load, load), start, stop)
    run.at(start, lambda: gpu.users.append(job))
    for _ in range(4 if memory else 0):
        run.at(start, lambda: gpu.register(job, 32 * MIB, memory))
    return job


def staged(run: Run, nic: Nic) -> Job:
    gpus = run.add_gpus()
    gpus.open_driver = gpus.peermem = False
    run.bystanders(nic)
    return gpu_job(run, nic, gpus.all[nic.index], run.level(0.45, 0.3, 0.2), "", run.onset,
                   run.end)


@scenario("gpudirect_unavailable", *MLX5)
def silently_staged(run: Run, nic: Nic) -> None:
    """Neither dma-buf nor peer memory is there, so the library copies through the host."""
    run.expect(Truth("gpudirect_unavailable", nic, run.onset, run.end, None,
                     DOCUMENTED_S["staging"], parties=[staged(run, nic)], drain=None))


@scenario("gpudirect_unavailable", *MLX5)
def peer_memory_missing(run: Run, nic: Nic) -> None:
    job = staged(run, nic)
    run.between(run.onset, run.onset + 1 + run.strength,
                lambda _: job.refuse(64 * MIB, "EFAULT", range="reserved"))
    run.expect(Truth("gpudirect_unavailable", nic, run.onset, run.end, None, parties=[job],
                     drain=None))


@scenario("gpudirect_unavailable", *MLX5)
def bar1_full(run: Run, nic: Nic) -> None:
    """One job holds nearly all of a small BAR1, and the next to ask is refused."""
    gpu = run.add_gpus().all[nic.index]
    gpu.bar1_total = 256 * MIB
    holder = gpu_job(run, nic, gpu, 0.3, "peer", stop=run.end)
    run.at(run.onset, lambda: gpu.register(holder, 80 * MIB, "peer"))
    victim = gpu_job(run, nic, gpu, 0.05, "", run.onset, run.end)

    def effect(second: int) -> None:
        if (second - run.onset) % (8, 3, 1)[run.strength] == 0:
            victim.refuse(64 * MIB, "ENOMEM", range="reserved", gpu_error="ENOMEM", peer_asked=True)
    run.during(effect)
    run.bystanders(nic)
    run.expect(Truth("gpudirect_unavailable", nic, run.onset, run.end, None, guilty=holder,
                     evident=True))


def cap(run: Run, nic: Nic, share: float) -> None:
    """A port that cannot hand on what arrives also pauses its senders."""
    def effect(_: int) -> None:
        nic.now.ceiling = share * nic.jitter(0.01)
        nic.now.pausing = pausing * nic.jitter()
        nic.now.stalled = nic.now.pausing * 1.3
    pausing = run.rng.choice((0, 0.6)) * (1 - share)
    run.during(effect)
    run.bystanders(nic)


@scenario("pcie_path", *EVERY)
def downtrained(run: Run, nic: Nic) -> None:
    run.busy_job(nic, 0.8, 0.8)
    full = dict(nic.pcie)
    slow = ({"width": 8}, {"speed": full["speed"] // 2 if full["speed"] > 8 else 5, "width": 8},
            {"width": 2})[run.strength]
    if nic.gbps == 25:
        slow = {"width": 2}
    link = {**full, **slow}
    run.at(run.onset, lambda: nic.pcie.update(link))
    run.at(run.end, lambda: nic.pcie.update(full))
    cap(run, nic, link["speed"] * link["width"] * 0.8 / nic.gbps)
    run.expect(Truth("pcie_path", nic, run.onset, run.end, "culprit", DOCUMENTED_S["pcie_link"],
                     drain=True))


@scenario("pcie_path", *MLX5)
def acs_redirect(run: Run, nic: Nic) -> None:
    gpu = run.add_gpus().all[nic.index]
    run.end += 30
    gpu_job(run, nic, gpu, 0.85, run.rng.choice(("dmabuf", "peer")))
    run.at(run.onset, lambda: setattr(gpu, "redirects", True))
    run.at(run.end, lambda: setattr(gpu, "redirects", False))
    cap(run, nic, run.level(0.55, 0.4, 0.25))
    run.expect(Truth("pcie_path", nic, run.onset, run.end, "culprit",
                     DOCUMENTED_S["pcie_topology"], drain=None))


@scenario("pcie_path", *MLX5)
def other_socket(run: Run, nic: Nic) -> None:
    """The job sends a GPU's memory through the far NIC, though it has a near one."""
    run.add_nic([nic.adapter])
    job = gpu_job(run, nic, run.add_gpus().all[1], 0.85, "dmabuf", run.onset, run.end)
    cap(run, nic, run.level(0.5, 0.35, 0.2))
    run.expect(Truth("pcie_path", nic, run.onset, run.end, None, DOCUMENTED_S["pcie_topology"],
                     parties=[job]))


@scenario("pcie_path", MLX5_ROCE)
def signal_errors(run: Run, nic: Nic) -> None:
    run.busy_job(nic, 0.8, 0.8)
    errors = run.level(20, 200, 2000)
    run.during(lambda _: nic.events.update(pcie_errors=errors * nic.jitter(0.5),
                                           pcie_retrains=errors / 10))
    cap(run, nic, run.level(0.6, 0.5, 0.35))
    run.expect(Truth("pcie_path", nic, run.onset, run.end, "culprit", DOCUMENTED_S["pcie_errors"],
                     drain=True))
