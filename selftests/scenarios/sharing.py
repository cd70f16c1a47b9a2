# SPDX-License-Identifier: GPL-2.0
"""Faults in which the users of one adapter slow each other."""

import math

from scenarios.adapters import BNXT, COUNTS_TRANSPORT, EVERY, IRDMA, MLX5, MLX5_IB, MLX5_ROCE
from scenarios.job import ACCESS, MIB, Flow, Job
from scenarios.key import ABRUPT_S, DOCUMENTED_S
from scenarios.nic import Nic
from scenarios.run import Run, Truth, scenario


def probe(run: Run, nic: Nic) -> None:
    """With the baseline that it learnt while the node was idle."""
    nic.probed = True
    quiet = [{"latency": latency, "count": 100} for latency in (1.7e-6, 1.8e-6, 1.9e-6)]
    run.at(0, lambda: nic.write("probe", operations_per_s=4, baseline={
        "fetch_add": quiet, "compare_swap": quiet, "read": quiet}))


def until_episode(number: int, bursts: list[range]) -> int:
    """From the onset to the episode that decides, by docs/why.md."""
    return bursts[:number][-1].start - bursts[0].start


def crowd_out(run: Run, nic: Nic, hog: Job, bursts: list[range], packet: int = 0) -> None:
    """With a packet size, the hog uses up the adapter's message rate and not the link."""
    victim = run.job(nic, run.steady(nic, 0.2, 0.03, Flow(packets_per_message=2)), qps=2)
    run.bystanders(nic)
    left = run.level(0.55, 0.3, 0.1)

    def effect(_: int) -> None:
        victim.flow.slow(left * nic.jitter(), left)
        hog.flow.tx = nic.line * nic.jitter(0.01) - victim.flow.tx
        nic.now.latency = 3 / left
        if packet:
            hog.flow = Flow(tx=packet * nic.gbps * 4e5 * nic.jitter(0.01), packet=packet,
                            packets_per_message=1)
    for burst in bursts:
        run.between(burst.start, burst.stop, effect)
    delay_s = DOCUMENTED_S["by_probe"] if nic.probed else (
        DOCUMENTED_S["bandwidth_hog"] if len(bursts) > 1 else ABRUPT_S)
    run.expect(Truth("bandwidth_hog", nic, run.onset, run.end, None, delay_s,
                     until_episode(3 if packet else 1, bursts), guilty=hog))


@scenario("bandwidth_hog", *MLX5)
def new_job(run: Run, nic: Nic) -> None:
    hog = run.job(nic, run.steady(nic), start=run.onset - 3, stop=run.end, qps=8)
    crowd_out(run, nic, hog, [range(run.onset, run.end)])


@scenario("bandwidth_hog", *MLX5)
def bursts(run: Run, nic: Nic) -> None:
    crowd_out(run, nic, run.job(nic, run.steady(nic, 0.01), qps=8), run.episodes(4))


@scenario("bandwidth_hog", *MLX5)
def file_system(run: Run, nic: Nic) -> None:
    hog = run.job(nic, run.steady(nic, 0.005), qps=4, is_kernel=True)
    crowd_out(run, nic, hog, run.episodes(4))


@scenario("bandwidth_hog", *MLX5)
def devx_user(run: Run, nic: Nic) -> None:
    crowd_out(run, nic, run.job(nic, run.steady(nic, 0.01), qps=0), run.episodes(4))


@scenario("bandwidth_hog", *MLX5, needs="binding")
def message_rate(run: Run, nic: Nic) -> None:
    nic.binds = True
    crowd_out(run, nic, run.job(nic, run.steady(nic, 0.01), qps=16), run.episodes(4), packet=128)


@scenario("bandwidth_hog", BNXT, IRDMA, needs="probe")
def no_traffic_by_job(run: Run, nic: Nic) -> None:
    probe(run, nic)
    crowd_out(run, nic, run.job(nic, run.steady(nic, 0.01), qps=8), [range(run.onset, run.end)])


def lock_server(run: Run, nic: Nic, rate: float) -> Job:
    job = run.job(nic, run.steady(nic, like=Flow(atomics_in=rate)), qps=4)
    run.at(0, lambda: job.register(2 * MIB, access=ACCESS + ["remote_atomic"]))
    return job


def hot_word(run: Run, nic: Nic, calibrated: bool) -> None:
    """Clients keep arriving, and the rate stays at what one word allows."""
    ceiling = run.rng.uniform(1.8e6, 2.8e6)
    job = lock_server(run, nic, ceiling * run.rng.uniform(0.2, 0.5))
    run.bystanders(nic)
    if calibrated:
        run.at(0, lambda: nic.write("calibration", one_word_rate=int(ceiling * nic.jitter(0.03)),
                                    clients=32, measured=1790000000))

    def effect(second: int) -> None:
        if (second - run.onset) % 5 == 0:
            job.connect((2, 4, 12)[run.strength])
        job.flow.atomics_in = ceiling * nic.jitter(0.01)
        nic.now.latency = len(job.qps) / 2
    run.during(effect)
    run.at(run.end, lambda: job.disconnect(keep=4))
    run.expect(Truth("atomic_contention", nic, run.onset, run.end, None,
                     DOCUMENTED_S["atomic_contention"], parties=[job]))


