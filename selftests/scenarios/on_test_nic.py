# SPDX-License-Identifier: GPL-2.0
"""Plans a scripted scenario as commands to the test NIC, and processes that hold its QPs."""

import io
import math
from typing import NamedTuple, Sequence

from scenarios import catalogue, run
from scenarios.adapters import MLX5_GLOBAL_PAUSE, Adapter
from scenarios.job import Job
from scenarios.nic import Nic
from scenarios.plan import AFTERMATH_S, Plan, Step
from scenarios.recording import Recording

# Those that Soft-RoCE cannot show and the test NIC can.
NAMES = """
    incast congestion_spreading unfair_share qos_misconfigured slow_receiver pause_storm
    bad_link/crc_errors bad_link/symbol_errors bandwidth_hog/new_job bandwidth_hog/file_system
    bandwidth_hog/devx_user atomic_contention/clients_added atomic_interference/write_bursts
    pcie_path/downtrained pcie_path/signal_errors access_fault/refused_by_peer
    simultaneous/incast_and_late_peer simultaneous/slow_receiver_and_dead_peer wait_counter_full
    benign/saturated_link benign/collective_with_marks benign/counter_reset
    benign/storage_checkpoint benign/steady_atomics""".split()

GROUPS = {"hw_counters": "hw", "counters": "pma", "ethtool": "eth"}
NOT_BY_RATE = {"", "qps", "regions", "tx_bytes", "rx_bytes", "tx_packets", "rx_packets"}
NOT_ON_THE_TEST_NIC = {"rx_buffer_passed_thres_phy", "vport_loopback_bytes", "rx_corrected_bits",
                       "vport_loopback_packets", "rx_pcs_symbol_err"}
FEW = 20  # events in a second. A rate this low would lose some of them to rounding


class Throttles(Recording):
    """Of the scripted lines, only the congestion log's say something that the model forgets."""

    def __init__(self) -> None:
        super().__init__(io.StringIO())
        self.qps: set[tuple[object, object]] = set()

    def write(self, kind: str, **fields: object) -> None:
        if kind == "throttled":
            self.qps.add((fields["device"], fields["qp"]))


