# SPDX-License-Identifier: GPL-2.0
"""Our image, as the DaemonSet runs it, on a node that has only the module's package."""

import importlib
import json
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

from lib.guest import LOCAL_WRITE, add_rxe
from lib.harness import (PATIENCE_S, ROOT, Json, attempt, becomes, defer, equal, main, pick, run,
                         wait_for)
from node import ALICE, MODULE_PACKAGE, WORK, WORKLOAD, Service, apt
from pod import POD_LOGS, Pod

MANIFEST = {item["kind"]: item for item in importlib.import_module("yaml").safe_load_all(
    (ROOT / "packaging/kubernetes/daemonset.yaml").read_text())}
SPEC = MANIFEST["DaemonSet"]["spec"]["template"]["spec"]
CONTAINER, = SPEC["containers"]
BUNDLE = WORK / "bundle"
IMAGE = {"root": str(BUNDLE / "rootfs"),
         **json.loads((BUNDLE / "config.json").read_text())["process"]}


class DaemonPod(Service):
    def __init__(self, listen: bool = False) -> None:
        super().__init__()
        settings = {name: text.replace(";listen", "listen") if listen else text
                    for name, text in MANIFEST["ConfigMap"]["data"].items()}
        self.pod = Pod("rdmascope", "rdmascope-x7k2p", SPEC, {"rdmascope": settings})
        for container in SPEC["initContainers"]:
            equal(self.pod.start(container, IMAGE).wait(), 0)
        self.process = self.pod.start(CONTAINER, IMAGE)
        wait_for(self.listening)
        defer(self.stop)

    def stop(self) -> None:
        attempt("crun", "kill", self.pod.id_of(CONTAINER), "TERM")
        equal(self.process.wait(PATIENCE_S), 0)

    def execute(self, *command: object) -> str:
        return run("crun", "exec", self.pod.id_of(CONTAINER), *command)


def start_tenant(name: str, *command: str) -> tuple[Pod, "subprocess.Popen[str]"]:
    """Its image is the guest's own root. Soft-RoCE works only in the host's network."""
    root = Path("/mnt")
    run("mount", "--bind", "/", root)
    defer(lambda: run("umount", root))
    security = {**SPEC["securityContext"], "runAsUser": ALICE}
    pod = Pod("team-a", name, {"hostNetwork": True, "securityContext": security}, {})
    container: Json = {"name": "main", "command": command, "securityContext": {
        **CONTAINER["securityContext"], "capabilities": {"drop": ["ALL"]}}}
    return pod, pod.start(container, {**IMAGE, "root": str(root)},
                          *Path("/dev/infiniband").glob("uverbs*"),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_without_the_module_a_pod_is_found_through_proc() -> None:
    add_rxe()
    daemon = DaemonPod()
    shutil.copy(ROOT / "build/selftests/verbs", "/usr/bin")
    tenant, process = start_tenant("holder-0", "verbs", "rxe0")
    print("reg", 12345, LOCAL_WRITE, file=process.stdin, flush=True)
    becomes(lambda: [pick(row, "job", "length") for row in daemon.rows("mrs")],
            [(tenant.job, 12345)])
    becomes(lambda: daemon.job(tenant.job)["pod_name"], "holder-0")


def test_another_pods_traffic_is_counted_and_named() -> None:
    apt("install", MODULE_PACKAGE)
    run("modprobe", "rdmascope")
    add_rxe()
    daemon = DaemonPod(listen=True)
    daemon.await_module()
    tenant, process = start_tenant("llama-0", "sh", "-c", WORKLOAD)
    equal(process.wait(), 0)
    daemon.await_workload(tenant.job)

    becomes(lambda: pick(daemon.job(tenant.job), "pod_namespace", "pod_name", "uid"),
            ("team-a", "llama-0", ALICE))
    assert "team-a/llama-0" in daemon.execute("rdmascope", "jobs")
    daemon.execute(*CONTAINER["livenessProbe"]["exec"]["command"])
    metrics = urllib.request.urlopen("http://192.0.2.1:9883/metrics").read().decode()
    assert re.search(f'rdma_job="{tenant.job}".*"llama-0"', metrics), metrics
    assert daemon.get("topo")["snapshot_time"]

    # The next pod has the history, with no help from the module.
    daemon.stop()
    run("rmmod", "rdmascope")
    DaemonPod().remembers(tenant.job)


def test_names_that_a_tenant_could_write_are_not_used() -> None:
    add_rxe()
    POD_LOGS.chmod(0o777)
    daemon = DaemonPod()
    tenant, process = start_tenant("forged-0", "verbs", "rxe0")
    print("reg", 4096, LOCAL_WRITE, file=process.stdin, flush=True)
    wait_for(lambda: daemon.job(tenant.job))
    daemon.await_samples("rxe0", 5)
    equal(daemon.job(tenant.job)["pod_name"], None)

    POD_LOGS.chmod(0o750)
    becomes(lambda: daemon.job(tenant.job)["pod_name"], "forged-0")


main()
