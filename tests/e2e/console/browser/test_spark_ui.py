"""Two running Spark apps, each named after its deploy mode."""

import pytest
from live import URL, apps
from playwright.sync_api import Page, expect

KILL = """url => fetch(url, { method: "POST", headers: { "x-creel-user": "ada" } })
    .then(reply => reply.status, () => "blocked")"""


@pytest.mark.parametrize("mode", ["cluster", "client"])
def test_sparks_ui_works_and_has_none_of_the_consoles_powers(page: Page, mode: str) -> None:
    page.goto("/apps")
    page.evaluate("sessionStorage['admin-token'] = 'secret'")
    page.get_by_role("link", name=mode, exact=True).click()
    app = page.url.rsplit("/", 1)[1]
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open Spark UI").click()
    spark = popup.value
    expect(spark).to_have_title(f"{mode} - Spark Jobs")
    # This table is drawn by Spark's scripts, from its own REST API.
    spark.get_by_role("link", name="Executors").click()
    expect(spark.locator("#active-executors-table")).to_contain_text("driver")

    assert not spark.url.startswith(f"{URL}/")
    assert spark.evaluate("[sessionStorage['admin-token'], opener]") == [None, None]
    assert spark.evaluate(KILL, f"{URL}/api/v1/apps/{app}/kill") == "blocked"
    assert apps()[app]["state"] == "RUNNING"