class Puppet:
    """Makes one test NIC follow one modelled adapter, a second at a time."""

    def __init__(self, nic: Nic, steps: list[Step], throttles: Throttles) -> None:
        self.nic, self.steps, self.throttles = nic, steps, throttles
        self.counters = [(f"{GROUPS[group]}/{name}", signal)
                         for group, registers in nic.adapter.groups.items()
                         for name, signal, *_ in registers
                         if signal not in NOT_BY_RATE and name not in NOT_ON_THE_TEST_NIC]
        self.sent = 0.0  # the model's total, which falls if it resets its counters
        self.settings: dict[str, str] = {}
        self.holders: dict[Job, dict[str, int]] = {}  # with how many QPs each has
        self.lines: list[str] = []
        self.second = 0

    def step(self, kind: str, *arguments: object) -> None:
        self.steps.append(Step(self.second, kind, arguments))

    def command(self, verb: str, *words: object) -> None:
        self.lines.append(" ".join(map(str, (verb, self.nic.name, *words))))

    def flush(self) -> None:
        if self.lines:
            self.step("command", "\n".join(self.lines))
        self.lines = []

    def keep(self, verb: str, what: str, value: object, at_first: object = 0) -> None:
        if self.settings.get(verb + what, str(at_first)) != str(value):
            self.settings[verb + what] = str(value)
            self.command(verb, what, value)

    def appear(self) -> None:
        nic, adapter = self.nic, self.nic.adapter
        link = "_ib" if adapter.is_infiniband else "_roce"
        self.command("add", adapter.driver + (link if adapter.driver == "mlx5" else ""))
        if adapter.driver == "mlx5" and not adapter.is_infiniband:
            self.command("pfc", 1 << (8 if adapter is MLX5_GLOBAL_PAUSE else 3))
        if adapter.is_infiniband and nic.controls_congestion:
            for setting in "control_map 0xffff", "ccti_timer 150", "ccti_increase 1":
                self.command("cc", setting)
        for counter, signal in self.counters:
            if nic.totals.get(signal):
                self.command("set", 1, counter, int(nic.totals[signal]))
        self.follow_pcie()
        self.flush()

    def follow_pcie(self) -> None:
        link = self.nic.pcie
        for name, prefix in ("max", "max_"), ("current", ""):
            speed = link[f"{prefix}speed"]
            self.keep("pci", f"{name}_link_speed", 2 if speed == 5 else int(math.log2(speed)))
            self.keep("pci", f"{name}_link_width", link[f"{prefix}width"])
        self.keep("pci", "aer_dev_correctable/BadTLP", int(self.nic.totals["pcie_errors"]))

    def follow_jobs(self) -> None:
        """Each lot of QPs that a job adds is a process of its own."""
        for job in list(self.holders):
            holders = self.holders[job]
            while holders and (job not in self.nic.jobs or sum(holders.values()) > len(job.qps)):
                holder = holders.popitem()[0]
                self.keep("flow", f"{holder} 1 tx", "0 0", "0 0")
                self.keep("flow", f"{holder} 1 rx", "0 0", "0 0")
                if not job.is_kernel:
                    self.step("stop", holder)
        for job in self.nic.jobs:
            holders = self.holders.setdefault(job, {})
            holder, added = f"j{job.number}s{self.second}", len(job.qps) - sum(holders.values())
            if holders and not added:
                continue
            if job.is_kernel:
                self.step("hold_in_kernel", holder, self.nic.name, added)
            else:
                self.step("hold", holder, job.cgroup, self.nic.name,
                          0 if holders else len(job.regions), added)
            holders[holder] = added

    def flow(self, label: str, way: str, packets: float, size: float, has_qps: bool) -> None:
        """As sends, which no adapter counts as requests; those have rates of their own."""
        qps = f" qps={{{label}}}" if has_qps else ""
        self.keep("flow", f"{label} 1 {way}", f"{round(packets)} {round(size)} op=send{qps}"
                  if packets >= 1 else "0 0", "0 0")

    def follow_traffic(self) -> None:
        for index, way in enumerate(("tx", "rx")):
            other_packets = self.nic.events[f"{way}_packets"]
            other_bytes = self.nic.events[f"{way}_bytes"]
            for job in self.nic.jobs:
                packets = job.flow.requests()[index]
                size = max(getattr(job.flow, way) / (packets or 1), 80)
                other_packets -= packets
                other_bytes -= packets * size
                for holder, qps in self.holders[job].items():
                    self.flow(holder, way, packets * (qps / len(job.qps) if qps else 1), size,
                              qps > 0)
            self.flow("answers", way, other_packets, max(other_bytes, 0) / (other_packets or 1),
                      False)

    def follow_counters(self) -> None:
        nic = self.nic
        if nic.totals["tx_bytes"] < self.sent:
            self.command("clear", 1)
        self.sent = nic.totals["tx_bytes"]
        for counter, signal in self.counters:
            amount = nic.events.get(signal, 0)
            if signal == "stall_percent":
                self.keep("set", f"1 {counter}", int(nic.totals[signal]))
                continue
            self.keep("rate", f"1 {counter}", round(amount) if amount > FEW else 0)
            whole = int(nic.totals[signal]) - int(nic.totals[signal] - amount)
            if whole and amount <= FEW:
                self.command("inc", 1, counter, whole)

    def follow(self, second: int) -> None:
        self.second = second
        self.follow_jobs()
        self.follow_traffic()
        self.follow_counters()
        self.follow_pcie()
        for job in self.nic.jobs:
            for index, qp in enumerate(job.qps):
                if (self.nic.name, qp) in self.throttles.qps:
                    self.command("cclog", f"local_qp={{{next(iter(self.holders[job]))}_{index}}}",
                                 "remote_lid=77")

    def leave(self) -> None:
        self.second += 1
        self.nic.jobs.clear()
        self.follow_jobs()
        self.lines = []
        self.command("del")
        self.flush()


class Rehearsal(run.Run):
    """A short run of the model, whose devices and jobs are unlike those of any other number."""
    aftermath_s = AFTERMATH_S

    def __init__(self, name: str, seed: int, number: int) -> None:
        super().__init__(name, seed, io.StringIO())
        self.out = self.throttles = Throttles()
        self.number, self.first_job = number, 10000 * (10 + number)
        self.lasts = False
        self.onset = self.rng.randint(8, 10)
        self.end = self.onset + self.rng.randint(14, 16)
        # So that the model's seconds fall anywhere in the daemon's.
        self.steps = [Step(0, "pause", (self.rng.random(),))]
        self.puppets: list[Puppet] = []

    def add_nic(self, choices: Sequence[Adapter]) -> Nic:
        nic = super().add_nic(choices)
        nic.name = f"{nic.adapter.prefix}{2 * self.number + nic.index}"
        nic.set_speed(200 if nic.adapter.is_infiniband else 100)  # as the profiles have it
        self.puppets.append(Puppet(nic, self.steps, self.throttles))
        return nic

    def write_samples(self, second: int) -> None:
        """The model has just worked out the second before this one."""
        for puppet in self.puppets:
            if second:
                puppet.follow(second - 1)
            else:
                puppet.appear()
            puppet.nic.write_round(second)
        for puppet in self.puppets:
            puppet.flush()
        self.throttles.qps.clear()


class Scenario(NamedTuple):
    name: str
    script: run.Scenario
    needs: str

    def plan(self, seed: int, number: int) -> Plan:
        rehearsal = Rehearsal(self.name, seed, number)
        key = self.script.perform(rehearsal)
        for puppet in rehearsal.puppets:
            puppet.leave()
        return Plan(key, [nic.name for nic in rehearsal.nics],
                    [job.name for job in rehearsal.jobs], rehearsal.steps)


SCENARIOS = [Scenario(each.name, each, each.needs)
             for name in NAMES for each in catalogue.select(name)]
