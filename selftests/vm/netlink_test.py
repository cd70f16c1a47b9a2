# SPDX-License-Identifier: GPL-2.0
# kernel: 6.1
"""The family, through the kernel's own YNL client and nothing but our spec."""

import json
import shutil
import subprocess
from typing import Any

from lib.daemon import Daemon
from lib.guest import (LOCAL_WRITE, NOT_IN_THE_LAB, REMOTE_WRITE, YNL, Verbs, add_rxe, cgroup,
                       load_module, rdma, slurm_cgroup, ynl)
from lib.harness import Json, attempt, becomes, equal, main, pick, run, scratch, spawn, wait_for

DROP_CAPABILITY = ("setpriv", "--bounding-set", "-net_admin")


def set_up() -> None:
    add_rxe()
    load_module()


def listen(group: str, seconds: int = 3) -> list[Json]:
    return [message["msg"] for message in ynl("--subscribe", group, "--sleep", seconds)]


def published(kind: str) -> list[Json]:
    return [row[kind] for row in ynl("--dump", "stats-get") if kind in row]


def counters(row: Json) -> dict[str, Any]:
    return {counter["name"]: pick(counter, "total", "quality") for counter in row["counter"]}


def test_aggregates_equal_the_sockets() -> None:
    daemon = Daemon()
    verbs = Verbs(slurm_cgroup(1))
    verbs("write", verbs("qp")[0], verbs("reg", 3000, LOCAL_WRITE | REMOTE_WRITE)[0], 11)
    Verbs(cgroup("模型"), name="模型")("reg", 100, LOCAL_WRITE)

    becomes(lambda: counters(published("port")[0])["tx_bytes"], (33000, "ok"))
    jobs = {job["job"]: job for job in published("job")}
    equal(counters(jobs["slurm:1"])["tx_writes"], (11, "ok"))
    equal(pick(jobs["slurm:1"]["registrations"], "total", "live", "live-bytes"), (1, 1, 3000))
    assert "cgroup:/\\xe6\\xa8\\xa1\\xe5\\x9e\\x8b" in jobs, jobs.keys()

    over_curl = json.loads(daemon.curl("/v1/jobs?job=slurm:1"))["jobs"][0]["counters"]
    equal(counters(jobs["slurm:1"]),
          {name: pick(counter, "total", "quality") for name, counter in over_curl.items()})
    equal({row["port"]["device"] for row in listen("stats") if "port" in row}, {"rxe0"})

    daemon.stop()
    equal(ynl("--dump", "stats-get"), [])


def test_tables() -> None:
    verbs = Verbs(slurm_cgroup(2), uid=1000)
    verbs("hold", 500, 4096)
    equal([pick(row, "index", "name") for row in ynl("--dump", "device-get")],
          [pick(row, "ifindex", "ifname") for row in rdma("dev")])

    owner = ynl("--dump", "owner-get")[-1]
    equal(pick(owner, "uid", "cgroup", "registered"),
          (1000, "/system.slice/slurmstepd.scope/job_2/step_0/user/task_0", 500))
    equal([pick(row, "number", "owner", "length") for row in ynl("--dump", "resource-get")
           if row["kind"] != "context"],
          [(row["mrn"], owner["id"], 4096) for row in rdma("resource", "show", "mr")])
    equal({hook["state"] for hook in ynl("--do", "status-get")["hook"]
           if hook["module"] in ("ib_core", "ib_uverbs", "rdma_rxe")
           and hook["name"] not in NOT_IN_THE_LAB}, {"armed"})


def test_events_are_numbered() -> None:
    pace = spawn("sh", "-c", "while sleep 0.2; do echo churn 30; done", stdout=subprocess.PIPE)
    spawn("build/selftests/verbs", "rxe0", stdin=pace.stdout, stdout=subprocess.DEVNULL)
    batches = listen("events")
    assert len(batches) > 2
    for batch, following in zip(batches, batches[1:]):
        equal(following["seq"], batch["seq"] + len(batch["event"]))
    assert {"create", "release", "owner"} <= {event["type"] for batch in batches
                                              for event in batch["event"]}


def test_device_is_read_only_for_a_daemon() -> None:
    equal(listen("samples", 2), [])
    daemon = Daemon("--set", "sample.interval_ms=200")
    index = rdma("dev")[0]["ifindex"]
    names = ynl("--do", "names-get", device=index, port=1)["name"]
    values = listen("samples")[-1]["sample"][0]["reading"][0]["values"]
    driver = rdma("statistic", "show", "link", "rxe0/1")[0]
    equal(dict(zip(names, values)), {name: driver[name] for name in names})

    # A second daemon cannot take the sampler away, and reads for itself.
    equal(Daemon().port("rxe0")["sampling"]["source"], "rdma_netlink")
    equal(daemon.await_samples("rxe0")["sampling"]["source"], "module")

    daemon.process.kill()
    daemon.process.wait()
    equal(listen("samples", 2), [])


def test_bad_requests_are_explained() -> None:
    index = rdma("dev")[0]["ifindex"]
    for operation, request, explanation in [
        ("sampler-set", {"device": 999, "interval-us": 5000}, "no RDMA device has this index"),
        ("sampler-set", {"device": index, "interval-us": 5}, "shortest interval"),
        ("sampler-set", {"device": index}, "interval-us"),
        ("sampler-set", {"device": index, "interval-us": 5000, "port": 1}, "Unsupported attribute"),
        ("names-get", {"device": index, "port": 9}, "no such port"),
        ("stats-set", {"id": 1, "job": {"registrations": {"quality": 77}}}, "out of range"),
    ]:
        result = attempt(*YNL, "--do", operation, "--json", json.dumps(request))
        assert result.returncode and explanation in result.stdout, (request, result)


def test_row_without_padding_leaves_the_dump_whole() -> None:
    """These requests publish such rows, and the fuzzer reads each one back."""
    run("build/selftests/fuzz_netlink", 1, 700)


def test_everything_needs_the_capability() -> None:
    for arguments in (["--dump", "stats-get"], ["--dump", "resource-get"], ["--dump", "owner-get"],
                      ["--dump", "device-get"], ["--do", "status-get"], ["--do", "sampler-set"],
                      ["--do", "stats-set"], ["--do", "names-get"], ["--subscribe", "events"],
                      ["--subscribe", "samples"], ["--subscribe", "stats"]):
        result = attempt(*DROP_CAPABILITY, *YNL, *arguments)
        assert result.returncode and "not permitted" in result.stdout + result.stderr, result

    result = attempt("unshare", "--net", *YNL, "--dump", "device-get")
    assert result.returncode and "not supported" in result.stderr, result


def test_daemon_needs_no_other_capability() -> None:
    Verbs(slurm_cgroup(3))("reg", 4096, LOCAL_WRITE)
    for capabilities, in_use in (("+net_admin", True), ("-all", False)):
        wrapper = scratch() / "rdmascoped"
        wrapper.write_text(f"#!/bin/sh\nexec setpriv --reuid 900 --regid 900 --clear-groups "
                           f"--inh-caps {capabilities} --ambient-caps {capabilities} "
                           f"{shutil.copy(Daemon.PROGRAM, scratch())} \"$@\"\n")
        wrapper.chmod(0o755)
        daemon = Daemon(executable=wrapper)
        equal(pick(daemon.get("status")["module"], "loaded", "in_use"), (True, in_use))
        equal("CAP_NET_ADMIN" in daemon.blind_spots(), not in_use)
        equal(wait_for(lambda: daemon.rows("mrs")[0])["job"], "slurm:3")
        daemon.stop()


main(set_up)
