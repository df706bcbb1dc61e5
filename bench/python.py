"""The Python package, beside what a scheduler would write with `sqlite3`. It needs the wheel installed."""

from __future__ import annotations

import json
import os
import random
import sqlite3
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

import unstall
from harness import Bench, Row, run, side_by_side
from logs import batches, record_name, write_log
from sql_history import History, exact_batch_query, stall_query

EVENT: dict[str, object] = {"type": "progress", "records": ["Module1_Command1"], "evidence": "compiles"}


def measure(bench: Bench) -> Iterator[Row]:
    folder = bench.empty_folder("python")
    for events in (1_000, 1_000_000):
        yield from decide(write_log(bench.scratch, batches, events), events, folder)
    yield append_one(folder)
    yield append_many(folder)
    yield from beside_the_command(bench, folder)


def decide(path: Path, events: int, folder: Path) -> Iterator[Row]:
    history = History.of(path)
    database = history.to_sqlite(folder / f"history-{events}.sqlite")
    candidates = random.Random(0).choices(history.candidates(12), k=5_000)
    log, stall, exact = unstall.open(path), stall_query(12, "?"), exact_batch_query(12, "?")

    ours, by_members, by_key = side_by_side(
        lambda: [log.decide(records).selected for records in candidates],
        lambda: [database.execute(stall, records * 2).fetchone() for records in candidates],
        lambda: [database.execute(exact, ["\n".join(sorted(it)), *it]).fetchone() for it in candidates],
    )
    work, count = f"Python `decide` of 12 records, {events:,} events", len(candidates)
    yield Row(work, ours / count, "an indexed SQLite query", by_members / count, 0.5)
    yield Row(work, ours / count, "one that ignores the attempts on part of a batch", by_key / count, None)


def append_one(folder: Path) -> Row:
    count, log = 300, unstall.open(folder / "one.jsonl")

    def bare() -> None:
        with open(folder / "bare.jsonl", "ab", buffering=0) as file:
            for _ in range(count):
                file.write(json.dumps(EVENT).encode() + b"\n")
                os.fdatasync(file.fileno())

    ours, theirs = side_by_side(lambda: [log.append(EVENT) for _ in range(count)], bare, rounds=9)
    return Row("Python `append` of one event", ours / count, "a write and `fdatasync`", theirs / count, 1.2)


def append_many(folder: Path) -> Row:
    events = [EVENT | {"records": [record_name(number)]} for number in range(100_000)]
    log, database = unstall.open(folder / "many.jsonl"), sqlite3.connect(folder / "many.sqlite")
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE events (id UNIQUE, event)"
    )

    def insert() -> None:
        with database:
            rows = ((uuid.uuid4().bytes, json.dumps(event)) for event in events)
            database.executemany("INSERT INTO events VALUES (?, ?)", rows)

    ours, theirs = side_by_side(lambda: log.append(events), insert, rounds=3)
    return Row(f"Python `append` of {len(events):,} events", ours, "SQLite with a unique ID", theirs, 0.5)


def beside_the_command(bench: Bench, folder: Path) -> Iterator[Row]:
    path, native = write_log(bench.scratch, batches, 1_000_000), "the native command"
    ours, theirs = side_by_side(
        lambda: unstall.open(path).rebuild(), lambda: run([bench.unstall, "rebuild", "--log", path]), rounds=3
    )
    yield Row("Python `rebuild`, 1,000,000 events", ours, native, theirs, None)

    queue, listed = [record_name(number) for number in range(100_000)], folder / "queue.txt"
    listed.write_text("\n".join(queue))
    log = unstall.open(folder / "planned.jsonl")
    ours, theirs = side_by_side(
        lambda: log.plan(queue), lambda: run([bench.unstall, "plan", "--queue", listed, "--log", log.name])
    )
    yield Row("Python `plan` of a list of 100,000 records", ours, native, theirs, None)

    ask: list[str | Path] = ["decide", "--log", path, *queue[:12]]
    installed = Path(sys.executable).with_name("unstall")
    ours, theirs = side_by_side(lambda: run([installed, *ask]), lambda: run([bench.unstall, *ask]), rounds=30)
    yield Row("The wheel's `unstall decide`, 1,000,000 events", ours, native, theirs, 1.2)
