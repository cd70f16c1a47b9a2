# SPDX-License-Identifier: GPL-2.0
"""/metrics, from recordings and from small sysfs trees, and beside Debian's node_exporter."""

import json

from cluster.samples import node_with_everything
from lib.harness import Json, becomes, equal, main, wait_for
from lib.prometheus import (Scrape, differences, free_address, get, infiniband_series, lint,
                            replayed, start_node_exporter)
from lib.tree import Tree, one_port
from scenarios.adapters import MLX5_ROCE, read

HOSTILE = 'a"b\\c\n\x1b[2J<i>é'
HOSTILE_SHOWN = 'a"b\\c\\x0a\\x1b[2J<i>é'


def replay(*lines: Json) -> Scrape:
    return Scrape(replayed("\n".join(map(json.dumps, ({"format": "rdmascope", "version": 1},
                                                      *lines)))))


def port(name: str, identity: Json = {}, **state: object) -> list[Json]:
    return [{"type": "device", "device": name, "driver": "mlx5", **identity},
            {"type": "port", "device": name, "link_layer": "Ethernet", "rate_bps": 100e9, **state}]


def sample(time: float, name: str = "hca", **groups: object) -> Json:
    return {"t": time, "type": "sample", "device": name, **groups}


def owner(number: int) -> Json:
    return {"type": "owner", "owner": number, "uid": 1000,
            "cgroup": f"/system.slice/slurmstepd.scope/job_{number}"}


def test_every_kind_of_series_passes_promtool() -> None:
    scrape = Scrape(replayed(node_with_everything()))
    lint(scrape.text)
    equal(scrape.labelled("finding_suspect", "rdma_job", cause="receiver_not_ready"), {"slurm:7"})
    equal(scrape.one("findings_opened_total", cause="receiver_not_ready"), 1)
    equal(scrape.one("gpu_registered_bytes", gpu="0000:1d:00.0"), 1 << 30)
    equal(scrape.one("gpu_bar1_size_bytes", gpu="0000:1d:00.0"), 128 << 30)
    equal(scrape.one("probe_latency_seconds_count", device="mlx5_0", operation="read"), 13)
    equal(scrape.one("probe_latency_seconds_bucket", device="mlx5_0", operation="read",
                     le="1.024e-06"), 0)
    equal(scrape.labelled("port_address_info", "address"), {"10.2.0.20", "lid:12"})
    equal({*scrape.select("series_omitted").values()}, {0})


def test_pauses_are_in_seconds() -> None:
    scrape = replay(*port("hca"), sample(1, ethtool={
        "rx_prio3_pause_duration": 2_500_001, "rx_prio4_pause_duration": 40,
        "tx_global_pause_duration": 3_000_000}))
    equal([scrape.one(f"port_{name}_pause_seconds_total")
           for name in ("rx_prio3", "rx_prio4", "rx_all", "tx", "tx_all")],
          [2.500001, 0.00004, 2.500041, 3, 3])


def test_a_burst_shows_for_the_whole_window() -> None:
    """1 MB/s, but for 100 MB in the tenth of a second that ends at 2 s."""
    def peak_at(end: int) -> float:
        return replay(*port("hca"), *(
            sample(tenths / 10, counters={
                "port_xmit_data": 25_000 * tenths + 24_975_000 * (tenths >= 20)})
            for tenths in (*range(30), *range(30, 10 * end + 1, 10)))).one(
                "port_peak_tx_bytes_per_second")

    equal([round(peak_at(end), -3) for end in (3, 62, 64, 135)], [1e9, 1e9, 1e6, 1e6])


def test_a_scrape_takes_nothing_from_another() -> None:
    def peak(parameters: str) -> float:
        return Scrape(daemon.text(f"/metrics?{parameters}")).one("port_peak_tx_bytes_per_second")

    tree = one_port()
    daemon = tree.watch()
    becomes(lambda: peak(""), 0)
    tree.write({"hca0/ports/1/counters/port_xmit_data": 2000})
    burst = wait_for(lambda: peak("window=120"))
    becomes(lambda: peak("window=1"), 0)
    equal((peak("window=120"), peak("")), (burst, burst))


