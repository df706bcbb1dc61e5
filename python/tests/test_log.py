import json
import multiprocessing
import pickle
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
import unstall

BATCH = [f"r{number}" for number in range(12)]
START = datetime(2026, 1, 1, tzinfo=timezone.utc)
STALL = [
    {"type": "handoff", "at": START, "records": BATCH},
    {"type": "providerWait", "at": START, "seconds": timedelta(seconds=60.5)},
    {"type": "stop", "at": START + timedelta(seconds=400), "outcome": "failed", "diagnosis": {"mine": 1}},
]


def snake_case(key):
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in key)


def test_a_decision_has_every_field_that_the_command_prints(log, command):
    log.append(STALL)

    decision, printed = log.decide(BATCH), json.loads(command("decide", "--json", *BATCH))

    assert (decision.action, decision.selected, decision.provider_wait_seconds) == ("shrink", BATCH[:4], 60.5)
    assert decision.to_dict() == printed == {key: getattr(decision, snake_case(key)) for key in printed}
    assert decision == log.decide(iter(BATCH)) != log.decide(BATCH[:4])


def test_a_record_is_text_or_an_integer_and_may_come_alone(log):
    assert log.decide((7, "é", "7")).selected == ["7", "é"]
    assert log.decide("parser").selected == ["parser"]
    for bad in ([""], ["a\n"], [True], [1.5], [None], b"ab", ["\ud800"]):
        with pytest.raises(unstall.InputError):
            log.decide(bad)


def test_meta_is_kept_and_an_id_is_returned(log, events):
    own_id, meta = uuid.uuid4(), {"nul": "\0", "big": 10**30, "text": "🦀\n"}

    ids = log.append({"type": "heartbeat", "id": own_id, "meta": meta}) + log.append([{"type": "heartbeat"}])

    assert ids == [str(own_id), events()[1]["id"]]
    assert events()[0]["meta"] == meta


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"type": "handof", "records": ["a"]}, "event 2: unknown"),
        ({"type": "heartbeat", "at": datetime(2026, 1, 1)}, "has no zone"),
        ({"type": "heartbeat", "meta": object()}, "cannot be written as JSON"),
        ({"type": "stop", "costUsd": float("nan")}, "not JSON compliant"),
        ("heartbeat", "not a JSON object"),
    ],
)
def test_one_bad_event_refuses_them_all(log, events, bad, message):
    log.append({"type": "heartbeat"})

    with pytest.raises(unstall.InputError, match=message):
        log.append([{"type": "heartbeat"}, bad])

    assert len(events()) == 1


def test_a_queue_is_a_file_or_records_or_dicts(log):
    Path("TODO.md").write_text("- [x] a\n- [ ] b\n")

    assert log.plan("TODO.md").selected == ["b"]
    assert log.plan(range(5), batch=2).selected == ["0", "1"]
    assert log.plan(["x", {"id": "y", "dependsOn": ["x"]}], batch=2).selected == ["x"]
    assert log.plan([]).next == "finished"
    with pytest.raises(unstall.InputError, match="item 2: the item has no `id`"):
        log.plan([{"id": "a"}, {"size": 3}])
    with pytest.raises(unstall.InputError, match="a batch size is"):
        log.plan(["a"], batch=0)


def test_resume_and_waiting(log):
    log.plan(["a", "b"], batch=2, worker="w", at=START)
    log.append({"type": "progress", "at": START, "records": ["a"], "done": True})
    assert log.resume(worker="w", at=START).selected == ["b"]

    log.append({**event, "worker": "w"} for event in STALL[:2])
    plan = log.plan(["a", "b"], worker="w", at=START)

    assert (plan.next, plan.pending, plan.not_before) == ("wait", 1, START + timedelta(seconds=60.5))
    assert isinstance(plan, unstall.Decision) and plan.to_dict()["next"] == "wait"


def test_the_report_and_the_status_are_the_commands(log, command):
    log.append([{"type": "replan", "at": START, "records": BATCH}, *STALL])
    log.rebuild()

    report, status = log.report(), log.status()

    assert (report.fruitless_seconds, report.phases[0].seconds, report.steps) == (339.5, 60.5, None)
    assert report == json.loads(command("report", "--json")) == pickle.loads(pickle.dumps(report))
    assert str(report) == command("report")
    assert status == json.loads(command("status", "--json")) and status.stalled[0].normal_limit == 12
    for result in (report, status):
        assert {snake_case(key) for key in result} <= set(type(result).__annotations__)


def test_settings_come_from_arguments_then_the_settings_file(location):
    unstall.open(location).append(STALL)
    Path("unstall.toml").write_text("stall_seconds = 600\nbatch = 3\n")

    assert unstall.open(location).decide(BATCH).action == "normal"
    assert unstall.open(location, stall_seconds=10, shrink_factor=2).decide(BATCH).limit == 6
    assert unstall.open(location).plan(BATCH).limit == 3
    with pytest.raises(ValueError, match="shrink_factor must be at least 2"):
        unstall.open(location, shrink_factor=1)


def drain(log, worker):
    finished = []
    while (plan := log.plan(range(200), batch=3, worker=worker)).next == "work":
        with log.attempt(plan.selected, worker=worker) as attempt:
            attempt.progress(done=True)
        finished += map(int, plan.selected)
    return finished


def test_threads_share_a_log_without_overlap(log):
    with ThreadPoolExecutor(8) as pool:
        shares = pool.map(drain, [log] * 8, range(8))

    assert sorted(record for share in shares for record in share) == list(range(200))


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_processes_share_a_log_without_overlap(log, events, start):
    with log.attempt("parent"):
        log.decide("parent")
        children = [multiprocessing.get_context(start).Process(target=drain, args=(log, n)) for n in range(4)]
        for child in children:
            child.start()
        for child in children:
            child.join()

    finished = [int(record) for event in events() if event.get("done") for record in event["records"]]
    assert sorted(finished) == list(range(200))
    assert [event.get("outcome") for event in events() if "worker" not in event] == [None, "done"]
