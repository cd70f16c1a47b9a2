# SPDX-License-Identifier: GPL-2.0
"""The store's file: its format, its size, and what it survives."""

import contextlib
import os
import random
import resource
import sqlite3
import time
from pathlib import Path

from lib.daemon import Daemon
from lib.harness import LONG, ROOT, Json, equal, main, pick, scratch, wait_for
from lib.history import (BUSY, START, Past, at, between, close_to, intervals, moment, noise,
                         seconds, serve, size_of)
from lib.tree import one_port

GB = 1_000_000_000
DAY = 86400


def store_in(directory: Path) -> Path:
    path, = directory.glob("*.db")
    return path


def sql(path: Path, statement: str) -> list[tuple[object, ...]]:
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def state_of(daemon: Daemon) -> Json:
    history: Json = wait_for(lambda: daemon.get("status")["history"],
                             lambda row: row["state"] != "opening")
    return history


def rate_at(daemon: Daemon, offset: int) -> float:
    rate: float = daemon.get(f"ports?{at(offset)}")["ports"][0]["counters"]["tx_bytes"]["rate"]
    return rate


def short_past() -> Past:
    return Past(f"rate 0 tx_bytes {GB}", "run 20", "stop")


def test_format_1_still_opens() -> None:
    """The fixture's head has the commands that it came from."""
    directory = short_past().directory
    path = store_in(directory)
    for file in directory.iterdir():
        file.unlink()
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript((ROOT / "selftests/host/stores/format1.sql").read_text())
    daemon = serve(directory)

    close_to(rate_at(daemon, 5), GB)
    close_to(rate_at(daemon, 44), 2 * GB)
    equal(pick(daemon.get(f"why?{at(15)}")["findings"][0], "cause", "victims"),
          ("packet_loss", ["slurm:7"]))
    equal(daemon.get(f"jobs?{at(15)}")["jobs"][0]["registrations"]["live_bytes"], 3 << 20)
    summary = daemon.get("summary?job=slurm:7")
    equal((moment(summary["start"]), moment(summary["end"]), summary["findings"][0]["as"]),
          (1, 30, "victim"))
    series, = daemon.get(f"history?{between(8, 9)}&counters=tx_bytes&step=0.5&job=none")["series"]
    close_to(series["mean"][0], GB)
    equal(pick(state_of(daemon), "state", "notice"), ("ok", None))


def test_only_its_owner_may_read_it() -> None:
    directory = scratch()
    state_of(serve(directory))
    equal({path.stat().st_mode & 0o777 for path in directory.iterdir()}, {0o600})


def test_a_newer_format_is_left_untouched() -> None:
    directory = short_past().directory
    path = store_in(directory)
    sql(path, "PRAGMA user_version = 2")
    before = {file: file.read_bytes() for file in directory.iterdir()}

    daemon = serve(directory)
    equal(state_of(daemon)["state"], "ok")
    assert f"{path} is left alone, since it is from a newer version" in daemon.blind_spots()
    daemon.stop()
    equal({file: file.read_bytes() for file in directory.glob(f"{path.name}*")}, before)


def test_a_damaged_store_is_set_aside() -> None:
    def spoil_a_block(path: Path) -> None:
        sql(path, "UPDATE port_frames SET body = CAST(substr(body, 1, 40) || 'x' || "
                  "substr(body, 42) AS BLOB)")

    for damage in (lambda path: path.write_bytes(b"not a database" * 100),
                   lambda path: os.truncate(path, 10000),
                   lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(90000, b"\xaa")),
                   lambda path: sql(path, "DROP TABLE jobs"),
                   spoil_a_block):
        directory = short_past().directory
        path = store_in(directory)
        damage(path)
        before = path.read_bytes()

        daemon = serve(directory)
        assert daemon.request(f"/v1/ports?{at(10)}")[0] in (404, 503)
        assert f"set aside as {path}.damaged-1" in daemon.blind_spots(), daemon.log()
        equal(Path(f"{path}.damaged-1").read_bytes(), before)
        daemon.stop()
        equal(sql(path, "SELECT count(*) > 0 FROM periods"), [(1,)])


def test_two_daemons_never_share_a_store() -> None:
    directory = short_past().directory
    first = serve(directory)
    path = state_of(first)["path"]
    second = serve(directory)
    assert state_of(second)["state"] == "ok" and state_of(second)["path"] != path
    close_to(rate_at(first, 10), GB)
    equal(second.request(f"/v1/ports?{at(10)}")[0], 404)


def test_history_waits_for_a_directory_that_cannot_be_used() -> None:
    obstacle = scratch() / "file"
    obstacle.touch()
    since = time.time()
    daemon = one_port().watch("--state-dir", obstacle / "state")
    equal(state_of(daemon)["state"], "failing")
    assert f"{obstacle}/state: Not a directory" in daemon.blind_spots()
    assert daemon.get(f"ports?since={since}")["ports"]

    obstacle.unlink()
    obstacle.mkdir()
    wait_for(lambda: daemon.get("history") and state_of(daemon)["state"] == "ok")
    start = daemon.get("history")["since"]
    daemon.process.kill()
    daemon.process.wait()
    equal(serve(obstacle / "state").get("history")["since"], start)


