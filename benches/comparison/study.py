"""Which trials are run, in what order, and what is taken from each."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import workloads
from daemons import Failed
from hadoop import SCHEDULERS
from results import Results
from trials import Contender, Report, StillRestarting, Trials
from workloads import Workload

# Less than the driver's own patience, which would end the trial with no figure.
LONGEST_RESTART_SECONDS = 100


@dataclass(frozen=True)
class Plan:
    parts: tuple[str, ...]
    rounds: int
    # Each load runs this long unmeasured, and then this long measured.
    seconds: int
    launches: int
    # A trial that takes longer has failed.
    limit_seconds: int
    # Hadoop's. With more than one of either, the best is searched for.
    schedulers: tuple[str, ...]
    heaps_mb: tuple[int, ...]
    site: Workload = workloads.SITE
    restart: Workload = workloads.RESTART
    ten_sites: Workload = workloads.TEN_SITES


@dataclass
class Study:
    trials: Trials
    plan: Plan
    results: Results

    def site(self) -> None:
        for who in self.in_turn():
            self.add_grants("", who, self.grants(who, self.plan.site))
        self.results.add("", "hadoop", resident_mb=self.hadoop_on_its_smallest_heap())

    def launch(self) -> None:
        options = [f"--count={self.plan.launches}", f"--warm-up={self.plan.launches}"]
        for who in self.in_turn():
            report = self.trials.launch(who, options, self.plan.limit_seconds)
            self.results.add("", who.system, launch_ms=report["launch"]["median_ms"])

    def restart(self) -> None:
        """A system that gives no time in one round sits out the rest."""
        still_in = self.contenders
        for _ in range(self.plan.rounds):
            still_in = [who for who in still_in if self.time_restart(who)]

    def time_restart(self, who: Contender) -> bool:
        workload, limit = self.plan.restart, 2 * self.plan.limit_seconds
        with self.failure_noted(who, workload):
            try:
                report = self.trials.restart(who, workload, limit, LONGEST_RESTART_SECONDS)
            except StillRestarting:
                self.results.add_floor(who.system, "restart_seconds", LONGEST_RESTART_SECONDS)
                return False
            seconds = report["restart"]["first_grant_seconds"]
            self.results.add("", who.system, restart_seconds=seconds)
            return True
        return False

    def ten_sites(self) -> None:
        """One round. Creel also runs a tenth of it, to show how its costs grow."""
        whole = self.plan.ten_sites
        hadoop, creel = self.contenders
        runs = [(creel, "a_tenth", whole.tenth()), (creel, "ten_sites", whole)]
        for who, name, workload in [*runs, (hadoop, "ten_sites", whole)]:
            with self.failure_noted(who, workload):
                self.add_grants(name, who, self.grants(who, workload))

    @contextmanager
    def failure_noted(self, who: Contender, workload: Workload) -> Iterator[None]:
        """That a system cannot carry a load is a result too."""
        try:
            yield
        except Failed as failure:
            self.note(f"{workload.name}: {who} has no figures, since {failure}")

    def in_turn(self) -> Iterator[Contender]:
        for _ in range(self.plan.rounds):
            yield from self.contenders

    @cached_property
    def contenders(self) -> list[Contender]:
        """Hadoop with its faster scheduler, and Creel with the same queue file."""
        schedulers = self.plan.schedulers
        best = max(schedulers, key=self.hadoops_rate) if len(schedulers) > 1 else schedulers[0]
        self.note(f"Both read the {best} scheduler's queue file.")
        return [Contender("hadoop", best), Contender("creel", best)]

    def hadoops_rate(self, scheduler: str) -> float:
        who = Contender("hadoop", scheduler)
        rate = 0.0
        with self.failure_noted(who, self.plan.site):
            report = self.grants(who, self.plan.site, "--only=saturated")
            rate = float(report["saturated"]["containers_per_second"])
            self.note(f"{who} grants {rate:,.0f} containers a second.")
        return rate

    def hadoop_on_its_smallest_heap(self) -> float:
        """Its resident memory."""
        for heap_mb in self.plan.heaps_mb:
            who = replace(self.contenders[0], heap_mb=heap_mb)
            with self.failure_noted(who, self.plan.site):
                steady = self.grants(who, self.plan.site, "--only=steady")["steady"]
                self.note(f"{who} {'keeps up' if steady['sustained'] else 'falls behind'}.")
                # On the last heap, it needs at least this much.
                if steady["sustained"] or heap_mb == self.plan.heaps_mb[-1]:
                    return float(steady["resident_mb"])
        raise Failed("Hadoop runs on none of the heaps")

    def grants(self, who: Contender, workload: Workload, *options: str) -> Report:
        times = [f"--{each}={self.plan.seconds}s" for each in ("warm-up", "duration")]
        return self.trials.grants(who, workload, [*times, *options], self.plan.limit_seconds)

    def add_grants(self, workload: str, who: Contender, report: Report) -> None:
        saturated, steady = report["saturated"], report["steady"]
        rates = ["containers_per_cpu_second", "containers_per_second", "offered_per_second"]
        self.results.add(
            workload,
            who.system,
            **{name: saturated[name] for name in [*rates, "server_cores", "driver_cores"]},
            grant_p99_ms=steady["grant"]["p99_ms"],
            grant_median_ms=steady["grant"]["median_ms"],
            steady_cores=steady["server_cores"],
        )
        # Hadoop's, on an ample heap, says nothing.
        if who.system == "creel":
            self.results.add(workload, who.system, resident_mb=steady["resident_mb"])
        if not steady["sustained"]:
            self.note(
                f"{who} fell behind the steady load, at {steady['containers_per_second']:.0f}."
            )

    def note(self, text: str) -> None:
        print(text, file=sys.stderr)
        self.results.notes.append(text.splitlines()[0])


PARTS: dict[str, Callable[[Study], None]] = {
    "site": Study.site,
    "launch": Study.launch,
    "restart": Study.restart,
    "ten-sites": Study.ten_sites,
}
FULL = Plan(tuple(PARTS), 3, 15, 30, 420, tuple(SCHEDULERS), (768, 1024, 1536, 2048))
# With the scheduler and the heap that the full plan finds.
QUICK = Plan(("site",), 1, 10, 20, 260, ("capacity",), (768,))
TINY = workloads.TRIAL
TRIAL = Plan(("site",), 1, 1, 2, 300, ("capacity",), (256,), TINY, TINY, replace(TINY, nodes=200))
