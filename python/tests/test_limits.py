"""What `plan` does about provider errors, a broken environment, stuck records and caps."""

import pickle
from datetime import datetime, timedelta, timezone

import pytest
import unstall

START = datetime(2026, 1, 1, tzinfo=timezone.utc)
MINUTE = timedelta(minutes=1)


def attempt_at(log, at, record, **stop):
    log.append(
        [{"type": "handoff", "at": at - MINUTE, "records": [record]}, {"type": "stop", "at": at, **stop}]
    )


@pytest.mark.parametrize(("limits", "first"), [({}, 60), ({"backoff_seconds": 2.5}, 2.5)])
def test_a_provider_error_gives_a_wait_that_doubles(location, limits, first):
    log = unstall.open(location, **limits)
    for errors in range(3):
        now, wait = START + errors * 10 * MINUTE, timedelta(seconds=first * 2**errors)
        attempt_at(log, now, "a", outcome="providerError")

        plan = log.plan(["a"], at=now)

        assert (plan.next, plan.selected, plan.not_before) == ("wait", [], now + wait)
        assert log.plan(["a"], at=plan.not_before).selected == ["a"]


def test_a_block_that_stops_for_its_provider_gives_a_wait(location, events):
    log = unstall.open(location, backoff_seconds=3600)
    with log.attempt("a") as attempt:
        attempt.stop("providerError")

    stopped = datetime.fromisoformat(events()[-1]["at"].replace("Z", "+00:00"))
    assert log.plan(["a"]).not_before == stopped + 60 * MINUTE


def test_an_environment_error_needs_a_person_once(log):
    with log.attempt("a") as attempt:
        attempt.stop("environmentError", unstall.diagnose(stderr="error: please log in"))

    plan = log.plan(["a"])

    assert (plan.next, plan.stuck, plan.not_before) == ("needsPerson", [], None)
    assert "please log in" in plan.reason
    assert log.plan(["a"]).next == "work"


def test_records_that_all_fail_alike_are_not_charged(log):
    for _ in range(40):
        if (plan := log.plan(range(40))).next != "work":
            break
        with log.attempt(plan.selected) as attempt:
            attempt.stop("failed", unstall.diagnose(stderr="error: cannot reach the database"))

    assert (plan.next, plan.pending, plan.stuck, log.status().stuck) == ("needsPerson", 40, [], [])
    assert "cannot reach the database" in plan.reason


def test_a_stuck_record_gets_a_last_try_once_another_has_finished(log):
    while (plan := log.plan(["a"])).next == "work":
        with log.attempt("a") as attempt:
            attempt.stop("failed", unstall.diagnose(stderr="error: b is missing"))
    assert plan.stuck == ["a"]
    log.append({"type": "progress", "records": ["b"], "done": True})

    plan = log.plan(["a", "b"])

    assert (plan.next, plan.action, plan.selected, plan.stuck) == ("work", "isolate", ["a"], [])
    assert plan.last_failure.error == "b is missing"


@pytest.mark.parametrize(
    ("cap", "word"),
    [
        ({"max_attempts": 2}, "attempts"),
        ({"max_cost_usd": 1.5}, "cost"),
        ({"max_tokens": 150}, "tokens"),
        ({"max_duration_seconds": 90}, "duration"),
    ],
)
def test_a_cap_stops_the_worker(location, cap, word):
    log = unstall.open(location, **cap)
    for now in (START, START + 2 * MINUTE):
        assert log.plan(["a"], at=now - MINUTE).next == "work"
        attempt_at(log, now, "a", outcome="done", costUsd=1, usage={"tokens": {"input": 100}})

    plan = log.plan(["a"], at=now)

    assert (plan.next, plan.stuck) == ("needsPerson", [])
    assert f"cap on {word}" in plan.reason
    assert unstall.open(location).plan(["a"], at=now).next == "work"


def test_a_wait_that_would_pass_its_cap_is_not_begun(log, location):
    attempt_at(log, START, "a", outcome="providerError", resetsAt=START + 20 * MINUTE)

    assert unstall.open(location, max_wait_seconds=600).plan(["a"], at=START).next == "needsPerson"
    assert unstall.open(location, max_wait_seconds=3600).plan(["a"], at=START).next == "wait"


def test_caps_survive_closing_and_pickling(location):
    log = unstall.open(location, max_attempts=1)
    with log.attempt("a"):
        pass
    log.close()

    assert log.plan(["a"]).next == pickle.loads(pickle.dumps(log)).plan(["a"]).next == "needsPerson"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("backoff_seconds", -1),
        ("backoff_seconds", 1e15),
        ("max_cost_usd", -0.5),
        ("max_tokens", 1.5),
        ("max_attempts", True),
        ("max_wait_seconds", "1h"),
    ],
)
def test_a_bad_limit_is_refused_by_name(name, value):
    with pytest.raises(unstall.InputError, match=f"{name} must be"):
        unstall.open(**{name: value})