@scenario("atomic_contention", *COUNTS_TRANSPORT)
def clients_added(run: Run, nic: Nic) -> None:
    hot_word(run, nic, False)


@scenario("atomic_contention", *COUNTS_TRANSPORT, needs="probe")
def at_calibrated_ceiling(run: Run, nic: Nic) -> None:
    probe(run, nic)
    hot_word(run, nic, True)


def interfere(run: Run, nic: Nic, bursts: list[range], outgoing: bool = False) -> None:
    rate = run.rng.uniform(0.3e6, 1.2e6)
    victim = lock_server(run, nic, 0 if outgoing else rate)
    if outgoing:
        victim.demand = run.steady(nic, like=Flow(atomics_out=rate))
    writer = run.job(nic, run.steady(nic, 0, 0.002, Flow(packets_per_message=4)))
    run.bystanders(nic)
    left, load = run.level(0.6, 0.35, 0.12), run.level(0.3, 0.5, 0.7)

    def effect(_: int) -> None:
        victim.flow.slow(left * nic.jitter(), left * nic.jitter())
        setattr(writer.flow, "tx" if outgoing else "rx", load * nic.line * nic.jitter(0.05))
        nic.now.latency = 1 / left
    for burst in bursts:
        run.between(burst.start, burst.stop, effect)
    run.expect(Truth("atomic_interference", nic, run.onset, run.end, None,
                     DOCUMENTED_S["atomic_interference"],
                     until_episode(2 if nic.adapter.driver == "mlx5" else 3, bursts),
                     guilty=writer))


@scenario("atomic_interference", *MLX5)
def write_bursts(run: Run, nic: Nic) -> None:
    interfere(run, nic, run.episodes(run.rng.randint(4, 6)))


@scenario("atomic_interference", BNXT)
def writer_unseen(run: Run, nic: Nic) -> None:
    interfere(run, nic, run.episodes(run.rng.randint(4, 6)), outgoing=run.rng.random() < 0.5)


@scenario("atomic_interference", *MLX5, needs="binding")
def bound_write_bursts(run: Run, nic: Nic) -> None:
    nic.binds = True
    interfere(run, nic, run.episodes(run.rng.randint(4, 6)))


@scenario("atomic_interference", *MLX5, needs="probe")
def one_long_write(run: Run, nic: Nic) -> None:
    probe(run, nic)
    interfere(run, nic, [range(run.onset, run.end)])


def loop_back(run: Run, nic: Nic, neighbour: Job | None) -> None:
    """Ranks on this node talk through the adapter, and take PCIe from whoever uses the wire."""
    job = run.job(nic, run.steady(nic, 0.02, 0.02), start=run.onset, stop=run.end, qps=2)
    run.at(run.onset, lambda: job.connect_locally(run.rng.randint(2, 4)))
    load = run.level(0.3, 0.5, 0.75)

    def effect(_: int) -> None:
        job.flow.loop = load * nic.line * nic.jitter(0.05)
        if neighbour:
            neighbour.flow.slow(1 - load, 1 - load)
    run.during(effect)
    run.expect(Truth("loopback", nic, run.onset, run.end, "culprit", guilty=job, evident=True))


@scenario("loopback", *COUNTS_TRANSPORT)
def beside_a_neighbour(run: Run, nic: Nic) -> None:
    run.bystanders(nic)
    loop_back(run, nic, run.busy_job(nic, 0.8, 0.8))


@scenario("loopback", MLX5_ROCE, MLX5_IB)
def alone(run: Run, nic: Nic) -> None:
    loop_back(run, nic, None)


def thrash(run: Run, nic: Nic, by_regions: bool) -> None:
    small = Flow(packet=512, packets_per_message=1)
    run.job(nic, run.steady(nic, 0.08, 0.08, small))
    job = run.job(nic, run.steady(nic, 0.04, 0.04, small), start=10, stop=run.end)
    run.bystanders(nic)
    count, left = run.level(1500, 3000, 6000), run.level(0.65, 0.45, 0.25)
    pausing = run.rng.choice((0, 0.3)) * (1 - left)

    def grow(_: int) -> None:
        for _ in range(int(count / 3)):
            job.register(MIB // 16) if by_regions else job.connect(1)

    def effect(second: int) -> None:
        pace = math.pow(left, min(second - run.onset + 1, 3) / 3) * nic.jitter(0.05)
        nic.slow(pace, pace)
        nic.now.pausing = pausing * nic.jitter(0.3)
    run.between(run.onset, run.onset + 3, grow)
    run.during(effect)
    twins = ("slow_receiver",) if pausing and nic.adapter.driver != "mlx5" else ()
    run.expect(Truth("nic_cache_pressure", nic, run.onset, run.end, "culprit",
                     DOCUMENTED_S["nic_cache_pressure"], twins=twins, guilty=job, evident=True))


@scenario("nic_cache_pressure", *EVERY)
def many_qps(run: Run, nic: Nic) -> None:
    thrash(run, nic, False)


@scenario("nic_cache_pressure", *EVERY)
def many_regions(run: Run, nic: Nic) -> None:
    thrash(run, nic, True)
