"""The page as a whole: its colours, its safety and its scale."""

import re
from datetime import datetime

import pytest
from canvas import BARS, MARKERS, colours_drawn, drawing, point
from night import SCREENSHOTS, START, at
from playwright.sync_api import expect

HOSTILE = "</script><img src=x onerror='document.title=1'><!--<b>&amp;"


def repeated(events, times):
    """Returns the same night again and again, on new records."""

    def seconds(event):
        at = event["at"]
        return datetime.fromisoformat(at).timestamp() if isinstance(at, str) else at

    length = max(map(seconds, events)) - START + 5
    for copy in range(times):
        for event in events:
            event = {**event, "at": seconds(event) + copy * length}
            event.pop("id", None)
            if "records" in event:
                event["records"] = [f"{record}.{copy}" for record in event["records"]]
            yield event


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_night_is_coloured_by_phase(show, night, scheme):
    page = show(night, scheme=scheme)
    used = ["firstActivityWait", "builds", "providerBackoff", "productive", "fruitless"]
    assert colours_drawn(page, [*used, "otherCommands"]) == used
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.search(r"\d+", background)[0]) < 128) == (scheme == "dark")
    page.click("#next-resize")
    expect(page.locator("#details")).to_contain_text("Batch cut from 12 to 4")
    page.screenshot(path=SCREENSHOTS / f"night-{scheme}.png", full_page=True)


def test_hovering_and_clicking_give_the_reason_and_the_error(show):
    sizing = {"action": "shrink", "limit": 1, "normalLimit": 3, "reason": HOSTILE + " stalled"}
    events = [
        at(0, "handoff", records=[HOSTILE, "b", "c"]),
        at(0, "phase", name=HOSTILE + " phase"),
        at(30, "providerWait", seconds=20, reason=HOSTILE + " overloaded"),
        at(70, "stop", outcome="failed", diagnosis={"error": HOSTILE + " broke"}),
        at(100, "replan", records=[HOSTILE], sizing=sizing),
        at(100, "handoff", records=[HOSTILE]),
    ]
    page = show([{**event, "worker": HOSTILE} for event in events], "--steps")
    tooltip, details = page.locator("#tooltip"), page.locator("#details")

    page.mouse.move(*point(page, 0.47, BARS))
    expect(tooltip).to_contain_text(f"Provider backoff 20.0 sReason for the wait: {HOSTILE} overloaded")
    page.mouse.move(*point(page, 0.995, MARKERS))
    expect(tooltip).to_contain_text(HOSTILE + " stalled")
    page.mouse.click(*point(page, 0.2, BARS))
    expect(details).to_contain_text(f"{HOSTILE} phase 50.0 s")
    expect(details.locator(".error")).to_have_text(HOSTILE + " broke")
    page.keyboard.press("ArrowRight")
    expect(details).to_contain_text("Attempt 2: still open")

    expect(page.get_by_role("cell", name=HOSTILE + ", b, c", exact=True)).to_be_visible()
    expect(page.locator(".task .title").first).to_have_text(HOSTILE)
    assert (page.title(), page.locator("img").count()) == ("Unstall report", 0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_five_thousand_attempts_are_summed_until_zoomed(show, night, scheme):
    attempts = sum(event["type"] == "handoff" for event in night)
    page = show(repeated(night, 5000 // attempts + 1), "--last", "5000", scheme=scheme)
    expect(page.locator("header")).to_contain_text("5,000 attempts")
    expect(page.locator("#hint")).to_contain_text("each phase's share")
    assert colours_drawn(page, ["builds", "providerBackoff"]) == ["builds", "providerBackoff"]
    page.screenshot(path=SCREENSHOTS / f"5000-{scheme}.png", full_page=True)
    whole = drawing(page)

    for _ in range(2):
        page.mouse.click(*point(page, 0.5, BARS))
    expect(page.locator("#hint")).not_to_contain_text("each phase's share")
    page.screenshot(path=SCREENSHOTS / f"5000-zoomed-{scheme}.png", full_page=True)

    zoomed = drawing(page)
    page.mouse.down()
    page.mouse.move(*point(page, 0.2, BARS))
    page.mouse.up()
    assert drawing(page) not in (whole, zoomed)
    page.click("#zoom-all")
    expect(page.locator("#hint")).to_contain_text("each phase's share")


def test_thousands_of_workers_scroll(show):
    spans = [(at(0, "handoff", records=["r"]), at(60, "stop"))] * 3000
    page = show({**event, "worker": f"w{number}"} for number, span in enumerate(spans) for event in span)
    page.locator("#scroller").evaluate("scroller => scroller.scrollTop = scroller.scrollHeight")
    page.mouse.move(*point(page, 0.5, page.locator("canvas").bounding_box()["height"] - 18))
    expect(page.locator("#tooltip")).to_contain_text("w2999")


def test_a_log_with_no_attempts_says_so(show):
    page = show([at(0, "heartbeat")])
    expect(page.locator("header")).to_contain_text("No attempts yet")
    expect(page.locator("#timeline")).to_be_hidden()
