import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import unstall
from conftest import COMMAND, ROOT

PYTHON, SHELL = ROOT / "examples/scheduler.py", ROOT / "examples/shell/scheduler.sh"
either_scheduler = pytest.mark.parametrize(
    "scheduler", [[sys.executable, PYTHON], [SHELL]], ids=["python", "shell"]
)


def command_for(scheduler, records, worker):
    Path("queue.txt").write_text("\n".join(records))
    Path("unstall.toml").write_text("batch = 1\n")
    return [*scheduler, "queue.txt", "sh", "-c", worker]


def run(*arguments):
    return subprocess.run(command_for(*arguments), capture_output=True, text=True)


@pytest.fixture(autouse=True)
def command_on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(COMMAND.parent), prepend=os.pathsep)


def test_the_example_finishes_what_it_can_and_sets_the_rest_aside():
    worker = """
        if [ "$0" = broken ]; then cat >>told; echo "error: broken does not build" >&2; exit 1; fi
        echo "$0" >>done
    """

    done = run([sys.executable, PYTHON], ["lexer", "broken", "parser"], worker)

    assert (done.returncode, done.stderr) == (1, "Nothing is left but 1 stuck record.\n  broken\n")
    assert sorted(Path("done").read_text().split()) == ["lexer", "parser"]
    assert "broken does not build" in Path("told").read_text()
    assert len(PYTHON.read_text().splitlines()) < 30


@either_scheduler
def test_a_record_that_passes_its_last_try_is_finished(scheduler):
    worker = '[ "$0" = library ] && unstall status --json >status; [ -e status ]'

    done = run(scheduler, ["user", "library"], worker)

    assert (done.returncode, done.stderr) == (0, "")
    assert [stuck["record"] for stuck in json.loads(Path("status").read_text())["stuck"]] == ["user"]
    assert unstall.open().status().finished == 2


@either_scheduler
def test_a_broken_environment_is_no_success(scheduler):
    done = run(scheduler, "abcdefgh", 'echo "error: cannot reach the database" >&2; exit 1')

    assert done.returncode != 0
    assert "cannot reach the database" in done.stderr


@either_scheduler
def test_a_rate_limit_gives_a_wait(scheduler):
    command = command_for(scheduler, "a", "echo >>tries; exit 75")
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}

    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=unbuffered, start_new_session=True
    ) as it:
        try:
            steps = [it.stdout.readline().split(":")[0] for _ in range(2)]
        finally:
            os.killpg(it.pid, signal.SIGKILL)

    assert (steps, Path("tries").read_text()) == (["work", "wait"], "\n")


def test_work_goes_on_when_a_wait_is_over():
    log = unstall.open()
    log.append([{"type": "handoff", "records": ["a"]}, {"type": "stop", "outcome": "providerError"}])
    log.append({"type": "providerWait", "seconds": 2})

    assert run([sys.executable, PYTHON], "a", "true").returncode == 0
    assert log.status().finished == 1


def test_the_manuals_examples_run():
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {})

    assert unstall.open().status().finished == 3
