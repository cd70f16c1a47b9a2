# SPDX-License-Identifier: GPL-2.0
"""Faults in which the fabric or this host holds traffic back."""

from scenarios.adapters import BNXT, IRDMA, MLX5_GLOBAL_PAUSE, MLX5_IB, MLX5_ROCE, ROCE
from scenarios.job import Job
from scenarios.key import DOCUMENTED_S
from scenarios.nic import Nic
from scenarios.run import Run, Truth, scenario


def log_throttling(nic: Nic, job: Job) -> None:
    for qp in job.qps:
        nic.write("throttled", qp=qp, remote_lid=77, remote_qpn=0x10000 + qp)


def hold_back(run: Run, nic: Nic, paused: float) -> None:
    """A paused sender loses more than the pause, since it does not send flat out between."""
    def effect(_: int) -> None:
        nic.now.paused = min(paused * nic.jitter(0.15), 0.88)
        nic.slow(tx=(1 - nic.now.paused) * 0.9)
    run.during(effect)


def throttle(run: Run, nic: Nic, job: Job, paused: float) -> None:
    share, notified = run.level(0.5, 0.25, 0.1), run.level(0.004, 0.012, 0.03)

    def effect(_: int) -> None:
        job.flow.slow(tx=share * nic.jitter(0.2))
        nic.now.throttled = notified * nic.jitter(0.3)
        nic.now.paused = paused * nic.jitter(0.5)
        if nic.adapter.is_infiniband:
            log_throttling(nic, job)
    run.during(effect)


def converge(run: Run, nic: Nic, drops: float) -> None:
    """Many senders aim at one job here, and another job's data waits in the same switch queue."""
    victim = run.busy_job(nic, 0.3, 0.3)
    sink = run.job(nic, run.steady(nic, 0.01, 0.02), qps=8)
    run.bystanders(nic)
    left, marked = run.level(0.5, 0.3, 0.12), run.level(0.08, 0.25, 0.6)

    def effect(_: int) -> None:
        victim.flow.slow(left, left)
        sink.flow.rx = nic.line * (0.9 if drops else 0.98) * nic.jitter(0.02) - victim.flow.rx
        nic.now.marked = marked * nic.jitter(0.3)
        sink.events["gaps"] = drops * nic.jitter(0.5)
    run.during(effect)
    run.expect(Truth("incast", nic, run.onset, run.end, None, parties=[sink]))


@scenario("incast", MLX5_ROCE)
def receiver(run: Run, nic: Nic) -> None:
    converge(run, nic, 0)


@scenario("incast", MLX5_ROCE, BNXT)
def receiver_with_drops(run: Run, nic: Nic) -> None:
    converge(run, nic, run.level(50, 500, 5000))


@scenario("incast", *ROCE)
def sender(run: Run, nic: Nic) -> None:
    job = run.busy_job(nic, 0.8, 0.05)
    run.bystanders(nic)
    throttle(run, nic, job, run.rng.choice((0, 0.05, 0.2)))
    run.expect(Truth("incast", nic, run.onset, run.end, "culprit", twins=("unfair_share",),
                     guilty=job))


@scenario("incast", MLX5_IB)
def infiniband_sender(run: Run, nic: Nic) -> None:
    nic.controls_congestion = True
    job = run.busy_job(nic, 0.8, 0.05)
    run.bystanders(nic)
    throttle(run, nic, job, run.level(0.08, 0.15, 0.25))
    run.expect(Truth("incast", nic, run.onset, run.end, "culprit", twins=("unfair_share",),
                     guilty=job, evident=True))


def blocked(run: Run, nic: Nic) -> None:
    run.busy_job(nic, 0.8, 0.3)
    run.bystanders(nic)
    hold_back(run, nic, run.level(0.22, 0.45, 0.72))


@scenario("congestion_spreading", *ROCE, MLX5_GLOBAL_PAUSE)
def paused_victim(run: Run, nic: Nic) -> None:
    blocked(run, nic)
    run.expect(Truth("congestion_spreading", nic, run.onset, run.end, "victim"))


@scenario("congestion_spreading", MLX5_IB)
def infiniband_victim(run: Run, nic: Nic) -> None:
    nic.controls_congestion = True
    blocked(run, nic)
    run.expect(Truth("congestion_spreading", nic, run.onset, run.end, "victim"))


@scenario("congestion_spreading", MLX5_IB)
def infiniband_without_control(run: Run, nic: Nic) -> None:
    nic.controls_congestion = False
    blocked(run, nic)
    run.expect(Truth("congestion_spreading", nic, run.onset, run.end, "unknown",
                     twins=("incast", "unfair_share")))


@scenario("wait_counter_full", MLX5_IB)
def blocked_without_control(run: Run, nic: Nic) -> None:
    nic.totals["wait_ticks"] = 1 << 32
    infiniband_without_control(run, nic)
    run.cut = run.rng.randrange(run.onset + 3, run.end)


@scenario("unfair_share", *ROCE, needs="other nodes")
def hash_collision(run: Run, nic: Nic) -> None:
    job = run.job(nic, run.steady(nic, 1.15, 0.02), qps=1)
    run.bystanders(nic)

    def effect(_: int) -> None:
        job.flow.tx = nic.line / (2 + run.strength) * nic.jitter(0.01)
        nic.now.throttled = 0.005 * nic.jitter(0.2)
    run.during(effect)
    run.expect(Truth("unfair_share", nic, run.onset, run.end, "victim",
                     DOCUMENTED_S["unfair_share"], twins=("incast",)))


