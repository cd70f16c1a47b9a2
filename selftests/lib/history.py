# SPDX-License-Identifier: GPL-2.0
"""Stores with a past that a test has scripted, and the reading of history's answers."""

import os
import subprocess
from datetime import datetime
from pathlib import Path

from lib.daemon import Daemon
from lib.harness import BUILD, Json, scratch
from lib.tree import Tree

PAST_NODE = BUILD / "selftests/past_node"

# A frame is taken 20 ms after each second from this one on.
START = 1_700_000_000

# What moves all the time on a busy RoCE port in a congested fabric, and by how much a second.
BUSY = {
    "tx_bytes": 20_000_000_000, "rx_bytes": 20_000_000_000,
    "tx_packets": 5_000_000, "rx_packets": 5_000_000,
    "rx_writes": 300_000, "rx_reads": 50_000, "rx_atomics": 10_000,
    "ecn_marked": 5000, "cnp_sent": 2000, "cnp_handled": 2000,
    "tx_prio3_bytes": 20_000_000_000, "rx_prio3_bytes": 20_000_000_000,
    "tx_prio0_bytes": 100_000, "rx_prio0_bytes": 100_000,
    "tx_prio6_bytes": 150_000, "rx_prio6_bytes": 150_000,
    "rx_prio3_pause_frames": 100, "rx_prio3_pause_us": 1000,
    "tx_prio3_pause_frames": 100, "tx_prio3_pause_us": 1000,
    "eth_corrected_bits": 3000,
}


def noise(ports: int, rates: dict[str, int]) -> list[str]:
    return [f"noise {port} {name} {rate}" for port in range(ports) for name, rate in rates.items()]


class Past:
    """The commands are those of selftests/workload/past_node.c."""

    def __init__(self, *commands: str, ports: int = 1, settings: tuple[str, ...] = ()) -> None:
        self.directory = scratch()
        self.settings = settings
        self.told = self.live(START, *commands, ports=ports)

    def live(self, start: int, *commands: str, ports: int = 1) -> list[int]:
        """One more run of the daemon. A day takes a minute of CPU, so there is no timeout."""
        output = subprocess.check_output(
            [str(word) for word in (PAST_NODE, self.directory, start, ports, *self.settings)],
            input="".join(f"{command}\n" for command in commands), text=True)
        return [int(line) for line in output.split()]

    def serve(self) -> Daemon:
        return serve(self.directory, *(f"--set={setting}" for setting in self.settings))


def serve(directory: Path, *arguments: object) -> Daemon:
    """To a client whom it takes for root."""
    return Daemon("--sysfs", Tree({}).root, "--state-dir", directory, *arguments,
                  wrapper=("unshare", "--map-root-user") if os.geteuid() else ())


def size_of(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.iterdir())


def seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def moment(text: str) -> int:
    """In whole seconds of a scripted past."""
    return round(seconds(text) - START)


def at(offset: float) -> str:
    return f"at={START + offset + 0.5}"


def between(since: float, until: float) -> str:
    """The frames after the one second's, up to the other's."""
    return f"since={START + since + 0.1}&until={START + until + 0.1}"


def intervals(rows: list[Json]) -> list[tuple[int, int]]:
    return [(moment(row["since"]), moment(row["until"])) for row in rows]


def close_to(actual: float, expected: float, share: float = 0.001) -> None:
    assert abs(actual - expected) <= expected * share, f"got {actual}, expected {expected}"
