# SPDX-License-Identifier: GPL-2.0
"""Which RDMA stack the module is built against, and what the build refuses."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Optional

from lib.harness import ROOT, attempt, equal, main, run, scratch

LAB = ROOT / "build/lab/6.1"
RELEASE = (LAB / "release").read_text().strip()
OTHER_RELEASE = "5.14.0-427.13.1.el9_4.x86_64"
INBOX = "the kernel's own stack"
OFED_CRC = "0x0fed0fed"

# `make test` must not hand its own variables or its job server to these builds.
ENVIRONMENT = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "LC_ALL": "C"}

CLIENT = """
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#ifndef HEADERS
#define HEADERS "inbox"
#endif

void *used = ib_register_client;
MODULE_INFO(headers, HEADERS);
MODULE_LICENSE("GPL");
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def export(symbol: str, crc: str = OFED_CRC) -> str:
    return f"{crc}\t{symbol}\t/ofed/build/ib_core\tEXPORT_SYMBOL\t\n"


def succeeds(result: "subprocess.CompletedProcess[str]") -> str:
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def fails(result: "subprocess.CompletedProcess[str]", *reasons: object) -> None:
    assert result.returncode, result.stdout
    for reason in reasons:
        assert str(reason) in result.stderr, f"{reason} is not in {result.stderr}"


