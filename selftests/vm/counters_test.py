# SPDX-License-Identifier: GPL-2.0
# kernel: 6.12
"""Every driver's counters are right, through the module and without it, whatever else happens."""

import time
from pathlib import Path
from typing import Callable

from lib.daemon import Daemon, totals
from lib.guest import load_module, slurm_cgroup, toggle_module, ynl
from lib.harness import becomes, equal, main, pick, run, wait_for
from lib.perfquery import NAMES as PERFQUERY_NAMES, perfquery
from lib.simnic import Nic, hold, load_simnic, quick_daemon

WRAP = 1 << 32

# For each profile: its driver, and how a few of its counters must come out. From the drivers.
PROFILES = {
    "mlx5_ib": ("mlx5", {"tx_bytes": ("pma/port_xmit_data", 4),
                         "rx_atomics": ("hw/rx_atomic_requests", 1),
                         "tx_wait_ticks": ("pma/port_xmit_wait", 1)}),
    "mlx5_roce": ("mlx5", {"rx_bytes": ("pma/port_rcv_data", 4),
                           "ecn_marked": ("hw/np_ecn_marked_roce_packets", 1),
                           "cnp_sent": ("hw/np_cnp_sent", 1),
                           "cnp_handled": ("hw/rp_cnp_handled", 1),
                           "cnp_ignored": ("hw/rp_cnp_ignored", 1),
                           "ack_timeouts": ("hw/local_ack_timeout_err", 1)}),
    "bnxt_re": ("bnxt_re", {"tx_bytes": ("hw/tx_bytes", 1),
                            "tx_atomics": ("hw/tx_atomic_req", 1),
                            "cnp_handled": ("hw/rx_cnp_pkts", 1),
                            "rx_prio3_pause_frames": ("eth/rx_pfc_ena_frames_pri3", 1)}),
    "irdma": ("irdma", {"tx_bytes": ("hw/ip6OutOctets", 1), "cnp_sent": ("hw/cnpSent", 1),
                        "rx_writes": ("hw/iwInRdmaWrites", 1)}),
    "efa": ("efa", {"tx_bytes": ("hw/tx_bytes", 1), "rx_discards": ("hw/rx_drops", 1)}),
    "hfi1": ("hfi1", {"tx_bytes": ("pma/port_xmit_data", 8), "tx_wait_ticks": ("hw/TxWait", 1),
                      "fecn_received": ("hw/DcRcvFcn", 1), "becn_received": ("hw/DcRcvBcn", 1)}),
    "unknown": ("simnic", {"tx_bytes": ("pma/port_xmit_data", 4)}),
}


def with_and_without_the_module(check: Callable[[], None]) -> Callable[[], None]:
    def with_the_module() -> None:
        load_module()
        check()

    globals()[f"{check.__name__}_with_the_module"] = with_the_module
    return check


def sysfs_counters(device: str) -> dict[str, int]:
    home = Path("/sys/class/infiniband") / device
    files = [*home.glob("hw_counters/*"), *home.glob("ports/1/*counters/*")]
    return {file.name: int(file.read_text()) for file in files if file.name != "lifespan"}


@with_and_without_the_module
def test_every_profile() -> None:
    # The names say nothing, or mislead.
    nics = {profile: Nic(f"mlx4_{number}", profile) for number, profile in enumerate(PROFILES)}
    for nic in nics.values():
        for number in (0, 1):
            for value, name in enumerate(nic.counters(number), 1):
                nic("set", number, name, value % 14 + 1 if name.startswith("pma") else 1000 + value)
    time.sleep(1.1)  # bnxt_re's refresh
    daemon = Daemon()

    for profile, (driver, expected) in PROFILES.items():
        nic = nics[profile]
        truth = nic.counters(0) | nic.counters()
        if profile == "irdma":
            truth["hw/ip6OutOctets"] += truth["hw/ip4OutOctets"]
        becomes(lambda: totals(daemon.port(nic.name), *expected),
                tuple(truth[name] * scale for name, scale in expected.values()))

        port = daemon.await_samples(nic.name, 1)
        equal(pick(port, "state", "role"), ("ACTIVE", "physical"))
        assert port["driver"] == driver or profile == "unknown", port["driver"]
        in_sysfs = sysfs_counters(nic.name)
        equal({name: port["raw"].get(name) for name in in_sysfs}, in_sysfs)
        equal(pick(nic.stats(), "unsafe_calls", "sets"), (0, 0))

    equal(len(daemon.rows("ports")), len(PROFILES))
    bnxt = daemon.port(nics["bnxt_re"].name)
    equal(bnxt["gauges"]["active_qps"]["value"], nics["bnxt_re"].counters()["hw/active_qps"])
    assert "active_qps" not in bnxt["counters"]


