"""One app's page."""

import re

from live import MARKUP, Workload, start
from playwright.sync_api import Page, expect

AT_END = "log => log.scrollHeight - log.scrollTop - log.clientHeight < 2"


def test_a_waiting_app_says_why(page: Page, work: Workload) -> None:
    page.goto(f"/cluster/app/{work.waiting}")
    expect(page.locator(".notice")).to_contain_text(re.compile("Why it waits.*root.small.*maximum"))
    expect(page.get_by_role("region", name="Containers").locator("tbody tr")).to_have_count(4)


def test_ended_apps_keep_their_diagnostics_and_logs(page: Page, work: Workload) -> None:
    page.goto(f"/apps/{work.failed}")
    expect(page.locator(".notice.bad")).to_contain_text(re.compile("Diagnostics.*3"))
    page.goto(f"/apps/{work.finished}")
    page.get_by_role("combobox", name="Container").select_option(index=1)
    expect(page.get_by_role("log")).to_have_text("all done")


def test_logs_are_followed_as_text_and_leave_a_reader_alone(page: Page, work: Workload) -> None:
    def write(data: bytes) -> None:
        with work.feed.open("ab") as feed:
            feed.write(data)

    page.goto(f"/apps/{work.marked_up}")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    containers = page.get_by_role("region", name="Containers")
    containers.get_by_role("link", name="Logs").last.click()
    log = page.get_by_role("log", name="stdout")
    expect(log).to_have_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)

    write(b"filler\n" * 200 + "cut in two: é".encode()[:-1])
    expect(log).to_contain_text("cut in two:")
    assert log.evaluate(AT_END)

    log.focus()
    log.evaluate("log => { log.scrollTop = 30; getSelection().selectAllChildren(log.children[1]) }")
    write("é".encode()[-1:] + b"\n")
    expect(log).to_contain_text("cut in two: é")
    expect(log).to_be_focused()
    assert log.evaluate("log => [log.scrollTop, `${getSelection()}`.trim()]") == [30, MARKUP]

    write(b"a long line of a chatty job\n" * 100_000 + b"the end\n")
    expect(log).to_contain_text(
        re.compile(r"^The first 2\.\d+ MiB are left out.*the end", re.DOTALL)
    )
    assert len(log.text_content() or "") < 600_000


def test_an_app_is_killed_after_a_question(page: Page) -> None:
    page.goto(f"/apps/{start('doomed', 'sleep 600', user='zoë')}")
    page.get_by_role("button", name="Kill", exact=True).click()
    page.get_by_label("Your user name").fill("zoë")
    page.keyboard.press("Enter")
    expect(page.locator(".top .badge")).to_have_text("Killed")
    expect(page.locator(".notice")).to_contain_text("zoë")
    expect(page.get_by_role("dialog")).to_have_count(0)
