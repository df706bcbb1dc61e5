"""Opens the page of `unstall report --html` in Chromium."""

import json
import shutil
import subprocess

import pytest
from canvas import RECORD_TEXT
from night import UNSTALL, write_night
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    log = tmp_path_factory.mktemp("night") / "events.jsonl"
    write_night(log)
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page for a log, or for some events. It must make no request and meet no error."""
    faults = []

    def open_page(events, *flags, scheme="light", width=1280, zone="UTC"):
        log, html = tmp_path / "events.jsonl", tmp_path / "report.html"
        if isinstance(events, type(log)):
            log = events
        else:
            log.write_text("".join(json.dumps(event) + "\n" for event in events))
        subprocess.run(
            [UNSTALL, "report", log, "--html", html, *flags], stdout=subprocess.DEVNULL, check=True
        )
        page = browser.new_page(
            viewport={"width": width, "height": 900},
            color_scheme=scheme,
            timezone_id=zone,
            locale="en-GB",
            offline=True,
        )
        page.add_init_script(RECORD_TEXT)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == html.as_uri() or faults.append(request.url))
        page.goto(html.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults
