# SPDX-License-Identifier: GPL-2.0
"""A program on the screen of a tmux server of its own."""

import os
import shlex
import time
from typing import Callable, Optional

from lib.harness import BUILD, PATIENCE_S, attempt, defer, run, scratch


class Terminal:
    """A shell stays behind the program, to tell how it ended and how it left the terminal."""

    def __init__(self, *command: object, size: tuple[int, int] = (80, 24), **variables: str):
        directory = scratch()
        self.server = ("tmux", "-u", "-f", "/dev/null", "-L", "top")
        self.environment = {"PATH": os.environ["PATH"], "TMUX_TMPDIR": str(directory),
                            "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        settings = {"TERM": "screen", "LC_ALL": "C.UTF-8", **variables}
        line = shlex.join(["env", *map("=".join, settings.items()), *map(str, command)])
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1],
                  f'trap : INT; modes=$(stty -g); {line}; echo "exit $?"; '
                  '[ "$modes" = "$(stty -g)" ] && echo restored; exec cat')
        defer(lambda: attempt(*self.server, "kill-server", env=self.environment))

    def tmux(self, *arguments: object) -> str:
        return run(*self.server, *arguments, env=self.environment)

    def screen(self, with_escapes: bool = False) -> str:
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if with_escapes else []))

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def resize(self, width: int, height: int) -> None:
        self.tmux("resize-window", "-x", width, "-y", height)

    def until(self, accept: Callable[[str], object], wanted: str = "",
              patience_s: float = PATIENCE_S) -> str:
        deadline, pause_s = time.monotonic() + patience_s, 0.02
        while not accept(screen := self.screen()):
            assert time.monotonic() < deadline, f"waited for {wanted}, and have:\n{screen}"
            time.sleep(pause_s := min(pause_s * 1.5, 0.5))
        return screen

    def shows(self, *texts: str, without: Optional[str] = None,
              patience_s: float = PATIENCE_S) -> str:
        return self.until(lambda screen: all(text in screen for text in texts) and
                          not (without and without in screen), f"{texts} and no {without}",
                          patience_s)

    def quit(self, key: str = "q") -> None:
        """A sanitizer's complaint shows in the status."""
        self.press(key)
        self.shows("exit 0", "restored")


def top(socket: object, *options: object, size: tuple[int, int] = (80, 24),
        **variables: str) -> Terminal:
    return Terminal(BUILD / "rdmascope", "--socket", socket, "top", *options, size=size,
                    **variables)
