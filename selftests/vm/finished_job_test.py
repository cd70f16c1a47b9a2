# SPDX-License-Identifier: GPL-2.0
# kernel: long
"""A real job in the commands that ask about the past, after both it and its daemon are gone."""

import time

from lib.guest import load_module, slurm_cgroup
from lib.harness import becomes, main, scratch, wait_for
from lib.page import Page, check_has
from lib.simnic import Nic, hold, load_simnic, quick_daemon


def test_a_finished_job_is_still_told() -> None:
    load_simnic()
    load_module()
    nic, state = Nic("hca", "mlx5_roce"), scratch()
    daemon = quick_daemon("--state-dir", state)
    process, qpns = hold(slurm_cgroup(7), "hca", "--qps", 3)
    nic.flow("train", "tx", 100000, qps=qpns)
    nic.flow("acks", "rx", 10000, 64, qps=qpns)
    becomes(lambda: daemon.get("why")["status"], "healthy")

    nic("rate", 1, "hw/packet_seq_err", 500)
    wait_for(lambda: daemon.get("why")["findings"][0]["victims"])
    during = time.time()
    check_has(daemon.cli("jobs", 7), "slurm:7 of root", "running; a victim in 1 finding")
    nic("rate", 1, "hw/packet_seq_err", 0)
    becomes(lambda: daemon.get("why")["findings"], [])
    process.communicate()
    becomes(lambda: daemon.get("summary?job=slurm:7")["active"], False)
    daemon.stop()

    daemon = quick_daemon("--state-dir", state)
    check_has(daemon.cli("jobs", 7), "finished; a victim in 1 finding", "QPs at most 3",
              "packet_loss")
    check_has(daemon.cli("jobs", "--at", f"@{during}"), "slurm:7 root active 3")
    check_has(daemon.cli("history"), "slurm:7 of root starts", "DEGRADED packet_loss on hca/1",
              "slurm:7 of root ends")
    page = Page(daemon.cli("report"))
    check_has(page.text, "victims slurm:7", "sequence_naks", "Sent slurm:7", "slurm:7 victim")


main()
