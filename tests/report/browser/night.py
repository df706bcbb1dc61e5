"""Makes up a night's log. The attempts are invented, and `unstall plan` makes the decisions."""

from __future__ import annotations

import json
import os
import random
import subprocess
from pathlib import Path

ROOT: Path = Path(__file__).resolve().parents[3]
TARGET: Path = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
UNSTALL: Path = TARGET / "debug/unstall"
SCREENSHOTS: Path = TARGET / "screenshots"
# 2026-01-01 22:00 UTC.
START: float = 1_767_304_800.0
WORKERS: list[str] = ["worker-1", "worker-2", "worker-3"]
MODULES: list[str] = ["lexer", "parser", "types", "borrow", "lower", "inline", "codegen", "link"]
QUEUE: list[str] = [f"{module}/{number:02}" for module in MODULES for number in range(1, 25)]
HARD: dict[str, str] = {
    "lexer/20": "error[E0308]: mismatched types in lexer/20: expected `Span`, found `usize`",
    "types/05": "test types/05 failed: unification does not end on a recursive alias",
}


def at(seconds: float, kind: str, /, **fields: object) -> dict[str, object]:
    """Returns an event, this long after the night's start."""
    return {"type": kind, "at": START + seconds, **fields}


class Attempt:
    """Writes one attempt's events, as its clock advances."""

    def __init__(self, worker: str, at: float, chance: random.Random) -> None:
        self.worker, self.at, self.chance = worker, at, chance
        self.lines: list[str] = []

    def log(self, kind: str, **fields: object) -> None:
        self.lines.append(json.dumps({"type": kind, "at": self.at, "worker": self.worker, **fields}) + "\n")

    def spend(self, phase: str, seconds: float) -> None:
        self.log("phase", name=phase)
        self.at += seconds * self.chance.uniform(0.5, 1.5)

    def work_on(self, records: list[str]) -> None:
        self.log("handoff", records=records)
        size = 0.4 + len(records) / 12
        self.spend("firstActivityWait", 35)
        self.spend("initialDecision", 20 * size)
        self.spend("sourceReadCommands", 3)
        self.spend("postReadInterval", 60 * size)
        if self.chance.random() < 0.25:
            wait = self.chance.uniform(30, 240)
            self.log("providerWait", seconds=wait, reason="429: rate limit of 30,000 tokens a minute")
            self.at += wait
        if self.chance.random() < 0.06:
            self.at += 120
            return self.log("stop", outcome="idle")
        for phase, seconds in [("editing", 14), ("otherDecision", 30), ("builds", 40)]:
            self.spend(phase, seconds * size)
        cost = round(0.3 * size, 2)
        if hard := [record for record in records if record in HARD]:
            diagnosis = {"error": HARD[hard[0]], "fingerprint": hard[0]}
            return self.log("stop", outcome="failed", blamed=hard, diagnosis=diagnosis, costUsd=cost)
        self.log("receipt", records=records, ok=True)
        self.log("stop", outcome="done", costUsd=cost)


def write_night(log: Path) -> None:
    """Writes a log in which three workers get through a queue with two hard records."""
    chance = random.Random(3)
    free_at = {worker: START + 20 * index for index, worker in enumerate(WORKERS)}
    while free_at:
        worker = min(free_at, key=free_at.__getitem__)
        now = free_at.pop(worker)
        command = [str(UNSTALL), "--log", str(log), "--json", "plan", "--queue", "-", "--batch", "12"]
        command += ["--worker", worker, "--at", str(now)]
        plan = json.loads(subprocess.check_output(command, input="\n".join(QUEUE), text=True))
        if plan["next"] == "work":
            attempt = Attempt(worker, now + 1, chance)
            attempt.work_on(plan["selected"])
            with log.open("a") as file:
                file.writelines(attempt.lines)
            free_at[worker] = attempt.at + 3
