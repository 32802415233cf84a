"""10,000 more nodes, and 120 more apps."""

from playwright.sync_api import Page, expect


def test_ten_thousand_nodes_are_paged_and_searched(page: Page) -> None:
    page.goto("/nodes")
    pager = page.get_by_role("navigation", name="Pages of this list")
    expect(pager).to_contain_text("1–50 of 10,004")
    expect(page.locator("tbody tr")).to_have_count(50)
    page.get_by_role("link", name="Next").click()
    expect(pager).to_contain_text("51–100 of 10,004")
    page.get_by_role("searchbox").fill("rack-249")
    expect(page.locator("tbody tr")).to_have_count(40)
    expect(page.get_by_role("link", name="All 40")).to_be_visible()


def test_pages_of_apps_lead_there_and_back(page: Page) -> None:
    page.goto("/apps?q=bulk")
    first = page.locator("tbody .name").first
    for step, number in [("Next", 119), ("Next", 69), ("Previous", 19)]:
        expect(first).to_have_text(f"bulk {number}")
        page.get_by_role("link", name=step).click()
    page.reload()
    expect(first).to_have_text("bulk 69")
