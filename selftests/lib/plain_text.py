# SPDX-License-Identifier: GPL-2.0
"""Awkward names, and what it takes for an output to have kept them plain text."""

import json
import re
import socket
import subprocess
import unicodedata
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, Iterator

from lib.harness import BUILD, LONG, PATIENCE_S, defer
from lib.terminal import top

# Quotes, a newline, ESC and its C1 form, a right-to-left override, markup and a stray byte.
AWKWARD = "\"'\nZ\x1b[2J\x9b\u202e<x>&\udcff"
SPELT = "\"'\\x0aZ\\x1b[2J\\xc2\\x9b\\xe2\\x80\\xae<x>&\\xff"

# A process's name has only 15 bytes.
COMM = "\"\nZ\x1b\x9b\u202e<x>\udcff"
SPELT_COMM = "\"\\x0aZ\\x1b\\xc2\\x9b\\xe2\\x80\\xae<x>\\xff"

REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}

LABEL = r'\w+="(?:[^"\\\n]|\\["\\n])*"'
METRIC = re.compile(rf"# (HELP|TYPE|UNIT) .*|\w+(\{{{LABEL}(,{LABEL})*\}})? \S+")


def check_line(line: str) -> None:
    """Whatever made the line has decoded it strictly, so invalid UTF-8 has failed already."""
    assert not line.startswith(("Z\\x1b", "Z\x1b")), f"a name has split a line: {line!r}"
    assert not any(unicodedata.category(character) == "Cc" or
                   unicodedata.bidirectional(character) in REORDERING
                   for character in line), f"a control character got through: {line!r}"


def plain(text: str) -> str:
    for line in text.split("\n"):
        check_line(line)
    return text


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(member)


def plain_json(text: str) -> str:
    """Gives every key and text of a document, or of a stream of them, as a script gets it."""
    found, rest = [], plain(text).strip()
    while rest:
        value, end = json.JSONDecoder().raw_decode(rest)
        found += list(strings(value))
        rest = rest[end:].lstrip()
    for string in found:
        check_line(string)
    return "\n".join(found)


def plain_metrics(text: str) -> str:
    """Gives the text with its labels unescaped."""
    for line in plain(text).splitlines():
        assert METRIC.fullmatch(line), line
    return re.sub(r'\\(["\\n])', lambda match: match[1].replace("n", "\n"), text)


def plain_html(text: str) -> str:
    """Gives the text and the attributes that a browser finds in it."""
    found: list[str] = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            assert tag != "x" and all(re.fullmatch(r"[\w:-]+", key) for key, _ in attrs), attrs
            found.extend(value or "" for _, value in attrs)

        def handle_data(self, data: str) -> None:
            found.append(data)

    Reader().feed(plain(text.replace("\t", " ")))
    return plain("\n".join(found))


def output(*arguments: object) -> str:
    """Of a command whose status may be a verdict. No newline is translated on the way."""
    result = subprocess.run([BUILD / "rdmascope", *map(str, arguments)], capture_output=True,
                            timeout=PATIENCE_S)
    assert result.stdout and not result.stderr, result
    return result.stdout.decode()


def check_command(*arguments: object, names: tuple[str, ...] = ()) -> None:
    """Its table and its JSON are plain, and do show the names that begin like these."""
    for text in plain(output(*arguments)), plain_json(output(*arguments, "--json")):
        for name in names:
            assert name in text, (arguments, name, text)


def check_top(socket_path: Path, *steps: tuple[str, str]) -> None:
    """Each step is keys and a name. An escape code that got through would wipe the heading."""
    for locale in ("C.UTF-8", "C") if LONG else ("C.UTF-8",):
        terminal = top(socket_path, size=(250, 50), LC_ALL=locale)
        for keys, name in steps:
            if keys:
                terminal.press(*keys.split())
            screen = plain(terminal.shows(name, "q quit"))
            assert re.search(r"\d\d:\d\d:\d\d\n", screen) and screen.count("\n") == 50, screen
        terminal.quit()


class Journal:
    """Stands in for journald's socket, which must be at /run/systemd/journal/socket."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        defer(self.socket.close)
        self.socket.bind(str(path))
        self.socket.settimeout(PATIENCE_S)

    def expect(self, field: str) -> None:
        """A value with a newline would come in the binary form, which has no equals sign."""
        fields: list[str] = []
        while not any(seen.startswith(field) for seen in fields):
            fields = plain(self.socket.recv(65536).decode()).splitlines()
            assert all(re.match(r"[A-Z_]+=", seen) for seen in fields), fields
