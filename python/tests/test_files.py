import fcntl
import os
import pickle
import threading
from pathlib import Path

import pytest
import unstall

HEARTBEAT = {"type": "heartbeat"}


def test_the_default_log_is_the_command_lines(tmp_path, monkeypatch):
    assert unstall.open().name == str(tmp_path / ".unstall/events.jsonl")
    monkeypatch.setenv("UNSTALL_LOG", "other.jsonl")
    assert unstall.open().name == str(tmp_path / "other.jsonl")


def test_a_log_stays_where_it_was_opened(tmp_path):
    log = unstall.open(Path("events.jsonl"))
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    log.close()

    assert log.name == pickle.loads(pickle.dumps(log)).name == str(tmp_path / "events.jsonl")


def test_a_damaged_line_is_a_warning():
    Path("events.jsonl").write_text('{torn\n{"type": "heartbeat", "at": "2026-01-01T00:00:00Z"}\n')

    with pytest.warns(unstall.DamagedLineWarning, match="line 1") as caught:
        assert unstall.open("events.jsonl").decide("a").action == "normal"

    assert caught[0].filename == __file__


def test_a_fault_of_the_log_is_an_os_error_with_its_cause_and_a_hint():
    Path("file").touch()

    with pytest.raises(OSError, match="Not a directory") as caught:
        unstall.open("file/events.jsonl").append(HEARTBEAT)

    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, unstall.LogError) and copy.hint and str(copy) == str(caught.value)


def test_a_server_that_is_away_is_worth_another_try(tmp_path):
    log = unstall.open(f"postgres://ann:s3cret@/db?host={tmp_path}&retry_timeout=0")

    with pytest.raises(unstall.UnavailableError) as caught:
        log.decide("a")

    assert "s3cret" not in f"{caught.value} {log!r}"


def test_other_threads_run_while_a_call_waits():
    log = unstall.open("events.jsonl")
    log.append(HEARTBEAT)
    appender = threading.Thread(target=log.append, args=[HEARTBEAT])

    with open("events.jsonl") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        appender.start()
        appender.join(0.3)
        assert appender.is_alive()
    appender.join()

    assert log.status().events == 2
