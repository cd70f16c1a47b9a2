# SPDX-License-Identifier: GPL-2.0
# kernel: 6.12
"""What watching costs a NIC, and what a sick NIC costs the watching."""

import time
from typing import Callable

from lib.daemon import Daemon, totals
from lib.guest import load_module, slurm_cgroup
from lib.harness import LONG, becomes, defer, equal, main, pick, wait_for
from lib.simnic import Nic, hold, load_simnic, quick_daemon


def commands_per_sample() -> float:
    nic = Nic("hca", "mlx5_ib")
    daemon = quick_daemon()
    daemon.await_samples("hca", 2)
    nic("zero")
    daemon.await_samples("hca", 60)
    daemon.stop()

    # A sample may have been under way at either end.
    stats = nic.stats()
    equal(stats["sets"], 0)
    return stats["counter_commands"] / stats["get_hw_stats"]


def test_sample_costs_five_commands() -> None:
    load_module()
    equal(round(commands_per_sample()), 5)


def test_sample_costs_24_commands_without_the_module() -> None:
    equal(round(commands_per_sample()), 24)


def check_exclusion() -> None:
    nics = [Nic(f"skip{number}", profile) for number, profile in
            enumerate(("mlx5_ib", "mlx5_roce", "irdma", "efa", "hfi1"))]
    hold(slurm_cgroup(1), "skip0", "--qps", 1)
    Nic("hca", "mlx5_ib")
    time.sleep(1)  # the RDMA core is still filling its caches
    for nic in nics:
        nic("zero")

    daemon = quick_daemon("--set", "devices.exclude=skip*")
    daemon.await_samples("hca", 30)
    equal([port["device"] for port in daemon.rows("ports")], ["hca"])
    equal([{key: count for key, count in nic.stats().items() if count} for nic in nics], [{}] * 5)


def test_excluded_device_gets_no_read() -> None:
    load_module()
    check_exclusion()


def test_excluded_device_gets_no_read_without_the_module() -> None:
    check_exclusion()


def interval(daemon: Daemon, device: str) -> int:
    return int(daemon.port(device)["sampling"]["interval_ms"])


def test_pace_follows_traffic() -> None:
    load_module()
    nic, staircase = Nic("hca", "mlx5_roce"), Nic("bnxt", "bnxt_re")
    staircase("rate", 1, "hw/tx_pkts", 1000)
    daemon = Daemon()
    equal(interval(daemon, "hca"), 1000)
    nic("rate", 1, "pma/port_xmit_packets", 1000)
    becomes(lambda: interval(daemon, "hca"), 100)
    nic("rate", 1, "pma/port_xmit_packets", 0)
    becomes(lambda: interval(daemon, "hca"), 1000)
    assert interval(daemon, "bnxt") >= 1000


def test_pf_and_vfs_share_two_percent() -> None:
    load_module()
    family = [Nic("pf", "mlx5_roce")] + [Nic(f"vf{n}", "mlx5_roce", "vf_of=pf") for n in range(3)]
    stranger = Nic("other", "mlx5_roce")
    for nic in (*family, stranger):
        nic("rate", 1, "pma/port_xmit_packets", 1000)
    for nic in family:
        nic("delay", 1000)

    # The first readings are what tells the cost.
    daemon = Daemon()
    for nic in family:
        daemon.await_samples(nic.name, 4)
    start = time.monotonic()
    for nic in family:
        nic("zero")
    for nic in family:
        daemon.await_samples(nic.name, 5)
    wait_for(lambda: time.monotonic() - start > 30)

    spent_s = sum(nic.stats()["firmware_commands"] for nic in family) / 1000
    assert 0 < spent_s / (time.monotonic() - start) <= 0.02, spent_s
    becomes(lambda: interval(daemon, "other"), 100)


def test_pinned_interval_overrides_the_budget() -> None:
    load_module()
    Nic("hca", "mlx5_roce")("delay", 10000)
    port = Daemon("--set", "sample.interval_ms=10").await_samples("hca", 10)
    assert port["sampling"]["interval_ms"] == 10 and port["sampling"]["achieved_ms"] >= 50
    assert port["sampling"]["skipped"] >= 3 * 10


def sick_devices(prepare: Callable[[], None]) -> None:
    """One minute, in which two devices fail some reads and a third answers nothing."""
    prepare()
    no_hardware, no_errors = Nic("nohw", "mlx5_ib"), Nic("noerr", "mlx5_ib")
    stuck, sound = Nic("stuck", "mlx5_roce"), Nic("sound", "mlx5_roce")
    for nic in (no_hardware, no_errors, stuck, sound):
        nic("rate", 1, "pma/port_xmit_packets", 1000)
    daemon = Daemon("--set", "sample.interval_ms=200")
    daemon.await_samples("sound")

    no_hardware("fail", "hw", "on")
    no_errors("fail", "pma_counters", "on")
    stuck("block", 600_000)
    defer(lambda: stuck("block", 0))
    start = time.monotonic()
    for device, counter in (("stuck", "tx_packets"), ("nohw", "rx_atomics"),
                            ("noerr", "tx_wait_ticks")):
        becomes(lambda: daemon.port(device)["counters"][counter]["quality"], "stale")
    assert "rate" not in daemon.port("stuck")["counters"]["tx_packets"]
    for text in ("stuck/1: no sample", "nohw/1: cannot read", "noerr/1: cannot read"):
        assert text in daemon.blind_spots(), daemon.blind_spots()

    failed_at_first = [nic.stats()["failed_calls"] for nic in (no_hardware, no_errors)]
    no_hardware("fail", "hw", "off")
    sound("inc", 1, "eth/rx_prio3_discards", 6)
    sound("state", 1, "down")
    while time.monotonic() - start < 50:
        for device in ("sound", "nohw", "noerr"):
            equal(daemon.await_samples(device)["counters"]["tx_packets"]["quality"], "ok")
        time.sleep(3)
    equal([nic.stats()["failed_calls"] for nic in (no_hardware, no_errors)], failed_at_first)
    equal((daemon.port("sound")["state"], totals(daemon.port("sound"), "rx_prio3_discards")),
          ("DOWN", (6,)))
    assert stuck.stats()["waiting"] <= 3

    becomes(lambda: "rate" in daemon.port("nohw")["counters"]["rx_atomics"], True)
    wait_for(lambda: no_errors.stats()["failed_calls"] > failed_at_first[1])
    equal([daemon.log().count(f"{device}/1: cannot read") for device in ("nohw", "noerr")], [1, 1])

    # The minute's traffic arrives at once, and must not look like a burst.
    stuck("block", 0)
    for _ in range(10):
        assert daemon.await_samples("stuck", 1)["counters"]["tx_packets"].get("rate", 0) < 2000
    stuck("rate", 1, "pma/port_xmit_packets", 0)
    equal(pick(daemon.await_samples("stuck")["counters"]["tx_packets"], "total", "quality"),
          (stuck.counters()["pma/port_xmit_packets"], "ok"))


def test_sick_devices() -> None:
    sick_devices(load_module)


if LONG:
    def test_sick_devices_without_the_module() -> None:
        sick_devices(lambda: None)


def test_shutdown_does_not_wait_for_a_stuck_device() -> None:
    load_module()
    nic = Nic("hca", "mlx5_roce")
    daemon = quick_daemon()
    nic("block", 600_000)
    defer(lambda: nic("block", 0))
    wait_for(lambda: nic.stats()["waiting"])
    daemon.process.terminate()
    wait_for(lambda: "stopped" in daemon.log())
    wait_for(lambda: not daemon.listening())


main(load_simnic)
