"""The lists, with apps of every sort."""

import csv
import re

from live import DIR, MARKUP, URL, Workload, creel, start
from playwright.sync_api import Locator, Page, expect


def rows(page: Page) -> Locator:
    return page.locator("tbody tr")


def test_the_overview_shows_each_subclusters_load(page: Page, work: Workload) -> None:
    page.goto("/")
    west = page.get_by_role("region", name="west", exact=True)
    expect(west).to_contain_text("3.13 GiB of 16 GiB")
    expect(west.get_by_role("meter", name="Vcores")).to_have_attribute("aria-valuenow", "25")
    expect(page.get_by_role("region", name="Latest apps")).to_contain_text(MARKUP)
    west.get_by_role("link", name="1 running").click()
    expect(rows(page)).to_have_text([re.compile(work.waiting)])


def test_apps_are_searched_and_filtered_in_a_link_that_can_be_shared(
    page: Page, work: Workload
) -> None:
    page.goto("/apps")
    expect(rows(page).filter(has_text="report")).to_contain_text("Succeeded")
    page.get_by_role("link", name="grace").click()
    expect(rows(page)).to_have_text([re.compile("broken.*Failed")])
    page.get_by_title("Remove this filter").click()
    page.get_by_role("combobox", name="Outcome").select_option("failed")
    expect(page.get_by_role("link", name="All 1")).to_be_visible()
    expect(rows(page)).to_have_text([re.compile("broken")])
    page.go_back()
    page.get_by_role("link", name="Running 2").click()
    page.get_by_role("searchbox").fill("<B>bold")
    expect(page).to_have_url(f"{URL}/apps?state=running&q=%3CB%3Ebold")
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("<B>bold")
    expect(rows(page).locator(".name")).to_have_text([MARKUP])
    expect(page.locator("main img, main b")).to_have_count(0)
    page.get_by_role("combobox", name="Subcluster").select_option("west")
    page.get_by_role("link", name="Clear the filters").click()
    expect(rows(page)).to_have_count(4)


def test_the_queue_tree_draws_use_against_guarantee_and_maximum(page: Page, work: Workload) -> None:
    page.goto("/queues?subcluster=west")
    expect(rows(page).locator(".name")).to_have_text(["root", "default", "prod", "etl", "small"])
    bar = page.get_by_role("img", name="3.13 GiB used, 4 GiB guaranteed, 4 GiB at most")
    widths = bar.evaluate("bar => [...bar.children].map(it => it.clientWidth / bar.clientWidth)")
    assert [round(width * 20) for width in widths[:3]] == [5, 0, 4]
    page.get_by_role("button", name="Queues under root.prod").click()
    expect(rows(page).locator(".name")).to_have_text(["root", "default", "prod", "small"])
    page.get_by_role("combobox", name="Subcluster").select_option("")
    page.get_by_role("link", name="Vcores").click()
    expect(rows(page).first.get_by_role("img")).to_have_accessible_name(re.compile("^6 used, 32"))


def test_big_jobs_are_ranked_and_usage_is_exported(page: Page, work: Workload) -> None:
    page.goto("/big-jobs")
    page.get_by_role("link", name="Containers").click()
    largest = page.get_by_role("region", name="Largest apps")
    expect(largest.locator("tbody tr").first).to_contain_text(re.compile("greedy.*GiB·h"))
    expect(largest).to_contain_text(MARKUP)
    page.get_by_role("combobox", name="Usage per").select_option("queue")
    expect(page.get_by_role("region", name="Usage")).to_contain_text("root.prod.etl")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    exported = csv.DictReader(download.value.path().read_text().splitlines())
    assert {row["queue"] for row in exported} == {"root.default", "root.prod.etl", "root.small"}


def test_every_page_fits_a_phone(page: Page, work: Workload) -> None:
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ["", "apps", f"apps/{work.marked_up}", "queues", "nodes", "big-jobs", "timeline"]:
        page.goto(f"/{path}")
        expect(page.locator(".loaded").first).to_be_visible()
        expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path


def test_plugins_show_releases_and_a_shadows_differences_to_an_administrator(page: Page) -> None:
    creel("plugin", "deploy", "required-tags", "--shadow", "--config", settings(), user=MARKUP)
    creel("kill", start("untagged", "sleep 600"))
    page.goto("/plugins")
    token = page.get_by_label("Admin token")
    token.fill("wrong")
    token.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("not this router's admin token")
    token.fill((DIR / "admin.token").read_text())
    token.press("Enter")
    expect(page.get_by_role("region", name="Running")).to_contain_text("least-loaded")
    differences = page.get_by_role("region", name="Shadow differences")
    expect(differences).to_contain_text(re.compile("differs in 1 of 1 answer.*team"))
    expect(page.get_by_role("region", name="Releases")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Forget the token").click()
    expect(token).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def settings() -> str:
    file = DIR.parent / "tags.toml"
    file.write_text('settings.keys = ["team"]')
    return str(file)
