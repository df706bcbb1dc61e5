"""Runs the benchmarks and prints their table. `bench/run` builds and installs what it needs."""

from __future__ import annotations

import argparse
import importlib
import tempfile
from pathlib import Path

from harness import ROOT, Bench, Row

SUITES: list[str] = [
    "core",
    "diagnose",
    "report",
    "run",
    "steering",
    "tree",
    "planner",
    "queues",
    "python",
    "postgres",
]


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{value:.3g} {unit}" if value < 100 else f"{value:,.0f} {unit}"


def line(row: Row) -> str:
    ratio = row.ours / row.theirs
    target = "" if row.limit is None else f"{row.limit:g}" + ("" if ratio <= row.limit else " **missed**")
    ours, theirs = amount(row.ours, row.unit), amount(row.theirs, row.unit)
    return f"| {row.work} | {ours} | {row.beside} | {theirs} | {ratio:.2f} | {target} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all"
    )
    parser.add_argument("--unstall", type=Path, default=ROOT / "target" / "release" / "unstall")
    parser.add_argument(
        "--scratch", type=Path, help="a folder on a real disk, in which logs are kept for reuse"
    )
    parser.add_argument("--failures", type=Path, help="a corpus of failed output, for `diagnose`")
    parser.add_argument("--agents", type=Path, help="a corpus of agents' transcripts, for `report`")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as temporary:
        scratch = (args.scratch or Path(temporary)).resolve()
        bench = Bench(args.unstall.resolve(), scratch, args.failures, args.agents)
        for suite in args.suites or SUITES:
            print(f"\n### {suite}\n\n| Work | Unstall | Beside | Its figure | Ratio | Target |")
            print("| --- | --: | --- | --: | --: | --: |")
            for row in importlib.import_module(suite).measure(bench):
                print(line(row), flush=True)


if __name__ == "__main__":
    main()
