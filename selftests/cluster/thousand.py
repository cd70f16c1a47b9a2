# SPDX-License-Identifier: GPL-2.0
"""A thousand nodes that all talk to each other, of which a real Prometheus misses fifty."""

import os
import time
from pathlib import Path
from random import Random

from cluster import effects
from cluster.cases import Case, Root, afflict
from cluster.nodes import JOB, Clusters, Node, all_to_all
from lib.harness import main

COUNT = 1000
ROOT, *MISSING = Random(7).sample(range(COUNT), 1 + COUNT // 20)
OTHERS = [number for number in range(COUNT) if number != ROOT and number not in MISSING]


def cluster() -> list[Node]:
    nodes = all_to_all(COUNT)
    for index, number in enumerate(MISSING):
        nodes[number].missing = "fell" if index % 2 else "never"
    return nodes


def cpu_s(pid: object, first_field: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return sum(map(int, fields[first_field:first_field + 2])) / os.sysconf("SC_CLK_TCK")


def check(nodes: list[Node], *roots: Root) -> None:
    def clocks() -> tuple[float, ...]:
        """The wall's, our children's and Prometheus's."""
        return time.monotonic(), cpu_s("self", 15), cpu_s(clusters.prometheus.process.pid, 13)

    clusters = Clusters({"big": nodes}, 15)
    before = clocks()
    verdict = clusters.prometheus.verdict("--at", clusters.settled)
    print("# it took %.1f s, with %.2f s of CPU in fleet and %.2f s in Prometheus" %
          tuple(now - then for now, then in zip(clocks(), before)))
    Case(nodes, list(roots)).check(verdict)


def held_back_by_the_root() -> list[Node]:
    """A third of the others are marked, and call themselves culprits."""
    nodes = cluster()
    afflict(nodes, [ROOT], effects.slow_receiver)
    afflict(nodes, OTHERS[::3], effects.throttled(0.2, paused=0.2))
    afflict(nodes, OTHERS[1::3] + OTHERS[2::3], effects.paused(0.4))
    return nodes


def test_a_node_is_the_root() -> None:
    check(held_back_by_the_root(), Root("slow_receiver", "node", [ROOT], OTHERS))


def test_a_switch_is_the_root() -> None:
    """It loses packets, and one job has a fault of its own that is no reason for that."""
    nodes = cluster()
    afflict(nodes, [ROOT, *OTHERS], effects.loses_packets)
    afflict(nodes, [ROOT], effects.churns)
    check(nodes, Root("packet_loss", "fabric", victims=[ROOT, *OTHERS], unseen=MISSING),
          Root("registration_churn", "job", [ROOT], jobs=[JOB]))


def test_the_root_is_missing() -> None:
    nodes = held_back_by_the_root()
    nodes[ROOT].missing = "fell"
    for number in MISSING:
        nodes[number].missing = "never"
    check(nodes, Root("congestion_spreading", "missing", victims=OTHERS, unseen=[ROOT]))


main()
