"""What every benchmark shares: the binary, a scratch folder, timing and the result row."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT: Path = Path(__file__).resolve().parent.parent
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Bench:
    """Where things are. Each benchmark module has `measure(bench) -> Iterator[Row]`."""

    unstall: Path
    scratch: Path
    failures: Path | None = None
    agents: Path | None = None

    def empty_folder(self, name: str) -> Path:
        """Returns a folder under `scratch`, without what an earlier run left there."""
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        (self.scratch / name).mkdir(parents=True)
        return self.scratch / name


@dataclass(frozen=True)
class Row:
    """One comparison. The target is met when `ours / theirs` is at most `limit`."""

    work: str
    ours: float
    beside: str
    theirs: float
    limit: float | None
    unit: str = "s"


def run(command: Command, cwd: Path | None = None, stdin: Path | None = None) -> None:
    """Runs a command that must succeed, and discards its output."""
    with open(stdin or os.devnull, "rb") as source:
        subprocess.run(command, cwd=cwd, stdin=source, stdout=subprocess.DEVNULL, check=True)


def side_by_side(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Returns each job's median seconds. Jobs take turns, after one round that warms caches."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def peak_megabytes(command: Command, cwd: Path | None = None, stdin: Path | None = None) -> float:
    """Returns a command's peak resident memory. GNU time keeps this process's own out of it."""
    with open(stdin or os.devnull, "rb") as source:
        timed: Command = ["/usr/bin/time", "-f", "%M", *command]
        done = subprocess.run(
            timed, cwd=cwd, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
    return int(done.stderr.split()[-1]) * 1024 / 1e6
