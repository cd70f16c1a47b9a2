# SPDX-License-Identifier: GPL-2.0
# kernel: long
# lab: --guests 2 --memory 1536 --timeout 1200
"""A real Prometheus scrapes two guests with real traffic, and fleet names the guilty one."""

import subprocess

from lib.daemon import Daemon
from lib.guest import ADD_RXE, MODULE, add_rxe, load_module, slurm_cgroup, start_in
from lib.harness import BUILD, PATIENCE_S, equal, main, pick, run, wait_for
from lib.prometheus import Prometheus

PERFTEST = "ib_send_bw -x 1 -F -s 1024 -t 4 -r 16 --run_infinitely"
RECEIVERS_CGROUP = "/sys/fs/cgroup/system.slice/slurmstepd.scope/job_22/step_0"


def test_a_stopped_receiver_is_the_root() -> None:
    """The two jobs have different names, so only their addresses can join them."""
    add_rxe()
    load_module()
    daemon = Daemon("--listen", "192.0.2.1:9883")
    run("peer", f"""set -e; {ADD_RXE}; insmod {MODULE}
        {BUILD}/rdmascoped --config /dev/null --listen 192.0.2.2:9883 >/tmp/log 2>&1 &
        mkdir -p {RECEIVERS_CGROUP}; echo 0 >{RECEIVERS_CGROUP}/cgroup.procs
        {PERFTEST} >/dev/null 2>&1 &
        echo $! >/tmp/receiver; until ss -ltn | grep -q :18515; do sleep 0.1; done""")
    prometheus = Prometheus([{"targets": [f"192.0.2.{number}:9883"],
                              "labels": {"instance": f"lab{number}"}} for number in (1, 2)], 5)
    wait_for(lambda: prometheus.number("count(rdmascope_status == 0)") == 2,
             patience_s=4 * PATIENCE_S)
    equal(pick(prometheus.verdict(), "status", "roots", "missing"), ("healthy", [], []))

    start_in(slurm_cgroup(11), *PERFTEST.split(), "192.0.2.2", stdout=subprocess.DEVNULL)
    wait_for(lambda: daemon.job("slurm:11")["counters"]["tx_sends"]["total"] > 100)
    run("peer", "kill -STOP $(cat /tmp/receiver)")
    wait_for(lambda: prometheus.number('count(rdmascope_finding{cause="receiver_not_ready"})') == 2,
             patience_s=4 * PATIENCE_S)

    root = prometheus.verdict()["roots"][0]
    equal(pick(root, "cause", "blame", "jobs", "victim_jobs"),
          ("receiver_not_ready", "job", ["slurm:22"], ["slurm:11"]))
    equal([{pick(row, "node", "device") for row in root[key]} for key in ("nodes", "victims")],
          [{("lab2", "rxe0")}, {("lab1", "rxe0")}])
    equal({row["metric"]["address"] for row in prometheus.query("rdmascope_port_peer_queue_pairs")},
          {"192.0.2.1", "192.0.2.2"})
    print("".join(f"# {line}\n" for line in prometheus.fleet().stdout.splitlines()), end="")


main()
