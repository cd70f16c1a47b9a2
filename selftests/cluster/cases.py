# SPDX-License-Identifier: GPL-2.0
"""Faults that are planted in small clusters, each with the verdict that it deserves."""

from dataclasses import dataclass, field
from typing import Callable, Iterable, Sequence

from cluster import effects
from cluster.nodes import JOB, Effect, Node, address_of, all_to_all, name_of, ring
from lib.harness import Json, equal
from scenarios.adapters import MLX5_IB

LISTS = ("nodes", "victims", "near", "unseen", "or_else")


@dataclass
class Root:
    cause: str
    blame: str
    nodes: Iterable[int] = ()
    victims: Iterable[int] = ()
    jobs: Iterable[int] = ()
    near: Iterable[int] = ()
    unseen: Iterable[int | str] = ()
    or_else: Iterable[int] = ()

    def as_seen(self) -> Json:
        return {"cause": self.cause, "blame": self.blame,
                "jobs": [f"slurm:{job}" for job in self.jobs],
                **{key: {name_of(node) if isinstance(node, int) else node
                         for node in getattr(self, key)}
                   for key in LISTS}}


@dataclass
class Case:
    nodes: Sequence[Node]
    roots: list[Root] = field(default_factory=list)

    def check(self, verdict: Json) -> None:
        equal([{key: {row["node"] for row in root[key]} if key in LISTS else root[key]
                for key in ("cause", "blame", "jobs", *LISTS)} for root in verdict["roots"]],
              [root.as_seen() for root in self.roots])
        equal([row["node"] for row in verdict["missing"]],
              [name_of(number) for number, node in enumerate(self.nodes) if node.missing])


CASES: dict[str, Callable[[], Case]] = {}


def case(make: Callable[[], Case]) -> Callable[[], Case]:
    CASES[make.__name__] = make
    return make


def afflict(nodes: Sequence[Node], numbers: Iterable[int], effect: Effect) -> None:
    for number in numbers:
        nodes[number].effects.append(effect)


@case
def healthy() -> Case:
    return Case(ring(3))


@case
def slow_receiver() -> Case:
    """Node 0 is marked, and so calls itself a culprit. Nodes 4 and 5 never talk to the root."""
    nodes = [*all_to_all(4), Node([5], job=7), Node([4], job=7)]
    afflict(nodes, [2], effects.slow_receiver)
    afflict(nodes, [0], effects.throttled(0.2, paused=0.2))
    afflict(nodes, [1, 4], effects.paused(0.4))
    return Case(nodes, [Root("slow_receiver", "node", [2], [0, 1, 4])])


@case
def slow_receivers_of_one_job() -> Case:
    nodes = all_to_all(4)
    afflict(nodes, [0, 1, 2], effects.slow_receiver)
    afflict(nodes, [3], effects.paused(0.4))
    return Case(nodes, [Root("slow_receiver", "job", [0, 1, 2], [3], [JOB])])


@case
def pause_storm() -> Case:
    nodes = ring(5)
    afflict(nodes, [3], effects.storm_source)
    afflict(nodes, [0, 2], effects.paused(0.995))
    afflict(nodes, [1], effects.paused(0.5))
    return Case(nodes, [Root("pause_storm", "node", [3], [0, 1, 2])])


@case
def pause_storm_of_a_switch() -> Case:
    nodes = ring(5)
    afflict(nodes, range(5), effects.paused(0.995))
    return Case(nodes, [Root("pause_storm", "fabric", victims=range(5))])


@case
def another_fabric_is_not_blamed() -> Case:
    nodes = [Node([1]), Node([0]), *(Node([peer], job=7, adapter=MLX5_IB) for peer in (3, 2))]
    afflict(nodes, [0], effects.slow_receiver)
    afflict(nodes, [2, 3], effects.paused(0.5))
    return Case(nodes, [Root("congestion_spreading", "fabric", victims=[2, 3]),
                        Root("slow_receiver", "node", [0])])


@case
def late_receives() -> Case:
    nodes = [Node([1, 2], job=7), Node([0]), Node([0])]
    afflict(nodes, [0], effects.posts_late)
    afflict(nodes, [1, 2], effects.refused_as_unready)
    afflict(nodes, [1], effects.loses_packets)
    afflict(nodes, [1], lambda _, job: job.events.update(rnr_naks=20))
    return Case(nodes, [Root("receiver_not_ready", "job", [0], [1, 2], [7])])


@case
def cable_beside_a_lossy_switch() -> Case:
    """The cable explains the losses of its own node's peers, and no others."""
    nodes = ring(9)
    afflict(nodes, [1], effects.damaged_cable)
    afflict(nodes, [0, 2, 4, 5, 6, 7], effects.loses_packets)
    return Case(nodes, [Root("packet_loss", "fabric", victims=[4, 5, 6, 7]),
                        Root("bad_link", "node", [1], [0, 2])])


@case
def cable_that_failed_after_the_losses_began() -> Case:
    nodes = all_to_all(4, trouble_s=60)
    nodes[0].trouble_s = 8
    afflict(nodes, [0], effects.damaged_cable)
    afflict(nodes, [1, 2, 3], effects.loses_packets)
    return Case(nodes, [Root("packet_loss", "fabric", victims=[1, 2, 3]),
                        Root("bad_link", "node", [0])])


@case
def cable_that_was_bad_long_before_the_losses() -> Case:
    nodes = all_to_all(5)
    nodes[0].trouble_s = 200
    afflict(nodes, [0], effects.damaged_cable)
    afflict(nodes, [1, 2, 3, 4], effects.loses_packets)
    return Case(nodes, [Root("packet_loss", "fabric", victims=[1, 2, 3, 4], or_else=[0]),
                        Root("bad_link", "node", [0])])


