# SPDX-License-Identifier: GPL-2.0
"""Cuts what stage.py prints into a recording for each run, with its truth in the header."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import IO, Iterable

from lib.harness import Json
from scenarios.key import Key
from scenarios.plan import Plan, Taken


class Excerpt:
    """One run's part of the daemon's recording: its devices, its jobs, and what is common."""

    def __init__(self, plan: Plan, taken: list[Taken], header: Json, path: Path) -> None:
        start = header["start"]
        taken = [each._replace(began=each.began - start, ended=each.ended - start)
                 for each in taken]
        key = plan.actual(taken)
        # The steps at the plan's last second only clear up.
        self.end = next(times.began for step, times in zip(plan.steps, taken)
                        if step.second == plan.steps[-1].second)
        self.devices = plan.devices
        self.marks = [name.replace("slurm:", "/job_").replace("unit:", "/") for name in plan.jobs]
        self.strangers: set[int] = set()
        self.path = path
        self.lines = [json.dumps({**header, "note": dataclasses.asdict(key)}) + "\n"]

    def offer(self, record: Json, text: str) -> None:
        if record["t"] > self.end:
            return
        if "device" in record:
            is_ours = record["device"] in self.devices
        else:
            cgroup = record.get("cgroup", "")
            if "/system.slice/" in cgroup and not any(mark in cgroup for mark in self.marks):
                self.strangers.add(record["owner"])
            is_ours = record.get("owner") not in self.strangers
        if is_ours:
            self.lines.append(text)

    def save(self) -> None:
        self.path.write_text("".join(self.lines) + '{"type":"end"}\n')


def cut_up(plans: dict[Path, Plan], output: Iterable[str]) -> None:
    """A run that could not be carried out gets no recording."""
    results: dict[Path, list[Taken]] = {}
    excerpts: list[Excerpt] = []
    for text in output:
        record = json.loads(text) if text.startswith("{") else {}
        if record.get("type") == "end":
            while excerpts:
                excerpts.pop().save()
        elif "type" in record:
            for excerpt in excerpts:
                excerpt.offer(record, text)
        elif "format" in record:
            excerpts = [Excerpt(plans[path], results.pop(path), record, path)
                        for path in list(results)]
        elif "taken" in record:
            path, taken = Path(record["plan"]), [Taken(*each) for each in record["taken"]]
            if plans[path].never_ran(taken):
                print(f"{path} could not be made: its job moved no data", file=sys.stderr)
            else:
                results[path] = taken
        elif "failed" in record:
            print(f"{record['plan']} could not be made: {record['failed']}", file=sys.stderr)
        else:
            sys.stderr.write(text)


def play_back(path: Path, file: IO[str]) -> Key:
    text = path.read_text()
    file.write(text)
    return Key.from_json(json.loads(text.partition("\n")[0])["note"])
