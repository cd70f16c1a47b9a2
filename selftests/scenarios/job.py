# SPDX-License-Identifier: GPL-2.0
"""A job on one adapter: what it holds, and what it moves in a second."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable, Iterable

if TYPE_CHECKING:
    from scenarios.nic import Nic

MIB = 1 << 20
GIB = 1 << 30
FULL_PACKET = 4170  # with its headers
SMALL_PACKET = 80  # an acknowledgement, or an atomic
ACCESS = ["local_write", "remote_write", "remote_read"]


@dataclass
class Flow:
    """One second of a job. Bytes are those on the wire."""
    tx: float = 0
    rx: float = 0
    loop: float = 0
    packet: float = FULL_PACKET
    packets_per_message: int = 32
    operation: str = "writes"
    atomics_in: float = 0
    atomics_out: float = 0

    def slow(self, tx: float = 1, rx: float = 1) -> None:
        self.tx *= tx
        self.rx *= rx
        self.atomics_out *= tx
        self.atomics_in *= rx

    def requests(self) -> tuple[float, float]:
        """The packets that move the send and the receive PSNs of QPs to other nodes."""
        return self.tx / self.packet + self.atomics_out, self.rx / self.packet + self.atomics_in

    def signals(self) -> dict[str, float]:
        sent, received = self.tx / self.packet, self.rx / self.packet
        atomics = self.atomics_in + self.atomics_out
        small_out, small_in = received / 32 + atomics, sent / 32 + atomics
        per_message = self.packet * self.packets_per_message
        return {"tx_bytes": self.tx + small_out * SMALL_PACKET, "tx_packets": sent + small_out,
                "rx_bytes": self.rx + small_in * SMALL_PACKET, "rx_packets": received + small_in,
                f"tx_{self.operation}": (self.tx + self.loop) / per_message,
                f"rx_{self.operation}": (self.rx + self.loop) / per_message,
                "tx_atomics": self.atomics_out, "rx_atomics": self.atomics_in,
                "loop_bytes": self.loop, "loop_packets": self.loop / self.packet}


Demand = Callable[[int], Flow]


class Job:
    def __init__(self, nic: "Nic", number: int, demand: Demand, is_kernel: bool = False) -> None:
        self.nic, self.number, self.demand, self.is_kernel = nic, number, demand, is_kernel
        self.name = "kernel" if is_kernel else f"slurm:{number}"
        self.cgroup = f"/system.slice/slurmstepd.scope/job_{number}/step_0/user/task_0"
        self.uid, self.pid = 1000 + number % 500, 10000 + number % 50000
        self.holder: dict[str, object] = (
            {"owner": "kernel", "comm": "ko2iblnd"} if is_kernel else
            {"owner": number, "pid": self.pid, "comm": "app"})
        self.flow = Flow()
        self.context = 0
        self.qps: dict[int, tuple[int, int]] = {}  # with their first PSNs
        self.flush_qps: set[int] = set()  # these carry none of the flow
        self.local_qps: set[int] = set()  # these carry its loop, and nothing else
        self.regions: list[int] = []
        self.sent = self.received = self.looped = 0.0  # by each QP
        self.events: dict[str, float] = defaultdict(float)  # of this second, on its own QPs
        self.totals: dict[str, float] = defaultdict(float)
        self.seen: set[int] = set()  # the seconds in which a host could tell its traffic apart

    def start(self) -> None:
        self.nic.jobs.append(self)
        if not self.is_kernel:
            self.nic.out.write("owner", owner=self.number, uid=self.uid, cgroup=self.cgroup)
            self.context = self.nic.new_id()
            self.nic.write("context", id=self.context, **self.holder)

    def stop(self) -> None:
        self.disconnect()
        while self.regions:
            self.release()
        if self.context:
            self.nic.write("context", id=self.context, event="release")
        self.nic.jobs.remove(self)

    def add_qp(self, number: int, remote_qpn: int, host: int) -> None:
        nic = self.nic
        peer: dict[str, object] = {"remote_lid": host} if nic.adapter.is_infiniband else {
            "remote_gid": f"::ffff:10.2.{host >> 8}.{host & 255}"}
        send, receive = nic.rng.getrandbits(24), nic.rng.getrandbits(24)
        self.qps[number] = send - int(self.sent), receive - int(self.received)
        nic.write("qp", id=number, remote_qpn=remote_qpn, **peer, **self.holder)

    def connect(self, count: int) -> None:
        for _ in range(count):
            self.add_qp(self.nic.new_id(), self.nic.rng.randrange(0x10000, 0x20000),
                        self.nic.rng.randrange(100, 600))

    def connect_locally(self, pairs: int) -> None:
        for _ in range(pairs):
            one, other = self.nic.new_id(), self.nic.new_id()
            self.add_qp(one, other, self.nic.host)
            self.add_qp(other, one, self.nic.host)
            self.local_qps |= {one, other}

    def connect_flush_qp(self) -> None:
        number = self.nic.new_id()
        self.add_qp(number, number, self.nic.host)
        self.flush_qps.add(number)

    def disconnect(self, keep: int = 0) -> None:
        while len(self.qps) > keep:
            self.nic.write("qp", id=self.qps.popitem()[0], event="release")

    def register(self, length: int, **fields: object) -> None:
        """Pinning takes about 0.2 ms a MiB on small pages."""
        duration = (60e-6 + 0.2e-3 * min(length / MIB, 2000)) * self.nic.rng.uniform(0.8, 1.3)
        self.regions.append(self.nic.new_id())
        self.nic.write("mr", id=self.regions[-1], length=length, **self.holder,
                       **{"access": ACCESS, "duration": round(duration, 6), **fields})

    def release(self, index: int = -1) -> None:
        self.nic.write("mr", id=self.regions.pop(index), event="release")

    def refuse(self, length: int, error: str, **refusal: object) -> None:
        self.nic.write("mr", length=length, error=error, access=ACCESS, duration=40e-6,
                       refusal=refusal, **self.holder)

    def advance_psns(self) -> None:
        sent, received = self.flow.requests()
        carriers = max(len(self.qps) - len(self.flush_qps) - len(self.local_qps), 1)
        self.sent += sent / carriers
        self.received += received / carriers
        self.looped += self.flow.loop / self.flow.packet / max(len(self.local_qps), 1)

    def write_psns(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            send, receive = self.qps[number]
            steps = self.sent, self.received
            if number in self.local_qps:
                steps = self.looped, self.looped
            elif number in self.flush_qps:
                # A flush is one small read for each message that has arrived.
                steps = self.received / 32, self.received / 32
            self.nic.write("psn", qp=number, send=(send + int(steps[0])) & 0xffffff,
                           receive=(receive + int(steps[1])) & 0xffffff)
