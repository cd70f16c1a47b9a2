# SPDX-License-Identifier: GPL-2.0
"""What a fault does to one node's counters in one second."""

from cluster.nodes import Effect
from scenarios.job import MIB, Flow, Job
from scenarios.nic import Nic


def paused(share: float) -> Effect:
    def effect(nic: Nic, job: Job) -> None:
        nic.now.paused = share
        nic.slow(1 - share, 1 - share)
    return effect


def throttled(to: float, paused: float = 0) -> Effect:
    """To a share of the link."""
    def effect(nic: Nic, job: Job) -> None:
        job.flow.tx = to * nic.line
        nic.now.throttled, nic.now.paused = 0.02, paused
        if nic.adapter.is_infiniband:
            nic.write("throttled", qp=next(iter(job.qps)))
    return effect


def without_credit(to: float) -> Effect:
    def effect(nic: Nic, job: Job) -> None:
        job.flow.tx = to * nic.line
        nic.now.paused = 1 - to
    return effect


def marked(at: float) -> Effect:
    """A receiver, at a share of the link."""
    def effect(nic: Nic, job: Job) -> None:
        job.flow.rx = at * nic.line
        nic.now.marked = 0.3
    return effect


def slow_receiver(nic: Nic, job: Job) -> None:
    nic.now.pausing, nic.now.stalled, nic.now.marked = 0.45, 0.63, 0.02
    nic.slow(rx=0.5)


def storm_source(nic: Nic, job: Job) -> None:
    nic.now.pausing = 0.995
    nic.slow(0.003, 0.003)


def loses_packets(nic: Nic, job: Job) -> None:
    job.events.update(gaps=200, sequence_naks=200)
    job.flow.slow(0.8, 0.8)


def damaged_cable(nic: Nic, job: Job) -> None:
    loses_packets(nic, job)
    job.events.update(crc_errors=200, symbol_errors=600)


def link_down(nic: Nic, job: Job) -> None:
    if nic.up:
        nic.set_link(False)


def unanswered(nic: Nic, job: Job) -> None:
    job.flow = Flow()
    job.events.update(timeouts=8)


def posts_late(nic: Nic, job: Job) -> None:
    job.events.update(no_receive=1500)


def refused_as_unready(nic: Nic, job: Job) -> None:
    job.events.update(rnr_naks=1500)


def churns(nic: Nic, job: Job) -> None:
    for _ in range(150):
        job.register(2 * MIB)
        job.release()
