"""The sites that are simulated, and the queue and rack files that both systems read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from ipaddress import IPv4Address
from pathlib import Path
from xml.sax.saxutils import escape

NODES_PER_RACK = 40
QUEUES_PER_PARENT = 20
# Where `creel bench` starts numbering its nodes.
FIRST_NODE = IPv4Address("127.1.0.0")
MOST_APPS = 100_000


@dataclass(frozen=True)
class Workload:
    name: str
    nodes: int
    queues: int
    apps: int
    heartbeat_ms: int = 1000
    poll_ms: int = 1000
    ample_heap_mb: int = 4096

    def arguments(self) -> list[str]:
        return [f"--nodes={self.nodes}", f"--apps={self.apps}", f"--poll={self.poll_ms}ms"]

    def tenth(self) -> "Workload":
        nodes, queues, apps = (
            max(count // 10, 4) for count in (self.nodes, self.queues, self.apps)
        )
        return replace(self, name="A tenth of it", nodes=nodes, queues=queues, apps=apps)

    def parents(self) -> Iterator[tuple[str, list[str]]]:
        for first in range(0, self.queues, QUEUES_PER_PARENT):
            leaves = range(first, min(first + QUEUES_PER_PARENT, self.queues))
            yield f"unit{first // QUEUES_PER_PARENT}", [f"team{leaf}" for leaf in leaves]


SITE = Workload("A large site", nodes=2500, queues=500, apps=2000)
# Two cores cannot carry 41,000 calls a second and the driver too, so the intervals are longer.
# Each master needs a connection, and 16,000 fit within a limit of 20,000 open files.
TEN_SITES = Workload("Ten times that", 25_000, 5000, 16_000, 5000, 5000, ample_heap_mb=12_288)
# Hadoop tells every app of every node that returns, which overflows the usual heap.
RESTART = replace(SITE, name="Restart", apps=10_000, poll_ms=3000, ample_heap_mb=14_336)
LAUNCH = Workload("Launch", nodes=1, queues=1, apps=1, ample_heap_mb=1024)
TRIAL = Workload("A trial", 20, 8, 16, heartbeat_ms=250, poll_ms=250, ample_heap_mb=512)


def properties(settings: Mapping[str, object]) -> str:
    rows = (
        f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    return f"<configuration>\n{''.join(rows)}</configuration>\n"


def write_queues(folder: Path, workload: Workload, scheduler: str) -> Path:
    """Equal queues, of which any may take the whole cluster. No ask waits for a closer node."""
    path = folder / f"{scheduler}-scheduler.xml"
    path.write_text(capacity_file(workload) if scheduler == "capacity" else fair_file(workload))
    return path


def capacity_file(workload: Workload) -> str:
    settings: dict[str, object] = {
        "maximum-applications": MOST_APPS,
        "maximum-am-resource-percent": 1,
        "node-locality-delay": 0,
        "rack-locality-additional-delay": 0,
        "root.queues": ",".join(parent for parent, _ in workload.parents()),
    }
    for parent, leaves in workload.parents():
        settings[f"root.{parent}.capacity"] = f"{len(leaves)}w"
        settings[f"root.{parent}.queues"] = ",".join(leaves)
        for leaf in leaves:
            settings[f"root.{parent}.{leaf}.capacity"] = "1w"
            settings[f"root.{parent}.{leaf}.ordering-policy"] = "fair"
            settings[f"root.{parent}.{leaf}.user-limit-factor"] = -1
    return properties({f"yarn.scheduler.capacity.{name}": it for name, it in settings.items()})


def fair_file(workload: Workload) -> str:
    rows = ["<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>"]
    for parent, leaves in workload.parents():
        rows.append(f'<queue name="{parent}"><weight>{len(leaves)}</weight>')
        rows += [f'  <queue name="{leaf}"/>' for leaf in leaves]
        rows.append("</queue>")
    return "\n".join(["<allocations>", *rows, "</allocations>\n"])


def write_racks(folder: Path, workload: Workload) -> Path:
    path = folder / "racks"
    nodes = range(workload.nodes)
    path.write_text("".join(f"{FIRST_NODE + n} /rack{n // NODES_PER_RACK}\n" for n in nodes))
    return path
