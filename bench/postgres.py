"""A log in PostgreSQL, beside plain SQL on the same server and beside a file.

It starts a throwaway server on loopback, and needs the wheel and `psycopg` installed.
"""

from __future__ import annotations

import itertools
import json
import os
import random
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psycopg
import unstall
from harness import ROOT, Bench, Row, run, side_by_side
from logs import batches, record_name, write_log
from sql_history import SCHEMA, History, stall_query

EVENTS: int = 300_000
Database = psycopg.Connection[tuple[object, ...]]


@contextmanager
def server(cache: Path) -> Iterator[str]:
    """Yields the URL of a new server, with the user's own settings and caches out of the way."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    script = ROOT / "tests/postgres/server.sh"
    with (
        mock.patch.dict(os.environ, variables | {"XDG_CACHE_HOME": str(cache)}, clear=True),
        subprocess.Popen([script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
    ):
        assert process.stdout
        yield f"postgres://tester@127.0.0.1:{process.stdout.readline().split()[0]}/postgres"


def measure(bench: Bench) -> Iterator[Row]:
    path = write_log(bench.scratch, batches, EVENTS)
    with server(bench.empty_folder("cache")) as url, psycopg.connect(url, autocommit=True) as database:
        database.execute("CREATE TABLE events (place bigserial PRIMARY KEY, id uuid UNIQUE, event text)")
        yield append_one(url, database)
        yield append_many(bench, url, database, path)
        yield decide(f"{url}#copy0", database, path)
        yield from beside_a_file(bench, f"{url}#copy0", path)


def append_one(url: str, database: Database) -> Row:
    count, event = 300, {"type": "progress", "records": [record_name(1)]}
    insert = "INSERT INTO events (id, event) VALUES (%s, %s)"
    with unstall.open(url) as log:
        ours, theirs = side_by_side(
            lambda: [log.append(event) for _ in range(count)],
            lambda: [database.execute(insert, (uuid.uuid4(), json.dumps(event))) for _ in range(count)],
        )
    return Row("PostgreSQL `append` of one event", ours / count, "a prepared INSERT", theirs / count, None)


def append_many(bench: Bench, url: str, database: Database, path: Path) -> Row:
    numbers = itertools.count()
    with open(path) as lines:
        rows = "".join(f"{json.loads(line)['id']}\t{line}" for line in lines).encode()

    def copy() -> None:
        database.execute("TRUNCATE events")
        with database.cursor().copy("COPY events (id, event) FROM STDIN") as sink:
            sink.write(rows)

    ours, theirs = side_by_side(
        lambda: run([bench.unstall, "append", "--log", f"{url}#copy{next(numbers)}"], stdin=path),
        copy,
        rounds=3,
    )
    return Row(f"PostgreSQL `append` of {EVENTS:,} events", ours, "COPY with a unique ID", theirs, 0.5)


def decide(url: str, database: Database, path: Path) -> Row:
    history = History.of(path)
    database.execute(SCHEMA)
    for table, rows in history.tables.items():
        with database.cursor().copy(f"COPY {table} FROM STDIN") as sink:
            for row in rows:
                sink.write_row(row)
    database.execute("VACUUM ANALYZE")
    candidates, query = random.Random(0).choices(history.candidates(12), k=1_000), stall_query(12, "%s")
    with unstall.open(url) as log:
        ours, theirs = side_by_side(
            lambda: [log.decide(records).selected for records in candidates],
            lambda: [database.execute(query, records * 2).fetchone() for records in candidates],
        )
    work, count = f"PostgreSQL `decide` from Python, {EVENTS:,} events", len(candidates)
    return Row(work, ours / count, "a prepared, indexed query", theirs / count, 0.5)


def beside_a_file(bench: Bench, url: str, path: Path) -> Iterator[Row]:
    folder = bench.empty_folder("beside-postgres")
    file, queue = folder / "events.jsonl", folder / "queue.txt"
    file.write_bytes(path.read_bytes())
    queue.write_text("\n".join(map(record_name, range(100_000))))

    def compare(work: str, rounds: int, *args: str | Path) -> Row:
        ours, theirs = side_by_side(
            lambda: run([bench.unstall, *args, "--log", url]),
            lambda: run([bench.unstall, *args, "--log", file]),
            rounds=rounds,
        )
        return Row(f"PostgreSQL {work}, {EVENTS:,} events", ours, "a file log", theirs, None)

    yield compare("`rebuild`", 5, "rebuild")
    yield compare("`decide` in a new process", 30, "decide", *map(record_name, range(12)))
    yield compare("`plan` of 100,000 records", 9, "plan", "--queue", queue)
