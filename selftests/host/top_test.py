# SPDX-License-Identifier: GPL-2.0
"""`rdmascope top` in tmux, on a real daemon and on the views of a recording."""

import os
import pty
import re
import shutil
import signal
import subprocess

from lib.daemon import Daemon
from lib.harness import BUILD, PATIENCE_S, attempt, equal, main, scratch, spawn
from lib.replayed import GPU, Replayed, recording
from lib.terminal import Terminal, top
from lib.tree import Tree, one_port


def row(screen: str, start: str) -> str:
    return next(line for line in screen.splitlines() if line[1:].startswith(start))


def order(screen: str, pattern: str) -> list[str]:
    return re.findall(rf"^.({pattern}) ", screen, re.MULTILINE)


def test_overview_and_drill_down() -> None:
    node = Replayed(recording())
    terminal = top(node.socket)
    screen = terminal.shows("DEGRADED", "packet_loss", GPU)

    # Seven steps make the link's 100 Gb/s, the busiest job's peak, and BAR1's 64 GiB.
    assert re.search(r"100G +80G +▆+ +8G +▁+ .*5k +packet_loss", row(screen, "mlx5_0/1")), screen
    assert re.search(r"100G +4G +▁+ +40G +▃+( |$)", row(screen, "mlx5_1/1")), screen
    assert re.search(r"root +80G +▇+ +8G +▂+ .* 1 victim", row(screen, "slurm:7")), screen
    assert re.search(r"32 GiB +▄+ +2 GiB .*slurm:7", row(screen, GPU)), screen

    terminal.press("Enter")
    screen = terminal.shows("Port mlx5_0/1", "TX 80 Gb/s", "RX 8 Gb/s", "█", ">slurm:7",
                            without="slurm:8")
    assert "5k/s" in row(screen, "sequence_naks"), screen
    terminal.press("Enter")
    terminal.shows("Job slurm:7", "EINVAL", "77@10.0.0.9", "7 GiB", "dmabuf", without="8 GiB")
    terminal.press("BTab", "Enter")
    terminal.shows(f"GPU {GPU}", "NVIDIA H100", "BAR1 32 GiB")
    terminal.press("h", "h")
    terminal.shows("Port mlx5_0/1")

    terminal.press("1", "Enter")
    terminal.shows("Finding packet_loss", "victims    slurm:7", "evidence", without="cleared")
    node.play(recording(lossy=False))
    terminal.shows("HEALTHY", "cleared", "victims    slurm:7")
    terminal.press("?")
    terminal.shows("sort by another column")
    terminal.press("End")
    terminal.shows("'others' is every job")
    terminal.press("b")
    terminal.shows("libibverbs itself refuses")
    terminal.quit()


def test_sorting_filtering_and_pausing() -> None:
    node = Replayed(recording())
    terminal = top(node.socket)
    equal(order(terminal.shows("PORT▲", "slurm:8"), r"mlx5_./1"), ["mlx5_0/1", "mlx5_1/1"])
    terminal.press(">", ">", ">", ">")
    equal(order(terminal.shows("RX b/s▼"), r"mlx5_./1"), ["mlx5_1/1", "mlx5_0/1"])
    terminal.press("r")
    equal(order(terminal.shows("RX b/s▲"), r"mlx5_./1"), ["mlx5_0/1", "mlx5_1/1"])

    terminal.press("3", "/", "M:8q", "BSpace")
    equal(order(terminal.shows("Filter: M:8_", without="PORT"), r"slurm:."), ["slurm:8"])
    terminal.press("é", "Enter")
    terminal.shows("Filter: M:8é ", "matches the filter")
    terminal.press("Escape")
    terminal.shows(">slurm:7", "slurm:8", without="Filter")

    # The selection goes with its row when the order changes, but not before the pause ends.
    terminal.press("j", "p")
    terminal.shows(">slurm:8", "PAUSED")
    jobs = node.get("jobs")
    node.answers["jobs"] = {"jobs": [job for job in jobs["jobs"] if job["job"] != "slurm:7"]}
    for _ in range(2):
        node.answers.pop("why", None)
        terminal.until(lambda _: "why" in node.answers)
    assert "slurm:7" in row(terminal.screen(), "slurm:7")
    terminal.press("p")
    terminal.until(lambda screen: order(screen, r"slurm:.") == ["slurm:8"] and ">slurm:8" in screen)
    terminal.quit("C-c")


def test_sparklines_begin_with_history() -> None:
    node = Replayed(recording())
    means = [12.5e9, None, 0, 6e9]
    node.answers["history"] = {"series": [
        {"device": "mlx5_1", "port": 1, "counter": "tx_bytes", "mean": means}]}
    top(node.socket, "--interval", 60).shows("▇ _▄▁")


