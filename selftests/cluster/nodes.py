# SPDX-License-Identifier: GPL-2.0
"""A cluster of scripted nodes. Each one's metrics are what the replay makes of its recording."""

import io
import time
from dataclasses import dataclass, field
from random import Random
from typing import Callable, Literal, Mapping, Optional, Sequence

from lib.harness import PATIENCE_S, Json, becomes
from lib.prometheus import Pages, Prometheus, replayed
from scenarios.adapters import MLX5_ROCE, Adapter
from scenarios.job import MIB, Flow, Job
from scenarios.nic import Nic
from scenarios.recording import Recording

CALM_S = 8
FIRST_HOST = 20
JOB = 4100

Effect = Callable[[Nic, Job], object]


@dataclass
class Node:
    peers: Sequence[int]
    tx: float = 0.6  # shares of the link
    rx: float = 0.6
    job: int = JOB
    adapter: Adapter = MLX5_ROCE
    controls_congestion: bool = True
    effects: list[Effect] = field(default_factory=list)
    twin_of: Optional[int] = None  # the node whose LID it has too, in another subnet
    trouble_s: int = 10  # for how long the effects have lasted
    # "fell" answers Prometheus at first, and "never" does not.
    missing: Optional[Literal["fell", "never"]] = None


def name_of(number: int) -> str:
    return f"node{number}"


def address_of(number: int) -> str:
    return f"10.2.{(FIRST_HOST + number) >> 8}.{(FIRST_HOST + number) & 255}"


class AddressedNic(Nic):
    def write(self, kind: str, **fields: object) -> None:
        if kind == "port" and not self.adapter.is_infiniband:
            fields["gids"] = [f"::ffff:{address_of(self.host - FIRST_HOST)}"]
        super().write(kind, **fields)


def record(number: int, node: Node) -> str:
    file = io.StringIO()
    out = Recording(file)
    nic = AddressedNic(out, Random(number), node.adapter._replace(speeds=(100,)), 0)
    nic.host = FIRST_HOST + (number if node.twin_of is None else node.twin_of)
    nic.controls_congestion = node.controls_congestion
    job = Job(nic, node.job, lambda _: Flow(node.tx * nic.line, node.rx * nic.line))

    nic.appear()
    nic.write_samples(0)
    job.start()
    job.register(64 * MIB)
    for peer in node.peers:
        job.add_qp(nic.new_id(), 0x10000 + number, FIRST_HOST + peer)
    for second in range(CALM_S + node.trouble_s):
        out.now = second + 0.25
        nic.begin(second)
        for effect in node.effects if second >= CALM_S else ():
            effect(nic, job)
        nic.count()
        out.now = second + 1
        nic.write_samples(second + 1)
    return file.getvalue()


def all_to_all(count: int, **settings: object) -> list[Node]:
    return [Node([peer for peer in range(count) if peer != number], **settings)  # type: ignore
            for number in range(count)]


def ring(count: int, **settings: object) -> list[Node]:
    return [Node([(number - 1) % count, (number + 1) % count], **settings)  # type: ignore
            for number in range(count)]


class Clusters:
    """One Prometheus that scrapes them all. The label `cluster` tells them apart."""

    def __init__(self, clusters: Mapping[str, Sequence[Node]], interval_s: int = 1,
                 more_targets: Sequence[Json] = (), **config: object) -> None:
        nodes = {(name, number): node for name, cluster in clusters.items()
                 for number, node in enumerate(cluster)}
        self.server = Pages({f"/{name}/{number}": replayed(record(number, node))
                             for (name, number), node in nodes.items() if node.missing != "never"})
        self.prometheus = Prometheus([*more_targets, *(
            {"targets": [self.server.address],
             "labels": {"__metrics_path__": f"/{name}/{number}", "cluster": name,
                        "instance": name_of(number)}} for name, number in nodes)],
            interval_s, **config)

        self.total = len(nodes)
        self.await_scrapes()
        for (name, number), node in nodes.items():
            if node.missing == "fell":
                del self.server.pages[f"/{name}/{number}"]
        self.await_scrapes()

    def await_scrapes(self) -> None:
        """On a loaded machine a scrape may time out, so verdicts are as of a time when none had."""
        def counts() -> list[float]:
            self.settled = f"@{time.time():.3f}"
            return [self.prometheus.number(f'count(up{{cluster!=""}} {self.settled} == {up})')
                    for up in (1, 0)]

        answering = len(self.server.pages)
        becomes(counts, [answering, self.total - answering], 5 * PATIENCE_S)

    def only(self, name: str) -> tuple[str, ...]:
        """The options of fleet for one cluster."""
        return "--match", f'cluster="{name}"', "--at", self.settled
