"""The federation that the Rust test has started, and what these tests do to it."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120
MARKUP = "<img src=x onerror=alert(1)><b>bold</b> & </script>"

DIR = Path(os.environ["CREEL_DIR"])
ROLES: dict[str, Any] = json.loads((DIR / "up.json").read_text())
URL: str = ROLES["routers"][0]["http"]


def creel(*words: str, user: str = "ada") -> str:
    command = [os.environ["CREEL"], *words]
    environment = {**os.environ, "HADOOP_USER_NAME": user}
    return subprocess.check_output(command, env=environment, text=True).strip()


def start(name: str, script: str, *options: str, user: str = "ada") -> str:
    return creel("run", "--detach", "--name", name, *options, "--", "sh", "-c", script, user=user)


def apps() -> dict[str, dict[str, Any]]:
    return {app["id"]: app for app in json.loads(creel("apps", "--json"))}


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


@dataclass
class Workload:
    """The ids of one app of each sort."""

    finished: str
    failed: str
    marked_up: str
    waiting: str
    feed: Path
    """What is added to this file appears in the standard output of `marked_up`."""


def start_workload() -> Workload:
    feed = DIR.parent / "feed"
    feed.write_text(MARKUP + "\n")
    east = ["--subcluster", "east"]
    work = Workload(
        finished=start("report", "echo all done"),
        failed=start("broken", "exit 3", user="grace"),
        marked_up=start(MARKUP, f"tail -s 0.1 -f {feed}", "--queue=etl", "--tag", MARKUP, *east),
        waiting=start("greedy", "sleep 600", "--queue=small", "-n=6", "--subcluster=west"),
        feed=feed,
    )

    def has_settled() -> bool:
        known = apps()
        ended = all(known[app]["finished"] for app in (work.finished, work.failed))
        return ended and [known[app]["containers"] for app in (work.marked_up, work.waiting)] == [
            2,
            4,
        ]

    wait_until(has_settled)
    return work
