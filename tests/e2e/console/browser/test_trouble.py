"""Failovers, and daemons that are away."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from live import MARKUP, ROLES, Workload, creel
from playwright.sync_api import Page, expect


@contextmanager
def killed(kind: str, role: dict[str, Any]) -> Iterator[None]:
    """The Rust test's sandbox ends the process that replaces it."""
    os.kill(role["pid"], signal.SIGKILL)
    yield
    subprocess.Popen([os.environ["CREEL"], kind, "--config", role["config"]])


def test_a_moved_app_shows_both_homes_and_the_timeline_who_moved_it(
    page: Page, work: Workload
) -> None:
    page.goto(f"/apps/{work.marked_up}")
    creel("subcluster", "evacuate", "east", user=MARKUP)
    attempts = page.get_by_role("region", name="Attempts").locator("tbody tr")
    expect(attempts).to_have_text(
        [re.compile("000002.*Running.*west"), re.compile("000001.*Moved.*east")]
    )
    creel("subcluster", "restore", "east")

    page.get_by_role("link", name="Timeline").click()
    entries = page.locator(".entry")
    expect(entries.filter(has_text="evacuated")).to_contain_text(f"by {MARKUP}")
    page.get_by_role("link", name="Failovers").click()
    expect(entries).to_have_text([re.compile("1 app moved from east to west")])
    page.get_by_role("link", name=work.marked_up).click()
    expect(page).to_have_title(f"{MARKUP} · Creel")


def test_a_silent_subcluster_is_marked(page: Page) -> None:
    page.goto("/")
    east = page.get_by_role("region", name="east", exact=True)
    with killed("manager", ROLES["subclusters"]["east"]["managers"][0]):
        expect(east).to_contain_text(re.compile("Unreachable.*last figures heard"))
        page.get_by_role("link", name="All apps").click()
        expect(page.locator(".notice")).to_contain_text("No answer from east")
    expect(page.locator(".notice")).to_have_count(0)


def test_the_last_figures_stay_while_the_router_is_away(page: Page, work: Workload) -> None:
    page.goto("/apps")
    main = page.get_by_role("main")
    expect(main).to_contain_text("greedy")
    with killed("router", ROLES["routers"][0]):
        expect(page.get_by_role("alert")).to_contain_text("The router is not answering")
        expect(main).to_contain_text("greedy")
        page.keyboard.type("gq")
        expect(main).to_contain_text("This could not be loaded")
    expect(main).to_contain_text("Guaranteed")
    expect(main).not_to_contain_text("not answering")
