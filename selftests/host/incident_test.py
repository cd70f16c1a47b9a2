# SPDX-License-Identifier: GPL-2.0
"""An incident on a tree, through the daemon's real history, to each screen and the report."""

import json
import time
from typing import Callable

from lib.daemon import Daemon
from lib.harness import BUILD, Json, attempt, equal, main, scratch, wait_for
from lib.page import Page, check_has
from lib.tree import Tree

COUNTERS = "mlx5_0/ports/1/counters"
LOSSES = "mlx5_0/ports/1/hw_counters/out_of_sequence"
GAP_S = 4


class Node:
    def __init__(self) -> None:
        self.tree = Tree({f"{name}/ports/1/{file}": value for name in ("mlx5_0", "mlx5_1")
                          for file, value in {
                              "state": "4: ACTIVE", "rate": "100 Gb/sec (4X EDR)",
                              "link_layer": "Ethernet", "hw_counters/out_of_sequence": 0,
                              "hw_counters/rx_write_requests": 0,
                              "hw_counters/rp_cnp_handled": 0}.items()})
        self.state = scratch()
        self.packets = self.lost = 0
        self.work(0)

    def watch(self) -> Daemon:
        return self.tree.watch("--state-dir", self.state, "--set", "sample.interval_ms=100")

    def work(self, lost: int) -> None:
        self.packets += 100_000
        self.lost += lost
        self.tree.write({f"{COUNTERS}/port_xmit_packets": self.packets,
                         f"{COUNTERS}/port_rcv_packets": self.packets,
                         f"{COUNTERS}/port_xmit_data": self.packets * 1024,
                         f"{COUNTERS}/port_rcv_data": self.packets * 256, LOSSES: self.lost})

    def work_until(self, lost: int, done: Callable[[], object]) -> None:
        def look() -> object:
            self.work(lost)
            return done()

        wait_for(look)


def test_an_incident_outlives_its_daemon() -> None:
    def recent() -> Json:
        return daemon.get(f"history?since={began}")

    node = Node()
    daemon = node.watch()
    began = time.time()
    node.work_until(0, lambda: recent()["covered_s"] >= 2)
    node.tree.write({"mlx5_0/ports/1/hw_counters/rp_cnp_handled": 7})
    node.work_until(500, lambda: recent()["findings"])
    during = time.time()
    node.tree.write({"mlx5_1/ports/1/state": "1: DOWN"})
    node.work_until(500, lambda: any(event.get("state") == "DOWN" for event in recent()["events"]))
    daemon.stop()
    time.sleep(GAP_S)
    daemon = node.watch()
    began = time.time()
    wait_for(lambda: recent()["covered_s"] >= 2)

    def screen(*arguments: object, status: int = 0) -> str:
        result = attempt(BUILD / "rdmascope", "--socket", daemon.socket, *arguments)
        assert result.returncode == status, result
        return result.stdout

    check_has(screen("why", "--at", f"@{during}", status=1), "DEGRADED mlx5_0/1", "packet_loss",
              "still open when history broke off")
    check_has(screen("why", "--at", "-1h", status=3), "UNKNOWN", "no history of that time")
    check_has(screen("ports", "--since", "-1h"), "No history from", "mlx5_1/1 DOWN",
              "mlx5_0/1 cnp_handled 7 ")
    check_has(screen("ports", "--at", f"@{during}"), "mlx5_0/1 mlx5 ACTIVE 100 Gb/s")
    check_has(screen("history"), "DEGRADED packet_loss on mlx5_0/1",
              "mlx5_1/1 is DOWN", "GAP", "rdmascoped starts")
    equal(json.loads(screen("ports", "--json", "--at", f"@{during:.6f}")),
          daemon.get(f"ports?at={during:.6f}"))

    page = Page(screen("report"))
    check_has(page.text, "DEGRADED mlx5_0/1: packets are lost")
    for title in "Traffic", "Losses and repeats":
        equal({kind for kind, _, _ in page.plots[title].boxes(1)}, {"band degraded", "gap"})
        assert page.plots[title].paths[0].count("M") >= 2


if __name__ == "__main__":
    main()
