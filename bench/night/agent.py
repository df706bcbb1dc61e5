"""A scripted `claude`: it works on a real repository, and counts the minutes that a model would have taken.

It knows its prompt, the repository and its own conversation. The file in its first argument holds the rest of
the world: what each task is like, and the minutes so far. A task's nth try has the same luck under any loop.
"""

from __future__ import annotations

import json
import os
import random
import re
import sys
import time
from typing import Any

from scenarios import Scenario

# Shares of a task's cost: to mend a botch in the tree, to see that it is done, or to find that it cannot be.
MEND, CONFIRM, ASK = 0.4, 0.1, 0.2
# The share of half-done work that another conversation can use.
SALVAGE = 0.5
# The added chance of botching again, when mending a botch or redoing one without having been shown its error.
STUBBORN = 0.2
# The chances of ending the conversation at a question, and of noticing what another task has left broken.
STOPS_TO_ASK, NOTICES = 0.5, 0.5

QUEUE, INDEX = "TODO.md", "src/index.txt"
OPEN_BOX = re.compile(r"^\s*- \[ \] .*?(feature_\d+)", re.MULTILINE)


class Cut(Exception):
    """The conversation cannot go on. The argument is the client's `api_error`."""


def read(path: str) -> str:
    if not os.path.exists(path):
        return ""
    with open(path) as file:
        return file.read()


def write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def source(task: str) -> str:
    """Returns a task's file, whose name does not give the task away."""
    return f"src/{task[-3:].translate(str.maketrans('0123456789', 'abcdefghij'))}.txt"


