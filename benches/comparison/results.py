"""The figures of every round, as a table with their spread and as a chart."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

SYSTEMS = ("creel", "hadoop")
BAR_WIDTH = 50


@dataclass(frozen=True)
class Figure:
    title: str
    # How many times better Creel should be.
    target: int | None = None
    more_is_better: bool = False


FIGURES = {
    "containers_per_cpu_second": Figure("Containers per CPU-second", 20, more_is_better=True),
    "containers_per_second": Figure("Containers per second", 10, more_is_better=True),
    "offered_per_second": Figure("Containers offered per second"),
    "server_cores": Figure("Cores of the servers"),
    "driver_cores": Figure("Cores of the driver"),
    "grant_p99_ms": Figure("Ask to grant, 99th percentile, ms", 10),
    "grant_median_ms": Figure("Ask to grant, median, ms"),
    "steady_cores": Figure("Cores of the servers, under the steady load"),
    "resident_mb": Figure("Resident memory, MiB", 10),
    "launch_ms": Figure("Submission to master running, median, ms", 5),
    "restart_seconds": Figure("Restart to first grant, s", 5),
}


class Results:
    def __init__(self) -> None:
        # By workload and figure, and then by system.
        self.rounds: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(dict)
        # Figures and systems of which some round only gave a least value.
        self.floors: set[tuple[str, str]] = set()
        self.notes: list[str] = []

    def add(self, workload: str, system: str, **figures: float) -> None:
        for name, value in figures.items():
            self.rounds[workload, name].setdefault(system, []).append(value)

    def add_floor(self, system: str, name: str, value: float) -> None:
        self.add("", system, **{name: value})
        self.floors.add((name, system))

    def medians(self) -> dict[str, dict[str, float]]:
        """The figures of a second workload have its name in front."""
        medians: dict[str, dict[str, float]] = {system: {} for system in SYSTEMS}
        for (workload, name), by_system in self.rounds.items():
            for system, values in by_system.items():
                key = f"{workload}_{name}".lstrip("_") + "_over" * ((name, system) in self.floors)
                medians[system][key] = round(median(values), 3)
        return medians

    def __str__(self) -> str:
        rows = [["Median (least to most)", "Creel", "Hadoop", "Creel is better by", "Target"]]
        chart = []
        for (workload, name), by_system in self.rounds.items():
            figure = FIGURES[name]
            title = f"{workload.replace('_', ' ').capitalize()}: " * bool(workload) + figure.title
            over = {system: "over " * ((name, system) in self.floors) for system in SYSTEMS}
            spreads = [over[system] + spread(by_system.get(system, [])) for system in SYSTEMS]
            if figure.target and len(by_system) == len(SYSTEMS) and not over["creel"]:
                medians = [median(by_system[system]) for system in SYSTEMS]
                times, outcome = verdict(figure, figure.target, *medians)
                rows.append([title, *spreads, over["hadoop"] + times, outcome])
                chart += [title, *bars(medians)]
            else:
                rows.append([title, *spreads, "", ""])
        return "\n".join([*aligned(rows), "", *chart, "", *self.notes])


def verdict(figure: Figure, target: int, creel: float, hadoop: float) -> list[str]:
    better, worse = (creel, hadoop) if figure.more_is_better else (hadoop, creel)
    times = better / worse if worse else float("inf")
    return [f"{times:.1f}x", f"{target}x: {'met' if times >= target else 'MISSED'}"]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(values: list[float]) -> str:
    if len(values) < 2:
        return "".join(map(number, values)) or "-"
    return f"{number(median(values))} ({number(min(values))} to {number(max(values))})"


def bars(values: list[float]) -> list[str]:
    scale = BAR_WIDTH / (max(values) or 1)
    return [
        f"  {system:<7}{'#' * max(1, round(value * scale))} {number(value)}"
        for system, value in zip(SYSTEMS, values, strict=True)
    ]


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
