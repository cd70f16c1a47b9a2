# SPDX-License-Identifier: GPL-2.0
"""A live run as the host plans it, and as it turned out on the guest's clock."""

import dataclasses
from typing import Any, NamedTuple

from scenarios.key import Key

AFTERMATH_S = 4

# Steps of these kinds take effect as they end, and the others as they begin.
SLOW = {"shell", "until"}


class Step(NamedTuple):
    second: float
    kind: str  # a method of stage.Lane
    arguments: tuple[Any, ...]


class Taken(NamedTuple):
    began: float
    ended: float
    answer: Any


@dataclasses.dataclass
class Plan:
    key: Key  # on the plan's clock
    devices: list[str]
    jobs: list[str]
    steps: list[Step]  # in the order of time

    def actual(self, taken: list[Taken]) -> Key:
        """A late step puts off all that follow, so a time counts from the last step before it."""
        def moment(second: float) -> float:
            step, times = [pair for pair in zip(self.steps, taken) if pair[0].second <= second][-1]
            effect = times.ended if step.kind in SLOW else times.began
            return round(effect + second - step.second, 2)

        faults = [dataclasses.replace(
            fault, onset=moment(fault.onset), end=moment(fault.end),
            lead_s=moment(fault.onset + fault.lead_s) - moment(fault.onset))
            for fault in self.key.faults]
        calm_until = None if self.key.calm_until is None else next(
            times.began for step, times in zip(self.steps, taken)
            if step.second >= self.key.calm_until)
        return dataclasses.replace(self.key, faults=faults, calm_until=calm_until,
                                   story=self.key.story + self.progress(taken))

    def counts(self, taken: list[Taken]) -> list[Taken]:
        return [times for step, times in zip(self.steps, taken) if "count" in step.arguments]

    def never_ran(self, taken: list[Taken]) -> bool:
        """Whether the watched job completed no request at all, so that it met no fault."""
        return any(not last.answer[0] for last in self.counts(taken)[-1:])

    def progress(self, taken: list[Taken]) -> str:
        """What the watched job says that it got done between its `count` commands."""
        counts = self.counts(taken)
        story = ""
        for column, what in enumerate(("requests", "registrations", "refusals")):
            rates = [(last.answer[column] - first.answer[column]) / (last.ended - first.ended)
                     for first, last in zip(counts, counts[1:])]
            if any(rates):
                story += f", {what}/s " + " then ".join(f"{rate:.0f}" for rate in rates)
        return story
