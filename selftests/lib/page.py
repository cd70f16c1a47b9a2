# SPDX-License-Identifier: GPL-2.0
"""Screens and the page of `rdmascope report`, read as a person and a browser would."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Optional

CANVAS_WIDTH = 1000
CANVAS_HEIGHT = 120


def check_has(text: str, *parts: str) -> None:
    """In this order, however the lines are broken."""
    pattern = ".*".join(re.escape(part) for part in parts)
    assert re.search(pattern, " ".join(text.split())), text


@dataclass
class Plot:
    """Its methods round, on scales from 0 to the given width and height."""
    rectangles: list[dict[str, str]] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    top: str = ""

    def boxes(self, width: float) -> list[tuple[str, int, int]]:
        def scaled(*percents: str) -> int:
            return round(sum(float(text.rstrip("%")) for text in percents) * width / 100)

        return [(box["class"], scaled(box["x"]), scaled(box["x"], box["width"]))
                for box in self.rectangles]

    def steps(self, width: float, height: float) -> list[tuple[int, int, int]]:
        """The first line's level stretches: from, to and how high."""
        steps, x, y = [], 0.0, 0.0
        for command, numbers in re.findall(r"([A-Z])([^A-Z]+)", self.paths[0]):
            values = [float(number) for number in numbers.split()]
            if command == "H":
                steps.append((round(x * width / CANVAS_WIDTH),
                              round(values[0] * width / CANVAS_WIDTH),
                              round((1 - y / CANVAS_HEIGHT) * height)))
            x = x if command == "V" else values[0]
            y = y if command == "H" else values[-1]
        return steps


class Page(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.markup = markup
        self.structure: list[tuple[str, ...]] = []
        self.plots: dict[str, Plot] = {}
        self.text = ""
        self.plot = Plot()
        self.inside: dict[str, str] = {}
        self.feed(markup)
        self.text = self.text.split("Written by")[0]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, Optional[str]]]) -> None:
        self.inside = {name: value or "" for name, value in attrs}
        self.structure.append((tag, *self.inside))
        if "aria-label" in self.inside:
            self.plot = self.plots.setdefault(self.inside["aria-label"], Plot())
        elif tag == "figure":
            self.plot = Plot()
        elif tag == "rect":
            self.plot.rectangles.append(self.inside)
        elif tag == "path" and "mean" in self.inside["class"]:
            self.plot.paths.append(self.inside["d"])

    def handle_data(self, data: str) -> None:
        self.text += f" {data}"
        if self.inside.get("class") == "end" and data.strip():
            self.plot.top = data

    def resources(self) -> list[str]:
        """Whatever would run, or be fetched."""
        return [tag for tag, *names in self.structure
                if tag in ("script", "link", "img", "iframe") or "src" in names] + \
            re.findall(r"@import|url\([^#]|href=\"[^#]", self.markup)
