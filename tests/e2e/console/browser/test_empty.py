"""A federation that has run nothing."""

import pytest
from live import URL
from playwright.sync_api import Error, Page, expect


def test_every_page_says_what_there_is_or_how_to_begin(page: Page) -> None:
    page.goto("/")
    for name, text in {
        "Apps": "No apps yet",
        "Queues": "etl",
        "Nodes": "0 of 8 GiB",
        "Big jobs": "Nothing has been spent",
        "Plugins": "Plugins are for administrators",
        "Timeline": "Nothing has happened yet",
        "Overview": "2 subclusters, all in service",
    }.items():
        link = page.get_by_role("navigation", name="Pages").get_by_role("link", name=name)
        link.click()
        expect(page).to_have_title(f"{name} · Creel")
        expect(link).to_have_attribute("aria-current", "page")
        expect(page.get_by_role("main")).to_contain_text(text)
    page.go_back()
    expect(page).to_have_title("Timeline · Creel")


def test_yarns_links_lead_to_the_same_things(page: Page) -> None:
    for link, address in {
        "/cluster": "/apps",
        "/cluster/cluster": "/",
        "/cluster/apps/ACCEPTED": "/apps?state=waiting",
        "/cluster/apps/FAILED": "/apps?outcome=failed",
        "/cluster/nodes/lost": "/nodes?state=lost",
        "/cluster/scheduler": "/queues",
        "/cluster/appattempt/appattempt_1_0002_000001": "/apps/application_1_0002",
        "/cluster/app/application_1_0002": "/apps/application_1_0002",
    }.items():
        page.goto(link)
        expect(page).to_have_url(URL + address)
    expect(page.get_by_role("main")).to_contain_text("there is no application application_1_0002")


def test_the_policy_refuses_markup_from_a_string(page: Page) -> None:
    unwatched = page.context.new_page()
    unwatched.goto("/")
    with pytest.raises(Error, match="TrustedHTML"):
        unwatched.evaluate("document.body.innerHTML = '<b>'")


def test_the_theme_follows_the_system_until_it_is_switched(page: Page) -> None:
    dark, light = "rgb(14, 18, 22)", "rgb(246, 247, 248)"
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    expect(page.locator("html")).to_have_css("background-color", dark)
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", light)
