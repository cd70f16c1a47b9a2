# SPDX-License-Identifier: GPL-2.0
"""A running rdmascoped, and the ways in which users talk to it."""

import http.client
import json
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any, Optional

from lib.harness import BUILD, PATIENCE_S, Json, defer, run, scratch, spawn, wait_for


class Connection(http.client.HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("localhost")
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE_S)
        self.sock.connect(str(path))


class Client:
    def __init__(self, path: Path) -> None:
        self.socket = path

    def request(self, path: str, method: str = "GET") -> tuple[int, str]:
        connection = Connection(self.socket)
        try:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def text(self, path: str) -> str:
        status, body = self.request(path)
        assert status == 200, body
        return body

    def get(self, view: str) -> Json:
        answer: Json = json.loads(self.text(f"/v1/{view}"))
        return answer

    def rows(self, view: str, **wanted: object) -> list[Json]:
        return [row for row in self.get(view)[view] if wanted.items() <= row.items()]

    def job(self, name: str) -> Json:
        return self.rows("jobs", job=name)[0]

    def gpu(self, address: Optional[str]) -> Json:
        return self.rows("gpus", gpu=address)[0]

    def port(self, device: str, number: int = 1) -> Json:
        return self.rows("ports", device=device, port=number)[0]

    def hooks(self) -> dict[str, Json]:
        return {hook["name"]: hook for hook in self.get("status")["hooks"]}

    def blind_spots(self) -> str:
        return "\n".join(self.get("status")["blind_spots"])

    def events(self, **wanted: object) -> list[Json]:
        events = map(json.loads, self.text("/v1/events?follow=0").splitlines())
        return [event for event in events if wanted.items() <= event.items()]

    def cli(self, *arguments: object) -> str:
        return run(BUILD / "rdmascope", "--socket", self.socket, *arguments)

    def follow(self, *arguments: object) -> "subprocess.Popen[str]":
        return spawn(BUILD / "rdmascope", "--socket", self.socket, "events", *arguments,
                     stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def curl(self, path: str, **options: Any) -> str:
        return run("curl", "-sS", "--fail-with-body", "--unix-socket", self.socket,
                   f"http://localhost{path}", **options)

    def await_samples(self, device: str, count: int = 3, number: int = 1) -> Json:
        """The port, once it has been read afresh."""
        wanted = self.port(device, number)["samples"] + count
        port: Json = wait_for(lambda: self.port(device, number),
                              lambda seen: seen["samples"] >= wanted)
        return port


class Daemon(Client):
    PROGRAM = BUILD / "rdmascoped"

    def __init__(self, *arguments: object, wrapper: tuple[str, ...] = (), **options: Any) -> None:
        directory = scratch()
        directory.chmod(0o777)
        super().__init__(directory / "api.sock")
        self.log_file = directory / "log"
        with self.log_file.open("w") as log:
            self.process = spawn(*wrapper, self.PROGRAM, "--config", "/dev/null", "--socket",
                                 self.socket, "--state-dir", directory, *arguments,
                                 **{"stderr": log, **options})
        defer(self.stop)
        wait_for(lambda: self.process.poll() is not None or self.listening())
        assert self.process.poll() is None, self.log()
        self.get("status")

    def listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def stop(self) -> None:
        """Every test ends in a clean shutdown, unless it has killed the daemon itself."""
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) in (0, -signal.SIGKILL), self.log()

    def log(self) -> str:
        return self.log_file.read_text()


def totals(row: Json, *names: str) -> tuple[int, ...]:
    return tuple(row["counters"][name]["total"] for name in names)
