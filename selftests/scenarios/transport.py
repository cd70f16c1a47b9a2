# SPDX-License-Identifier: GPL-2.0
"""Faults in which packets are lost or refused: on the path, on the cable, or by a process."""

from scenarios.adapters import BNXT, COUNTS_TRANSPORT, EVERY, MLX5, MLX5_IB, MLX5_ROCE, ROCE
from scenarios.job import Flow, Job
from scenarios.key import dead_peer_delay_s
from scenarios.nic import Nic
from scenarios.run import Run, Truth, scenario

RETRIES = 7


def lose(run: Run, nic: Nic, job: Job, **weights: float) -> None:
    """Going back N sends much again, so the wire's rate falls less than the job's."""
    losses, left = run.level(15, 200, 3000), run.level(0.92, 0.75, 0.5)

    def effect(_: int) -> None:
        lost = losses * nic.jitter(0.5)
        job.events.update({signal: lost * weight for signal, weight in weights.items()})
        job.flow.slow(left, left)
    run.during(effect)


def lossy_path(run: Run, nic: Nic, tx: float, rx: float, **weights: float) -> None:
    lose(run, nic, run.busy_job(nic, tx, rx), **weights)
    run.bystanders(nic)
    run.expect(Truth("packet_loss", nic, run.onset, run.end, "victim"))


@scenario("packet_loss", *COUNTS_TRANSPORT)
def as_requester(run: Run, nic: Nic) -> None:
    lossy_path(run, nic, 0.6, 0.02, sequence_naks=1, adaptive=0.1, timeouts=0.01)


@scenario("packet_loss", *COUNTS_TRANSPORT)
def as_responder(run: Run, nic: Nic) -> None:
    lossy_path(run, nic, 0.02, 0.6, gaps=run.rng.choice((1, 20)))


@scenario("packet_loss", *COUNTS_TRANSPORT)
def reordering(run: Run, nic: Nic) -> None:
    lossy_path(run, nic, 0.5, 0.5, gaps=1, sequence_naks=1, duplicates=2)


@scenario("packet_loss", *COUNTS_TRANSPORT)
def acknowledgements_lost(run: Run, nic: Nic) -> None:
    lossy_path(run, nic, 0.4, 0.4, timeouts=0.2, duplicates=1)


def black_hole(run: Run, nic: Nic, timeout_s: float, small_pass: bool = False) -> None:
    """The job hangs until its retries are used up, and exits a few seconds later."""
    failure = run.onset + int((RETRIES + 1) * timeout_s)
    run.end = failure + run.rng.randint(3, 8)
    job = run.job(nic, run.steady(nic, 0.6, 0.6), stop=run.end, qps=4)
    run.bystanders(nic)
    dead_qps = (1, 2, 4)[run.strength]

    def expired(second: int) -> int:
        return min(int((second - run.onset) / timeout_s), RETRIES + 1)

    def effect(second: int) -> None:
        job.flow = Flow(tx=2e4, rx=2e4, packet=200) if small_pass and second < failure else Flow()
        job.events["timeouts"] = dead_qps * (expired(second + 1) - expired(second))
        if second == failure:
            job.events.update(given_up=dead_qps, flushes=128 * dead_qps)
    run.during(effect)
    run.expect(Truth("peer_unreachable", nic, run.onset, run.end, "victim",
                     dead_peer_delay_s(timeout_s)))


@scenario("peer_unreachable", *COUNTS_TRANSPORT)
def long_timeout(run: Run, nic: Nic) -> None:
    black_hole(run, nic, 4.096e-6 * 2**20)


@scenario("peer_unreachable", *COUNTS_TRANSPORT)
def short_timeout(run: Run, nic: Nic) -> None:
    black_hole(run, nic, 4.096e-6 * 2**14)


@scenario("peer_unreachable", MLX5_ROCE, BNXT)
def mtu_mismatch(run: Run, nic: Nic) -> None:
    black_hole(run, nic, 4.096e-6 * 2**18, small_pass=True)


@scenario("bad_link", *ROCE)
def crc_errors(run: Run, nic: Nic) -> None:
    lose(run, nic, run.busy_job(nic), crc_errors=1, symbol_errors=3, corrected_bits=1e5, gaps=0.9)
    run.bystanders(nic)
    run.expect(Truth("bad_link", nic, run.onset, run.end, None, drain=True))


@scenario("bad_link", MLX5_IB)
def symbol_errors(run: Run, nic: Nic) -> None:
    lose(run, nic, run.busy_job(nic), crc_errors=0.1, symbol_errors=0.5, gaps=0.1,
         recoveries=0.0002)
    run.bystanders(nic)
    run.expect(Truth("bad_link", nic, run.onset, run.end, None, drain=True))


