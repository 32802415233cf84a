"""One run of the driver against one freshly started system."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import creel
import hadoop
from daemons import HOST, Failed, System, running, zookeeper
from workloads import LAUNCH, Workload

Report = dict[str, Any]


class StillRestarting(Failed):
    """It had made no grant when the wait for one ended."""


@dataclass(frozen=True)
class Contender:
    system: str
    scheduler: str
    heap_mb: int | None = None

    def __str__(self) -> str:
        heap = f", {self.heap_mb} MiB of heap" if self.heap_mb else ""
        return f"{self.system} ({self.scheduler}{heap})"


@dataclass
class Trials:
    scratch: Path
    began: float = field(default_factory=time.monotonic)

    def grants(
        self, who: Contender, workload: Workload, options: list[str], limit: float
    ) -> Report:
        with self.started(who, workload) as system:
            watch = f"--watch={','.join(system.process_ids())}"
            return drive(system, ["grants", *site(system, workload), watch, *options], limit)

    def restart(self, who: Contender, workload: Workload, limit: float, wait: float) -> Report:
        """`limit` is for filling the cluster, and `wait` for the first grant after the kill."""
        with self.started(who, workload) as system:
            kill = f"--with=kill -KILL {' '.join(system.process_ids())}"
            # Before it reports, the driver watches two rounds of calls for lost containers.
            watch = 2 * max(workload.poll_ms, workload.heartbeat_ms) / 1000
            return drive(system, ["restart", *site(system, workload), kill], limit, wait + watch)

    def launch(self, who: Contender, options: list[str], limit: float) -> Report:
        with self.started(who, LAUNCH) as system:
            return drive(system, ["launch", "--queue=root.unit0.team0", *options], limit)

    @contextmanager
    def started(self, who: Contender, workload: Workload) -> Iterator[System]:
        minutes, seconds = divmod(int(time.monotonic() - self.began), 60)
        print(f"[{minutes}:{seconds:02}] {workload.name}: {who}", file=sys.stderr)
        folder = Path(tempfile.mkdtemp(prefix=who.system, dir=self.scratch))
        # Its own, so that no run pays for what another has stored.
        store = zookeeper(folder)
        common = (folder, workload, who.scheduler, store.port, workload == LAUNCH)
        if who.system == "creel":
            system = creel.system(*common)
        else:
            system = hadoop.system(*common, who.heap_mb or workload.ample_heap_mb)
        with running([store, *system.daemons]):
            yield system
        shutil.rmtree(folder, ignore_errors=True)


def site(system: System, workload: Workload) -> list[str]:
    return [f"--tracker={HOST}:{system.tracker}", *workload.arguments()]


def drive(system: System, arguments: list[str], limit: float, after_kill: float = 0) -> Report:
    """Returns as soon as there is a report, since the servers are about to be thrown away."""
    command = [creel.PROGRAM, "bench", *arguments, *system.arguments(), "--json"]
    deadline, overrun = time.monotonic() + limit, Failed(f"it did not finish in {limit:.0f} s")
    with (
        tempfile.NamedTemporaryFile() as output,
        subprocess.Popen(command, stdout=output) as driver,
    ):
        try:
            while True:
                has_ended, text = driver.poll() is not None, Path(output.name).read_text()
                if text.endswith("\n}\n"):
                    report: Report = json.loads(text)
                    return report
                if has_ended:
                    raise Failed("the driver failed")
                if time.monotonic() > deadline:
                    raise overrun
                if mind(system, restarts=after_kill > 0):
                    deadline, overrun = time.monotonic() + after_kill, StillRestarting()
                time.sleep(0.02)
        finally:
            driver.kill()


def mind(system: System, restarts: bool) -> bool:
    """Fails if a daemon has ended, unless it `restarts` after a kill. Tells whether one did."""
    ended = [daemon for daemon in system.daemons if daemon.process.poll() is not None]
    for daemon in ended:
        if not restarts or daemon.process.returncode != -signal.SIGKILL:
            raise Failed(f"{daemon.log.stem} ended:\n{daemon.last_words()}")
        daemon.start()
    return bool(ended)