def test_a_limit_on_file_size_costs_history_only() -> None:
    daemon = one_port().watch()
    equal(state_of(daemon)["state"], "ok")
    for limit, state in ((1000, "failing"), (resource.RLIM_INFINITY, "ok")):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        wait_for(lambda: daemon.request("/v1/history") and state_of(daemon)["state"] == state)
    equal(daemon.get("history")["gaps"], [])


def test_a_run_that_starts_on_a_full_disk_is_not_overwritten() -> None:
    past = short_past()
    past.live(START + 100, "before disk full", "run 20", "disk free", "run 20", "stop")
    past.live(START + 200, "run 20", "stop")
    past.live(START + 300, "before disk full", "run 20", "stop")
    equal(intervals(past.serve().get(f"history?{between(-1, 400)}")["covered"]),
          [(0, 20), (100, 140), (200, 220)])


def test_a_full_disk_leaves_no_outdated_summary() -> None:
    daemon = Past("start 1 1000 0", "register 1 5", "run 20", "disk full", "register 1 2", "run 70",
                  "flood", "run 9", "disk free", "end 1", "run 10", "stop").serve()
    equal(daemon.get("summary?job=slurm:1")["registrations"]["total"], 7)


def test_kill_at_any_moment() -> None:
    """At the start, in the first commits, and with LONG well into the run too."""
    directory, tree, chance = scratch(), one_port(), random.Random(1)
    lives = []
    for life_s in [chance.uniform(0, 0.02) for _ in range(40 if LONG else 3)] + \
                  [chance.uniform(7, 20) for _ in range(12 if LONG else 0)] + [11]:
        daemon = tree.watch("--state-dir", directory, "--set", "sample.interval_ms=500")
        started = time.time()
        time.sleep(life_s)
        daemon.process.kill()
        lives.append((started, time.time()))
        daemon.process.wait()

    daemon = serve(directory)
    equal(pick(state_of(daemon), "state", "notice"), ("ok", None))
    covered = [(seconds(row["since"]), seconds(row["until"]))
               for row in daemon.get("history")["covered"]]
    for started, killed in lives:
        saved = max([started] + [until for since, until in covered if since < killed])
        assert killed - saved <= 10, (started, killed, covered)
    daemon.stop()
    equal(sql(store_in(directory), "PRAGMA integrity_check"), [("ok",)])


def test_the_cap_drops_old_frames_and_keeps_findings_and_jobs() -> None:
    past = Past("start 7 1000 0", *noise(8, BUSY), "run 10", "rate 0 sequence_naks 5000", "run 10",
                "rate 0 sequence_naks 0", "end 7", "run 12000", "stop",
                ports=8, settings=("history.max_mb=8",))
    assert 4_000_000 < size_of(past.directory) <= 8_000_000
    daemon = past.serve()

    (since, until), = intervals(daemon.get(f"history?{between(-1, 13000)}")["covered"])
    assert since > 100 and until == 12020, (since, until)
    equal(moment(state_of(daemon)["samples_since"]), since)
    equal(daemon.request(f"/v1/ports?{at(15)}")[0], 404)
    assert "packet_loss" in str(daemon.get(f"why?{at(18)}")["findings"])
    equal(moment(daemon.get("summary?job=slurm:7")["end"]), 20)


def long_test_a_day_of_eight_ports_beside_short_jobs() -> None:
    past = Past(*noise(8, BUSY), "churn 10000", "run 10", "tell 7 tx_bytes", f"run {DAY}",
                "tell 7 tx_bytes", "stop", ports=8)
    size = size_of(past.directory)
    tables = sql(store_in(past.directory),
                 "SELECT tbl_name, sum(pgsize) / 1e6 FROM dbstat JOIN sqlite_master USING (name) "
                 "GROUP BY 1")
    daemon = past.serve()
    print(f"# {size / 1e6:.0f} MB: {tables}", flush=True)
    assert size <= 256_000_000

    answer = daemon.get(f"ports?{between(10, 10 + DAY)}&device=hca7")
    equal(pick(answer, "covered_s", "gaps"), (DAY, []))
    assert abs(answer["ports"][0]["counters"]["tx_bytes"]["growth"]
               - (past.told[1] - past.told[0])) <= 4
    assert daemon.get("summary?job=slurm:1000000")["registrations"]["total"]
    assert daemon.get(f"jobs?{between(0, 3600)}")["truncated"]


if LONG:
    test_a_day_of_eight_ports_beside_short_jobs = long_test_a_day_of_eight_ports_beside_short_jobs

main()
