"""Plays whole nights under `unstall run` and two shell loops, and prints the tables of `docs/nights.md`."""

from __future__ import annotations

import argparse
import json
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from agent import QUEUE, read, source
from scenarios import HELD_OUT, TUNING, Scenario

HERE: Path = Path(__file__).resolve().parent
SETS: dict[str, list[Scenario]] = {"held-out": HELD_OUT, "tuning": TUNING}


@dataclass(frozen=True)
class Result:
    """What one or more nights came to."""

    minutes: float = 0
    # The minutes beyond the own cost of the tasks that were truly finished.
    waste: float = 0
    finished: int = 0
    falsely_ticked: int = 0

    def __add__(self, other: Result) -> Result:
        return Result(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


def draw_world(scenario: Scenario, seed: int) -> dict[str, Any]:
    key = f"{scenario.name} {seed}"
    rng = random.Random(key)
    tasks = {}
    for number in range(scenario.tasks):
        cost = scenario.cost * rng.lognormvariate(-(scenario.scatter**2) / 2, scenario.scatter)
        tasks[f"feature_{number:03}"] = {
            # Every task fits in a conversation of its own.
            "cost": min(cost, 0.9 * scenario.context),
            "hopeless": rng.random() < scenario.hopeless,
            "asks": rng.random() < scenario.questions,
            "overlaps": rng.random() < scenario.overlap,
            "varies": rng.random() < scenario.varies,
            "needs": f"feature_{rng.randrange(max(0, number - 3), number):03}"
            if number > 0 and rng.random() < scenario.builds_on
            else None,
            "tries": 0,
            "botched": False,
        }
    return {
        "scenario": scenario,
        "seed": key,
        "tasks": tasks,
        "sessions": {},
        "minutes": {},
        "since_limit": 0,
    }


def play(command: list[str], scenario: Scenario, seed: int, folder: Path) -> Result:
    """Runs `command` in a new repository under `folder`, with the scripted agent as its `claude`."""
    repo, state, claude = folder / "repo", folder / "world.json", folder / "bin" / "claude"
    world = draw_world(scenario, seed)
    (repo / "src").mkdir(parents=True)
    (repo / "src" / "index.txt").touch()
    (repo / QUEUE).write_text("".join(f"- [ ] Implement {name}\n" for name in world["tasks"]))
    shutil.copy(HERE / "check.sh", repo)
    state.write_text(json.dumps(world))
    claude.parent.mkdir()
    agent = shlex.join([sys.executable, "-S", str(HERE / "agent.py"), str(state)])
    claude.write_text(f'#!/bin/sh\nexec {agent} "$@"\n')
    claude.chmod(0o755)
    (folder / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")

    env = {"PATH": f"{claude.parent}:/usr/bin:/bin", "HOME": str(folder)}
    run = partial(subprocess.run, cwd=repo, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    run(["sh", "-c", "git init -q && git add -A && git commit -qm Start"], check=True)
    ended = run(command, timeout=600)
    # With 3, `unstall run` leaves tasks to a person.
    if ended.returncode not in (0, 3):
        print(f"{scenario.name}, seed {seed}: exit code {ended.returncode}\n{ended.stdout}", file=sys.stderr)

    minutes = sum(json.loads(state.read_text())["minutes"].values())
    ticked = [name for name in world["tasks"] if f"[x] Implement {name}" in read(str(repo / QUEUE))]
    finished = [name for name in ticked if read(str(repo / source(name))).startswith("ok")]
    own_cost = sum(world["tasks"][name]["cost"] for name in finished)
    return Result(minutes, minutes - own_cost, len(finished), len(ticked) - len(finished))


def commands(unstall: Path) -> list[list[str]]:
    ours = [str(unstall), "run", "--queue", QUEUE, "--check", "./check.sh", "--agent", "claude"]
    return [ours, [str(HERE / "careful.sh")], [str(HERE / "plain.sh")]]


def nights(unstall: Path, seeds: range, scenario: Scenario) -> list[Result]:
    """Returns each loop's results, summed over the seeds."""

    def night(command: list[str], seed: int) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            return play(command, scenario, seed, Path(folder))

    return [sum((night(command, seed) for seed in seeds), Result()) for command in commands(unstall)]


def row(name: str, results: list[Result], count: int) -> str:
    ours, careful, _ = results
    cells = [
        name,
        " / ".join(f"{it.waste / count:.0f}" for it in results),
        f"{ours.waste / careful.waste:.2f}",
        f"{ours.minutes / careful.minutes:.2f}",
        " / ".join(str(it.finished) for it in results),
        " / ".join(str(it.falsely_ticked) for it in results),
    ]
    return f"| {' | '.join(cells)} |"


def table(unstall: Path, scenarios: list[Scenario], seeds: range, jobs: int) -> Iterator[str]:
    yield "| Scenario | Waste a night | Waste ratio | Time ratio | Finished | Falsely ticked |"
    yield "| --- |" + " --: |" * 5
    totals = [Result()] * 3
    with ThreadPoolExecutor(jobs) as pool:
        for scenario, results in zip(
            scenarios, pool.map(partial(nights, unstall, seeds), scenarios), strict=True
        ):
            totals = [total + result for total, result in zip(totals, results, strict=True)]
            yield row(scenario.name, results, len(seeds))
    yield row("**All**", totals, len(seeds) * len(scenarios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--unstall", type=Path, default=HERE.parent.parent / "target" / "debug" / "unstall")
    parser.add_argument("--seeds", type=int, default=10, help="nights of each scenario (default: 10)")
    parser.add_argument("--jobs", type=int, default=4, help="nights at a time (default: 4)")
    args = parser.parse_args()
    print("Cells with three figures give `unstall run` / the careful loop / the plain loop.\n")
    for line in table(args.unstall.resolve(), SETS[args.set], range(args.seeds), args.jobs):
        print(line, flush=True)


if __name__ == "__main__":
    main()
