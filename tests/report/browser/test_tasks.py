"""The morning's question: what became of each task."""

import re

import pytest
from canvas import BARS, point
from night import ROOT, at
from playwright.sync_api import expect

LONG_ERROR = "expected " + "a very long list, " * 60 + "found nothing"


def start(seconds, queue="TODO.md"):
    return at(seconds, "start", queue=queue, folder="/nowhere", host="h", jobs=1)


def describe(seconds, **titles):
    tasks = [{"record": record, "title": title, "digest": 1} for record, title in titles.items()]
    return at(seconds, "describe", tasks=tasks)


def park(seconds, record, error):
    diagnosis = {"error": error, "fingerprint": "the same"}
    diff = {"before": "a" * 40, "after": "b" * 40}
    return at(seconds, "park", records=[record], cause="broke", charged=True, diagnosis=diagnosis, diff=diff)


def titles(page, group):
    return page.locator(f"#tasks > .{group} .title").all_inner_texts()


def row(page, title):
    return page.locator(".task", has=page.get_by_text(title, exact=True))


def test_each_task_is_named_with_its_cost_and_all_of_its_own_error(show):
    events = [
        start(0),
        describe(0, a="Lex", b="Parse", c="Print", d="Export", e="Release", f="Never tried"),
        at(0, "handoff", records=list("abcde")),
        at(90, "land", records=["a"]),
        park(90, "b", "the parser broke"),
        park(90, "c", LONG_ERROR),
        at(90, "setAside", records=["d"], cause="asks", reason="CSV or JSON?"),
        at(90, "land", records=["e"], proof="doubtful", reason="It deletes a test."),
        at(95, "review", costUsd=0.5),
        at(100, "stop", outcome="done", costUsd=2),
    ]
    for begin in (100, 200):
        events += [at(begin, "handoff", records=["c"]), park(begin + 90, "c", LONG_ERROR)]
        events += [at(begin + 100, "stop", outcome="done", costUsd=1, usage={"isEstimate": True})]
    page = show([*events, at(300, "halt", ending="cap", cap="cost")])

    expect(page.locator("h1")).to_have_text(
        "1 task finished, 1 is stuck, 1 asks you, 1 is to confirm and 1 is not finished. "
        "The work cost about $4.50."
    )
    expect(page.locator(".ending")).to_have_text("The run ended early, at its cap on cost.")
    groups = ["stuck", "asks", "toConfirm", "unfinished", "finished"]
    assert [titles(page, group) for group in groups] == [
        ["Print"],
        ["Export"],
        ["Release"],
        ["Parse"],
        ["Lex"],
    ]
    assert page.locator("main > section").first.get_attribute("id") == "tasks"
    assert [row(page, title).locator(".cost").inner_text() for title in ("Lex", "Print")] == [
        "$0.50",
        "about $2.50",
    ]
    expect(row(page, "Parse").locator(".error")).to_have_text("the parser broke")
    expect(row(page, "Print").locator(".error")).to_have_text(LONG_ERROR)
    expect(row(page, "Export")).to_contain_text(re.compile(r"CSV or JSON\?\s*unstall hint d '…'"))
    expect(row(page, "Release")).to_contain_text(re.compile(r"It deletes a test.\s*unstall accept e"))

    row(page, "Print").get_by_role("button").click()
    expect(page.locator("#details .tasks")).to_have_text("Print")
    expect(page.locator("#details .error")).to_have_text([LONG_ERROR])
    page.mouse.click(*point(page, 0.2, BARS))
    expect(page.locator("#details .tasks")).to_have_text("Lex; Parse; Print; Export; Release")
    expect(page.locator("#details .error")).to_have_text(["the parser broke", LONG_ERROR])


def test_another_schedulers_error_goes_only_to_the_task_that_it_blames(show):
    events = []
    for begin, blamed in [(0, "it's; b"), (10, "it's; b"), (20, "it's; b"), (30, "c")]:
        diagnosis = {"error": f"{blamed} fails", "fingerprint": "the same"}
        events += [at(begin, "handoff", records=["a", blamed])]
        events += [at(begin + 9, "stop", outcome="failed", blamed=[blamed], diagnosis=diagnosis)]
    page = show(events)
    assert (titles(page, "stuck"), titles(page, "unfinished")) == (["it's; b"], ["a", "c"])
    expect(page.locator(".task .error")).to_have_text(["it's; b fails", "c fails"])
    expect(page.locator(".task code")).to_have_text('unstall retry "it\'s; b"')
    page.mouse.click(*point(page, 0.9, BARS))
    expect(page.locator("#details .error")).to_have_text("c fails")


def test_each_check_of_a_batch_keeps_its_own_error(show):
    others = [{"step": {"check": "b"}, "error": "b fails"}]
    diagnosis = {"error": "a fails", "step": {"check": "a"}, "others": others}
    stop = at(9, "stop", outcome="failed", blamed=["a", "b"], diagnosis=diagnosis)
    page = show([at(0, "handoff", records=["a", "b", "c"]), stop])
    errors = [row(page, title).locator(".error").all_inner_texts() for title in "abc"]
    assert errors == [["a fails"], ["b fails"], []]


def test_a_task_that_was_only_in_the_batch_gets_no_error(show):
    stop = at(9, "stop", outcome="failed", diagnosis={"error": "b broke, and more"}, message="I did b.")
    page = show([start(0), at(0, "handoff", records=["a", "b"]), park(9, "b", "b broke"), stop])
    expect(row(page, "b").locator(".error")).to_have_text("b broke")
    expect(row(page, "a").locator(".error, .words")).to_have_count(0)


def test_a_long_list_of_finished_tasks_is_folded(show, night):
    page = show(night)
    expect(page.locator("#timeline")).to_be_in_viewport()
    page.get_by_text("180 more").click()
    expect(row(page, "link/24")).to_be_visible()


def test_the_latest_night_comes_first(show):
    events = []
    for begin, record in [(0, "old"), (86_400, "new")]:
        events += [
            start(begin),
            at(begin, "handoff", records=[record]),
            at(begin + 9, "land", records=[record]),
        ]
        events += [at(begin + 9, "stop", outcome="done", costUsd=1), at(begin + 9, "halt", ending="finished")]
    page = show(events)
    expect(page.locator("h1")).to_have_text("1 task finished. The work cost $1.00.")
    expect(row(page, "new")).to_be_visible()
    expect(row(page, "old")).to_be_hidden()
    page.click("#earlier > summary")
    expect(row(page, "old")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "stuck"), [("finished", []), ("halted", ["r3"]), ("killed", []), ("waiting", [])]
)
def test_a_night_of_format_1_has_its_tasks(show, name, stuck):
    folder = ROOT / "tests/fixtures/format-1" / name
    page = show(folder / "events.jsonl")
    # The first was ticked before the run.
    ticked = re.findall(r"\[x\] (\w+)", (folder / "TODO.md").read_text())[1:]
    finished = titles(page, "finished")
    assert titles(page, "stuck") == stuck
    # A killed run leaves a tick that nothing has judged.
    assert finished == (ticked[: len(finished)] if name == "killed" else ticked)
    assert finished


def test_transcripts_have_no_tasks(show):
    page = show(ROOT / "tests/report/fixtures")
    expect(page.locator("#tasks")).to_have_count(0)
    expect(page.get_by_role("cell", name="/home/dev/shop")).to_be_visible()
    expect(page.locator("section h2").last).to_have_text("The largest losses of time")
