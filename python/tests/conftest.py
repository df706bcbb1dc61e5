import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import unstall

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(sys.executable).with_name("unstall")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Runs each test in a folder of its own, with none of the user's settings."""
    for name in [name for name in os.environ if name.startswith(("PG", "UNSTALL_LOG", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def database():
    script = ROOT / "tests/postgres/server.sh"
    with subprocess.Popen([script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        greeting = server.stdout.readline()
        if not greeting and server.wait() == 77 and "UNSTALL_TEST_NO_SKIP" not in os.environ:
            pytest.skip("PostgreSQL's server is not installed")
        yield f"postgres://tester@127.0.0.1:{greeting.split()[0]}/postgres"


@pytest.fixture(params=["file", "postgres"])
def location(request, tmp_path):
    if request.param == "file":
        return str(tmp_path / "events.jsonl")
    return f"{request.getfixturevalue('database')}#{tmp_path.name}"


@pytest.fixture
def log(location):
    with unstall.open(location) as log:
        yield log


@pytest.fixture
def command(location):
    """Runs the installed command on the test's log, and returns what it prints."""
    return lambda *args: subprocess.check_output([COMMAND, "--log", location, *args], text=True)


@pytest.fixture
def events(command):
    return lambda: [json.loads(line) for line in command("export").splitlines()]
