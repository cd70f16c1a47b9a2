# SPDX-License-Identifier: GPL-2.0
"""Every feature under the unit's sandbox, then an upgrade. Each test builds on the last."""

import json
import os
import re
import shutil
import signal
import urllib.request
from pathlib import Path

from lib.daemon import totals
from lib.gpu import GPUS, MODEL, NICS, Memory, Nvml, Workload, load
from lib.guest import LOCAL_WRITE, Verbs, add_rxe, cgroup, remove_rxe
from lib.harness import ROOT, attempt, becomes, defer, equal, main, pick, run, spawn, wait_for
from lib.simnic import Nic, hold, load_simnic
from node import (ALICE, DROP_INS, MAIN_PACKAGE, MODULE_PACKAGE, SETTINGS, STATE, WORK, Service,
                  apt, journal, module_is_loaded, systemctl, unit_property, write_for_now)

CAP_NET_ADMIN = 12
RUNTIME = Path("/run/rdmascope")
service = Service()


def restart_with(*settings: str, unit: str = "") -> None:
    """A system call that the unit forbids now ends the daemon, so none can fail unnoticed."""
    defer(lambda: systemctl("daemon-reload"))
    write_for_now(SETTINGS, "".join(f"{setting}\n" for setting in settings))
    write_for_now(DROP_INS / "test.conf", f"[Service]\nSystemCallErrorNumber=kill\n{unit}")
    systemctl("daemon-reload")
    systemctl("restart", "rdmascoped")
    pid = unit_property("MainPID")
    defer(lambda: equal(unit_property("MainPID"), pid))


def test_comes_up_as_its_own_user_with_one_capability() -> None:
    apt("install", MAIN_PACKAGE, MODULE_PACKAGE)
    status = Path(f"/proc/{unit_property('MainPID')}/status").read_text()
    fields = dict(re.findall(r"(\w+):\t(\w+)", status))
    equal(pick(fields, "Uid", "CapEff", "CapBnd", "NoNewPrivs", "Seccomp"),
          (run("id", "-u", "rdmascope").strip(), *[f"{1 << CAP_NET_ADMIN:016x}"] * 2, "1", "2"))
    print("#", run("systemd-analyze", "security", "--threshold=25", "rdmascoped").splitlines()[-1])


def test_module_journal_and_history() -> None:
    add_rxe()
    restart_with()
    job = service.counts_a_job_exactly("first")
    wait_for(lambda: service.request(f"/v1/summary?job={job}")[0] == 200)

    verbs = Verbs(cgroup("tenant"), uid=ALICE, memlock=1 << 20)
    assert verbs.attempt("reg", 2 << 20, LOCAL_WRITE)[0]
    entry = wait_for(lambda: journal("RDMASCOPE_JOB=cgroup:/tenant")[0])
    equal(pick(entry, "RDMASCOPE_DEVICE", "_SYSTEMD_UNIT"), ("rxe0", "rdmascoped.service"))
    assert "memlock" in entry["MESSAGE"], entry


def test_the_group_sees_every_job_and_others_do_not() -> None:
    def jobs(*groups: str) -> set[str]:
        answer = run("rdmascope", "jobs", "--json", user="nobody", group="nogroup", cwd="/",
                     extra_groups=groups)
        return {row["job"] for row in json.loads(answer)["jobs"]}

    assert "unit:first.service" in jobs("rdmascope")
    equal(jobs(), {"others"})
    assert attempt("ls", STATE, user="nobody", group="nogroup", extra_groups=()).returncode


def test_rdma_netlink_and_other_users_processes() -> None:
    add_rxe()
    restart_with()
    run("rmmod", "rdmascope")
    service.await_module(False)
    verbs = Verbs(cgroup("unhooked"), uid=ALICE)
    verbs("reg", 12345, LOCAL_WRITE)
    becomes(lambda: [pick(row, "job", "pid", "length") for row in service.rows("mrs")
                     if row["pid"] == verbs.pid], [("cgroup:/unhooked", verbs.pid, 12345)])
    systemctl("reload", "rdmascoped")
    service.await_module()


def test_probe_and_tcp_listener() -> None:
    add_rxe()
    spawn("rdmascope", "probe", "--listen", "192.0.2.1")
    restart_with("probe.enabled = 1", "probe.peers = 192.0.2.1", "api.listen = 127.0.0.1:9883")
    for path in "local", "peer":
        becomes(lambda: service.get("atomics")["ports"][0]["latency"][path]["state"], "running")
    assert b'device="rxe0"' in urllib.request.urlopen("http://127.0.0.1:9883/metrics").read()


def test_ethtool_and_bound_counters() -> None:
    load_simnic()
    nic = Nic("hca", "mlx5_roce", "bytes=1")
    nic("set", 1, "eth/rx_prio3_pause", 40)
    restart_with("jobs.bind_counters = 1")
    becomes(lambda: totals(service.port("hca"), "rx_prio3_pause_frames"), (40,))

    wait_for(lambda: "auto pid on" in run("rdma", "statistic", "qp", "mode", "link", "hca/1"))
    for name, rate in ("slow", 1000), ("fast", 7000):
        nic.flow(name, "tx", rate, 1024, hold(cgroup(name), "hca", "--qps", 1)[1])
    for name in "slow", "fast":
        becomes(lambda: service.job(f"cgroup:/{name}")["source"], "bound_counters")


