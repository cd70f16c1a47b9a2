# SPDX-License-Identifier: GPL-2.0
"""Scores the diagnosis under the real daemon and module, in the lab. Keeps each run's recording."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple, Sequence

from lib.harness import BUILD, ROOT
from scenarios import on_test_nic, soft_roce, soft_roce_benign, trial
from scenarios.excerpts import cut_up, play_back
from scenarios.judge import try_out
from scenarios.plan import Plan
from scenarios.score import add_common_options
from scenarios.tables import report

HOME = BUILD / "scenarios"

# Importing a module is what lists its scenarios.
MODULES = (soft_roce, soft_roce_benign)

Scenario = trial.Scenario | on_test_nic.Scenario
Runs = dict[Path, tuple[Scenario, int]]  # with their seeds, by where their recordings go


class Bed(NamedTuple):
    scenarios: Sequence[Scenario]
    lanes: int  # how many runs go on at once
    in_real_time: bool = False  # with two guests. The others share one that counts instructions


BY_DEFAULT = [each for each in trial.SCENARIOS if not each.needs]
BEDS = {"test_nic": Bed(on_test_nic.SCENARIOS, 8),
        "one_guest": Bed(BY_DEFAULT, 6),
        "probe": Bed([each for each in trial.SCENARIOS if each.needs], 3),
        "two_guests": Bed(BY_DEFAULT, 2, in_real_time=True)}


def boot(beds: dict[str, Runs], lab_options: Sequence[str]) -> bool:
    """Whether the lab ended well."""
    numbers = itertools.count(1)
    plans: dict[Path, Plan] = {}
    orders = []
    for bed, runs in beds.items():
        (HOME / bed).mkdir(parents=True, exist_ok=True)
        for path, (scenario, seed) in runs.items():
            path.unlink(missing_ok=True)
            plans[path] = scenario.plan(seed, next(numbers))
        longest_first = sorted(runs, key=lambda path: -plans[path].steps[-1].second)
        orders.append({"bed": bed, "lanes": BEDS[bed].lanes,
                       "plans": {str(path): plans[path].steps for path in longest_first}})

    print(f"Booting the lab for {len(plans)} runs: {', '.join(beds)}", file=sys.stderr)
    (HOME / "orders.json").write_text(json.dumps(orders))
    with tempfile.TemporaryFile("w+") as output:
        lab = subprocess.run([str(ROOT / "selftests/lab/run"), *lab_options, "--memory", "2048",
                              "--timeout", str(600 + 120 * len(plans)), "env",
                              "PYTHONPATH=selftests", f"RDMASCOPE_BUILD={BUILD}", "python3", "-B",
                              "-m", "scenarios.stage", str(HOME / "orders.json")],
                             cwd=ROOT, stdout=output)
        output.seek(0)
        cut_up(plans, output)
    return lab.returncode == 0


def score(bed: str, runs: Runs, by_variant: bool) -> bool:
    """Whether every run has a recording."""
    results = [try_out(partial(play_back, path)) for path in runs if path.exists()]
    print(f"\n{bed}: {len(results)} of {len(runs)} runs are in {HOME / bed}\n")
    for verdict in results:
        if verdict.misses:
            print(verdict)
    report(results, by_variant)
    return len(results) == len(runs)


def is_called(scenario: Scenario, name: str) -> bool:
    return name in (scenario.name, scenario.name.partition("/")[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="live", description=__doc__)
    add_common_options(parser, "a cause, CAUSE/VARIANT, simultaneous or benign; or, to keep to "
                               f"those beds, any of {', '.join(BEDS)}")
    parser.add_argument("--again", action="store_true",
                        help="boot nothing, and judge the recordings that were kept")
    options = parser.parse_intermixed_args()

    names = [name for name in options.names if name not in BEDS]
    offered = [(bed, scenario) for bed in [bed for bed in BEDS if bed in options.names] or BEDS
               for scenario in BEDS[bed].scenarios]
    for name in names:
        if not any(is_called(scenario, name) for _, scenario in offered):
            parser.error(f"no scenario is called {name}; see --list")
    chosen = [(bed, scenario) for bed, scenario in offered
              if not names or any(is_called(scenario, name) for name in names)]
    if options.list:
        print("\n".join(f"{bed} {scenario.name}" for bed, scenario in chosen))
        return

    beds: dict[str, Runs] = {}
    for (bed, scenario), seed in itertools.product(chosen, options.seeds):
        path = HOME / bed / f"{scenario.name.replace('/', '-')}-{seed}.jsonl"
        beds.setdefault(bed, {})[path] = scenario, seed

    is_complete = True
    for in_real_time, lab_options in (False, ["--icount"]), (True, ["--guests", "2"]):
        together = {bed: beds[bed] for bed in beds if BEDS[bed].in_real_time == in_real_time}
        if together and not options.again:
            is_complete &= boot(together, lab_options)
        for bed, runs in together.items():
            is_complete &= score(bed, runs, options.variants)
    sys.exit(0 if is_complete else 1)


if __name__ == "__main__":
    main()
