"""The log, the fold, the decision and the plan, through the command line and from Rust."""

from __future__ import annotations

import json
import os
import random
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import duckdb
from harness import ROOT, Bench, Command, Row, peak_megabytes, run, side_by_side
from logs import (
    Story,
    batches,
    one_batch,
    open_workers,
    random_batches,
    record_name,
    reversed_waits,
    singles,
    write_log,
    write_story,
)
from sql_history import History, stall_query

MILLION: int = 1_000_000
TWELVE: list[str] = [record_name(number) for number in range(12)]


def measure(bench: Bench) -> Iterator[Row]:
    yield from folds(bench)
    yield from growth(bench)
    yield from new_process(bench)
    yield from in_process(bench)
    yield from appends(bench)
    yield from plans(bench)


def job(bench: Bench, log: Path, *args: str | Path) -> Callable[[], None]:
    return partial(run, [bench.unstall, "--log", log, *args])


def rust_side(bench: Bench, *args: str | Path) -> Command:
    return [bench.unstall.parent / "examples" / "in_process", *args]


def two_times(command: Command) -> tuple[float, float]:
    ours, theirs = map(float, subprocess.check_output(command).split())
    return ours, theirs


def duckdb_fold(log: Path) -> None:
    """Runs in this process, so that DuckDB pays for no start-up."""
    with chdir(log.parent), duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.execute((ROOT / "bench" / "duckdb-fold.sql").read_text()).fetchall()


def folds(bench: Bench) -> Iterator[Row]:
    for shape, what in ((batches, "batches of 2 to 12"), (singles, "one record a batch")):
        log = write_log(bench.scratch, shape, MILLION)
        others = ["replay", "report", "verify"]
        jobs = [job(bench, log, command) for command in ["rebuild", *others]]
        duck, rebuild, *times = side_by_side(partial(duckdb_fold, log), *jobs)
        yield Row(f"`rebuild`, a million events, {what}", rebuild, "DuckDB", duck, 0.5)
        for command, seconds in zip(others, times, strict=True):
            yield Row(f"`{command}` of that log", seconds, "`rebuild`", rebuild, 3)

        large = write_log(bench.scratch, shape, 10 * MILLION)
        ours, small = side_by_side(job(bench, large, "rebuild"), jobs[0], rounds=3)
        yield Row(f"`rebuild`, ten million events, {what}", ours, "a million", small, 11)
        peak = peak_megabytes([bench.unstall, "--log", large, "rebuild"])
        yield Row("Its peak memory", peak, "the limit", 1000, 1, "MB")


