import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import unstall
from conftest import COMMAND, ROOT


def test_diagnose_agrees_with_the_command():
    output = b"compiling\xff\nmain.c:3:5: error: 'r12' undeclared\n"
    Path("stderr").write_bytes(output)
    command = [COMMAND, "diagnose", "--stderr", "stderr", "--exit-code", "2", "--budget", "900"]

    diagnosis = unstall.diagnose(stderr=output, exit_code=2, budget=900)

    assert (diagnosis.location.file, diagnosis.location.line, diagnosis.signal) == ("main.c", 3, None)
    assert diagnosis == json.loads(subprocess.check_output([*command, "--json"]))
    assert str(diagnosis) == subprocess.check_output(command, text=True)
    assert unstall.diagnose(stdout=output.decode(errors="surrogateescape")).error == diagnosis.error
    with pytest.raises(unstall.InputError, match="budget"):
        unstall.diagnose(budget=1)


def test_what_a_baseline_printed_is_no_error() -> None:
    noise = "a.py:1: TypeError: expected a cache\n"
    assert unstall.diagnose(noise + "error: no disk\n", baseline=noise).error == "no disk"


def test_the_command_keeps_its_version_and_exit_codes():
    assert subprocess.check_output([COMMAND, "--version"], text=True) == f"unstall {unstall.__version__}\n"
    assert subprocess.run([COMMAND, "append"], input=b"{bad", stderr=subprocess.DEVNULL).returncode == 2


def test_ctrl_c_ends_the_command_without_a_traceback():
    with subprocess.Popen(
        [COMMAND, "append", "--follow"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as follower:
        follower.stdin.write(b'{"type": "heartbeat"}\n')
        follower.stdin.flush()
        follower.stdout.readline()
        follower.send_signal(signal.SIGINT)

        assert (follower.wait(60), follower.stderr.read()) == (-signal.SIGINT, b"")


def test_a_closed_pipe_or_stream_ends_the_command_quietly():
    unstall.open().append([{"type": "heartbeat"}] * 10_000)

    for redirection in ("| head -1", ">&- <&-"):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f'"$0" export {redirection}', COMMAND], capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")


def test_the_example_finishes_what_it_can_and_sets_the_rest_aside():
    example = ROOT / "examples/scheduler.py"
    Path("queue.txt").write_text("lexer\nbroken\nparser\n")
    worker = """
        if [ "$0" = broken ]; then cat >>told; echo "error: broken does not build" >&2; exit 1; fi
        echo "$0" >>done
    """

    done = subprocess.run(
        [sys.executable, example, "queue.txt", "sh", "-c", worker], capture_output=True, text=True
    )

    assert (done.returncode, done.stderr) == (1, "stuck: broken\n")
    assert sorted(Path("done").read_text().split()) == ["lexer", "parser"]
    assert "broken does not build" in Path("told").read_text()
    assert len(example.read_text().splitlines()) < 30


def test_the_manuals_examples_run():
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {})

    assert unstall.open().status().finished == 3
