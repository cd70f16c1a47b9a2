# SPDX-License-Identifier: GPL-2.0
"""`rdmascope doctor` on made-up roots, whose modules the real depmod and modinfo read."""

import json
import os
import shutil
import socket
from pathlib import Path
from typing import Optional

from lib.harness import BUILD, ROOT, Json, attempt, equal, main, run, scratch, wait_for
from lib.replayed import Replayed, recording
from lib.tree import one_port

RELEASE = "6.1.0-test"
VERSION = (ROOT / "VERSION").read_text().strip()


class Node:
    def __init__(self, files: Optional[dict[str, str]] = None) -> None:
        self.root = scratch()
        self.socket = self.root / "api.sock"
        self.wrapper: list[object] = []
        self.modules = self.root / "lib/modules" / RELEASE
        (self.modules / "updates").mkdir(parents=True)
        self.write({"proc/sys/kernel/osrelease": RELEASE, **(files or {})})

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text + "\n")
            (self.root / name).chmod(0o755)

    def install(self, name: str, depends: str = "") -> None:
        run("as", "-o", self.modules / f"updates/{name}.ko",
            input=f'.section .modinfo\n.asciz "depends={depends}"\n.asciz "version={VERSION}"\n')
        run("/sbin/depmod", "-b", self.root, RELEASE)

    def ask(self, *options: str) -> tuple[int, str]:
        result = attempt(*self.wrapper, BUILD / "rdmascope", "--socket", self.socket, "doctor",
                         "--root", self.root, *options,
                         env={"PATH": f"{self.root}/bin:{os.environ['PATH']}"})
        equal(result.stderr, "")
        return result.returncode, result.stdout

    def expect(self, topic: str, state: str, said: str, *fixes: str) -> None:
        status, text = self.ask("--json")
        checks: list[Json] = json.loads(text)["checks"]
        equal(status, int(any(check["state"] in ("warn", "fail") for check in checks)))
        found = [check for check in checks if check["topic"] == topic and said in check["text"]]
        assert len(found) == 1 and found[0]["state"] == state, checks
        assert len(found[0]["fix"]) == len(fixes) and \
            all(part in fix for part, fix in zip(fixes, found[0]["fix"])), found


def test_daemon_that_is_down() -> None:
    node = Node()
    node.expect("daemon", "fail", f"no socket {node.socket}", "sudo rdmascoped")
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(node.socket))
    for unit, said, fixes in [
        ("LoadState=not-found ActiveState=inactive", "not installed", ["daemon-reload", "enable"]),
        ("LoadState=masked ActiveState=inactive", "masked", ["unmask", "enable"]),
        ("LoadState=loaded ActiveState=inactive", "stopped", ["enable --now"]),
        ("ExecMainStatus=2 ActiveState=failed", "mistake in its settings", ["journal", "restart"]),
    ]:
        node.write({"run/systemd/system/x": "",
                    "bin/systemctl": f"#!/bin/sh\nprintf '%s\\n' {unit}"})
        node.expect("service", "fail", said, *fixes)

    status, text = node.ask()
    assert status == 1 and text.startswith("FAIL  daemon    nothing listens on"), text
    assert all(len(line) <= 80 for line in text.splitlines() if "$ " not in line), text


def test_socket_that_is_silent_or_forbidden() -> None:
    node = Node()
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(node.socket))
        silent.listen()
        node.expect("daemon", "fail", "does not answer", "journalctl", "restart")

        # In a user namespace with no mapping, not even root may ignore the mode.
        node.socket.chmod(0)
        node.wrapper = ["unshare", "--user"]
        node.expect("daemon", "fail", "you may not open", f"namei -l '{node.socket}'")


def test_module_that_is_not_built() -> None:
    node = Node({"etc/debian_version": "12"})
    node.expect("module", "warn", "not installed", f"linux-headers-{RELEASE}", "make kmod",
                "modprobe rdmascope")
    node.write({f"usr/src/rdmascope-{VERSION}/dkms.conf": "",
                f"lib/modules/{RELEASE}/build/Makefile": ""})
    dkms = f"dkms build --force rdmascope/{VERSION} -k {RELEASE}", "dkms install", "modprobe"
    node.expect("module", "warn", f"not built for kernel {RELEASE}", *dkms)
    node.write({f"var/lib/dkms/rdmascope/{VERSION}/build/make.log": ""})
    node.expect("module", "warn", "make.log", *dkms)
    shutil.rmtree(node.modules)
    node.expect("module", "warn", "running kernel has been removed", "modprobe")


