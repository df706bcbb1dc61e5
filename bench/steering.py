"""How soon the commands around a night answer: after a short one, and after a long one on a long log."""

from __future__ import annotations

import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Command, Row, run, side_by_side
from logs import batches, write_log

EVENTS: int = 1_000_000
SHORT_NIGHT, LONG_NIGHT = 10, 500
# Makes one change, and ticks the first open box.
WORKER: str = r"echo $$ | tee -a notes.txt; sed -i '0,/\[ \]/s//[x]/' TODO.md"
ALLOWED_SECONDS: float = 0.050
# The commands of one entry are timed together, since the last undoes the others.
QUICK: list[list[str]] = [
    ["status"],
    ["status --json"],
    ["logs"],
    ["logs 007"],
    ["diff 007"],
    ["tasks TODO.md"],
    ["run TODO.md --dry-run -- true"],
    ["hint Spare hurry"],
    ["skip Spare", "accept Spare", "retry Spare"],
]


def morning(bench: Bench, tasks: int, events: int) -> Path:
    """Returns a repository after a night of `tasks`, on a log that already had so many `events`."""
    folder = bench.empty_folder(f"steering-{tasks}")
    (folder / ".unstall").mkdir()
    shutil.copy(write_log(bench.scratch, batches, events), folder / ".unstall")
    (folder / "TODO.md").write_text("".join(f"- [ ] Port function {n:03}\n" for n in range(tasks)))
    run(["git", "init", "-q"], cwd=folder)
    run([bench.unstall, "run", "TODO.md", "--batch", "1", "--", "sh", "-c", WORKER], cwd=folder)
    with open(folder / "TODO.md", "a") as queue:
        queue.write("- [ ] Spare task\n")
    return folder


def stop_seconds(bench: Bench, folder: Path) -> float:
    """Times `stop` on a run whose worker is at work, since it has nothing to write otherwise."""
    busy = folder.with_suffix(".busy")
    command: Command = [bench.unstall, "run", "TODO.md", "--", "sh", "-c", 'touch "$0"; sleep 600', busy]
    busy.unlink(missing_ok=True)
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as night:
        while not busy.exists():
            if night.poll() is not None:
                raise RuntimeError("the run ended before its worker began")
            time.sleep(0.05)
        (took,) = side_by_side(partial(run, [bench.unstall, "stop"], cwd=folder), rounds=9)
        night.terminate()
    return took


def measure(bench: Bench) -> Iterator[Row]:
    def call(folder: Path, *commands: str) -> None:
        for command in commands:
            run([bench.unstall, *command.split()], cwd=folder)

    def init(folder: Path) -> None:
        call(folder, "init --agent codex --check true")
        (folder / "unstall.toml").unlink()

    long, short = morning(bench, LONG_NIGHT, EVENTS), morning(bench, SHORT_NIGHT, 10)
    for folder, night in ((short, "short"), (long, "long")):
        (took,) = side_by_side(partial(init, folder), rounds=9)
        yield Row(f"`init`, {night} night", took, "the limit", ALLOWED_SECONDS, 1)
        for commands in QUICK:
            (took,) = side_by_side(partial(call, folder, *commands), rounds=9)
            work = ", ".join(f"`{command}`" for command in commands)
            yield Row(f"{work}, {night} night", took / len(commands), "the limit", ALLOWED_SECONDS, 1)
        yield Row(f"`stop`, {night} night", stop_seconds(bench, folder), "the limit", ALLOWED_SECONDS, 1)
        page, text = side_by_side(
            *(partial(call, folder, it) for it in ("report --html page.html", "report"))
        )
        yield Row(f"`report --html`, {night} night", page, "`report`", text, None)
