# SPDX-License-Identifier: GPL-2.0
"""The numbers that a hand-made message to the module's family needs."""

import importlib
import re

from lib.harness import ROOT, run


def family_id() -> int:
    return int(re.findall(r"ID: (\w+)", run("genl", "ctrl", "get", "name", "rdmascope"))[0], 0)


def command_id(operation: str) -> int:
    yaml = importlib.import_module("yaml")
    spec = yaml.load((ROOT / "include/rdmascope.yaml").read_text(), yaml.CSafeLoader)
    return 1 + [entry["name"] for entry in spec["operations"]["list"]].index(operation)
