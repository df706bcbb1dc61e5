import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import unstall
from conftest import COMMAND

either_command = pytest.mark.parametrize(
    "program", [[COMMAND], [sys.executable, "-m", "unstall"]], ids=["native", "module"]
)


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


def test_the_installed_command_is_no_script():
    assert not COMMAND.read_bytes().startswith(b"#!")


@either_command
def test_the_command_keeps_its_version_and_exit_codes(program):
    assert subprocess.check_output([*program, "--version"], text=True) == f"unstall {unstall.__version__}\n"
    assert subprocess.run([*program, "append"], input=b"{bad", stderr=subprocess.DEVNULL).returncode == 2


@either_command
def test_ctrl_c_ends_the_command_without_a_traceback(program):
    with subprocess.Popen(
        [*program, "append", "--follow"],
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


@either_command
def test_a_closed_pipe_or_stream_ends_the_command_quietly(program):
    unstall.open().append([{"type": "heartbeat"}] * 10_000)

    for redirection in ("| head -1", ">&- <&-"):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f'"$0" "$@" export {redirection}', *program], capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
