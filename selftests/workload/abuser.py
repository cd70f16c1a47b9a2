# SPDX-License-Identifier: GPL-2.0
"""What an ordinary user can do to a daemon of the tests' own. It prints a line once it is at it."""

import contextlib
import os
import random
import socket
import struct
import sys
import time
from typing import Callable

NETLINK_GENERIC = 16
PATHS = (b"/v1/mrs", b"/v1/events?recent=32768", b"/v1/history?counters=tx_bytes", b"/metrics",
         b"/v1/jobs?since=0", b"/v1/ports")


def connect(path: str) -> socket.socket:
    client = socket.socket(socket.AF_UNIX)
    client.connect(path)
    return client


def get(path: bytes) -> bytes:
    return b"GET " + path + b" HTTP/1.1\r\nHost: x\r\n\r\n"


def flood(path: str) -> None:
    """Requests, parts of them, endless ones and noise, never waiting for an answer."""
    chance = random.Random(1)
    held: list[socket.socket] = []
    print(flush=True)
    while True:
        request = get(chance.choice(PATHS))
        held.append(connect(path))
        with contextlib.suppress(OSError):
            held[-1].send(chance.choice([
                request, request * 200, request[:chance.randrange(len(request))],
                chance.randbytes(500), get(b"/" + b"a" * 100_000),
                b"POST /v1/trace HTTP/1.1\r\nHost: x\r\nContent-Length: 70000\r\n\r\n" + b"[" * 999,
            ]), socket.MSG_DONTWAIT)
        if len(held) > 200 or chance.random() < 0.7:
            held.pop(chance.randrange(len(held))).close()


def stall(path: str) -> None:
    """Every connection that a user may have, each asking for much and reading nothing."""
    held = [connect(path) for _ in range(32)]
    for number, client in enumerate(held):
        client.send(get(PATHS[number % len(PATHS)]) * 20)
    print(flush=True)
    time.sleep(3600)


def forge(family: str, command: str, *ports: str) -> None:
    """An event numbered far ahead, which a listener that believed it would count as a loss."""
    payload = struct.pack("BBHHHQ", int(command), 1, 0, 12, 2, 1 << 40)
    message = struct.pack("IHHII", 16 + len(payload), int(family), 0, 0, 0) + payload
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC) as sender:
        for port in ports:
            try:
                sender.sendto(message, (int(port), 0))
                print("sent")
            except OSError as error:
                print(os.strerror(error.errno))


ABUSES: dict[str, Callable[..., None]] = {"flood": flood, "stall": stall, "forge": forge}
ABUSES[sys.argv[1]](*sys.argv[2:])
