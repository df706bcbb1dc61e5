"""What the timeline marks, how it dates things, and how it moves."""

import json
import re
import subprocess
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from canvas import AXIS, BARS, STRIP, colours_drawn, point, tooltip_at, tooltips, written
from night import ROOT, UNSTALL, at
from playwright.sync_api import expect

HOUR, DAY = 3600, 86_400


def attempt(begin, seconds, records=("r",), outcome="failed"):
    return [at(begin, "handoff", records=list(records)), at(begin + seconds, "stop", outcome=outcome)]


def headings(page, sign):
    return [text.splitlines()[0] for text in tooltips(page, sign)]


def test_the_incidents_cut_is_marked_and_nothing_else_is(show):
    page = show(ROOT / "examples/techdraw/events.jsonl")
    (cut,) = tooltips(page, "▼")
    assert "Batch cut from 12 to 4" in cut and "541.264 s" in cut and "replayed" in cut
    assert not tooltips(page, "▲")
    assert not tooltips(show(ROOT / "examples/techdraw/events.jsonl", "--stall-seconds", "600"), "▼")


def test_the_default_planners_cuts_are_marked_where_the_size_changed(show, tmp_path):
    log, sizes = tmp_path / "planned.jsonl", []
    for begin in range(0, 500, 100):
        command = [UNSTALL, "--log", log, "--json", "plan", "--queue", "-", "--at", str(at(begin, "")["at"])]
        plan = json.loads(
            subprocess.check_output(command, input="\n".join(f"r{n}" for n in range(40)), text=True)
        )
        sizes.append(len(plan["selected"]))
        with log.open("a") as file:
            file.writelines(
                json.dumps(event) + "\n" for event in attempt(begin, 40, plan["selected"], "budgetExceeded")
            )
    cuts = [f"Batch cut from {old} to {new}" for old, new in pairwise(sizes) if new < old]
    assert cuts and headings(show(log), "▼") == cuts


def test_neither_a_repeated_cut_nor_the_end_of_the_queue_is_marked(show):
    events = []
    for begin, (candidate, size) in enumerate(
        [("abcdef", 6), ("abcdef", 2), ("abcdef", 2), ("cdefgh", 6), ("i", 1)]
    ):
        sizing = {
            "action": "shrink" if size < len(candidate) else "normal",
            "limit": size,
            "normalLimit": len(candidate),
        }
        events += [at(begin * 100, "replan", records=list(candidate), sizing=sizing)]
        events += attempt(begin * 100, 90, candidate[:size])
        if begin >= 2:
            events += [at(begin * 100 + 90, "receipt", records=list(candidate[:size]), ok=True)]
    page = show(events)
    assert (headings(page, "▼"), headings(page, "▲")) == (
        ["Batch cut from 6 to 2"],
        ["Batch grown from 2 to 6"],
    )


def test_a_progress_dot_counts_each_task_once(show):
    events = [at(0, "handoff", records=list("abcd")), at(500, "progress", records=list("abcd"))]
    events += [at(501 + index, "receipt", records=[record], ok=True) for index, record in enumerate("abc")]
    # The second attempt is so short that the two dots are drawn as one.
    events += [*attempt(504, 1, "e"), at(505, "receipt", records=["e"], ok=True), *attempt(506, 500)]
    (dot,) = tooltips(show(events), "●")
    assert dot.splitlines() == ["4 tasks finished", "a; b; c; e", "1 task moved forward", "d"]


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_long_usage_limit_is_seen(show, goes_on):
    limit = at(600, "providerWait", seconds=5 * HOUR, cause="limit", reason="resets at 3am")
    later = attempt(600 + 5 * HOUR, 600) if goes_on else []
    page = show([*attempt(0, 600), limit, *later])
    (label,) = (item for item in written(page) if item["text"] == "Usage limit, 5 h 0 min")
    assert colours_drawn(page, ["providerBackoff"]) == ["providerBackoff"]
    assert "resets at 3am" in tooltip_at(page, label["x"], label["y"])


def test_an_outage_is_not_painted_as_work_without_progress(show):
    events = []
    for begin in (0, 200):
        events += [at(begin, "handoff", records=["r"]), at(begin + 20, "phase", name="editing")]
        events += [
            at(begin + 100, "stop", outcome="providerError"),
            at(begin + 100, "providerWait", seconds=100),
        ]
    page = show(events)
    assert colours_drawn(page, ["providerBackoff", "fruitless"]) == ["providerBackoff"]
    assert colours_drawn(page, ["fruitless"], STRIP) == []
    assert colours_drawn(show(attempt(0, 100)), ["fruitless"], STRIP) == ["fruitless"]