def test_module_for_another_stack() -> None:
    node = Node({f"lib/modules/{RELEASE}/build/Makefile": ""})
    node.install("rdmascope", "ib_core")
    node.expect("module", "warn", "installed, but not loaded", "sudo modprobe rdmascope")
    node.install("ib_core", "mlx_compat")
    node.expect("module", "warn", "but this node has OFED's", "make kmod", "modprobe")
    node.install("rdmascope", "ib_core,mlx_compat")
    node.write({"dev/kmsg": "4,9,1,-;rdmascope: disagrees about version of symbol ib_query_port"})
    node.expect("module", "warn", "upgrade of OFED", "make kmod", "modprobe")
    node.install("ib_core")
    node.expect("module", "warn", "was built for OFED", "make kmod", "modprobe")
    node.write({"sys/module/rdmascope/version": "0.0.1"})
    node.expect("module", "warn", "version 0.0.1 is loaded", "modprobe -r", "modprobe rdmascope")


def test_module_under_secure_boot() -> None:
    node = Node({"sys/kernel/security/lockdown": "none [integrity] confidentiality"})
    node.install("rdmascope")
    node.expect("module", "warn", "it is unsigned", "kernel-devel", "SIGN_KEY=", "mokutil")

    # One of Debian's own stands for a module that is signed.
    signed = next((ROOT / "build/lab/6.12/lib/modules").glob("*/kernel/crypto/crc32_generic.ko*"))
    (node.modules / "updates/rdmascope.ko").unlink()
    shutil.copy(signed, node.modules / f"updates/rdmascope{''.join(signed.suffixes)}")
    run("/sbin/depmod", "-b", node.root, RELEASE)
    node.write({"sys/kernel/security/lockdown": "[none] integrity confidentiality"})
    node.expect("module", "warn", "installed, but not loaded", "modprobe")
    node.write({"sys/module/module/parameters/sig_enforce": "Y"})
    node.expect("module", "warn", run("/sbin/modinfo", "-F", "signer", signed).strip(), "modprobe",
                "mokutil --import")


def test_no_device() -> None:
    node = Node()
    node.expect("devices", "fail", "no adapter", "rdma link add")
    function = "sys/bus/pci/devices/0000:3b:00.0"
    node.write({f"{function}/modalias": "pci:v00001D0Fd0000EFA1sv00001D0Fsd0000EFA1bc02sc00i00"})
    node.expect("devices", "fail", "0000:3b:00.0", "modprobe efa")
    node.write({f"{function}/modalias": "pci:v000015B3", "sys/module/mlx5_core/x": ""})
    (node.root / function / "driver").symlink_to(node.root / "sys/module/mlx5_core")
    node.expect("devices", "fail", "0000:3b:00.0", "modprobe mlx5_ib")
    node.write({"sys/module/mlx5_ib/x": ""})
    node.expect("devices", "fail", "off in its firmware", "journalctl -k")


def test_what_a_real_daemon_cannot_see() -> None:
    tree = one_port()
    for device in "hca0", "hca1":
        tree.write({f"{device}/ports/1/counters/port_xmit_wait": 2**32 - 1})
    node = Node({f"sys/class/infiniband/hca{index}/x": "" for index in range(3)})
    node.socket = tree.watch().socket
    node.expect("counters", "warn", "1 more like it", "perfquery -C hca", "perfquery -C hca")
    node.expect("counters", "ok", "hca0/1 (unknown): bytes, congestion. Not counted: pauses")
    node.expect("devices", "note", "2 of 3", "exclude")


def test_history_that_fails_or_is_off() -> None:
    node, tree = Node({"file": ""}), one_port()
    node.socket = tree.watch("--state-dir", node.root / "file").socket
    wait_for(lambda: "it is failing" in node.ask()[1])
    node.expect("history", "warn", f"{node.root}/file", "df -h", "journalctl")
    node.socket = tree.watch("--set", "history.enabled=0").socket
    node.expect("history", "note", "it is off", "[history] enabled = 1")


def test_healthy_node_and_module_out_of_reach() -> None:
    node, daemon = Node(), Replayed(recording())
    node.socket = daemon.socket
    status = daemon.get("status")
    status["module"]["version"] = VERSION
    status["history"] = {"state": "ok", "since": "2027-01-04T02:14:00Z", "bytes": 1, "max_bytes": 2}
    code, text = node.ask()
    assert code == 0 and "Nothing to mend" in text and "back to 2027-01-04T02:14" in text, text

    status["module"] = {"loaded": True, "in_use": False}
    node.write({"sys/module/rdmascope/version": VERSION})
    node.expect("module", "warn", "CAP_NET_ADMIN", "restart")


def test_user_without_the_group() -> None:
    node, daemon = Node(), Replayed(recording())
    node.socket = daemon.socket
    daemon.get("status")["sees_all_jobs"] = False
    groups: Path = node.root / "group"
    node.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                    f'mount --bind {groups} /etc/group && exec "$@"', "sh"]
    for line, said, fixes in [
        ("other:x:5:", "there is no group", ["groupadd", "usermod -aG rdmascope root", "restart"]),
        ("rdmascope:x:5:ana", "not in the group", ["usermod -aG rdmascope root"]),
        ("rdmascope:x:5:ana,root", "after this login", ["newgrp rdmascope"]),
        ("rdmascope:x:0:", "older than the group", ["restart"]),
    ]:
        groups.write_text(line + "\n")
        node.expect("access", "warn", said, *fixes)


main()
