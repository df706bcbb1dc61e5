"""A snapshot of a large working tree, beside `git status`."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Bench, Row, run, side_by_side

FOLDERS = 2_000
FILES_IN_EACH = 50


def measure(bench: Bench) -> Iterator[Row]:
    root = repository(bench)
    example = bench.unstall.parent / "examples" / "snapshots"

    def status() -> None:
        run(["git", "status", "--porcelain"], cwd=root)

    def edit() -> None:
        for name in ("0/0/0.txt", "1/1/1.txt", "new.txt"):
            with (root / name).open("a") as file:
                file.write("more\n")

    with subprocess.Popen([example], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def snapshot() -> None:
            assert child.stdin and child.stdout
            child.stdin.write(b"\n")
            child.stdin.flush()
            assert child.stdout.readline()

        def row(work: str, ours: Callable[[], None], limit: float | None) -> Row:
            took, theirs = side_by_side(ours, status, rounds=9)
            return Row(
                f"snapshot {FOLDERS * FILES_IN_EACH:,} files, {work}", took, "git status", theirs, limit
            )

        def edit_and_snapshot() -> None:
            edit()
            snapshot()

        def first_snapshot() -> None:
            subprocess.run([example], cwd=root, input=b"\n", stdout=subprocess.DEVNULL, check=True)

        yield row("none changed", snapshot, 2.0)
        yield row("three changed", edit_and_snapshot, 2.0)
        yield row("the first of a run", first_snapshot, None)


def repository(bench: Bench) -> Path:
    root = bench.empty_folder("tree")
    for number in range(FOLDERS):
        folder = root / str(number % 40) / str(number)
        folder.mkdir(parents=True)
        for name in range(FILES_IN_EACH):
            (folder / f"{name}.txt").write_text(f"{name}\n")
    (root / ".gitignore").write_text("/build/\n*.o\n*.log\nnode_modules\n")
    # Git reads a file again and again while it is as new as the index.
    time.sleep(1)
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgSign=false"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Files"]):
        run([*git, *command], cwd=root)
    return root