def test_thousands_of_jobs() -> None:
    node = Replayed(recording())
    idle = [{"job": f"pod:{number}", "active": True, "qps": number} for number in range(4998)]
    node.answers["jobs"] = {"jobs": idle + node.get("jobs")["jobs"], "truncated": True}
    terminal = top(node.socket)
    terminal.press("3")
    equal(order(terminal.shows("1/5000+"), r"\w+:\d+")[:3], ["slurm:7", "slurm:8", "pod:4997"])
    terminal.quit()


def test_plain_terminals() -> None:
    node = Replayed(recording())
    colour = re.compile(r"\x1b\[(\d+;)*[34][0-8][;m]")
    cases: list[tuple[tuple[str, ...], dict[str, str], bool, bool]] = [
        ((), {"NO_COLOR": "1"}, False, True), ((), {"TERM": "vt100"}, False, False),
        ((), {"LC_ALL": "C"}, True, False), (("--ascii",), {}, True, False)]
    for options, variables, coloured, unicode in cases:
        terminal = top(node.socket, *options, size=(80, 24), **variables)
        screen = terminal.shows("DEGRADED", ">mlx5_0/1", "q quit")
        equal((bool(colour.search(terminal.screen(with_escapes=True))), not screen.isascii()),
              (coloured, unicode))
        assert re.search(r"80G +[*▆]+ +8G +[.▁]", row(screen, "mlx5_0/1")), screen

        # A vt100 has no such key, and its sequence has a 1 in it.
        terminal.press("Home", "Down")
        terminal.shows(">mlx5_1/1")
        terminal.quit()


def test_128_ports_and_resizing() -> None:
    tree = Tree({f"hca{index // 4}/ports/{index % 4 + 1}/{name}": value for index in range(128)
                 for name, value in (("state", "1: DOWN" if index == 77 else "4: ACTIVE"),
                                     ("rate", "200 Gb/sec (4X HDR)"))})
    daemon = Daemon("--sysfs", tree.root, "--set", "sample.interval_ms=60000")
    terminal = top(daemon.socket)
    terminal.shows(">hca0/1", "1/128", "200G", "No job.")
    terminal.press("End")
    terminal.shows(">hca31/4", "128/128")

    terminal.resize(200, 140)
    terminal.until(lambda screen: len(order(screen, r"hca\d+/\d")) == 128, "every port")
    terminal.resize(40, 8)
    terminal.shows(">hca31/4", "q quit", without="DRIVER")
    terminal.resize(30, 3)
    terminal.shows("Too small")
    terminal.resize(80, 24)
    terminal.press(">", ">")
    assert "DOWN" in row(terminal.shows(">hca19/2", "q quit"), "hca19/2")
    terminal.quit()


def test_ordinary_user_through_a_stall_and_a_restart() -> None:
    tree = one_port()
    daemon = Daemon("--sysfs", tree.root)
    drop = () if os.geteuid() else ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    terminal = Terminal(*drop, shutil.copy(BUILD / "rdmascope", scratch()), "--socket",
                        daemon.socket, "top")
    terminal.shows("hca0/1", "no module", *(["your jobs only"] if drop else []))

    # The daemon stays stopped, so each of these screens was drawn with a request under way.
    daemon.process.send_signal(signal.SIGSTOP)
    terminal.shows("NO DAEMON", "does not answer", "hca0/1")
    terminal.press("Enter")
    terminal.shows("Port hca0/1", "200 Gb/s")
    terminal.press("0")

    daemon.stop()
    terminal.shows("NO DAEMON", "try rdmascope doctor", without="does not answer")
    tree.write({"hca1/ports/1/state": "4: ACTIVE"})
    second = spawn(Daemon.PROGRAM, "--config", "/dev/null", "--sysfs", tree.root, "--socket",
                   daemon.socket, "--state-dir", scratch(), stderr=subprocess.DEVNULL)
    terminal.shows("hca1/1", without="NO DAEMON")
    second.send_signal(signal.SIGSTOP)
    terminal.quit()


def test_without_a_usable_terminal() -> None:
    command = (BUILD / "rdmascope", "--socket", scratch() / "api.sock", "top")
    for options, status, named in [((), 1, "needs a terminal"), (("--json",), 2, "--json"),
                                   (("--interval", "0"), 2, "from 1 to"), (("x",), 2, "'x'")]:
        result = attempt(*command, *options, stdin=subprocess.DEVNULL)
        equal((result.returncode, result.stdout, result.stderr.count("\n")), (status, "", 1))
        assert named in result.stderr, result
    for name in "dumb", "nonesuch":
        Terminal(*command, TERM=name).shows(f"terminal of type '{name}'", "exit 1", "restored")

    # It is not this process's controlling terminal, so no SIGHUP tells of its end.
    ours, its = pty.openpty()
    process = spawn(*command, stdin=its, stdout=its, stderr=subprocess.DEVNULL,
                    env={"TERM": "xterm"})
    os.close(its)
    os.read(ours, 1)
    os.close(ours)
    assert process.wait(PATIENCE_S) in (0, 1)


main()
