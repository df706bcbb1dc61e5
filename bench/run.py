"""What `unstall run` costs in time, check runs and memory, and what more jobs gain."""

from __future__ import annotations

import json
import math
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from harness import Bench, Row, peak_megabytes, run, side_by_side
from logs import batches, write_log

RECORDS: int = 100_000
ATTEMPTS: int = 200
ALLOWED_SECONDS: float = 0.020
LINE: str = "- [ ] port function_{:06}\n"
# Ticks the box of the record that comes after those it has done, in place, as an agent's edit would.
TICK: str = (
    "read n < next; echo $((n + 1)) > next;"
    f"printf x | dd of=TODO.md bs=1 seek=$((n * {len(LINE.format(0))} + 3)) conv=notrunc 2> /dev/null"
)
TASKS: int = 64
TASK_SECONDS: float = 2.0
# Takes `$2` seconds for each task of its batch, and ticks it. The task that `$1` names goes wrong.
# A task that takes no time waits for its snapshot instead, so that each is a change of its own.
WORKER: str = r"""
for task in $(grep -o '{"id":"[^"]*"' "$UNSTALL_BATCH" | cut -d'"' -f4); do
  sleep "$2"
  if [ "$task" = "$1" ]; then echo BAD; else echo good; fi > "$task.txt"
  sed -i "s/\[ \] $task\$/[x] $task/" TODO.md
  until [ "$2" != 0 ] || grep -q "\"change\".*\"$task\"" "$UNSTALL_LOG"; do sleep 0.02; done
done"""


def project(bench: Bench, name: str) -> Path:
    folder = bench.empty_folder(f"run-{name}")
    (folder / ".unstall").mkdir(parents=True)
    return folder


