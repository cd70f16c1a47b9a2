# SPDX-License-Identifier: GPL-2.0
"""The man pages and the shells' completions say what --help says."""

import functools
import os
import re
import shlex
from pathlib import Path

from lib.harness import BUILD, LONG, ROOT, attempt, equal, main, run, scratch
from lib.replayed import Names, Replayed, recording
from lib.terminal import Terminal

COMPLETIONS = ROOT / "packaging/completions"
EVERYWHERE = {"--json", "--socket", "--help"}


@functools.cache
def help_of(*command: str) -> tuple[str, list[str]]:
    """What comes before the examples, and their command lines."""
    text, examples = run(BUILD / "rdmascope", *command, "--help").split("\nExamples:\n")
    return text, re.findall(r"^  ([^#].*)", examples, re.MULTILINE)


def commands() -> list[str]:
    return re.findall(r"^  ([a-z]+)  ", help_of()[0], re.MULTILINE)


def listed(text: str) -> set[str]:
    return set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE))


def source(page: str) -> str:
    return (ROOT / f"docs/man/{page}.scd").read_text()


def in_bold(text: str) -> set[str]:
    return set(re.findall(r"\*(--[a-z-]+)\*", text))


def test_page_has_each_command_option_and_example() -> None:
    page = source("rdmascope.1")
    sections = dict(re.findall(r"^## (\w+)(.*?)(?=^#)", page, re.MULTILINE | re.DOTALL))
    equal(list(sections), commands())
    assert listed(help_of()[0]) <= in_bold(page.split("# COMMANDS")[0])

    for command, section in sections.items():
        text, examples = help_of(command)
        equal((command, in_bold(section) - EVERYWHERE), (command, listed(text) - EVERYWHERE))
        assert any(f"rdmascope {command}" in example for example in examples), command
        equal(section.split("```")[-2].strip().splitlines(), examples)
        for used, words in re.findall(r"rdmascope (\w+)(.*?)(?: -- | \| |$)", "\n".join(examples),
                                      re.MULTILINE):
            assert set(re.findall(r"--[a-z-]+", words)) <= listed(help_of(used)[0]), examples


def test_pages_have_the_daemons_options_and_keys() -> None:
    equal(in_bold(source("rdmascoped.8")),
          listed(run(BUILD / "rdmascoped", "--help")) | {"--version"})
    refusal = attempt(BUILD / "rdmascoped", "--config", "/dev/null", "--set", "x.y=1").stderr
    equal(set(re.findall(r"^\*(\w+\.\w+)\*(?: \(|$)", source("rdmascoped.conf.5"), re.MULTILINE)),
          set(refusal.split("the keys are ")[1].strip().split(", ")))


def test_installed_pages_render() -> None:
    root = scratch()
    run("make", "-s", "-C", ROOT, f"BUILD={root}", f"DESTDIR={root}", "PREFIX=/usr", "install-man",
        "install-completions", env={"PATH": os.environ["PATH"]})
    share = root / "usr/share"
    for page in "man1/rdmascope.1", "man8/rdmascoped.8", "man5/rdmascoped.conf.5":
        result = attempt("groff", "-man", "-t", "-ww", "-Tascii", "-P-cbou", share / "man" / page)
        equal((result.stderr, "SEE ALSO" in result.stdout), ("", True))
    for name in ("bash-completion/completions/rdmascope", "zsh/site-functions/_rdmascope",
                 "fish/vendor_completions.d/rdmascope.fish"):
        assert "__complete" in (share / name).read_text()


def offered(*words: object) -> list[str]:
    lines = run(BUILD / "rdmascope", "__complete", *words).splitlines()
    return [line.split("\t")[0] for line in lines]


def test_completion_offers_what_help_lists() -> None:
    equal(offered(""), ["words", *commands()])

    # Each of these prints its help in a way of its own.
    for command in commands() if LONG else ("jobs", "why", "trace", "probe", "fleet"):
        equal(set(offered(command, "--")[1:]), listed(help_of(command)[0]))
    equal(offered("replay", "--view=ports", "--co"), ["words", "--counters", "--congestion"])
    equal(offered("replay", "--view", "j"), ["words", "jobs"])
    equal(offered("nonesuch", "--"), ["words", "--json", "--socket", "--help", "--version"])
    equal(offered("bench", "--state-dir", ""), ["directories"])
    equal(offered("trace", "--output", "x", "ls", "--"), ["command 4"])
    equal(offered("--socket", scratch() / "none", "mrs", "--job", ""), ["words"])


def check_shell(home: Path, *shell: str) -> None:
    """Tab is pressed in the real shell, and echo then tells which words the line has."""
    job = "cgroup:/a b$(>ran)'`>ran`"
    socket = Replayed(recording(Names(device="hca0", cgroup=job.removeprefix("cgroup:")))).socket
    (home / "incident.jsonl").touch()
    (home / "api.sock").symlink_to(socket)
    terminal = Terminal("env", "-C", home, *shell, size=(200, 40), HOME=str(home),
                        PATH=f"{BUILD}:{os.environ['PATH']}")
    terminal.shows("ready>")

    for typed, completed in [
        ("qp\t --device=ml\t --job slurm:\t", ["qps", "--device=mlx5_1", "--job", "slurm:8"]),
        ("mrs --job cg\t", ["mrs", "--job", job]),
        ("replay inc\t", ["replay", "incident.jsonl"]),
        ("trace --output=a:b -- rdmascope doc\t", ["--", "rdmascope", "doctor"]),
    ]:
        terminal.press("-l", f"rdmascope --socket api.sock {typed}")
        terminal.press("C-a", "printf '<%s>' ", "Enter")
        terminal.shows("".join(f"<{word}>" for word in completed))
    assert not (home / "ran").exists()


def test_bash() -> None:
    home = scratch()
    (home / "rc").write_text("PS1='ready> '; . /usr/share/bash-completion/bash_completion; "
                             f". {shlex.quote(str(COMPLETIONS))}/rdmascope.bash")
    check_shell(home, "bash", "--rcfile", "rc")


def test_zsh() -> None:
    home = scratch()
    (home / ".zshrc").write_text(f"PS1='ready> '; fpath+=({shlex.quote(str(COMPLETIONS))}); "
                                 "bindkey -e; autoload compinit; compinit -uD")
    check_shell(home, "zsh", "--no-globalrcs")


def test_fish() -> None:
    check_shell(scratch(), "fish", "--no-config", "--init-command",
                "function fish_prompt; echo 'ready> '; end; set fish_autosuggestion_enabled 0; "
                f"source {shlex.quote(str(COMPLETIONS))}/rdmascope.fish")


main()
