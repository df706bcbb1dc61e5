"""The page of a real `unstall run`, with a scripted agent in a scratch repository."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from canvas import written
from night import SCREENSHOTS, UNSTALL
from playwright.sync_api import expect

TASKS = [
    "Count words",
    "Parse nested comments",
    "Strip trailing spaces",
    "Make slugs from titles",
    "Drop the old tokenizer",
    "Add the export command",
    "Expand tabs",
    "Quote a reply",
    "Find the longest line",
]
TEST = "import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n        pass\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Returns the run's log and its summary."""
    home, programs, project = (tmp_path_factory.mktemp(name) for name in ("home", "programs", "project"))
    # Nothing else is on the path, so that no real agent can be found.
    for name, target in [
        ("git", shutil.which("git")),
        ("sh", shutil.which("sh")),
        ("python3", sys.executable),
    ]:
        (programs / name).symlink_to(Path(target).resolve())
    (programs / "claude").write_text(
        f"#!{sys.executable}\n" + Path(__file__).with_name("agent.py").read_text()
    )
    (programs / "claude").chmod(0o755)
    pace = {name: value for name, value in os.environ.items() if name == "AGENT_PACE"}
    place = {
        "cwd": project,
        "env": {"HOME": home, "PATH": str(programs), "PYTHONDONTWRITEBYTECODE": "1", **pace},
    }

    (project / "TODO.md").write_text("".join(f"- [ ] {task}\n" for task in TASKS))
    for name in ("test_basics.py", "test_tokenizer.py"):
        (project / name).write_text(TEST)
    for words in ["init -q", "add -A", "-c user.name=n -c user.email=n@example.com commit -qm Start"]:
        subprocess.run(["git", *words.split()], check=True, **place)
    command = [UNSTALL, "--json", "run", "--queue", "TODO.md", "--check", "python3 -m unittest"]
    command += ["--agent", "claude", "--batch", "3", "--backoff", "1s", "--budget", "2m"]
    ran = subprocess.run(command, capture_output=True, text=True, **place)
    assert ran.returncode == 3, ran.stderr
    return project / ".unstall/events.jsonl", json.loads(ran.stdout)


def test_the_report_and_the_run_agree(run):
    log, summary = run
    report = json.loads(subprocess.check_output([UNSTALL, "report", "--json", log]))
    assert report["totalWaitSeconds"] == summary["providerWaitSeconds"] > 0
    assert report["costUsd"] == pytest.approx(summary["costUsd"])
    assert report["finishedRecords"] == summary["finished"] == 6


@pytest.mark.parametrize(("name", "width", "scheme"), [("wide", 1180, "light"), ("phone", 360, "dark")])
def test_the_morning_after(show, run, name, width, scheme):
    page = show(run[0], width=width, scheme=scheme)
    expect(page.locator("h1")).to_contain_text(
        "6 tasks finished, 1 is stuck, 1 asks you and 1 is to confirm."
    )
    expect(page.locator(".ending")).to_contain_text("The check passes.")
    expect(page.locator(".stuck .title")).to_have_text("Parse nested comments")
    expect(page.locator(".task .error")).to_have_text(re.compile(r"^test_comments.py:8: AssertionError"))
    expect(page.locator(".asks .words")).to_contain_text("CSV or JSON?")
    expect(page.locator(".toConfirm .title")).to_have_text("Drop the old tokenizer")
    assert any(item["text"] == "▼" for item in written(page))
    page.screenshot(path=SCREENSHOTS / f"run-{name}.png", full_page=True)

    page.locator(".stuck .change summary").click()
    expect(page.locator(".stuck .change .file")).to_have_text(["comments.py", "test_comments.py"])
    page.locator(".finished .change summary").first.click()
    expect(page.locator(".finished .change .added").nth(2)).to_have_text("+    return len(text.split())")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.screenshot(path=SCREENSHOTS / f"run-{name}-open.png", full_page=True)
