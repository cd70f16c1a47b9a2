# SPDX-License-Identifier: GPL-2.0
# kernel: long
"""/metrics on the test NIC: beside node_exporter, at its limit, and for an ordinary user."""

from lib.daemon import Daemon
from lib.guest import load_module, slurm_cgroup, unload_module
from lib.harness import becomes, equal, main, wait_for
from lib.prometheus import Scrape, differences, infiniband_series, lint, start_node_exporter
from lib.simnic import Nic, hold, load_simnic, quick_daemon


def set_up() -> None:
    load_simnic()
    load_module()


def test_equal_to_node_exporter() -> None:
    nics = [Nic(profile, profile) for profile in ("mlx5_ib", "mlx5_roce", "hfi1")]
    nics += [Nic("old", "unknown", "ports=2"), Nic("vf", "mlx5_ib", "vf_of=mlx5_ib"),
             Nic("eswitch", "mlx5_switchdev")]
    # A real VF's agent gives its PF's errors, so the test NIC's VF gets the same values.
    for nic in nics[:5]:
        for index, name in enumerate(name for name in nic.counters() if name.startswith("pma/")):
            nic("set", 1, name, 3**index + 5)
    nics[3]("state", 2, "down")

    daemon, theirs = Daemon(), infiniband_series(start_node_exporter())
    assert len(theirs) > 20 * len(nics), theirs
    becomes(lambda: differences(daemon, theirs), set())
    unload_module()
    becomes(lambda: daemon.port("mlx5_ib")["sampling"]["source"], "rdma_netlink")
    becomes(lambda: differences(daemon, theirs), set())


def test_a_scrape_runs_no_firmware_command() -> None:
    nic = Nic("hca", "mlx5_ib")
    daemon = Daemon("--set", "sample.interval_ms=3600000")

    def commands_beside_scrapes() -> int:
        """The daemon's own slow readings go on, and now and then fall among the scrapes."""
        before = nic.stats()["firmware_commands"]
        assert "port_data_received" in daemon.text("/metrics?compat=node_exporter")
        assert "port_rx_bytes" in daemon.text("/metrics")
        return nic.stats()["firmware_commands"] - before

    becomes(commands_beside_scrapes, 0)


def test_eight_ports_fit_and_forty_are_cut() -> None:
    nics = [Nic(f"hca{number}", "mlx5_roce") for number in range(8)]
    daemon = Daemon()
    scrape = wait_for(lambda: Scrape(daemon.text("/metrics")), lambda scrape: len(
        scrape.select("port_rx_prio7_pause_seconds_total")) == len(nics))
    lint(scrape.text)
    print(f"# eight RoCE ports have {len(scrape)} series")
    equal({*scrape.select("series_omitted").values()}, {0})

    nics += [Nic(f"hca{number}", "mlx5_roce") for number in range(8, 40)]
    scrape = wait_for(lambda: Scrape(daemon.text("/metrics")),
                      lambda scrape: len(scrape.select("port_tx_bytes_total")) == len(nics))
    assert len(scrape) <= 1995 and scrape.one("series_omitted", kind="port_counters")


def test_an_ordinary_user_sees_no_other_job_and_no_address() -> None:
    nic = Nic("hca", "mlx5_ib")
    daemon = quick_daemon()
    _, qpns = hold(slurm_cgroup(777), "hca", "--qps", 1)
    nic.flow("train", "tx", 100000, qps=qpns)
    nic.flow("acks", "rx", 10000, 64, qps=qpns)
    nic("rate", 1, "hw/packet_seq_err", 500)
    roots = wait_for(lambda: Scrape(daemon.text("/metrics")),
                     lambda scrape: scrape.select("finding_victim", rdma_job="slurm:777"))
    equal(roots.labelled("port_address_info", "address"), {f"lid:{int(nic.info['lid'], 0)}"})
    equal(roots.labelled("port_peer_queue_pairs", "rdma_job"), {"slurm:777"})

    users = Scrape(daemon.curl("/metrics", user=1000, cwd="/"))
    assert "slurm:777" not in users.text and "address=" not in users.text, users.text
    equal(users.one("finding_victim", cause="packet_loss", rdma_job="others"), 1)
    equal(users.labelled("job_queue_pairs", "rdma_job"), {"others"})


main(set_up)
