# SPDX-License-Identifier: GPL-2.0
"""In the first guest: carries out the plans in a file, several at a time.

Each bed has one daemon. Prints a line of JSON for each of its plans, and then its recording.
"""

import contextlib
import functools
import json
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, Callable

from lib import guest, simnic
from lib.daemon import Daemon
from lib.harness import BUILD, PATIENCE_S, ROOT, Json, run, scope, scratch, spawn, wait_for

TRAFFIC = ROOT / "build/selftests/traffic"
FAR_ADDRESS, FAR_PORT = "192.0.2.2", 18600
IPV4 = Path("/proc/sys/net/ipv4/conf/all")

# Each provider that libibverbs does not load shortens a rank's start.
ONE_PROVIDER = "find /etc/libibverbs.d -type f ! -name rxe.driver -delete"


class Lane:
    """The steps of one plan. A rank is a process of `traffic`, and a holder one of `simverbs`."""

    def __init__(self, program: Path, has_peer: bool) -> None:
        self.program, self.has_peer = program, has_peer
        self.ranks: dict[str, tuple[IO[str], IO[str]]] = {}
        self.processes: dict[str, contextlib.ExitStack] = {}
        self.qps: dict[str, str] = {}

    def shell(self, line: str) -> None:
        run("sh", "-ec", line)

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def keep(self, name: str, process: "subprocess.Popen[str]") -> None:
        self.processes[name] = contextlib.ExitStack()
        self.processes[name].enter_context(process)
        self.processes[name].callback(process.kill)

    def start(self, rank: str, cgroup: str, uid: int, memlock: int | None) -> None:
        process = guest.start_in(guest.cgroup(cgroup), self.program, uid=uid, memlock=memlock,
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        self.ranks[rank] = process.stdin, process.stdout
        self.keep(rank, process)

    def start_far(self, rank: str) -> None:
        if not self.has_peer:
            return self.start(rank, "system.slice/far.service", 0, None)
        self.processes[rank] = stack = contextlib.ExitStack()
        link = stack.enter_context(socket.create_connection((FAR_ADDRESS, FAR_PORT), PATIENCE_S))
        self.ranks[rank] = (stack.enter_context(link.makefile("w")),
                            stack.enter_context(link.makefile("r")))

    def tell(self, rank: str, *command: object) -> list[int]:
        commands, answers = self.ranks[rank]
        print(*command, file=commands, flush=True)
        answer = answers.readline()
        assert answer[:1].isdigit(), f"{rank} failed at {command}: {answer}"
        return [int(word) for word in answer.split()]

    until = tell

    def pair(self, one: str, other: str, timeout: int) -> None:
        cards = self.tell(one, "qp"), self.tell(other, "qp")
        self.tell(one, "connect", *cards[1], timeout)
        self.tell(other, "connect", *cards[0], timeout)

    def hold(self, holder: str, cgroup: str, device: str, regions: int, qps: int) -> None:
        process, numbers = simnic.hold(guest.cgroup(cgroup), device, "--mrs", regions,
                                       "--size", 65536, "--qps", qps)
        self.keep(holder, process)
        self.name_qps(holder, numbers)

    def hold_in_kernel(self, holder: str, device: str, qps: int) -> None:
        self.command(f"connect {device} 1 {qps}")
        rows = (simnic.HOME / device / "kernel_qps").read_text().splitlines()
        self.name_qps(holder, [int(row.split()[2]) for row in rows])

    def name_qps(self, holder: str, numbers: list[int]) -> None:
        for index, number in enumerate(numbers[:8]):
            self.qps[f"{holder}_{index}"] = str(number)
        if numbers:
            self.qps[holder] = f"{min(numbers)}-{max(numbers)}"

    def command(self, lines: str) -> None:
        """For the test NIC. {HOLDER} stands for its range of QPs, and {HOLDER_N} for one."""
        try:
            (simnic.HOME / "control").write_text(lines.format_map(self.qps))
        except OSError as error:
            raise AssertionError((simnic.HOME / "error").read_text()) from error

    def stop(self, name: str) -> None:
        self.processes.pop(name).close()

    def follow(self, steps: list[Any]) -> list[tuple[float, float, object]]:
        taken = []
        second = 0
        for when, kind, arguments in steps:
            if when > second:
                time.sleep(when - second)
            second, began = when, time.time()
            answer = getattr(self, kind)(*arguments)
            taken.append((began, time.time(), answer))
        return taken


def load_soft_roce() -> None:
    run("sh", "-c", ONE_PROVIDER)
    run("modprobe", "-a", "crc32_generic", "rdma_rxe", "ib_uverbs", "macvlan", "sch_netem",
        "sch_tbf", "sch_ingress", "cls_matchall", "act_gact", "act_police")
    # All our interfaces are on one wire, and each must answer for its own address only.
    (IPV4 / "arp_ignore").write_text("1")


def set_up_two_guests() -> None:
    """The second starts a rank for each connection."""
    with subprocess.Popen(["peer", f"{ONE_PROVIDER} && {guest.ADD_RXE} && {{ /run/lab/busybox nc "
                           f"-llllllll -p {FAR_PORT} -e {TRAFFIC} &>/dev/null & }}"]) as far:
        load_soft_roce()
    assert far.returncode == 0


@functools.cache
def set_up_one_guest() -> None:
    """Soft-RoCE routes by its interface, so its packets cross even to an address of this guest."""
    load_soft_roce()
    (IPV4 / "accept_local").write_text("1")
    run("sh", "-ec", f"""ip link add far link eth0 up type macvlan mode bridge
        ip address add {FAR_ADDRESS}/24 dev far
        rdma link add rxe0 type rxe netdev far
        tc qdisc add dev far root netem && tc qdisc del dev far root  # reads tc from the host""")


def warm_up(*programs: Path) -> None:
    """Under --icount the clock races while a program is read from the host."""
    for program in programs:
        libraries = [Path(word) for word in run("ldd", program).split() if word.startswith("/")]
        for path in program, *libraries:
            path.read_bytes()


def set_up_responder() -> None:
    set_up_one_guest()
    spawn(BUILD / "rdmascope", "probe", "--device", "rxe0", "--listen", FAR_ADDRESS,
          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


# How each bed is set up, and what the daemon is told. rxe0 stands for the other node.
ONE_GUEST = ("--set", "devices.exclude=rxe0")
BEDS: dict[str, tuple[Callable[[], None], tuple[str, ...]]] = {
    "test_nic": (simnic.load_simnic, ()),
    "one_guest": (set_up_one_guest, ONE_GUEST),
    "probe": (set_up_responder,
              (*ONE_GUEST, "--set", "probe.enabled=1", "--set", f"probe.peers={FAR_ADDRESS}")),
    "two_guests": (set_up_two_guests, ()),
}


def perform(bed: str, lanes: int, plans: dict[str, list[Any]]) -> None:
    directory = scratch()
    # A copy, since an ordinary user may not be able to reach the checkout.
    program = Path(shutil.copy(TRAFFIC, directory))
    set_up, options = BEDS[bed]
    set_up()
    guest.load_module("packet_hooks=0")
    daemon = Daemon(*options)
    recording = directory / "recording"
    recorder = spawn(BUILD / "rdmascope", "--socket", daemon.socket, "record", recording)
    wait_for(lambda: recording.exists() and recording.stat().st_size)

    def carry_out(name: str) -> Json:
        lane = Lane(program, has_peer=bed == "two_guests")
        try:
            return {"plan": name, "taken": lane.follow(plans[name])}
        except (AssertionError, OSError) as error:
            for process in list(lane.processes):
                lane.stop(process)
            return {"plan": name, "failed": str(error)}

    with ThreadPoolExecutor(lanes) as pool:
        results = list(pool.map(carry_out, plans))
    recorder.terminate()
    assert recorder.wait(PATIENCE_S) == 0, daemon.log()
    daemon.stop()
    print(*map(json.dumps, results), sep="\n", flush=True)
    subprocess.run(["cat", recording], check=True)


def main() -> None:
    warm_up(Daemon.PROGRAM, BUILD / "rdmascope", simnic.SIMVERBS)
    for order in json.loads(Path(sys.argv[1]).read_text()):
        with scope():
            perform(**order)


if __name__ == "__main__":
    main()
