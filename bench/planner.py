"""The learning planner: its simulated waste beside other planners, and what it adds to `plan`.

Run by itself, it reads the simulator's JSON from stdin, prints the tables of `docs/planner.md` and draws
that page's plot.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from html import escape
from statistics import mean

from harness import ROOT, Bench, Row, run, side_by_side
from logs import batches, write_log

SETS: dict[str, str] = {
    "heldOut": "Held out",
    "landing": "Held out, with landing",
    "drawn": "Drawn, 50 to 300 records",
    "short": "Drawn, 5 to 20 records",
    "tuning": "Tuned on",
}
PEERS: list[str] = ["One at a time", "Halving", "AIMD", "`--batch 12`"]
CAUSES: list[str] = [
    "More starts",
    "Random failures",
    "Finding the limit",
    "Running out later",
    "Bad records in a batch",
    "Bad records alone",
]


@dataclass(frozen=True)
class Score:
    """Each planner's waste in one scenario, in percent."""

    scenario: str
    auto: float
    causes: list[float]
    peers: list[float]
    left_stuck: int

    @property
    def best_peer(self) -> float:
        return min(self.peers)

    @property
    def time_ratio(self) -> float:
        return (100 + self.auto) / (100 + self.best_peer)


def percent(shares: list[float]) -> list[float]:
    return [100 * share for share in shares]


def read_scores(text: str) -> dict[str, list[Score]]:
    sets = json.loads(text)
    return {
        title: [
            Score(
                it["scenario"], 100 * it["auto"], percent(it["causes"]), percent(it["peers"]), it["leftStuck"]
            )
            for it in sets[key]
        ]
        for key, title in SETS.items()
    }


def mean_wastes(scores: list[Score]) -> tuple[float, float]:
    return mean(score.auto for score in scores), mean(score.best_peer for score in scores)


def measure(bench: Bench) -> Iterator[Row]:
    simulated = subprocess.check_output([bench.unstall.parent / "examples" / "simulate"], text=True)
    for title, scores in read_scores(simulated).items():
        ours, theirs = mean_wastes(scores)
        yield Row(
            f"Simulated waste, scenarios {title.lower()}", ours, "each one's best peer", theirs, 0.5, "%"
        )

    folder = bench.empty_folder("planner")
    log, queue = folder / "events.jsonl", folder / "queue.jsonl"
    shutil.copy(write_log(bench.scratch, batches, 1_000_000), log)
    queue.write_text("".join(f'{{"id":"new{number}","group":"g{number % 8}"}}\n' for number in range(500)))
    plans = [
        [str(bench.unstall), "--log", str(log), "plan", "--queue", str(queue), "--batch", size]
        for size in ("auto", "12")
    ]
    ours, theirs = side_by_side(*(partial(run, plan) for plan in plans), rounds=100)
    yield Row("`plan --batch auto`, a queue of 500, a million events", ours, "`--batch 12`", theirs, None)


def summary(sets: dict[str, list[Score]]) -> Iterator[str]:
    yield "| Scenarios | `auto` | Best peer | Ratio | Over 5% slower than the best peer | Left stuck |"
    yield "| --- | --: | --: | --: | --: | --: |"
    for title, scores in sets.items():
        ours, theirs = mean_wastes(scores)
        slower = sum(score.time_ratio > 1.05 for score in scores)
        stuck = sum(score.left_stuck for score in scores)
        wastes = f"{ours:.1f}% | {theirs:.1f}% | {ours / theirs:.2f}"
        yield f"| {title} | {wastes} | {slower} of {len(scores)} | {stuck} |"


def causes(sets: dict[str, list[Score]]) -> Iterator[str]:
    yield f"| Points of `auto`'s waste | {' | '.join(CAUSES)} |"
    yield "| --- |" + " --: |" * len(CAUSES)
    for title, scores in sets.items():
        columns = zip(*(score.causes for score in scores), strict=True)
        yield f"| {title} | {' | '.join(f'{mean(column):.1f}' for column in columns)} |"


def table(title: str, scores: list[Score]) -> Iterator[str]:
    yield f"| {title} | `auto` | {' | '.join(PEERS)} |"
    yield "| --- |" + " --: |" * (1 + len(PEERS))
    for score in scores:
        wastes = [score.auto, *score.peers]
        cells = (f"**{round(waste)}%**" if waste == min(wastes) else f"{round(waste)}%" for waste in wastes)
        yield f"| {score.scenario} | {' | '.join(cells)} |"


def plot(scores: list[Score]) -> Iterator[str]:
    """Yields an SVG with a pair of bars for each scenario."""
    left, width, top, step = 210, 470, 62, 32
    scale = width / max(max(score.auto, score.best_peer) for score in scores)
    colours = {"--batch auto": "#0969da", "best peer": "#afb8c1"}
    size = f'width="{left + width + 50}" height="{top + step * len(scores) + 6}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    yield f'<rect {size} fill="#fff"/>'
    title = "Simulation, held-out scenarios: worker time beyond a clairvoyant planner's"
    yield f'<text x="12" y="22" font-size="14" font-weight="bold">{title}</text>'
    for place, (name, colour) in enumerate(colours.items()):
        x = left + 120 * place
        yield f'<rect x="{x}" y="36" width="12" height="12" fill="{colour}"/>'
        yield f'<text x="{x + 17}" y="46">{name}</text>'
    for row, score in enumerate(sorted(scores, key=lambda score: -score.best_peer)):
        y = top + step * row
        yield f'<text x="{left - 8}" y="{y + 16}" text-anchor="end">{escape(score.scenario)}</text>'
        for offset, waste, colour in zip(
            (0, 13), (score.auto, score.best_peer), colours.values(), strict=True
        ):
            length = max(1, round(waste * scale))
            yield f'<rect x="{left}" y="{y + offset}" width="{length}" height="12" fill="{colour}"/>'
            yield f'<text x="{left + length + 4}" y="{y + offset + 10}" font-size="11">{round(waste)}%</text>'
    yield "</svg>"


def main() -> None:
    sets = read_scores(sys.stdin.read())
    listed = [SETS["heldOut"], SETS["landing"]]
    for lines in (summary(sets), causes(sets), *(table(title, sets[title]) for title in listed)):
        print("\n".join(lines), end="\n\n")
    (ROOT / "docs" / "planner.svg").write_text("\n".join(plot(sets[SETS["heldOut"]])) + "\n")


if __name__ == "__main__":
    main()
