"""Stands in for Claude Code in a real run: it edits a small project, and prints that agent's stream."""

from __future__ import annotations

import json
import os
import sys
import time
import uuid
from pathlib import Path

# For each task, the file that it writes and the body of that file's function.
WORK: dict[str, tuple[str, str]] = {
    "Count words": ("words", "len(text.split())"),
    "Strip trailing spaces": ("strip", '"\\n".join(line.rstrip() for line in text.splitlines())'),
    "Parse nested comments": ("comments", 'text.partition("*/")[2]'),
    "Make slugs from titles": ("slugs", '"-".join(text.lower().split())'),
    "Drop the old tokenizer": ("tokens", "text.split()"),
    "Expand tabs": ("tabs", "text.expandtabs(4)"),
    "Quote a reply": ("quote", '"".join("> " + line for line in text.splitlines(True))'),
    "Find the longest line": ("longest", "max(text.splitlines(), key=len)"),
}
# The botched task's own test.
NESTED: str = """import unittest

from comments import apply


class Comments(unittest.TestCase):
    def test_nested(self):
        self.assertEqual(apply("/* a /* b */ c */d"), "d")
"""
# Seconds. The picture in the manual is of a slower night than the tests need.
PACE: float = float(os.environ.get("AGENT_PACE", "0.05"))
SESSION: str = sys.argv[sys.argv.index("--resume") + 1] if "--resume" in sys.argv else str(uuid.uuid4())
STATE: Path = Path(os.environ["HOME"])


def say(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, "session_id": SESSION, **fields}), flush=True)


def answer(beats: float, block: dict[str, object]) -> None:
    time.sleep(beats * PACE)
    say("assistant", message={"id": str(uuid.uuid4()), "model": "scripted", "content": [block]})


def call(before: float, during: float, tool: str, **arguments: str) -> None:
    name = str(uuid.uuid4())
    answer(before, {"type": "tool_use", "id": name, "name": tool, "input": arguments})
    time.sleep(during * PACE)
    say("user", message={"content": [{"type": "tool_result", "tool_use_id": name}]})


def end(words: str, usd: float, **fields: object) -> None:
    # A resumed conversation states what all of it has cost.
    spent = STATE / SESSION
    usd += float(spent.read_text()) if spent.exists() else 0
    spent.write_text(str(usd))
    say("result", subtype="success", result=words, total_cost_usd=usd, **fields)


def claims() -> int:
    return Path(".unstall/events.jsonl").read_text().count('"type":"change"')


def do(title: str) -> None:
    module, body = WORK[title]
    call(1, 0.3, "Read", file_path=f"{module}.py")
    call(2, 0.5, "Write", file_path=f"{module}.py")
    Path(f"{module}.py").write_text(f'def apply(text):\n    """{title}."""\n    return {body}\n')
    if module == "comments":
        Path("test_comments.py").write_text(NESTED)
    if module == "tokens":
        Path("test_tokenizer.py").unlink(missing_ok=True)
    queue, seen = Path("TODO.md"), claims()
    queue.write_text(queue.read_text().replace(f"[ ] {title}", f"[x] {title}"))
    call(0.5, 1, "Bash", command="python3 -m pytest")
    # The run must see this tick before the next task's edits.
    while claims() == seen:
        time.sleep(0.02)


def main() -> None:
    sys.stdin.read()
    titles = [
        record["title"] for record in json.loads(Path(os.environ["UNSTALL_BATCH"]).read_text())["records"]
    ]
    say("system", subtype="init", model="scripted")
    if "Expand tabs" in titles and not (STATE / "limited").exists():
        (STATE / "limited").touch()
        say("rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": round(time.time() + 1)})
        end("You've hit your session limit", 0, is_error=True, api_error_status=429)
        sys.exit(1)
    answer(2, {"type": "thinking", "thinking": "…"})
    for title in filter(WORK.__contains__, titles):
        do(title)
    asks = [f"BLOCKED: {title}: should it write CSV or JSON?" for title in titles if title not in WORK]
    words = "\n".join(asks) or "Done."
    answer(1, {"type": "text", "text": words})
    end(words, 0.11 + 0.23 * len(titles))


main()
