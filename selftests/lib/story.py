# SPDX-License-Identifier: GPL-2.0
"""
A stand-in for the daemon's history, which tells a night that a test has made up. A tree for --sysfs
has no jobs, and no test can wait a night. The shapes are those of docs/history.md.
"""

import http.server
import json
import math
import socketserver
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime, timezone
from operator import itemgetter
from typing import Callable, Optional
from urllib.parse import parse_qsl, urlsplit

from lib.harness import Json, defer, scratch


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def stretch(since: float, until: Optional[float]) -> Json:
    return {"since": stamp(since), "until": until and stamp(until)}


@dataclass
class Actor:
    """A port or a job. Each counter's rate is a function of the time."""
    row: Json
    rates: dict[str, Callable[[float], float]]
    since: float = 0
    until: float = math.inf


@dataclass
class Story:
    start: float
    ports: list[Actor] = field(default_factory=list)
    jobs: list[Actor] = field(default_factory=list)
    findings: list[tuple[float, Optional[float], Json]] = field(default_factory=list)
    gaps: list[tuple[float, float]] = field(default_factory=list)
    summaries: dict[str, Json] = field(default_factory=dict)
    asked: list[Json] = field(default_factory=list)

    def __post_init__(self) -> None:
        story = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                url = urlsplit(self.path)
                story.asked.append(dict(parse_qsl(url.query), view=url.path.removeprefix("/v1/")))
                answer = story.answer(story.asked[-1])
                self.send_response_only(404 if "error" in answer else 200)
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

        self.socket = scratch() / "api.sock"
        server = socketserver.UnixStreamServer(str(self.socket), Handler)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        defer(server.server_close)
        defer(server.shutdown)

    def find(self, since: float, until: Optional[float], cause: str, **fields: object) -> None:
        self.findings.append((since, until, {
            "id": len(self.findings) + 1, "cause": cause, "device": "mlx5_0", "port": 1,
            "role": "victim", "confidence": "high", "severity": "degraded", "drain": False,
            "summary": f"the summary of {cause}", "advice": f"the advice on {cause}",
            "victims": [], "suspects": [], "ongoing": not until, **stretch(since, until),
            **fields}))

    def points(self, actor: Actor, name: str, since: float, step: float,
               steps: int) -> list[Optional[float]]:
        times = (since + (index + 0.5) * step for index in range(steps))
        return [actor.rates[name](at) if max(actor.since, self.start) <= at <= actor.until and
                not any(begin <= at <= end for begin, end in self.gaps) else None for at in times]

    def row(self, actor: Actor, since: float, until: float) -> Json:
        since, until = max(since, actor.since), min(until, actor.until)
        step = (until - since) / 20
        counters = {}
        for name in actor.rates:
            rates = [rate or 0 for rate in self.points(actor, name, since, step, 20)]
            counters[name] = {"growth": round(sum(rates) * step), "rate": sum(rates) / 20,
                              "peak": max(rates), "quality": "ok",
                              "peak_time": stamp(since + rates.index(max(rates)) * step)}
        return {**actor.row, **stretch(since, until), "counters": counters}

    def series(self, query: Json, since: float, until: float) -> Json:
        step = float(query.get("step", 60))
        steps = math.ceil((until - since) / step)
        series = []
        for actor in self.ports + self.jobs[:16]:
            if any(query.get(key, name) != name for key, name in actor.row.items()):
                continue
            for name in filter(actor.rates.get, query.get("counters", "").split(",")):
                points = self.points(actor, name, since, step, steps)
                series.append({**actor.row, "counter": name, "mean": points, "peak": points})
        return {"start": stamp(since), "step_s": step, "steps": steps, "series": series}

    def answer(self, query: Json) -> Json:
        view = query["view"]
        if view == "status":
            return {"version": "0", "sees_all_jobs": True, "blind_spots": ["a blind spot"],
                    "history": {"samples_since": stamp(self.start)}}
        if view == "summary":
            return self.summaries.get(query["job"], {"error": f"no job {query['job']}"})

        since = float(query.get("at", query.get("since", self.start)))
        until = float(query.get("at", query.get("until", time.time())))
        findings = [row for begin, end, row in self.findings
                    if begin <= until and since <= (end or math.inf)]
        answer: Json = {"at": stamp(since)} if "at" in query else {
            **stretch(since, until),
            "gaps": [stretch(*gap) for gap in self.gaps if gap[0] < until and since < gap[1]]}
        if view in ("ports", "jobs"):
            return {**answer, view: [self.row(actor, since, until) for actor in getattr(self, view)
                                     if actor.since < until and since < actor.until]}
        if view == "why":
            severities = {row["severity"] for row in findings} or {"healthy"}
            return {**answer, "findings": findings, "status": min(severities)}

        events = sorted(({"time": stamp(at), "event": event, "job": job.row["job"]}
                         for job in self.jobs
                         for at, event in ((job.since, "job_start"), (job.until, "job_end"))
                         if since < at <= until), key=itemgetter("time"))
        return {**answer, "findings": findings, "events": events,
                **self.series(query, since, until)}