class Machine:
    """A root with the lab's kernel headers, on which to install a fake OFED."""

    def __init__(self) -> None:
        self.root = scratch().resolve()
        self.kernel = self.root / "usr/src/linux-headers"
        self.modules = self.root / "lib/modules" / RELEASE
        self.work = self.root / "work"
        self.kernel.mkdir(parents=True)
        for entry in (LAB / "headers").iterdir():
            (self.kernel / entry.name).symlink_to(entry)
        write(self.modules / "modules.dep", "kernel/drivers/infiniband/core/ib_core.ko.xz:\n")
        write(self.work / "Kbuild", f"include {ROOT}/kmod/stack.mk\n")

    def ofed_headers(self, place: str = f"x86_64/{RELEASE}", release: str = RELEASE) -> Path:
        ofed = self.root / "usr/src/ofa_kernel" / place
        write(ofed / "include/rdma/ib_verbs.h", '#include "../../compat/config.h"\n'
              '#define HEADERS "ofed"\n#include_next <rdma/ib_verbs.h>\n')
        write(ofed / "include/linux/compat-2.6.h", "")
        write(ofed / "compat/config.h", "#define LINUX_BACKPORT(name) backport_##name\n")
        write(ofed / "configure.mk.kernel", f"KVERSION={release}\n")
        write(ofed / "Module.symvers", export("ib_register_client"))
        return ofed

    def ofed_modules(self, directory: str = "updates/dkms", link_to: Optional[str] = None) -> None:
        core = f"{directory}/ib_core.ko.xz"
        write(self.modules / "modules.dep", f"{core}: {directory}/mlx_compat.ko.xz\n")
        if link_to:
            (self.modules / directory).mkdir(parents=True)
            (self.modules / core).symlink_to(f"/lib/modules/{link_to}/extra/ib_core.ko.xz")

    def kbuild(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        """As DKMS does it, without our Makefile."""
        return attempt("make", "-C", self.kernel, f"M={self.work}",
                       "CONFIG_DEBUG_INFO_BTF_MODULES=", *arguments, env=ENVIRONMENT)

    def stack(self, *variables: str) -> str:
        (name,) = re.findall(r"RDMA +(?:OFED in )?(.*)", succeeds(self.kbuild(*variables)))
        return str(name)

    def make_kmod(self, *variables: str) -> "subprocess.CompletedProcess[str]":
        return attempt("make", "-C", ROOT, "kmod", f"KDIR={self.kernel}", f"KVER={RELEASE}",
                       f"KMOD_DIR={self.root}/kmod", *variables, env=ENVIRONMENT)

    def build_client(self, *variables: str) -> tuple[str, str]:
        """The headers that a small module saw, and the version of the symbol that it wants."""
        succeeds(self.kbuild(*variables))
        module = self.work / "client.ko"
        versions = run("modprobe", "--dump-modversions", module, env=ENVIRONMENT)
        return run("modinfo", "-F", "headers", module, env=ENVIRONMENT).strip(), crc_in(versions)

    def copy_sources(self) -> None:
        for name in ("Kbuild", "VERSION"):
            shutil.copy(ROOT / name, self.work)
        for name in ("include", "kmod", "scripts"):
            shutil.copytree(ROOT / name, self.work / name)


def crc_in(symbols: str) -> str:
    (crc,) = re.findall(r"(\w+)\tib_register_client\b", symbols)
    return str(crc)


def test_headers_and_symbols_come_from_one_stack() -> None:
    machine = Machine()
    symbols = machine.ofed_headers() / "Module.symvers"
    write(machine.work / "client.c", CLIENT)
    write(machine.work / "Kbuild", f"obj-m := client.o\ninclude {ROOT}/kmod/stack.mk\n")

    # Some other module's symbols are welcome, and do not displace OFED's.
    write(machine.root / "other.symvers", export("unrelated"))
    equal(machine.build_client(f"KBUILD_EXTRA_SYMBOLS={machine.root}/other.symvers"),
          ("ofed", OFED_CRC))

    # An upgrade, whose files have the dates of their package.
    write(symbols, export("ib_register_client", "0x12345678"))
    os.utime(symbols, (0, 0))
    equal(machine.build_client(f"KBUILD_EXTRA_SYMBOLS={symbols}"), ("ofed", "0x12345678"))

    equal(machine.build_client("RDMA_STACK=inbox"),
          ("inbox", crc_in((LAB / "headers/Module.symvers").read_text())))


def test_where_ofed_is_found() -> None:
    machine = Machine()
    equal(machine.stack(), INBOX)
    for place in ("default", RELEASE, f"x86_64/{RELEASE}"):
        ofed = machine.ofed_headers(place)
        equal(machine.stack(), str(ofed))

    # One machine's OFED is never another's, unless it is named.
    other = Machine()
    equal(other.stack(), INBOX)
    equal(other.stack(f"RDMA_STACK={ofed}"), str(ofed))
    equal(other.stack(f"RDMA_STACK={machine.root}/usr/src/ofa_kernel"), str(ofed))


def test_ofed_for_another_kernel() -> None:
    machine = Machine()
    ofed = machine.ofed_headers(f"x86_64/{OTHER_RELEASE}", OTHER_RELEASE)
    (ofed.parents[1] / "default").symlink_to(ofed)
    fails(machine.make_kmod(), f"built for kernel {OTHER_RELEASE}, not {RELEASE}")
    succeeds(machine.kbuild("clean"))

    # It is the right one once this kernel loads that kernel's modules.
    machine.ofed_modules("weak-updates", link_to=OTHER_RELEASE)
    equal(machine.stack(), str(ofed))


def test_ofed_modules_without_headers() -> None:
    machine = Machine()
    machine.ofed_modules()
    fails(machine.make_kmod(), "updates/dkms/ib_core.ko.xz is OFED's", "has no headers")
    equal(machine.stack("RDMA_STACK=inbox"), INBOX)

    (machine.kernel / ".config").unlink()
    write(machine.kernel / ".config", "# CONFIG_MODVERSIONS is not set\n")
    fails(machine.make_kmod("RDMA_STACK=inbox"), "without CONFIG_MODVERSIONS")


def test_symbols_given_by_hand() -> None:
    machine = Machine()
    symbols = machine.ofed_headers() / "Module.symvers"
    fails(machine.make_kmod("RDMA_STACK=inbox", f"KBUILD_EXTRA_SYMBOLS={symbols}"),
          symbols, "do not match the kernel's own headers")
    fails(machine.make_kmod(f"KBUILD_EXTRA_SYMBOLS={machine.kernel}/Module.symvers"),
          f"do not match the headers in {symbols.parent}")


def test_incomplete_ofed_and_bad_choices() -> None:
    machine = Machine()
    symbols = machine.ofed_headers() / "Module.symvers"
    write(symbols, export("mlx5_core_query_rq"))
    fails(machine.make_kmod(), "built without ib_core")
    symbols.unlink()
    fails(machine.make_kmod(), "it has no Module.symvers")
    fails(machine.make_kmod("RDMA_STACK=ofed"), "auto, inbox or an absolute path, not 'ofed'")
    fails(machine.make_kmod(f"RDMA_STACK={machine.root}/typo"), "there is no directory")


def test_headers_given_by_hand_and_unknown_prototypes() -> None:
    machine = Machine()
    machine.copy_sources()
    ofed = machine.ofed_headers()
    (verbs,) = LAB.glob("usr/src/*-common/include/rdma/ib_verbs.h")
    write(ofed / "include/rdma/ib_verbs.h", '#include "../../compat/config.h"\n' + verbs.read_text()
          .replace("(*reg_user_mr)(struct ib_pd *pd,", "(*reg_user_mr)(struct ib_pd *pd, int new,"))
    fails(machine.kbuild("RDMA_STACK=inbox", f"NOSTDINC_FLAGS=-nostdinc -I{ofed}/include",
                         "kmod/stats.o"),
          "OFED's headers with the kernel's own symbols",
          "the hook on reg_user_mr does not know this prototype")


def test_realtime_kernel_is_refused() -> None:
    machine = Machine()
    machine.copy_sources()
    write(machine.work / "kmod/realtime.c",
          '#include <rdma/ib_umem.h>\n#define CONFIG_PREEMPT_RT 1\n#include "compat.h"\n')
    fails(machine.kbuild("kmod/realtime.o"), "does not support CONFIG_PREEMPT_RT")


def test_compile_tests() -> None:
    machine = Machine()
    machine.copy_sources()
    features = machine.work / "rs_features.h"

    # Headers that do not compile give no answers, and none is kept.
    write(machine.root / "broken.h", "#error unrelated\n")
    fails(machine.kbuild(f"KCFLAGS=-include {machine.root}/broken.h", "kmod/stats.o"),
          "unrelated", "cannot test for STAT_DESCS")
    assert not features.exists()

    # These came in 5.16, 5.16, 5.15 and 6.13.
    succeeds(machine.kbuild("kmod/stats.o"))
    equal(re.findall(r"RS_HAVE_(.*)", features.read_text()),
          ["STAT_DESCS 1", "DMABUF_PINNED 1", "UMEM_SGT_APPEND 1", "HRTIMER_SETUP 0"])

    # The answers are kept, and a wrong one does not compile.
    write(features, features.read_text().replace(" 1", " 0"))
    fails(machine.kbuild("kmod/stats.o"), "no member named 'names'", "sizeof(*dmabuf)")


main()
