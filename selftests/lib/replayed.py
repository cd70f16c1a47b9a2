# SPDX-License-Identifier: GPL-2.0
"""A small busy node as a recording, and a socket that serves its views as a daemon would."""

import contextlib
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Iterator, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from lib.harness import BUILD, Json, attempt, defer, scratch

GPU = "0000:3b:00.0"
GIB = 1 << 30
SECONDS = 12


class Names(NamedTuple):
    device: str = "mlx5_0"
    cgroup: str = "/system.slice/slurmstepd.scope/job_7"
    comm: str = "train"
    counter: str = "rx_dct_connect"
    gpu: str = "NVIDIA H100"


def records(names: Names, lossy: bool) -> Iterator[Json]:
    """Job 7 sends 80 Gb/s and receives 8 on the first port, and job 8 the reverse on the second."""
    yield {"format": "rdmascope", "version": 1}
    for owner, device, cgroup in ((7, names.device, names.cgroup),
                                  (8, "mlx5_1", "/system.slice/slurmstepd.scope/job_8")):
        holder = {"device": device, "owner": owner, "pid": 4000 + owner, "comm": names.comm}
        yield {"type": "device", "device": device, "driver": "mlx5"}
        yield {"type": "port", "device": device, "link_layer": "Ethernet", "rate_bps": 10**11}
        yield {"type": "owner", "owner": owner, "uid": 0, "cgroup": cgroup}
        yield {"type": "qp", "id": 300 + owner, "remote_qpn": 77, "remote_gid": "::ffff:10.0.0.9",
               **holder}
        yield {"type": "mr", "id": 1, "length": owner * GIB, "access": ["remote_atomic"], **holder}
        if owner == 7:
            yield {"type": "mr", "id": 2, "length": 2 * GIB, "memory": "dmabuf", **holder,
                   "backing": {"exporter": "nv_dmabuf", "gpu": GPU}}
            yield {"type": "mr", "length": GIB, "error": "EINVAL", **holder}

    for second in range(SECONDS):
        yield {"t": second, "type": "gpu_drivers", "interval": 10, "nvidia_loaded": True,
               "nvidia_open": True}
        yield {"type": "gpu", "address": GPU, "name": names.gpu, "index": 0,
               "bar1_total": 64 * GIB, "bar1_used": 32 * GIB}
        for device, tx, rx in (names.device, 80e9, 8e9), ("mlx5_1", 4e9, 40e9):
            tx_words, rx_words = int(second * tx / 32), int(second * rx / 32)
            gaps = second * 5000 * (lossy and device == names.device)
            yield {"type": "sample", "device": device,
                   "counters": {"port_xmit_data": tx_words, "port_xmit_packets": tx_words // 1000,
                                "port_rcv_data": rx_words, "port_rcv_packets": rx_words // 1000},
                   "hw_counters": {"packet_seq_err": gaps, "rp_cnp_handled": 0, names.counter: 5}}


def recording(names: Names = Names(), lossy: bool = True) -> Path:
    path = scratch() / "node.jsonl"
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n"
                            for record in records(names, lossy)), errors="surrogateescape")
    return path


class Replayed:
    """`answers` holds what has been served, by target, and a test may put others there."""

    def __init__(self, path: Path) -> None:
        self.socket = scratch() / "api.sock"
        self.play(path)
        replayed = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                answer = replayed.get(self.path.removeprefix("/v1/"))
                with contextlib.suppress(ConnectionError):
                    self.send_response_only(404 if "error" in answer else 200)
                    self.end_headers()
                    self.wfile.write(json.dumps(answer).encode())

        server = socketserver.ThreadingUnixStreamServer(str(self.socket), Handler)
        threading.Thread(target=server.serve_forever, args=(0.1,)).start()
        defer(server.server_close)
        defer(server.shutdown)

    def play(self, path: Path) -> None:
        self.recording = path
        self.answers: dict[str, Json] = {}

    def get(self, target: str) -> Json:
        answers, url = self.answers, urlsplit(target)
        options = [f"--{key}={value}" for key, value in parse_qsl(url.query)
                   if key in ("device", "job")]
        key = " ".join([url.path, *options])
        if key not in answers:
            result = attempt(BUILD / "rdmascope", "replay", "--json", "--view", url.path, *options,
                             self.recording)
            answers[key] = json.loads(result.stdout or json.dumps({"error": result.stderr}))
        return answers[key]
