# SPDX-License-Identifier: GPL-2.0
"""One adapter with one port: turns a second of flows and conditions into what a daemon reads."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from random import Random
from typing import Callable

from scenarios import adapters
from scenarios.job import Job
from scenarios.recording import Recording

USABLE = 0.975  # of the link's rate, after preambles and gaps
PSN_PACKETS_MAX = (1 << 24) - (1 << 20)  # in a second; above it the daemon reads no PSN
PSN_QPS_MAX = 32  # as many as the daemon's budget lets it query in a round
DCQCN = {"rp_ai_rate": 5, "rp_hai_rate": 50, "rp_min_rate": 1, "rp_time_reset": 300,
         "np_min_time_between_cnps": 4, "np_cnp_dscp": 48, "np_cnp_prio": 6}


@dataclass
class Conditions:
    """What the fabric and the host do to the port in one second."""
    marked: float = 0  # share of the packets received
    throttled: float = 0  # notifications received for each packet sent
    paused: float = 0  # share of the time; on InfiniBand, without credit
    pausing: float = 0
    stalled: float = 0  # share of the time that DMA writes wait
    ceiling: float = 1  # share of the link that the host can feed
    latency: float = 1  # of an atomic through the adapter, over that on a quiet one
    notifies: bool = True
    reacts: bool = True
    lossless: bool = True


class Nic:
    def __init__(self, out: Recording, rng: Random, adapter: adapters.Adapter, index: int) -> None:
        self.out, self.rng, self.adapter, self.index = out, rng, adapter, index
        self.name = f"{adapter.prefix}{index}"
        self.address = f"0000:{0x1b + 0x80 * index:02x}:00.0"
        self.host = 11 + index  # its LID, or the end of its IP address
        self.set_speed(rng.choice(adapter.speeds))
        self.present = self.up = True
        self.probed = self.binds = False
        self.controls_congestion = rng.random() < 0.5  # of InfiniBand
        self.shows_dcqcn = adapter.driver == "mlx5" and rng.random() < 0.5  # needs OFED
        # An adapter's tick is not published, so it is one of two that switches use.
        self.ticks_per_s = rng.choice((250e6, self.gbps * 1e9 / 8 / 128))
        self.usual_marks = rng.choice((0, 1e-5, 1e-4, 5e-4))
        self.jobs: list[Job] = []
        self.now = Conditions()
        self.events: dict[str, float] = defaultdict(float)
        self.new_id: Callable[[], int] = itertools.count(0x100).__next__

        # A node that has been up for weeks has seen some of everything.
        self.totals: dict[str, float] = defaultdict(float)
        for signal, most in {"tx_bytes": 1e15, "rx_bytes": 1e15, "tx_packets": 1e11,
                             "rx_packets": 1e11, "rx_writes": 4e9, "marks": 1e8, "cnps_out": 1e7,
                             "cnps_obeyed": 1e7, "paused_frames": 1e8, "paused_us": 1e9,
                             "wait_ticks": 2e8, "gaps": 500, "timeouts": 90, "no_receive": 5000,
                             "link_downs": 3, "crc_errors": 9, "refused_here": 3}.items():
            self.totals[signal] = int(rng.uniform(0, most))

    def set_speed(self, gbps: int) -> None:
        self.gbps = self.link_gbps = gbps
        self.line = self.gbps * 1e9 / 8 * USABLE  # bytes a second
        speed = {25: 8, 100: 8, 200: 16, 400: 32}[self.gbps]
        self.pcie = {"speed": speed, "max_speed": speed, "width": 16, "max_width": 16}

    def write(self, kind: str, **fields: object) -> None:
        self.out.write(kind, device=self.name, **fields)

    def jitter(self, spread: float = 0.1) -> float:
        return 1 + spread * (2 * self.rng.random() - 1)

    def slow(self, tx: float = 1, rx: float = 1) -> None:
        for job in self.jobs:
            job.flow.slow(tx, rx)

    def appear(self) -> None:
        self.present = True
        self.write("device", driver=self.adapter.driver, bound_driver=self.adapter.module,
                   function=self.address)
        self.write_state()
        # Every port has the kernel's management QP.
        self.write("qp", id=1, owner="kernel", comm="ib_core", qp_type="gsi", event="present")

    def write_state(self) -> None:
        link = {"link_layer": "InfiniBand", "lid": self.host} if self.adapter.is_infiniband else {
            "link_layer": "Ethernet", "netdev": f"eth{self.index}",
            "gids": [f"fe80::a288:c2ff:fe00:{self.host:x}", f"::ffff:10.2.0.{self.host}"]}
        self.write("port", state="ACTIVE" if self.up else "DOWN",
                   rate_bps=self.link_gbps * 10**9 if self.up else 0, **link)

    def set_link(self, up: bool) -> None:
        self.up = up
        self.totals["link_downs"] += not up
        self.write("port_async", event="port_active" if up else "port_error")
        self.write_state()

    def begin(self, second: int) -> None:
        self.now = Conditions(marked=self.usual_marks * self.jitter(0.9),
                              throttled=self.usual_marks * self.jitter(0.9) / 2)
        self.events.clear()
        for job in self.jobs:
            job.flow = job.demand(second)
            job.events.clear()

    def share_link(self) -> None:
        room = self.line * self.up * min(self.now.ceiling, self.link_gbps / self.gbps)
        tx, rx = sum(job.flow.tx for job in self.jobs), sum(job.flow.rx for job in self.jobs)
        self.slow(min(room / (tx or 1), 1), min(room / (rx or 1), 1))

    def add_noise(self) -> None:
        """What a healthy port shows under load: brief waits, and now and then a lost packet."""
        events, rng = self.events, self.rng
        load = events["tx_bytes"] / self.line
        if self.adapter.is_infiniband or rng.random() < 0.1:
            self.now.paused += load * rng.uniform(0, 0.004)
        if rng.random() < 0.05:
            self.now.pausing += events["rx_bytes"] / self.line * rng.uniform(0, 0.002)
        if not self.adapter.is_infiniband and load > 0.1 and rng.random() < 0.003:
            events[rng.choice(("gaps", "sequence_naks", "adaptive"))] += 1
        events["corrected_bits"] += self.up * self.gbps * rng.uniform(0.5, 2)

    def add_conditions(self) -> None:
        events, now = self.events, self.now
        events["marks"] = events["rx_packets"] * now.marked
        events["cnps_out"] = min(events["marks"] * 0.6, 250e3) * now.notifies
        events["cnps_in"] = events["tx_packets"] * now.throttled
        events["cnps_obeyed" if now.reacts else "cnps_ignored"] = events["cnps_in"]
        events["wait_ticks"] = min(now.paused, 1) * self.ticks_per_s
        for name, share in ("paused", min(now.paused, 1)), ("pausing", min(now.pausing, 1)):
            # A pause that never ends is renewed at half of its 65535 quanta of 512 bits.
            length_us = 65535 * 512 / self.gbps / 2e3 if share > 0.9 else 25
            events[f"{name}_us"] = share * 1e6
            events[f"{name}_frames"] = share * 1e6 / length_us
        events["buffer_high"] = events["pausing_frames"] / 2
        events["stall_seconds"] = now.stalled > 0.3
        events["port_discards"] += events["lossless_discards"] + events["lossy_discards"]
        for way in "tx", "rx":
            events[f"{way}_lossy"] += 2e4
            events[f"{way}_{'lossless' if now.lossless else 'lossy'}"] += events[f"{way}_bytes"]

    def count(self) -> None:
        self.share_link()
        for job in self.jobs:
            job.advance_psns()
            for signal, amount in (*job.flow.signals().items(), *job.events.items()):
                self.events[signal] += amount
                job.totals[signal] += amount
        self.add_noise()
        self.add_conditions()
        for signal, amount in self.events.items():
            self.totals[signal] += amount
        self.totals["stall_percent"] = min(self.now.stalled, 1) * 100
        self.totals["qps"] = 1 + sum(len(job.qps) for job in self.jobs)
        self.totals["regions"] = sum(len(job.regions) for job in self.jobs)

    def write_samples(self, second: int) -> None:
        """At the daemon's default paces, except that it reads counters ten times as often."""
        if not self.present:
            return
        groups = {name: adapters.read(group, self.totals)
                  for name, group in self.adapter.groups.items()}
        ethtool = groups.pop("ethtool", None)
        self.write("sample", **groups)
        if ethtool:
            self.write("sample", source=None, ethtool=ethtool)
        if second % 10 == 0:
            self.write("pcie", **self.pcie)
            self.write("sample", source=None, interval=10, pci={
                "TOTAL_ERR_COR": int(self.totals["pcie_errors"]), "TOTAL_ERR_NONFATAL": 0,
                "TOTAL_ERR_FATAL": 0})
        if self.adapter.is_infiniband and second % 30 == 0:
            on = int(self.controls_congestion)
            self.write("congestion_settings", control_map=0xffff * on,
                       levels=[{"ccti_timer": 150 * on, "ccti_increase": on}] * 16)
        if self.shows_dcqcn and not self.adapter.is_infiniband and second % 60 == 0:
            self.write("dcqcn", settings=DCQCN)
        if self.probed and self.up:
            self.write_probe()
        self.write_round(second)

    def write_probe(self) -> None:
        load = max(self.events["tx_bytes"], self.events["rx_bytes"]) / self.line
        latency = 1.8e-6 * self.now.latency * (1 + 0.4 * load)
        self.write("probe", operations_per_s=4, **{
            operation: [round(latency * self.jitter(0.15), 9)]
            for operation in ("fetch_add", "compare_swap", "read")})

    def write_round(self, second: int) -> None:
        """The evidence on whose traffic it is, where the daemon would gather it."""
        if len(self.jobs) == 1:
            self.jobs[0].seen.add(second)
            # On Ethernet mlx5 counts its loopback packets, which spares it these queries.
            if self.adapter.is_infiniband:
                self.jobs[0].write_psns(sorted(self.jobs[0].local_qps))
        if len(self.jobs) < 2 or self.adapter.driver != "mlx5":
            return
        packets = max(self.events["tx_packets"], self.events["rx_packets"])
        room = PSN_QPS_MAX if 0 < packets < PSN_PACKETS_MAX else 0
        for job in sorted(self.jobs, key=lambda job: len(job.qps)):
            if not job.qps:
                continue
            if self.binds and not job.is_kernel:
                self.write("counter_set", id=job.number, qps=list(job.qps),
                           hw_counters=adapters.read(adapters.MLX5_BOUND, job.totals))
                job.seen.add(second)
            elif len(job.qps) <= room:
                room -= len(job.qps)
                job.write_psns(job.qps)
                job.seen.add(second)