@case
def peers_have_addresses_that_no_daemon_sees() -> Case:
    nodes = [Node([98]), Node([99])]
    afflict(nodes, [0], effects.posts_late)
    afflict(nodes, [1], effects.refused_as_unready)
    return Case(nodes, [Root("receiver_not_ready", "job", [0], [1], [JOB])])


@case
def two_subnets_have_the_same_lids() -> Case:
    nodes = [Node([1]), Node([0]), Node([1], job=7, twin_of=0), Node([0], job=7, twin_of=1)]
    for node in nodes:
        node.adapter = MLX5_IB
    afflict(nodes, [0], effects.damaged_cable)
    afflict(nodes, [1, 3], effects.loses_packets)
    return Case(nodes, [Root("bad_link", "node", [0], [1]),
                        Root("packet_loss", "fabric", victims=[3])])


@case
def switch_dies() -> Case:
    """Each of its nodes finds its own link at fault."""
    nodes = all_to_all(5)
    afflict(nodes, [0, 1, 2], effects.link_down)
    afflict(nodes, [3, 4], effects.unanswered)
    return Case(nodes, [Root("bad_link", "fabric", victims=range(5), near=[0, 1, 2])])


@case
def switch_port_damages_one_nodes_packets() -> Case:
    nodes = [Node([1, 2, 3]), Node([0]), Node([0]), Node([0])]
    afflict(nodes, range(4), effects.loses_packets)
    return Case(nodes, [Root("packet_loss", "fabric", victims=range(4), near=[0])])


@case
def local_fault_explains_no_other_node() -> Case:
    nodes = all_to_all(4)
    afflict(nodes, [0], effects.churns)
    afflict(nodes, range(4), effects.loses_packets)
    return Case(nodes, [Root("packet_loss", "fabric", victims=range(4)),
                        Root("registration_churn", "job", [0], jobs=[JOB])])


@case
def incast() -> Case:
    nodes = [Node([1, 2, 3], 0.02, 0.3), *(Node([0], 0.8, 0.02) for _ in range(3)),
             Node([5], job=7), Node([4], job=7)]
    afflict(nodes, [0], effects.marked(0.99))
    afflict(nodes, [1, 2, 3], effects.throttled(0.33, paused=0.1))
    afflict(nodes, [4], effects.paused(0.4))
    return Case(nodes, [Root("incast", "job", [1, 2, 3], [0, 4], [JOB], near=[0])])


def on_infiniband(senders: Sequence[Effect], controlled: bool) -> list[Node]:
    """The receiver sees no marks, and has no finding."""
    nodes = [Node(range(1, len(senders) + 1), 0.02, 0.99),
             *(Node([0], 0.95, 0.02, effects=[effect]) for effect in senders)]
    for node in nodes:
        node.adapter, node.controls_congestion = MLX5_IB, controlled
    return nodes


@case
def incast_on_infiniband() -> Case:
    return Case(on_infiniband([effects.throttled(0.33, paused=0.2)] * 3, True),
                [Root("incast", "job", [1, 2, 3], jobs=[JOB], near=[0])])


@case
def incast_without_congestion_control() -> Case:
    return Case(on_infiniband([effects.without_credit(0.33)] * 3, False),
                [Root("incast", "job", [1, 2, 3], jobs=[JOB], near=[0])])


@case
def parking_lot() -> Case:
    senders = [effects.without_credit(share) for share in (0.5, 0.25, 0.25)]
    return Case(on_infiniband(senders, False),
                [Root("unfair_share", "fabric", victims=[1, 2, 3], near=[0])])


@case
def routes_collide() -> Case:
    """Each node sends to the next. Two flows share a link, and the rest run at line rate."""
    nodes = ring(6, tx=0.97, rx=0.97)
    afflict(nodes, [0, 3], effects.throttled(0.5))
    afflict(nodes, [1, 4], effects.marked(0.5))
    return Case(nodes, [Root("unfair_share", "fabric", victims=[0, 1, 3, 4])])


@case
def uplink_is_degraded() -> Case:
    """Every sender calls itself a culprit, and no receiver is full."""
    nodes = all_to_all(4)
    afflict(nodes, range(4), effects.throttled(0.2, paused=0.1))
    afflict(nodes, range(4), effects.marked(0.2))
    return Case(nodes, [Root("incast", "fabric", victims=range(4))])


@case
def common_peer_is_missing() -> Case:
    nodes = [Node([1, 2], missing="fell"), Node([0]), Node([0]), Node([], missing="fell")]
    afflict(nodes, [1, 2], effects.unanswered)
    return Case(nodes, [Root("peer_unreachable", "missing", victims=[1, 2], unseen=[0])])


@case
def common_peer_is_not_scraped() -> Case:
    nodes = [Node([99]), Node([99])]
    afflict(nodes, [0, 1], effects.refused_as_unready)
    return Case(nodes, [Root("receiver_not_ready", "missing", victims=[0, 1],
                             unseen=[address_of(99)])])


@case
def pods_are_joined_by_a_sample_of_their_peers() -> Case:
    """No two nodes' jobs have one name, and each has more peers than it lists."""
    nodes = all_to_all(36)
    for number, node in enumerate(nodes):
        node.job = number + 1
    afflict(nodes, [0], effects.posts_late)
    afflict(nodes, range(1, 36), effects.refused_as_unready)
    return Case(nodes, [Root("receiver_not_ready", "job", [0], range(1, 36), [1])])
