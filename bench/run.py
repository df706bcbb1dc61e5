"""What `unstall run` adds to an attempt on a long queue, and its memory under a flood of output."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from harness import Bench, Row, peak_megabytes, run

RECORDS: int = 100_000
ATTEMPTS: int = 200
ALLOWED_SECONDS: float = 0.020
LINE: str = "- [ ] port function_{:06}\n"
# Ticks the box of the record that comes after those it has done, in place, as an agent's edit would.
TICK: str = (
    "read n < next; echo $((n + 1)) > next;"
    f"printf x | dd of=TODO.md bs=1 seek=$((n * {len(LINE.format(0))} + 3)) conv=notrunc 2> /dev/null"
)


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


def measure(bench: Bench) -> Iterator[Row]:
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

    def peak(megabytes: int) -> float:
        folder = project(bench, "flood")
        (folder / "queue.txt").write_text("flood\n")
        worker = f"yes 'Compiling module 12345 of the project' | head -c {megabytes}000000"
        flags = ["--queue", "queue.txt", "--trust-exit"]
        return peak_megabytes([bench.unstall, "run", *flags, "--", "sh", "-c", worker], cwd=folder)

    yield Row("`run`: peak memory, 1 GB of output", peak(1000), "100 MB of output", peak(100), 1.5, "MB")