def test_a_large_node_keeps_what_matters() -> None:
    """The fault is on the last VF, in the smallest job, which has more peers than it lists."""
    names = [f"vf{number}" for number in range(150)]
    counters = {group: read(registers, {}) for group, registers in MLX5_ROCE.groups.items()}
    scrape = replay(
        *(line for name in names for line in port(name, {"virtual": True})), *port("pf"),
        *(sample(0, name, counters=counters["counters"]) for name in names),
        sample(0, "pf", **counters), *map(owner, range(1, 101)),
        *({"type": "mr", "device": "pf", "id": job, "owner": job, "length": job << 20}
          for job in range(2, 101)),
        *({"type": "qp", "device": "vf149", "id": peer, "owner": 1,
           "remote_gid": f"::ffff:10.0.0.{peer}"} for peer in range(2, 202)),
        *(sample(second, "vf149", hw_counters={"out_of_buffer": 1000 * second})
          for second in range(9)),
        sample(8, "pf", **counters))

    assert 1900 < len(scrape) <= 1995, len(scrape)
    shown = scrape.labelled("port_info", "device")
    assert {"pf", "vf149"} < shown and scrape.select("port_cnp_handled_total", device="pf")
    equal(len(shown) + scrape.one("ports_omitted"), 151)
    equal(scrape.labelled("finding_suspect", "rdma_job"), {"slurm:1"})
    jobs = scrape.labelled("job_regions", "rdma_job") - {"unattributed"}
    assert {"slurm:1", "slurm:100"} < jobs and "slurm:2" not in jobs
    assert len(jobs) + scrape.one("jobs_omitted") in (100, 101)
    equal(len(scrape.select("port_peer_queue_pairs")) + scrape.one("port_peers_omitted"), 200)


def test_what_is_omitted_is_counted() -> None:
    daemon = Tree({f"hca{number}/ports/1/{file}": value for number in range(40) for file, value in
                   (("state", "4: ACTIVE"), ("counters/symbol_error", 1))}).watch(
                       "--set", "sample.interval_ms=3600000")
    whole, cut = (Scrape(daemon.text(f"/metrics?series={limit}")) for limit in (50000, 200))
    assert len(cut) <= 195 < len(whole) and cut.keys() < whole.keys()
    equal(len(cut) + sum(cut.select("series_omitted").values()), len(whole))
    lint(cut.text)


def test_names_stay_text() -> None:
    scrape = replay(*port(HOSTILE), {**owner(1), "cgroup": f"/{HOSTILE}"},
                    {"type": "mr", "device": HOSTILE, "id": 1, "owner": 1})
    lint(scrape.text)
    equal(scrape.labelled("port_active", "device"), {HOSTILE_SHOWN})
    equal(scrape.one("job_regions", rdma_job=f"cgroup:/{HOSTILE_SHOWN}"), 1)


def test_a_pod_has_its_name() -> None:
    uid = "0f3c8d1e-5b7a-4c2d-9e6f-1a2b3c4d5e6f"
    scrape = replay(*port("hca"), {**owner(1), "cgroup": f"/kubepods/pod{uid}"},
                    {"type": "mr", "device": "hca", "id": 1, "owner": 1},
                    {"type": "pod", "uid": uid, "namespace": "ml", "name": "train-0"})
    equal(scrape.labelled("job_pod_info", "rdma_job", pod_namespace="ml", pod_name="train-0"),
          {f"pod:{uid}"})


def test_equal_to_node_exporter() -> None:
    tree = Tree({
        "hca0/board_id": 'MT_"1', "hca0/fw_ver": "2.31.5050", "hca0/hca_type": "MT4099",
        **{f"hca0/ports/{number}/{file}": value for number in (1, 2) for file, value in {
            "state": ("4: ACTIVE", "1: DOWN")[number - 1], "rate": "2.5 Gb/sec (1X SDR)",
            "phys_state": ("5: LinkUp", "2: Polling")[number - 1],
            "counters/port_xmit_data": 2**40 + number, "counters/symbol_error": 65535,
            "counters/port_xmit_wait": "N/A (no PMA)", "counters/VL15_dropped": 3,
            "counters_ext/port_rcv_data_64": 77, "hw_counters/lifespan": 10,
            "hw_counters/roce_slow_restart": 4, "hw_counters/roce_slow_restart_trans": 5}.items()}})
    address = free_address()
    daemon, theirs = tree.watch("--listen", address), start_node_exporter(tree.root)
    equal(differences(daemon, infiniband_series(theirs)), set())

    # It shows a counter that was reset as it is, where our own totals never fall.
    tree.write({"hca0/ports/1/counters/symbol_error": 2})
    expected = infiniband_series(theirs)
    becomes(lambda: differences(daemon, expected), set())

    text = get(f"http://{address}/metrics?compat=node_exporter")
    lint(text)
    for line in ("roce_slow_restart_used_total{%s} 4", "roce_slow_restart_total{%s} 5",
                 "lifespan_seconds{%s} 0"):
        assert "node_infiniband_" + line % 'device="hca0",port="1"' in text.splitlines(), line


def test_bad_parameters() -> None:
    daemon = one_port().watch()
    for parameters, named in (("compat=rdma", "node_exporter"), ("series=10", "at least 200"),
                              ("window=121", "120"), ("window=1m", "'1m'"), ("job=x", "'job'")):
        status, body = daemon.request(f"/metrics?{parameters}")
        assert status == 400 and named in body, body


main()
