import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
import unstall


def test_a_block_logs_its_whole_attempt(log, events):
    with log.attempt(["a", 2], worker="w") as attempt:
        attempt.phase("build")
        with attempt.provider_wait(), attempt.provider_wait():
            pass
        attempt.progress("a", evidence="compiles")
        attempt.ready()
        attempt.receipt({2}, ok=False)
        attempt.progress(done=True)

    logged = events()
    assert logged[2].pop("since") <= logged[2]["at"]
    assert {event.pop("worker") for event in logged} == {"w"}
    assert [{key: event[key] for key in event.keys() - {"at", "id"}} for event in logged] == [
        {"type": "handoff", "records": ["a", "2"]},
        {"type": "phase", "name": "build"},
        {"type": "providerWait"},
        {"type": "progress", "records": ["a"], "evidence": "compiles"},
        {"type": "ready", "records": ["a", "2"]},
        {"type": "receipt", "records": ["2"], "ok": False},
        {"type": "progress", "records": ["a", "2"], "done": True},
        {"type": "stop", "outcome": "done"},
    ]


def test_an_exception_is_diagnosed_blamed_and_raised_again(log, events):
    with pytest.raises(ValueError, match="cannot port"), log.attempt(["lexer", "parser"]):
        raise ValueError("cannot port parser")

    assert (events()[-1]["outcome"], events()[-1]["blamed"]) == ("failed", ["parser"])
    failure = log.decide(["lexer", "parser"]).last_failure
    assert "cannot port parser" in failure.error and "cannot port parser" in str(failure)
    assert failure.location.file == __file__


def test_a_failed_command_is_diagnosed_by_its_own_output(log):
    with pytest.raises(subprocess.CalledProcessError), log.attempt("a"):
        subprocess.run([sys.executable, "-c", "{}['lost']"], capture_output=True, check=True)

    failure = log.decide("a").last_failure
    assert (failure.exit_code, failure.error) == (1, "KeyError: 'lost'")


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit, asyncio.CancelledError])
def test_an_interruption_is_no_failure(log, events, interruption):
    with pytest.raises(interruption), log.attempt("a") as attempt, attempt.provider_wait():
        raise interruption

    assert [event.get("outcome", event["type"]) for event in events()] == [
        "handoff",
        "providerWait",
        "interrupted",
    ]


def test_a_dropped_attempt_has_failed(log, events):
    block = log.attempt("a")
    block.__enter__()

    del block

    assert [event.get("outcome", event["type"]) for event in events()] == ["handoff", "failed"]


def test_a_block_may_stop_its_attempt_itself(log, events):
    with log.attempt("a") as attempt:
        with pytest.raises(unstall.InputError, match="unknown outcome"):
            attempt.stop("tired")
        attempt.stop("providerError", unstall.diagnose(stderr="error: overloaded"), cost_usd=0.25)

    _, stop = events()
    assert (stop["outcome"], stop["costUsd"]) == ("providerError", 0.25)
    assert "overloaded" in stop["diagnosis"]["error"]


def test_a_stop_that_cannot_be_logged_does_not_hide_the_exception():
    log = unstall.open("events.jsonl")

    with pytest.warns(RuntimeWarning, match="not logged"), pytest.raises(ZeroDivisionError), log.attempt("a"):
        Path("events.jsonl").unlink()
        Path("events.jsonl").mkdir()
        raise ZeroDivisionError