class Conversation:
    def __init__(self, world: dict[str, Any], prompt: str, session: str | None) -> None:
        self.world, self.prompt, self.scenario = world, prompt, Scenario(*world["scenario"])
        self.session = session or f"00000000-0000-4000-8000-{len(world['sessions']):012}"
        self.memory = world["sessions"].setdefault(self.session, {"used": 0.0, "tasks": [], "halfway": None})
        self.spend(
            "resumes" if session else "starts", self.scenario.start * (self.scenario.resume if session else 1)
        )
        self.questions: list[str] = []
        self.remarks: list[str] = []
        self.unticked: list[str] = []
        self.ticks_late = self.luck(self.session, "late") < self.scenario.late_ticks

    def luck(self, *keys: object) -> float:
        return random.Random(repr((self.world["seed"], keys))).random()

    def spend(self, purpose: str, minutes: float) -> None:
        self.world["minutes"][purpose] = self.world["minutes"].get(purpose, 0.0) + minutes

    def say(self, kind: str, **fields: object) -> None:
        print(json.dumps({"type": kind, **fields, "session_id": self.session}), flush=True)

    def reply(self, text: str, model: str = "scripted", **fields: object) -> None:
        content = [{"type": "text", "text": text}]
        self.say("assistant", message={"model": model, "role": "assistant", "content": content}, **fields)

    def run(self) -> int:
        self.say("system", subtype="init", cwd=os.getcwd())
        try:
            self.work()
        except Cut as cut:
            return self.fail(cut.args[0])
        if self.unticked:
            self.tick(self.unticked)
        mark = "BLOCKED: " if "BLOCKED:" in self.prompt else ""
        asked = [f"{mark}Should {task} keep the old format or use the new one?" for task in self.questions]
        text = "\n".join(self.remarks + asked) or "Done."
        self.reply(text)
        self.say("result", subtype="success", is_error=False, result=text, terminal_reason="completed")
        return 0

    def fail(self, error: str) -> int:
        text, status, kind, reason = "Prompt is too long", 400, "invalid_request", error
        if error == "usage_limit_reached":
            text, status, kind, reason = "You've hit your 5-hour limit", 429, "rate_limit", "api_error"
            self.say(
                "rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": int(time.time()) + 1}
            )
        self.reply(
            text,
            "<synthetic>",
            error=kind,
            is_api_error_message=True,
            api_error_status=status,
            api_error=error,
        )
        self.say(
            "result",
            subtype="success",
            is_error=True,
            result=text,
            api_error_status=status,
            terminal_reason=reason,
        )
        return 1

    def work(self) -> None:
        still_open = OPEN_BOX.findall(read(QUEUE))
        wants_next = "next task" in self.prompt and not OPEN_BOX.search(self.prompt)
        self.memory["tasks"] = OPEN_BOX.findall(self.prompt) or self.memory["tasks"]
        tasks = still_open if wants_next else [task for task in self.memory["tasks"] if task in still_open]
        for other in self.world["tasks"]:
            is_red = other not in still_open and read(source(other)).startswith("error")
            if is_red and self.luck(self.session, other) < NOTICES:
                self.attempt(other)
        for task in tasks:
            self.reply(f"Working on {task}.")
            needed = self.world["tasks"][task]["needs"]
            if needed and not read(source(needed)):
                self.labour("looking", ASK * self.world["tasks"][task]["cost"])
                self.remarks.append(f"{task} needs {needed}, which is not there.")
                if wants_next:
                    return
                continue
            if not self.attempt(task):
                self.questions.append(task)
                if self.luck(self.session, task, "stops") < STOPS_TO_ASK:
                    return
                continue
            if self.ticks_late:
                self.unticked.append(task)
            else:
                self.tick([task])
            if wants_next or self.luck(self.session, task, "quits") < self.scenario.quits:
                return

    def attempt(self, name: str) -> bool:
        """Works on a task, and says whether the agent believes it done."""
        task, found = self.world["tasks"][name], read(source(name))
        if task["asks"]:
            self.labour("questions", ASK * task["cost"])
            return False
        if found.startswith("ok"):
            self.labour("confirming", CONFIRM * task["cost"])
        elif not found and self.luck(name, task["tries"], "skip") < self.scenario.skip:
            self.labour("skipping", CONFIRM * task["cost"])
            task["tries"] += 1
            return True
        else:
            self.build(name, found)
        if task["overlaps"] or "<<<<<<<" in read(INDEX):
            entries = dict.fromkeys(re.findall(r"feature_\d+", read(INDEX)) + [name] * task["overlaps"])
            write(INDEX, "".join(f"{entry}\n" for entry in entries))
        return True

    def build(self, name: str, found: str) -> None:
        task, is_mending = self.world["tasks"][name], "wrong result" in found
        done = 1 - MEND if is_mending else 0.0
        if unfinished := re.search(r"unfinished at ([\d.]+)", found):
            done = float(unfinished[1]) * (1 if self.memory["halfway"] == name else SALVAGE)
        before = self.memory["used"]
        try:
            self.labour("mending" if is_mending else "building", (1 - done) * task["cost"])
        except Cut:
            done += (self.memory["used"] - before) / task["cost"]
            if done > 0 and not is_mending:
                self.memory["halfway"] = name
                write(source(name), f"error: {name} is unfinished at {done:.4f}\n")
            raise
        is_blind = task["botched"] and f"{name} gives a wrong result" not in self.prompt
        chance = (
            self.scenario.botch + self.scenario.tiring * before / 60 + STUBBORN * (is_mending or is_blind)
        )
        task["botched"] = task["hopeless"] or self.luck(name, task["tries"], "botch") < chance
        task["tries"] += 1
        how = f", off by {task['tries']}" if task["varies"] else ""
        text = (
            f"error: {name} gives a wrong result{how}\ntry {task['tries']}\n" if task["botched"] else "ok\n"
        )
        write(source(name), text + (f"needs {source(task['needs'])}\n" if task["needs"] else ""))

    def labour(self, purpose: str, minutes: float) -> None:
        """Spends minutes, or as many as the context and the usage limit leave."""
        room = {
            "prompt_too_long": self.scenario.context - self.memory["used"],
            "usage_limit_reached": self.scenario.limit - self.world["since_limit"],
        }
        nearest = min(room, key=room.__getitem__)
        spent = min(minutes, room[nearest])
        self.spend(purpose, spent)
        self.memory["used"] += spent
        self.world["since_limit"] += spent
        if spent < minutes:
            if nearest == "usage_limit_reached":
                self.world["since_limit"] = 0.0
            raise Cut(nearest)

    def tick(self, tasks: list[str]) -> None:
        log = os.environ.get("UNSTALL_LOG")
        changes = read(log).count('"type":"change"') if log else 0
        write(f"{QUEUE}.new", re.sub(rf"\[ \](?= .*({'|'.join(tasks)}))", "[x]", read(QUEUE)))
        os.replace(f"{QUEUE}.new", QUEUE)
        # A real agent's next edit comes long after the snapshot of this one.
        deadline = time.monotonic() + 10
        while log and read(log).count('"type":"change"') == changes and time.monotonic() < deadline:
            time.sleep(0.02)


def main() -> int:
    path, *options = sys.argv[1:]
    world = json.loads(read(path))
    session = options[options.index("--resume") + 1] if "--resume" in options else None
    if "--continue" in options:
        session = max(world["sessions"])
    status = Conversation(world, sys.stdin.read(), session).run()
    write(path, json.dumps(world))
    return status


if __name__ == "__main__":
    sys.exit(main())
