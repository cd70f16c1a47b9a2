# SPDX-License-Identifier: GPL-2.0
"""The truth about one run, scripted or live, against which its findings are held."""

from dataclasses import dataclass, field
from typing import Sequence

from lib.harness import Json

STRENGTHS = ("weak", "medium", "strong")
LASTING_S = 360

# The delays that docs/why.md and docs/causes.md give. An abrupt fault is one whose whole
# signature is in the first second's readings, and has 3 s whatever they say.
ABRUPT_S = 3
DOCUMENTED_S = {"unfair_share": 5, "bandwidth_hog": 5, "atomic_contention": 6,
                "atomic_interference": 5, "nic_cache_pressure": 5, "leak": 130,
                "staging": 10 + 8, "pcie_link": 10 + 2, "pcie_topology": 30 + 2}


@dataclass
class Fault:
    cause: str
    device: str
    onset: float
    end: float
    role: str | None  # None where the node is both, or neither
    delay_s: float = ABRUPT_S
    lead_s: float = 0  # from the onset to the event from which the delay counts
    twins: Sequence[str] = ()  # causes that look the same from one host
    guilty: str | None = None  # only if a host can observe it
    drain: bool | None = False  # None where either answer can be defended


@dataclass
class Key:
    name: str  # GROUP/VARIANT
    seed: int
    needs: str = ""  # what it takes beyond default settings and one node
    story: str = ""
    faults: list[Fault] = field(default_factory=list)
    innocent: list[str] = field(default_factory=list)
    calm_until: float | None = None  # a finding up to then is a false alarm; None is throughout
    is_cut: bool = False  # the recording stops during the fault; only its last status is judged
    settles: bool = False  # it goes on for long enough that findings should clear

    @classmethod
    def from_json(cls, fields: Json) -> "Key":
        return cls(**{**fields, "faults": [Fault(**fault) for fault in fields["faults"]]})
