"""How soon `status`, `logs` and `diff` answer on a long log."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from functools import partial

from harness import Bench, Row, run, side_by_side
from logs import batches, write_log

EVENTS: int = 1_000_000
TASKS: int = 100
ALLOWED_SECONDS: float = 0.050
# Makes one change, and ticks the first open box.
WORKER: str = r"echo $$ | tee -a notes.txt; sed -i '0,/\[ \]/s//[x]/' TODO.md"


def measure(bench: Bench) -> Iterator[Row]:
    folder = bench.empty_folder("steering")
    (folder / ".unstall").mkdir()
    shutil.copy(write_log(bench.scratch, batches, EVENTS), folder / ".unstall")
    (folder / "TODO.md").write_text("".join(f"- [ ] Port function {n:03}\n" for n in range(TASKS)))
    run(["git", "init", "-q"], cwd=folder)

    def row(command: list[str], where: str) -> Row:
        (took,) = side_by_side(partial(run, [bench.unstall, *command], cwd=folder), rounds=9)
        return Row(f"`{' '.join(command)}`, {where}", took, "the limit", ALLOWED_SECONDS, 1)

    yield row(["status"], "a million events of another scheduler")
    run([bench.unstall, "run", "TODO.md", "--batch", "1", "--", "sh", "-c", WORKER], cwd=folder)
    for command in (["status"], ["status", "--json"], ["logs"], ["logs", "042"], ["diff", "042"]):
        yield row(command, f"the same with a run of {TASKS} tasks")