def growth(bench: Bench) -> Iterator[Row]:
    """Shapes of history on which a plain fold would take quadratic time."""
    stories: list[tuple[Story, int, str, list[str]]] = [
        (
            partial(random_batches, records, largest),
            50_000,
            f"failed batches of 2 to {largest} drawn from {records} records",
            ["status", "replay"],
        )
        for records, largest in ((15, 12), (30, 12), (200, 12), (60, 24))
    ]
    stories += [
        (open_workers, 50_000, "open workers that share records", ["replay"]),
        (reversed_waits, 500_000, "waits in reverse order", ["rebuild"]),
    ]
    for story, count, what, commands in stories:
        folder = bench.empty_folder("growth")
        logs = [write_story(folder / f"{size}.jsonl", story, size) for size in (count, count // 10)]
        for command in commands:
            ours, theirs = side_by_side(*(job(bench, log, command) for log in logs))
            yield Row(f"`{command}`, {count:,} {what}", ours, "a tenth of them", theirs, 15)


def new_process(bench: Bench) -> Iterator[Row]:
    small, large = (write_log(bench.scratch, batches, events) for events in (1000, 10 * MILLION))
    for log, what in (
        (write_log(bench.scratch, batches, MILLION), "a million events"),
        (large, "ten million events"),
        (write_log(bench.scratch, one_batch, 200_000), "one batch tried 100,000 times"),
    ):
        ours, theirs = side_by_side(*(job(bench, it, "decide", *TWELVE) for it in (log, small)), rounds=200)
        yield Row(f"`decide` in a new process, {what}", ours, "a thousand events", theirs, 1.5)
    peak = peak_megabytes([bench.unstall, "--log", large, "decide", *TWELVE])
    yield Row("Its peak memory on ten million events", peak, "the limit", 30, 1, "MB")

    def append_and_decide(log: Path) -> None:
        job(bench, log, "append", "handoff", "--worker", "bench", *TWELVE)()
        job(bench, log, "decide", *TWELVE)()

    folder = bench.empty_folder("growing")
    copies = [Path(shutil.copy(log, folder / log.parent.name)) for log in (large, small)]
    os.sync()
    ours, theirs = side_by_side(*(partial(append_and_decide, log) for log in copies), rounds=100)
    yield Row("`append` and then `decide`, ten million events", ours, "a thousand events", theirs, 1.5)
    shutil.rmtree(folder)


def in_process(bench: Bench) -> Iterator[Row]:
    folder = bench.empty_folder("in-process")
    database, candidates = folder / "history.sqlite", folder / "candidates.json"
    for events in (1000, MILLION):
        log = write_log(bench.scratch, batches, events)
        history = History.of(log)
        history.to_sqlite(database).close()
        candidates.write_text(json.dumps(random.Random(0).choices(history.candidates(12), k=5000)))
        ours, theirs = two_times(rust_side(bench, "decide", log, database, stall_query(12, "?"), candidates))
        yield Row(
            f"Rust `decide` of 12 records, {events:,} events", ours, "an indexed SQLite query", theirs, 0.5
        )


def eight_processes(command: Command) -> None:
    processes = [subprocess.Popen(command) for _ in range(8)]
    if any([process.wait() for process in processes]):
        raise RuntimeError(f"{command} failed")


def appends(bench: Bench) -> Iterator[Row]:
    folder = bench.empty_folder("appends")
    os.sync()
    ours, theirs = two_times(rust_side(bench, "append-one", folder / "one.jsonl", folder / "bare.jsonl"))
    yield Row("One durable append from Rust", ours, "a write and `fdatasync`", theirs, 1.2)

    sqlite = "SQLite (WAL, `synchronous=FULL`, unique ID)"
    run(rust_side(bench, "insert-each", folder / "shared.sqlite", "1"))
    ours, theirs = side_by_side(
        partial(eight_processes, rust_side(bench, "append-each", folder / "shared.jsonl", "1000")),
        partial(eight_processes, rust_side(bench, "insert-each", folder / "shared.sqlite", "1000")),
    )
    yield Row("1,000 durable appends from each of 8 processes", ours, sqlite, theirs, 0.5)

    log = write_log(bench.scratch, batches, MILLION)
    ours, theirs = side_by_side(
        lambda: run([bench.unstall, "append", "--log", bench.empty_folder("bulk") / "log"], stdin=log),
        lambda: run(rust_side(bench, "insert-stdin", bench.empty_folder("bulk-peer") / "log"), stdin=log),
        rounds=3,
    )
    yield Row("A million events through `append`", ours, f"{sqlite}, in one transaction", theirs, 0.5)


def plans(bench: Bench) -> Iterator[Row]:
    folder = bench.empty_folder("plans")

    def planner(events: int, records: int) -> Callable[[], None]:
        log, queue = folder / f"{events}-{records}.jsonl", folder / f"{records}.txt"
        shutil.copy(write_log(bench.scratch, batches, events), log)
        queue.write_text("".join(f"{record_name(number)}\n" for number in range(records)))
        return job(bench, log, "plan", "--queue", queue)

    ours, theirs = side_by_side(planner(MILLION, MILLION), planner(100_000, 100_000), rounds=9)
    yield Row(
        "`plan`, a queue of a million records, a third of them done", ours, "100,000 records", theirs, 10
    )
    ours, theirs = side_by_side(planner(MILLION, 500), planner(1000, 500), rounds=30)
    yield Row("`plan`, a queue of 500, a million events", ours, "a thousand events", theirs, 1.5)