@pytest.mark.parametrize("width", [1280, 700, 360])
def test_the_axis_dates_what_follows_a_gap(show, width):
    begins = [0, 3 * DAY + 500, 3 * DAY + 7 * HOUR, 9 * DAY + 1234]
    lengths = [20, 3000, 45, 2000]
    page = show(
        [event for pair in zip(begins, lengths, strict=True) for event in attempt(*pair)], width=width
    )
    labels = [item for item in written(page) if item["y"] == AXIS]
    day, dated = None, set()
    for label in labels:
        *date, clock = label["text"].split()
        day = date[0] if date else day
        number = int(re.match(r"Attempt (\d+)", tooltip_at(page, label["x"] + 0.5 - 4, BARS))[1]) - 1
        time = datetime.fromisoformat(f"{day} {clock}").replace(tzinfo=UTC).timestamp()
        assert -60 < time - at(begins[number], "")["at"] <= lengths[number], label
        assert date or number in dated, "the first label after a gap gives its date"
        dated.add(number)
    assert dated >= {1, 3}


def shown_range(page):
    return re.findall(r"\d{4}-\d\d-\d\d [\d:]+", page.locator("#range").inner_text())


def test_zooming_and_the_keyboard_keep_the_place(show):
    page = show([event for number in range(40) for event in attempt(number * 100, 95)])
    details = page.locator("#details")
    page.mouse.click(*point(page, 0.9, BARS))
    expect(details).to_contain_text("Attempt 37:")
    for _ in range(4):
        page.click("#zoom-in")
    assert "Attempt 37:" in tooltip_at(page, 650, BARS)

    # The button has the focus now.
    page.keyboard.press("ArrowLeft")
    expect(details).to_contain_text("Attempt 36:")
    for key in "+-":
        page.keyboard.press(key)
        assert "Attempt 36:" in tooltip_at(page, 650, BARS)

    # With the selection dragged out of view, the keys go on from what is in view.
    for _ in range(2):
        page.mouse.move(*point(page, 0.1, BARS))
        page.mouse.down()
        page.mouse.move(*point(page, 0.9, BARS))
        page.mouse.up()
    first = tooltip_at(page, 70, BARS).split(":")[0]
    page.keyboard.press("ArrowRight")
    expect(details).to_contain_text(f"{first}:")
    assert first == "Attempt 31"


def test_the_keyboard_goes_on_from_a_marker(show):
    events = [
        event for number in range(9) for event in attempt(number * 100, 95, "ab" if number < 5 else "a")
    ]
    page = show(events)
    page.click("#next-resize")
    expect(page.locator("#details")).to_contain_text("Batch cut from 2 to 1")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#details")).to_contain_text("Attempt 6:")


def test_times_are_the_readers_and_outcomes_are_words(show):
    events = [
        *attempt(0, 5 * HOUR, outcome="budgetExceeded"),
        *attempt(5 * HOUR, 60, outcome="environmentError"),
    ]
    page = show(events, "--steps", zone="Asia/Kathmandu")
    expect(page.locator("header time").first).to_have_text("2026-01-02 03:45:00 GMT+5:45")
    assert shown_range(page) == ["2026-01-02 03:45:00", "2026-01-02 08:46:00"]
    assert [item["text"] for item in written(page) if item["y"] == AXIS][:3] == [
        "2026-01-02 03:45",
        "04:30",
        "05:00",
    ]
    page.mouse.click(*point(page, 0.5, BARS))
    expect(page.locator("#details")).to_contain_text(
        "Attempt 1: out of budget after 5 h 0 minmain · 2026-01-02 03:45:00"
    )
    assert not re.search(
        r"UTC|budgetExceeded|environmentError|[Ff]ruitless", page.locator("body").inner_text()
    )


BROKEN_WORDS = r"""() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const broken = [];
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/[A-Za-z]{2,14}/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


@pytest.mark.parametrize("source", ["night", "transcripts"])
def test_a_phone_breaks_no_word_and_needs_no_sideways_scrolling(show, night, source):
    page = show(night if source == "night" else ROOT / "tests/report/fixtures", width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(
        "[...document.querySelectorAll('section')].every((it) => it.scrollWidth <= it.clientWidth)"
    )
    assert page.evaluate(BROKEN_WORDS) == []