@scenario("bad_link", *EVERY)
def flapping(run: Run, nic: Nic) -> None:
    job = run.busy_job(nic)
    run.bystanders(nic)
    for burst in run.episodes(2 + run.strength):
        back = burst.start + run.rng.randint(2, 5)
        run.at(burst.start, lambda: nic.set_link(False))
        run.at(back, lambda: nic.set_link(True))
        run.between(back, back + 1, lambda _: job.events.update(timeouts=len(job.qps), gaps=2))
    run.expect(Truth("bad_link", nic, run.onset, run.end, None, drain=True))


@scenario("bad_link", *MLX5)
def lanes_lost(run: Run, nic: Nic) -> None:
    """The link comes back at a half or a quarter of its rate, and later at all of it."""
    run.busy_job(nic)
    run.bystanders(nic)

    def retrain(second: int, gbps: int) -> None:
        run.at(second, lambda: nic.set_link(False))
        run.at(second, lambda: setattr(nic, "link_gbps", gbps))
        run.at(second + 2, lambda: nic.set_link(True))
    retrain(run.onset, nic.gbps // (2, 2, 4)[run.strength])
    retrain(run.end - 2, nic.gbps)
    run.expect(Truth("bad_link", nic, run.onset, run.end, None, drain=True))


def starve(run: Run, nic: Nic, signal: str) -> Job:
    like = Flow(operation="sends", packets_per_message=2)
    job = run.job(nic, run.steady(nic, 0.2, 0.2, like))
    naks, left = run.level(60, 1500, 30000), run.level(0.7, 0.35, 0.03)

    def effect(_: int) -> None:
        job.events[signal] = naks * nic.jitter(0.4)
        job.flow.slow(left, left)
    run.during(effect)
    return job


def late_receiver(run: Run, nic: Nic, evident: bool) -> None:
    run.expect(Truth("receiver_not_ready", nic, run.onset, run.end, "culprit",
                     guilty=starve(run, nic, "no_receive"), evident=evident))


@scenario("receiver_not_ready", *COUNTS_TRANSPORT)
def only_job(run: Run, nic: Nic) -> None:
    late_receiver(run, nic, True)


@scenario("receiver_not_ready", *COUNTS_TRANSPORT)
def among_others(run: Run, nic: Nic) -> None:
    run.busy_job(nic, 0.45, 0.45)
    run.bystanders(nic)
    late_receiver(run, nic, False)


@scenario("receiver_not_ready", *MLX5, needs="binding")
def among_bound_others(run: Run, nic: Nic) -> None:
    nic.binds = True
    run.busy_job(nic, 0.45, 0.45)
    run.bystanders(nic)
    late_receiver(run, nic, True)


@scenario("receiver_not_ready", *COUNTS_TRANSPORT)
def peer_is_late(run: Run, nic: Nic) -> None:
    starve(run, nic, "rnr_naks")
    run.bystanders(nic)
    run.expect(Truth("receiver_not_ready", nic, run.onset, run.end, "victim"))


def break_connections(run: Run, nic: Nic, signal: str) -> tuple[Job, int]:
    """Some QPs fail at the onset, and their job exits within seconds."""
    end = run.onset + run.rng.randint(5, 12)
    job = run.job(nic, run.steady(nic, 0.1, 0.1), stop=end, qps=4)
    run.bystanders(nic)
    broken = (1, 2, 4)[run.strength]

    def effect(second: int) -> None:
        job.flow = Flow()
        if second != run.onset:
            return
        job.events.update({signal: broken, "flushes": 256 * broken})
        for qp in list(job.qps)[:broken] if signal == "refused_here" else ():
            nic.write("qp_async", qp=qp, event="qp_access_error")
    run.between(run.onset, end, effect)
    return job, end


@scenario("access_fault", *EVERY)
def wrong_key(run: Run, nic: Nic) -> None:
    """A rank of the same job on another node writes past a region here."""
    job, end = break_connections(run, nic, "refused_here")
    run.expect(Truth("access_fault", nic, run.onset, end, None, guilty=job, evident=True))


@scenario("access_fault", *EVERY)
def released_in_use(run: Run, nic: Nic) -> None:
    job, end = break_connections(run, nic, "refused_here")
    run.at(run.onset, job.release)
    run.expect(Truth("access_fault", nic, run.onset, end, "culprit", guilty=job, evident=True))


@scenario("access_fault", *COUNTS_TRANSPORT)
def refused_by_peer(run: Run, nic: Nic) -> None:
    job, end = break_connections(run, nic, "refused_there")
    run.expect(Truth("access_fault", nic, run.onset, end, None, parties=[job]))
