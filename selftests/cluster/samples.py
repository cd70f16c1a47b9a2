# SPDX-License-Identifier: GPL-2.0
"""A recording of a node that has every kind of series."""

import io
from random import Random

from cluster import effects
from cluster.nodes import FIRST_HOST, AddressedNic
from scenarios.adapters import MLX5_IB, MLX5_ROCE
from scenarios.gpus import Gpus
from scenarios.job import GIB, Flow, Job
from scenarios.nic import Nic
from scenarios.recording import Recording


def node_with_everything() -> str:
    """Job 7 has a GiB of GPU memory on RoCE, and posts late. Job 8 loses packets on InfiniBand."""
    file = io.StringIO()
    out, gpus = Recording(file), Gpus()
    nics: list[Nic] = [AddressedNic(out, Random(0), adapter, index)
                       for index, adapter in enumerate((MLX5_ROCE, MLX5_IB))]
    nics[0].host = FIRST_HOST
    jobs = [Job(nic, 7 + nic.index, lambda _: Flow(1e9, 1e9)) for nic in nics]

    for nic in nics:
        nic.probed = True
        nic.appear()
    for second in range(13):
        out.now = second
        gpus.write(out, nics, second)
        for job, effect in zip(jobs, (effects.posts_late, effects.loses_packets)):
            job.nic.write_samples(second)
            if second == 0:
                job.start()
                job.connect(2)
            job.nic.begin(second)
            effect(job.nic, job)
            job.nic.count()
        if second == 0:
            jobs[0].nic.write("probe", baseline={"read": [{"latency": 2e-6, "count": 300}]})
            gpus.all[0].register(jobs[0], GIB, "dmabuf")
    return file.getvalue()
