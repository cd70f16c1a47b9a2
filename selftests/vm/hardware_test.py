# SPDX-License-Identifier: GPL-2.0
# kernel: long
"""`make test-hardware` passes on Soft-RoCE and the test NIC, and can fail."""

import os
import re
import sys
from pathlib import Path

from lib.guest import LOCAL_WRITE, Verbs, add_rxe, load_module, slurm_cgroup
from lib.harness import ROOT, attempt, equal, main, run, scratch
from lib.simnic import Nic, load_simnic

COMPARE = (sys.executable, ROOT / "selftests/hardware/compare.py")


def outcomes(output: str) -> list[str]:
    return ["skipped" if "SKIP" in line else line.split()[0]
            for line in re.findall(r"^(?:not )?ok .*", output, re.MULTILINE)]


def test_soft_roce() -> None:
    add_rxe()
    load_module()
    Verbs(slurm_cgroup(1))("reg", 4096, LOCAL_WRITE)
    output = run(*COMPARE, env={**os.environ, "PERFTEST_OPTIONS": "-x 1"})
    assert outcomes(output) == ["ok", "skipped", "ok", "ok"], output


def test_busy_infiniband_port_and_a_tool_that_disagrees() -> None:
    load_simnic()
    Nic("hca", "mlx5_ib").flow("job", "tx", 100_000)
    load_module()
    # libibverbs cannot open the test NIC, so perftest is kept out of reach.
    tools = scratch()
    for program in ("/usr/bin/rdma", "/usr/sbin/perfquery"):
        (tools / Path(program).name).symlink_to(program)
    output = run(*COMPARE, env={**os.environ, "PATH": str(tools)})
    assert outcomes(output) == ["ok", "ok", "skipped", "skipped"], output

    (tools / "perfquery").unlink()
    (tools / "perfquery").write_text("#!/bin/sh\necho LinkDownedCounter:.....7\n")
    (tools / "perfquery").chmod(0o755)
    result = attempt(*COMPARE, env={**os.environ, "PATH": str(tools)})
    equal((result.returncode, outcomes(result.stdout)[1]), (1, "not"))


main()