@with_and_without_the_module
def test_totals_are_exact_across_wraps() -> None:
    nic = Nic("hca", "mlx5_ib")
    nic("set", 1, "hw/rx_atomic_requests", WRAP - 1000)
    nic("set", 1, "hw/rx_write_requests", WRAP // 2)
    nic("set", 1, "pma/port_xmit_data", WRAP - 5000)
    daemon = quick_daemon()

    nic("inc", 1, "hw/rx_atomic_requests", 1500)
    nic("rate", 1, "hw/rx_write_requests", 1_500_000_000)
    nic("rate", 1, "pma/port_xmit_data", 12_500_000_000)
    wait_for(lambda: nic.counters()["hw/rx_write_requests"] > 3 * WRAP)
    nic("rate", 1, "hw/rx_write_requests", 0)
    nic("rate", 1, "pma/port_xmit_data", 0)

    port, truth = daemon.await_samples("hca"), nic.counters()
    equal(totals(port, "rx_atomics", "rx_writes", "tx_bytes"),
          (WRAP + 500, truth["hw/rx_write_requests"], 4 * truth["pma/port_xmit_data"]))
    equal(port["raw"]["rx_atomic_requests"], 500)
    becomes(lambda: {each["quality"] for each in daemon.port("hca")["counters"].values()}, {"ok"})


def test_totals_are_exact_across_a_change_of_source() -> None:
    nic = Nic("hca", "mlx5_roce")
    daemon = quick_daemon()
    nic("rate", 1, "hw/rx_read_requests", 700_000_000)
    nic("rate", 1, "pma/port_rcv_data", 3_000_000_000)
    for source in ["module", "rdma_netlink"] * 2:
        toggle_module()
        becomes(lambda: daemon.port("hca")["sampling"]["source"], source)
        daemon.await_samples("hca")
    nic("rate", 1, "hw/rx_read_requests", 0)
    nic("rate", 1, "pma/port_rcv_data", 0)

    truth = nic.counters()
    equal(totals(daemon.await_samples("hca"), "rx_reads", "rx_bytes"),
          (truth["hw/rx_read_requests"], 4 * truth["pma/port_rcv_data"]))


@with_and_without_the_module
def test_reset_gives_no_spike() -> None:
    nic = Nic("hca", "mlx5_ib")
    start = {"hw/rx_atomic_requests": 3_000_000_000, "hw/rx_write_requests": WRAP - 100_000,
             "pma/port_xmit_data": 10**15, "pma/symbol_error": 900}
    for name, value in start.items():
        nic("set", 1, name, value)
    daemon = quick_daemon()
    names = ("rx_atomics", "rx_writes", "tx_bytes", "symbol_errors")
    before = totals(daemon.port("hca"), *names)

    nic("clear", 1)
    for name in start:
        nic("inc", 1, name, 7)
    port = daemon.await_samples("hca")
    equal([after - earlier for after, earlier in zip(totals(port, *names), before)], [7, 7, 28, 7])
    equal(port["counters"]["rx_atomics"]["quality"], "partial")


@with_and_without_the_module
def test_full_counter_and_its_cure() -> None:
    nic = Nic("hca", "mlx5_ib")
    full = {"tx_wait_ticks": ("pma/port_xmit_wait", WRAP - 1),
            "tx_discards": ("pma/port_xmit_discards", 65535),
            "link_downed": ("pma/link_downed", 255),
            "buffer_overruns": ("pma/excessive_buffer_overrun_errors", 15)}
    nic("set", 1, "pma/symbol_error", 77)
    for name, limit in full.values():
        nic("set", 1, name, limit + 5)
    daemon = quick_daemon()
    daemon.await_samples("hca", 15)

    for cleared, (ours, (name, limit)) in enumerate(full.items(), 1):
        counter = daemon.port("hca")["counters"][ours]
        equal(pick(counter, "total", "quality"), (limit, "saturated"))
        assert "rate" not in counter and f"port_{ours}_total" not in daemon.text("/metrics")
        assert counter["clear"] in daemon.cli("ports") and counter["clear"] in daemon.blind_spots()
        equal(nic.stats()["sets"], cleared - 1)

        run(*counter["clear"].split())
        nic("inc", 1, name, 3)
        counter = wait_for(lambda: daemon.port("hca")["counters"][ours], lambda it: "rate" in it)
        equal(pick(counter, "total", "quality"), (limit + 3, "partial"))

        # Only that one was cleared.
        counters = daemon.port("hca")["counters"]
        equal(sum(it["quality"] == "saturated" for it in counters.values()), len(full) - cleared)
        equal(daemon.port("hca")["raw"]["symbol_error"], 77)


@with_and_without_the_module
def test_narrow_traffic_counters_saturate() -> None:
    nic = Nic("hca", "unknown")
    daemon = quick_daemon()
    nic("set", 1, "pma/port_xmit_data", 2 * WRAP)
    becomes(lambda: daemon.port("hca")["counters"]["tx_bytes"]["quality"], "saturated")


def test_mads_decode_as_perfquery_does() -> None:
    nic = Nic("hca", "mlx5_ib")
    for number, name in enumerate(name for name in nic.counters() if name.startswith("pma/")):
        wide = name.endswith(("data", "packets"))
        nic("set", 1, name, 0x0102030405060708 + number if wide else number % 13 + 1)
    load_module()
    port = quick_daemon().port("hca")
    equal(port["sampling"]["source"], "module")

    equal({name: port["raw"][name] for name in PERFQUERY_NAMES.values()}, perfquery("hca"))


@with_and_without_the_module
def test_another_tool_binds_qp_counters() -> None:
    nic = Nic("hca", "mlx5_roce")
    daemon = quick_daemon()
    counter = "hw/rx_atomic_requests"
    nic("inc", 1, counter, 100)
    run("rdma", "statistic", "qp", "set", "link", "hca/1", "auto", "type", "on")
    process, (qpn,) = hold(slurm_cgroup(1), "hca", "--qps", 1)
    nic("inc", 1, counter, 5000, f"qp={qpn}")
    assert "rx_atomic_requests 5000" in run("rdma", "statistic", "qp", "show")
    becomes(lambda: totals(daemon.port("hca"), "rx_atomics"), (5100,))

    process.communicate()
    nic("inc", 1, counter, 11)
    for watcher in (daemon, quick_daemon()):
        equal(pick(watcher.await_samples("hca")["counters"]["rx_atomics"], "total", "quality"),
              (5111, "ok"))
        watcher.stop()
    equal(totals(quick_daemon().await_samples("hca"), "rx_atomics"), (5111,))


def test_largest_row_reaches_netlink() -> None:
    nic = Nic("hca", "mlx5_roce")
    nic("pfc", 255)
    nic("set", 1, "eth/outbound_pci_stalled_wr", 63)
    load_module()
    port = wait_for(lambda: Daemon().port("hca"), lambda port: port["gauges"])
    row = wait_for(lambda: ynl("--dump", "stats-get")[0]["port"], lambda row: row["gauge"])
    equal({counter["name"] for counter in row["counter"]}, port["counters"].keys())
    assert {"name": "pcie_write_stall_percent", "total": 63, "quality": "ok"} in row["gauge"]


main(load_simnic)
