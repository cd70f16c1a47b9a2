# SPDX-License-Identifier: GPL-2.0
"""Prints the README's picture: `top` on the real daemon and module, in a guest with --gpus.

The adapters are test NICs and the GPUs stand-ins. One job trains on two rails, and another
loads data on a third, until PCIe writes stall there.
"""

import math
import socket
import sys
import time
from pathlib import Path

from lib.daemon import Daemon
from lib.gpu import NICS, Memory, Nvml, Workload, load
from lib.guest import load_module, slurm_cgroup
from lib.harness import run, scope, scratch
from lib.simnic import Nic, hold, load_simnic
from lib.terminal import top
from picture.svg import draw

SIZE = (118, 23)
MIB = 1 << 20
PACKET = 4096
LINE = 100e9 / 8 / PACKET * 0.97  # packets a second
FAULT_S, END_S = 20, 28
USERS = {"root": 0, "ana": 2000, "raj": 2001, "kim": 2002}


def name_users() -> None:
    passwd = scratch() / "passwd"
    passwd.write_text("".join(f"{name}:x:{uid}:{uid}::/:/bin/sh\n" for name, uid in USERS.items()))
    run("mount", "--bind", passwd, "/etc/passwd")
    for node in Path("/dev/infiniband").glob("uverbs*"):
        node.chmod(0o666)


def scene() -> str:
    socket.sethostname("gpu117")
    load_simnic()
    load_module()
    load("peermem")
    nics = [Nic(f"mlx5_{index}", "mlx5_roce", *(f"pci={address}" for address in NICS[index:][:1]))
            for index in range(4)]
    nvml = Nvml()
    name_users()

    jobs = [(88213, 2000, 16), (88213, 2000, 16), (88190, 2001, 8), (88240, 2002, 4)]
    qps = [hold(slurm_cgroup(job), nic.name, "--qps", count, "--mrs", count,
                "--size", MIB, uid=uid)[1]
           for (job, uid, count), nic in zip(jobs, nics)]
    ranks = [Workload(slurm_cgroup(88213), nic.name, uid=2000) for nic in nics[:2]]
    for gpu, rank in enumerate(ranks):
        rank.register(rank.alloc(Memory.NVIDIA, 96 * MIB, gpu), 96 * MIB)
    nvml.describe(*([rank.pid] for rank in ranks), used=104 * MIB)
    daemon = Daemon(env=nvml.environment)
    terminal = top(daemon.socket, size=SIZE)
    terminal.shows("mlx5_3/1")
    terminal.press("j", "j")

    start = time.monotonic()
    for second in range(END_S):
        step = 0.6 + 0.38 * math.sin(second * 0.9)
        stalled = second >= FAULT_S
        shares = [(step, step), (step, step), (0.04, 0.3 if stalled else 0.95),
                  (0.5 * (second % 9 < 3) + 0.01, 0.02)]
        for nic, numbers, (tx, rx) in zip(nics, qps, shares):
            nic.flow("job", "tx", int(LINE * tx), PACKET, numbers)
            nic.flow("job", "rx", int(LINE * rx), PACKET, numbers)
        if second == FAULT_S:
            nics[2]("rate", 1, "eth/tx_prio3_pause_duration", 410000)
            nics[2]("rate", 1, "eth/tx_prio3_pause", 16000)
            nics[2]("set", 1, "eth/outbound_pci_stalled_wr", 63)
        time.sleep(max(start + second + 1 - time.monotonic(), 0))

    terminal.shows("slow_receiver")
    return terminal.screen(with_escapes=True)


with scope():
    sys.stdout.write(draw(scene(), SIZE[0]))