@scenario("unfair_share", MLX5_IB, needs="other nodes")
def parking_lot(run: Run, nic: Nic) -> None:
    nic.controls_congestion = False
    run.job(nic, run.steady(nic, 1.15, 0.02), qps=1)
    share = 1 / (2, 3, 6)[run.strength]

    def effect(_: int) -> None:
        nic.now.ceiling = share * nic.jitter(0.01)
        nic.now.paused = 1 - nic.now.ceiling
    run.during(effect)
    run.expect(Truth("unfair_share", nic, run.onset, run.end, "victim",
                     DOCUMENTED_S["unfair_share"], twins=("incast", "congestion_spreading")))


def misconfigured(run: Run, nic: Nic, role: str | None) -> Job:
    run.bystanders(nic)
    run.expect(Truth("qos_misconfigured", nic, run.onset, run.end, role, drain=None))
    return run.busy_job(nic)


@scenario("qos_misconfigured", MLX5_ROCE, IRDMA)
def notifications_ignored(run: Run, nic: Nic) -> None:
    misconfigured(run, nic, "culprit")
    notified = run.level(0.0005, 0.005, 0.03)

    def effect(_: int) -> None:
        nic.now.reacts = False
        nic.now.throttled = notified * nic.jitter(0.4)
    run.during(effect)
    hold_back(run, nic, run.level(0.02, 0.1, 0.25))


@scenario("qos_misconfigured", *ROCE)
def marks_unanswered(run: Run, nic: Nic) -> None:
    misconfigured(run, nic, "culprit")
    marked = run.level(0.005, 0.05, 0.3)

    def effect(_: int) -> None:
        nic.now.notifies = False
        nic.now.marked = marked * nic.jitter(0.4)
    run.during(effect)


def drop(run: Run, nic: Nic, job: Job, lossless: bool) -> None:
    drops, left = run.level(30, 400, 5000), run.level(0.85, 0.6, 0.35)

    def effect(_: int) -> None:
        nic.now.lossless = lossless
        lost = drops * nic.jitter(0.5)
        nic.events["lossless_discards" if lossless else "lossy_discards"] = lost
        job.events["gaps"] = lost / 3
        job.events["sequence_naks"] = 0 if lossless else lost / 4
        job.flow.slow(1 if lossless else left, left)
    run.during(effect)


@scenario("qos_misconfigured", MLX5_ROCE)
def wrong_priority(run: Run, nic: Nic) -> None:
    """The trust mode has changed, so RDMA runs on the priority that has no PFC."""
    drop(run, nic, misconfigured(run, nic, None), lossless=False)


@scenario("qos_misconfigured", MLX5_ROCE)
def lossless_class_drops(run: Run, nic: Nic) -> None:
    """The headroom is too small for the cable, so the port pauses and still drops."""
    drop(run, nic, misconfigured(run, nic, None), lossless=True)
    run.during(lambda _: setattr(nic.now, "pausing", 0.01 * nic.jitter(0.5)))


def push_back(run: Run, nic: Nic, overflows: float = 0) -> None:
    job = run.busy_job(nic, 0.2, 0.8)
    run.bystanders(nic)
    pausing = run.level(0.2, 0.42, 0.7)

    def effect(_: int) -> None:
        nic.now.pausing = pausing * nic.jitter(0.15)
        nic.now.stalled = min(nic.now.pausing * 1.4 * nic.jitter(), 0.97)
        nic.now.marked = 0.02 * nic.jitter(0.5)  # the switch's queue to this port fills
        nic.slow(rx=(1 - nic.now.pausing) * 0.9)
        nic.events["pcie_overflows"] = nic.events["port_discards"] = overflows * nic.jitter(0.5)
        job.events["gaps"] = nic.events["port_discards"] / 3
    run.during(effect)
    twins = () if nic.adapter.driver == "mlx5" else ("nic_cache_pressure",)
    run.expect(Truth("slow_receiver", nic, run.onset, run.end, "culprit", twins=twins, drain=True))


@scenario("slow_receiver", MLX5_ROCE, MLX5_GLOBAL_PAUSE)
def pcie_stalls(run: Run, nic: Nic) -> None:
    push_back(run, nic)


@scenario("slow_receiver", MLX5_ROCE)
def pcie_overflows(run: Run, nic: Nic) -> None:
    push_back(run, nic, run.level(20, 300, 4000))


@scenario("slow_receiver", BNXT, IRDMA)
def pauses_only(run: Run, nic: Nic) -> None:
    push_back(run, nic)


def storm(run: Run, nic: Nic, is_source: bool) -> None:
    job = run.busy_job(nic)
    run.bystanders(nic)
    share = (0.96, 0.99, 1)[run.strength]

    def effect(second: int) -> None:
        setattr(nic.now, "pausing" if is_source else "paused", share)
        # Acknowledgements are held up too, so both directions stop.
        nic.slow((1 - share) / 2, (1 - share) / 2)
        age = second - run.onset
        if share == 1 and age % 4 == 3:
            job.events["timeouts"] = len(job.qps)
        # Its watchdog is off, or it would end the storm.
        nic.events["storm_warnings"] = share == 1 and is_source and age == 1
    run.during(effect)
    run.expect(Truth("pause_storm", nic, run.onset, run.end, "culprit" if is_source else "victim",
                     drain=is_source))


@scenario("pause_storm", *ROCE, MLX5_GLOBAL_PAUSE)
def source(run: Run, nic: Nic) -> None:
    storm(run, nic, True)


@scenario("pause_storm", *ROCE, MLX5_GLOBAL_PAUSE)
def downstream(run: Run, nic: Nic) -> None:
    storm(run, nic, False)