def test_nvml_and_pci_snapshot() -> None:
    load_simnic()
    load("peermem")
    Nic("near", "mlx5_ib", f"pci={NICS[0]}")
    work = Workload(cgroup("trainer"), "near", uid=ALICE)
    work.register(work.alloc(Memory.HOST, 1 << 20), 1 << 20)

    # The sandbox hides /tmp, and maybe the checkout.
    nvml = Nvml()
    nvml.file = RUNTIME / "gpus"
    nvml.describe([work.pid])
    library = shutil.copy(ROOT / "build/selftests/nvml/libnvidia-ml.so.1", "/usr/lib")
    defer(lambda: os.unlink(library))
    restart_with("gpu.interval_s = 1", unit=f"Environment=STANDIN_NVML={nvml.file}\n")
    becomes(lambda: [row["job"] for row in service.gpu(GPUS[0])["jobs"]], ["cgroup:/trainer"])
    equal(service.gpu(GPUS[0])["name"], MODEL)

    assert service.get("topo")["snapshot_time"]
    assert "ACS" not in service.blind_spots(), service.blind_spots()


def test_pods_are_named_without_access_to_their_logs() -> None:
    uid = "1544eb37-e4f7-49eb-8cc4-3d01c41be77b"
    add_rxe()
    restart_with()
    Path("/var/log/pods").mkdir(0o750)
    Path("/var/log/containers").mkdir()
    Verbs(cgroup(f"kubepods/pod{uid}/main"), uid=ALICE)("reg", 4096, LOCAL_WRITE)
    becomes(lambda: service.job(f"pod:{uid}")["pod_name"], None)

    Path("/var/log/containers/llama-0_team-a_main-0.log").symlink_to(
        f"/var/log/pods/team-a_llama-0_{uid}/main/0.log")
    becomes(lambda: pick(service.job(f"pod:{uid}"), "pod_namespace", "pod_name"),
            ("team-a", "llama-0"))
    recording = service.cli("record", "--duration", 2, "-")
    assert "team-a/llama-0" in run("rdmascope", "replay", "--view", "jobs", "-", input=recording)


def test_a_mistake_in_the_settings_is_told_once() -> None:
    write_for_now(SETTINGS, "sample.interval_ms = soon\n")
    assert attempt("systemctl", "restart", "rdmascoped").returncode
    equal([unit_property(name) for name in ("ActiveState", "ExecMainStatus")], ["failed", "2"])


def test_watchdog_replaces_a_daemon_that_hangs() -> None:
    systemctl("restart", "rdmascoped")
    fed = unit_property("WatchdogTimestampMonotonic")
    wait_for(lambda: unit_property("WatchdogTimestampMonotonic") != fed)
    pid = unit_property("MainPID")
    os.kill(int(pid), signal.SIGSTOP)
    wait_for(lambda: unit_property("MainPID") not in (pid, "0"), patience_s=120)
    becomes(lambda: unit_property("ActiveState"), "active")


def test_the_rdma_core_can_be_restarted() -> None:
    """As OFED's openibd does it. That tries three times."""
    pid = unit_property("MainPID")
    remove_rxe()
    run("modprobe", "-ra", "rdma_rxe", "ib_umad", "ib_uverbs")
    equal(os.listdir("/sys/module/ib_core/holders"), ["rdmascope"])
    assert any(not attempt("modprobe", "-r", "ib_core").returncode for _ in range(3))
    assert not Path("/sys/module/ib_core").exists()

    add_rxe()
    service.counts_a_job_exactly("second")
    equal(unit_property("MainPID"), pid)


def test_stopped_stays_stopped_unless_the_socket_is_on() -> None:
    systemctl("stop", "rdmascoped")
    assert attempt("rdmascope", "status").returncode
    run("rmmod", "rdmascope")
    run("modprobe", "-ra", "rdma_rxe", "ib_uverbs", "ib_core")
    run("modprobe", "ib_core")
    run("udevadm", "settle")
    equal((unit_property("ActiveState"), module_is_loaded()), ("inactive", False))

    systemctl("enable", "--now", "rdmascoped.socket")
    for _ in range(2):
        systemctl("stop", "rdmascoped")
        assert json.loads(service.curl("/v1/status", user=ALICE))["module"]["loaded"]


def test_upgrade_keeps_history_and_settings() -> None:
    add_rxe()
    job = service.counts_a_job_exactly("before-upgrade")
    SETTINGS.write_text("sample.interval_ms = 750\n")
    pid = unit_property("MainPID")
    # Only history can know the job once the module has forgotten it.
    run("rmmod", "rdmascope")
    apt("install", WORK / "next-version.deb")

    assert unit_property("MainPID") not in (pid, "0")
    service.remembers(job)
    equal(service.port("rxe0")["sampling"]["interval_ms"], 750)


main()
