"""One Chromium for all tests, and for each a page that must stay free of errors."""

import shutil
from collections.abc import Iterator

import pytest
from live import PATIENCE_SECONDS, URL, Workload, start_workload
from playwright.sync_api import Browser, ConsoleMessage, Page, expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*"]


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; run tests/install-tools"
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    faults: list[str] = []

    def note(message: ConsoleMessage) -> None:
        # The console tells of failed requests itself. A breach of its policy is another error.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with browser.new_context(base_url=URL, viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append(f"a script ran: {dialog.message}"))
        page.on("request", lambda it: None if it.url.startswith(URL) else faults.append(it.url))
        yield page
    assert faults == []


@pytest.fixture(scope="session")
def work() -> Workload:
    return start_workload()