def finish_half(bench: Bench, folder: Path, records: list[str]) -> None:
    """Logs the first half of the queue as done, ten records an attempt."""
    with open(folder / "history.jsonl", "w") as history:
        for start in range(0, len(records) // 2, 10):
            batch = records[start : start + 10]
            print(json.dumps({"type": "handoff", "records": batch, "worker": "earlier"}), file=history)
            print(
                json.dumps({"type": "receipt", "records": batch, "ok": True, "worker": "earlier"}),
                file=history,
            )
            print(json.dumps({"type": "stop", "outcome": "done", "worker": "earlier"}), file=history)
    run([bench.unstall, "append"], cwd=folder, stdin=folder / "history.jsonl")


def added_seconds(bench: Bench, folder: Path, flags: list[str], worker: str, shells: int = 1) -> float:
    """Returns the mean time from one handoff to the next, less that of its `shells` in a shell loop."""
    command = ["sh", "-c", worker]
    ran = subprocess.run(
        [bench.unstall, "run", "--max-attempts", str(ATTEMPTS), *flags, "--", *command],
        cwd=folder,
        capture_output=True,
        check=False,
    )
    events = map(json.loads, (folder / ".unstall/events.jsonl").read_text().splitlines())
    own = [event for event in events if "worker" not in event]
    if [event["outcome"] for event in own if event["type"] == "stop"] != ["done"] * ATTEMPTS:
        raise RuntimeError(f"the run did not make its attempts: {ran.stderr!r}")
    starts = [datetime.fromisoformat(event["at"]).timestamp() for event in own if event["type"] == "handoff"]
    began = time.perf_counter()
    run(["sh", "-c", f'for _ in $(seq {ATTEMPTS * shells}); do "$@"; done', "sh", *command], cwd=folder)
    alone = time.perf_counter() - began
    return (starts[-1] - starts[0]) / (ATTEMPTS - 1) - alone / ATTEMPTS


def starter(bench: Bench, events: int) -> Callable[[], None]:
    """Returns a job that runs one new record to its end, on a log of so many events."""
    folder = project(bench, f"start-{events}")
    shutil.copy(write_log(bench.scratch, batches, events), folder / ".unstall")

    def start() -> None:
        (folder / "queue.txt").write_text(f"task {time.time_ns()}")
        command = [str(bench.unstall), "run", "--queue", "queue.txt", "--trust-exit", "--", "true"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)

    return start


def night(bench: Bench, tasks: int, flags: list[str], bad: str, task_seconds: float) -> tuple[float, int]:
    """Runs a checklist in a repository. Returns the seconds taken, and the check's runs after the first."""
    folder, runs = project(bench, "night"), bench.empty_folder("run-night-checks") / "runs"
    (folder / "TODO.md").write_text("".join(f"- [ ] t{number}\n" for number in range(tasks)))
    run(["git", "init", "--quiet"], cwd=folder)
    check = f"echo >> {shlex.quote(str(runs))}; sleep {task_seconds / 10}; ! grep -s BAD *.txt"
    worker = ["sh", "-c", WORKER, "sh", bad, f"{task_seconds:g}"]
    command = [
        str(bench.unstall),
        "run",
        "--json",
        "--queue",
        "TODO.md",
        "--check",
        check,
        *flags,
        "--",
        *worker,
    ]
    began = time.perf_counter()
    ran = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    took = time.perf_counter() - began
    if json.loads(ran.stdout)["finished"] != tasks - bool(bad):
        raise RuntimeError(f"the run did not land its tasks: {ran.stderr!r}")
    return took, len(runs.read_text()) - 1


def check_runs(bench: Bench) -> Iterator[Row]:
    def count(tasks: int, bad: str) -> int:
        return night(bench, tasks, ["--batch", str(tasks), "--max-attempts", "1"], bad, 0)[1]

    yield Row("`run`: check runs for a clean batch of 8", count(8, ""), "one", 1, 1, "runs")
    for tasks in (8, 32):
        worst = max(count(tasks, f"t{place}") for place in (0, tasks // 2, tasks - 1))
        work = f"`run`: check runs for one bad change among {tasks}, first, middle or last"
        yield Row(work, worst, "log2(n) + 4", math.log2(tasks) + 4, 1, "runs")


def jobs(bench: Bench) -> Iterator[Row]:
    one, four, sixteen = (night(bench, TASKS, ["--jobs", str(n)], "", TASK_SECONDS)[0] for n in (1, 4, 16))
    work = f"`run --jobs 4`: {TASKS} tasks of {TASK_SECONDS:g} s, with a check of a tenth of that"
    yield Row(work, four, "one job", one, round(1 / 3.5, 3))
    yield Row("`run --jobs 16`: the same", sixteen, "one job", one, 1 / 10)


def overhead(bench: Bench) -> Iterator[Row]:
    records = [f"port function_{number:06}" for number in range(RECORDS)]

    folder = project(bench, "lines")
    (folder / "queue.txt").write_text("\n".join(records))
    finish_half(bench, folder, records)
    added = added_seconds(bench, folder, ["--queue", "queue.txt", "--trust-exit"], "true")
    yield Row("`run`: added to an attempt, 100,000 lines, half finished", added, "20 ms", ALLOWED_SECONDS, 1)

    folder = project(bench, "checks")
    (folder / "queue.txt").write_text("\n".join(records))
    finish_half(bench, folder, records)
    added = added_seconds(bench, folder, ["--queue", "queue.txt", "--batch", "12", "--check", ":"], ":", 13)
    yield Row("`run`: the same, with twelve checks", added, "20 ms", ALLOWED_SECONDS, 1)

    folder = project(bench, "checklist")
    (folder / "TODO.md").write_text("".join(map(LINE.format, range(RECORDS))))
    (folder / "next").write_text("0\n")
    added = added_seconds(bench, folder, ["--queue", "TODO.md", "--batch", "1"], TICK)
    yield Row("`run`: added to an attempt, checklist of 100,000", added, "20 ms", ALLOWED_SECONDS, 1)

    folder = project(bench, "repository")
    (folder / "TODO.md").write_text("".join(map(LINE.format, range(2 * ATTEMPTS))))
    (folder / "next").write_text("0\n")
    commit = "git add next; git -c user.name=A -c user.email=a@example.com commit -qm Task"
    run(["sh", "-c", f"git init -q; {commit}"], cwd=folder)
    added = added_seconds(bench, folder, ["--queue", "TODO.md", "--batch", "1"], TICK)
    (theirs,) = side_by_side(lambda: run(["sh", "-c", f"echo >> next; {commit}"], cwd=folder), rounds=19)
    yield Row(
        "`run`: added to an attempt, in git, all in one file",
        added,
        "`git add` and `git commit`",
        theirs,
        None,
    )

    def peak(megabytes: int) -> float:
        folder = project(bench, "flood")
        (folder / "queue.txt").write_text("flood\n")
        worker = f"yes 'Compiling module 12345 of the project' | head -c {megabytes}000000"
        flags = ["--queue", "queue.txt", "--trust-exit"]
        return peak_megabytes([bench.unstall, "run", *flags, "--", "sh", "-c", worker], cwd=folder)

    yield Row("`run`: peak memory, 1 GB of output", peak(1000), "100 MB of output", peak(100), 1.5, "MB")


def measure(bench: Bench) -> Iterator[Row]:
    long, short = side_by_side(starter(bench, 1_000_000), starter(bench, 100))
    yield Row("`run` of one record, a million events", long, "a hundred events", short, 1.5)
    yield from overhead(bench)
    yield from check_runs(bench)
    yield from jobs(bench)
