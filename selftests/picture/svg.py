# SPDX-License-Identifier: GPL-2.0
"""Draws what `tmux capture-pane -e` gives. Each character has its place, whatever the font."""

import itertools
import re
from typing import Iterator, NamedTuple
from xml.sax.saxutils import escape

WIDTH, HEIGHT, BORDER = 8, 18, 12
PAPER, INK, FAINT = "#14181f", "#d5dae2", "#7b8494"
COLOURS = {31: "#ff6b6b", 32: "#69d58c", 33: "#f2c55c", 36: "#5cc8e8"}
BARS = "▁▂▃▄▅▆▇█"


class Style(NamedTuple):
    colour: str = INK
    bold: bool = False
    faint: bool = False
    underline: bool = False
    reverse: bool = False

    def after(self, code: int) -> "Style":
        return Style() if code == 0 else Style(
            COLOURS.get(code, INK if code == 39 else self.colour), self.bold or code == 1,
            self.faint or code == 2, self.underline or code == 4, self.reverse or code == 7)


def runs(capture: str) -> Iterator[tuple[int, int, Style, str]]:
    """The row, the column, the style and the text."""
    style = Style()
    for row, line in enumerate(capture.splitlines()):
        column = 0
        for codes, text in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b]+)", line):
            if text:
                yield row, column, style, text
                column += len(text)
                continue
            for code in codes.split(";"):
                style = style.after(int(code or 0))


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{colour}"/>'


def shapes(row: int, column: int, style: Style, text: str) -> Iterator[str]:
    x, y = column * WIDTH, row * HEIGHT
    colour = FAINT if style.faint else style.colour
    if style.reverse:
        yield box(x, y, len(text) * WIDTH, HEIGHT, colour)
    if style.underline:
        yield box(x, y + HEIGHT - 1, len(text) * WIDTH, 1, FAINT)

    letters: dict[int, str] = {}
    for character, group in itertools.groupby(text):
        width = len(list(group)) * WIDTH
        if character in BARS:
            height = (BARS.index(character) + 1) * HEIGHT / len(BARS)
            yield box(x, y + HEIGHT - height, width, height, colour)
        elif character != " ":
            letters |= dict.fromkeys(range(x, x + width, WIDTH), character)
        x += width

    # librsvg takes no list of positions, so each word gets one and the font nearly fits.
    for _, word in itertools.groupby(enumerate(letters), lambda pair: pair[1] - pair[0] * WIDTH):
        places = [place for _, place in word]
        weight = ' font-weight="bold"' if style.bold else ""
        yield (f'<text x="{places[0]}" y="{y + HEIGHT - 5}" textLength="{len(places) * WIDTH}" '
               f'fill="{PAPER if style.reverse else colour}"{weight}>'
               f'{escape("".join(map(letters.__getitem__, places)))}</text>')


def draw(capture: str, columns: int) -> str:
    width = columns * WIDTH + 2 * BORDER
    height = len(capture.splitlines()) * HEIGHT + 2 * BORDER
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-size="13.3" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{PAPER}"/>',
        f'<g transform="translate({BORDER} {BORDER})" shape-rendering="crispEdges">',
        *(shape for piece in runs(capture) for shape in shapes(*piece)), "</g>", "</svg>", ""])
