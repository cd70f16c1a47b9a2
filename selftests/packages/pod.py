# SPDX-License-Identifier: GPL-2.0
"""Does for a pod's specification what the kubelet and containerd would, and hands it to crun."""

import json
import os
import subprocess
import uuid
from pathlib import Path
from typing import Any

from lib.harness import Json, attempt, defer, scratch, spawn

# What a field outside these would change, this file would not imitate.
POD_FIELDS = {"hostNetwork", "hostPID", "securityContext", "initContainers", "containers",
              "volumes", "nodeSelector", "tolerations", "automountServiceAccountToken",
              "enableServiceLinks"}
CONTAINER_FIELDS = {"name", "image", "command", "securityContext", "volumeMounts", "resources",
                    "livenessProbe"}
SECURITY_FIELDS = {"runAsUser", "seccompProfile", "allowPrivilegeEscalation", "capabilities",
                   "readOnlyRootFilesystem"}

DEFAULT_MOUNTS = {"/proc": ("proc", "rw"), "/dev": ("tmpfs", "mode=755"),
                  "/dev/shm": ("tmpfs", "mode=1777"), "/sys": ("sysfs", "ro"),
                  "/sys/fs/cgroup": ("cgroup", "ro")}
MASKED = ["/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/timer_list", "/proc/scsi",
          "/sys/firmware"]
READ_ONLY = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"]
POD_LOGS = Path("/var/log/pods")


def runtime_default_seccomp(capabilities: set[str]) -> Json:
    """CRI-O's and Podman's profile."""
    def applies(rule: Json) -> bool:
        needs, bars = rule.get("includes", {}), rule.get("excludes", {})
        return (set(needs.get("caps", [])) <= capabilities
                and not set(bars.get("caps", [])) & capabilities
                and "amd64" in needs.get("arches", ["amd64"]))

    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_text())
    return {"defaultAction": profile["defaultAction"],
            "defaultErrnoRet": profile["defaultErrnoRet"],
            "syscalls": [{key: value for key, value in rule.items()
                          if value and key in ("names", "action", "args", "errnoRet")}
                         for rule in profile["syscalls"] if applies(rule)]}


class Pod:
    def __init__(self, namespace: str, name: str, spec: Json, config_maps: dict[str, Json]) -> None:
        assert spec.keys() <= POD_FIELDS, spec.keys()
        self.spec = spec
        self.uid = str(uuid.uuid4())
        self.job = f"pod:{self.uid}"
        POD_LOGS.mkdir(0o750, exist_ok=True)
        (POD_LOGS / f"{namespace}_{name}_{self.uid}").mkdir()
        self.volumes = {volume["name"]: self.provide(volume, config_maps)
                        for volume in spec.get("volumes", [])}

    @staticmethod
    def provide(volume: Json, config_maps: dict[str, Json]) -> Path:
        if "configMap" in volume:
            path = scratch()
            for name, text in config_maps[volume["configMap"]["name"]].items():
                (path / name).write_text(text)
            return path
        path = Path(volume["hostPath"]["path"])
        if volume["hostPath"]["type"] == "DirectoryOrCreate":
            path.mkdir(exist_ok=True)
        return path

    def mounts(self, container: Json) -> list[Json]:
        mounts = {place: {"type": kind, "source": kind, "options": ["nosuid", option]}
                  for place, (kind, option) in DEFAULT_MOUNTS.items()}
        for mount in container.get("volumeMounts", []):
            mounts[mount["mountPath"]] = {
                "type": "bind", "source": str(self.volumes[mount["name"]]),
                "options": ["rbind", "rprivate", "ro" if mount.get("readOnly") else "rw"]}
        return [{"destination": place, **mount} for place, mount in mounts.items()]

    def configuration(self, container: Json, image: Json, devices: list[Path]) -> Json:
        security = {**self.spec["securityContext"], **container["securityContext"]}
        assert container.keys() <= CONTAINER_FIELDS and security.keys() <= SECURITY_FIELDS
        assert security["capabilities"]["drop"] == ["ALL"]
        assert security["seccompProfile"] == {"type": "RuntimeDefault"}
        capabilities = [f"CAP_{name}" for name in security["capabilities"].get("add", [])]
        # An unprivileged container always gets a cgroup namespace.
        namespaces = ["mount", "ipc", "cgroup"]
        namespaces += [] if self.spec.get("hostNetwork") else ["network", "uts"]
        namespaces += [] if self.spec.get("hostPID") else ["pid"]
        nodes = [{"type": "c", "major": os.major(number), "minor": os.minor(number)}
                 for number in (path.stat().st_rdev for path in devices)]

        return {
            "ociVersion": "1.0.2",
            "root": {"path": image["root"], "readonly": security["readOnlyRootFilesystem"]},
            "process": {
                "args": container.get("command", image["args"]), "env": image["env"], "cwd": "/",
                "user": {"uid": security["runAsUser"], "gid": 0},
                "noNewPrivileges": not security["allowPrivilegeEscalation"],
                "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
            },
            "mounts": self.mounts(container),
            "linux": {
                "namespaces": [{"type": kind} for kind in namespaces],
                "cgroupsPath": f"/kubepods/burstable/pod{self.uid}/{container['name']}",
                "maskedPaths": MASKED, "readonlyPaths": READ_ONLY,
                "seccomp": runtime_default_seccomp(set(capabilities)),
                "devices": [{"path": str(path), "fileMode": 0o666, **node}
                            for path, node in zip(devices, nodes)],
                "resources": {"devices": [{"allow": False, "access": "rwm"}] + [
                    {"allow": True, "access": "rw", **node} for node in nodes]},
            },
        }

    def id_of(self, container: Json) -> str:
        return f"{self.uid}-{container['name']}"

    def start(self, container: Json, image: Json, *devices: Path,
              **options: Any) -> "subprocess.Popen[str]":
        """The devices are what a device plugin would add."""
        bundle = scratch()
        (bundle / "config.json").write_text(
            json.dumps(self.configuration(container, image, list(devices))))
        process = spawn("crun", "run", "--bundle", bundle, self.id_of(container), **options)
        defer(lambda: attempt("crun", "delete", "--force", self.id_of(container)))
        return process
