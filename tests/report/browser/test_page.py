"""Drives the page of `unstall report --html` in Chromium. `.ci/browser` runs this."""

import json
import os
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from night import START, write_night
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[3]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
UNSTALL = TARGET / "debug/unstall"
SCREENSHOTS = TARGET / "screenshots"
HOSTILE = "</script><img src=x onerror='document.title=1'><!--<b>&amp;"
# Heights within the canvas: the first row's marks, and its bars.
MARKS, BARS = 32, 50


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    log = tmp_path_factory.mktemp("night") / "events.jsonl"
    write_night(UNSTALL, log)
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page for some events. It must make no request and meet no error."""
    faults = []

    def open_page(events, *flags, scheme="light", width=1280):
        html = tmp_path / "report.html"
        lines = "".join(json.dumps(event) + "\n" for event in events)
        command = [UNSTALL, "report", "-", "--html", html, *flags]
        subprocess.run(command, input=lines, text=True, stdout=subprocess.DEVNULL, check=True)
        page = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=scheme, offline=True)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == html.as_uri() or faults.append(request.url))
        page.goto(html.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults


def at(seconds, kind, /, **fields):
    return {"type": kind, "at": START + seconds, **fields}


def point(page, share, y):
    """Returns the place that is `share` of the way along the canvas."""
    box = page.locator("canvas").bounding_box()
    return box["x"] + box["width"] * share, box["y"] + y


def drawing(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def colours_drawn(page, names):
    return page.locator("canvas").evaluate(
        """(canvas, names) => {
          const { width, height } = canvas;
          const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
          const pixels = () => new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);
          pen.drawImage(canvas, 0, 0);
          const drawn = new Set(pixels());
          return names.filter((name) => {
            pen.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${name}`);
            pen.fillRect(0, 0, 1, 1);
            return drawn.has(pixels()[0]);
          });
        }""",
        names,
    )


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
    expect(page.locator("#details")).to_contain_text("shrink: 4 of 12")
    page.screenshot(path=SCREENSHOTS / f"night-{scheme}.png", full_page=True)


def test_hovering_and_clicking_give_the_reason_and_the_error(show):
    sizing = {"action": "shrink", "limit": 1, "normalLimit": 3, "reason": HOSTILE + " stalled"}
    events = [
        at(0, "handoff", records=[HOSTILE]),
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
    page.mouse.move(*point(page, 0.995, MARKS))
    expect(tooltip).to_contain_text(HOSTILE + " stalled")
    page.mouse.click(*point(page, 0.2, BARS))
    expect(details).to_contain_text(f"{HOSTILE} phase 50.0 s")
    expect(details.locator(".error")).to_have_text(HOSTILE + " broke")
    page.keyboard.press("ArrowRight")
    expect(details).to_contain_text("Attempt 2: open")

    expect(page.get_by_role("cell", name=HOSTILE, exact=True)).to_be_visible()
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


def test_a_narrow_window_needs_no_sideways_scrolling(show, night):
    page = show(night, width=400)
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    page.screenshot(path=SCREENSHOTS / "narrow.png", full_page=True)


def test_a_log_with_no_attempts_says_so(show):
    page = show([at(0, "heartbeat")])
    expect(page.locator("header")).to_contain_text("No attempts yet")
    expect(page.locator("#timeline")).to_be_hidden()
