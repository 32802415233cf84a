"""The keyboard, and what a refresh must leave alone."""

import re

import pytest
from live import Workload, start
from playwright.sync_api import Page, expect


def test_an_app_is_found_and_opened_without_a_mouse(page: Page, work: Workload) -> None:
    page.goto("/")
    keys = page.keyboard
    keys.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    keys.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    keys.type("gq")
    expect(page.get_by_role("heading", name="Queues")).to_be_focused()
    keys.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Go to Timeline")
    keys.press("Escape")
    keys.type("go/greedy")
    expect(page.locator("tbody tr")).to_have_text([re.compile("greedy")])
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(page).to_have_title("greedy · Creel")


def test_a_refresh_keeps_focus_selection_and_scroll(page: Page, work: Workload) -> None:
    page.set_viewport_size({"width": 1280, "height": 240})
    page.goto("/apps")
    names = page.locator("tbody .name")
    expect(names.last).to_have_text("report")
    page.keyboard.type("j" * names.count() + "k")
    focused = page.get_by_role("link", name="broken")
    expect(focused).to_be_focused()
    page.get_by_text(work.finished).evaluate("id => getSelection().selectAllChildren(id)")
    place = focused.bounding_box()
    assert page.evaluate("scrollY") > 0

    start("newcomer", "true")
    expect(names.first).to_have_text("newcomer")
    expect(focused).to_be_focused()
    assert page.evaluate("`${getSelection()}`") == work.finished
    # Scrolling is in whole pixels, and rows are not.
    assert focused.bounding_box() == pytest.approx(place, abs=1)


def test_refreshing_can_be_paused(page: Page) -> None:
    page.clock.install()
    page.goto("/timeline")
    expect(page.locator(".loaded")).to_be_visible()
    page.keyboard.press(".")
    expect(page.get_by_role("button", name="Paused")).to_be_visible()
    page.evaluate(
        "() => { const real = fetch; window.asked = 0; fetch = (...all) => (asked++, real(...all)) }"
    )
    page.clock.run_for(60_000)
    assert page.evaluate("asked") == 0
    with page.expect_request("**/timeline"):
        page.keyboard.press(".")
