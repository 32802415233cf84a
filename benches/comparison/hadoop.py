"""Hadoop's side: its own ResourceManager at its best, and for launches its own NodeManager."""

import os
from pathlib import Path

from daemons import HOST, TOOLS, Daemon, System, free_ports
from workloads import Workload, properties, write_queues, write_racks

SERVER = "org.apache.hadoop.yarn.server"
SCHEDULERS = {
    "capacity": f"{SERVER}.resourcemanager.scheduler.capacity.CapacityScheduler",
    "fair": f"{SERVER}.resourcemanager.scheduler.fair.FairScheduler",
}
JAVA = [
    "java",
    "-XX:+UseParallelGC",
    "-XX:+UseTransparentHugePages",
    "-XX:+AlwaysPreTouch",
    "-XX:+ExitOnOutOfMemoryError",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
]
# The first has a later Jackson than the second.
JARS = ["resource-manager", "hadoop-home/share/hadoop/common"]
QUIET_LOGS = """\
log4j.rootLogger=ERROR,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
"""
HANDLERS = os.cpu_count()
TUNING = {
    "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 0,
    "yarn.resourcemanager.connect.retry-interval.ms": 200,
    "ipc.server.listen.queue.size": 4096,
    "ipc.server.handler.queue.size": 1000,
    # More would take turns on the cores from the one thread that schedules.
    "yarn.resourcemanager.resource-tracker.client.thread-count": HANDLERS,
    "yarn.resourcemanager.scheduler.client.thread-count": HANDLERS,
    "hadoop.zk.timeout-ms": 120_000,
    "yarn.scheduler.capacity.schedule-asynchronously.enable": "true",
    "yarn.scheduler.capacity.multi-node-placement-enabled": "true",
    "yarn.scheduler.capacity.multi-node-sorting.policy.names": "resource-usage",
    "yarn.scheduler.capacity.multi-node-sorting.policy": "resource-usage",
    "yarn.scheduler.capacity.multi-node-sorting.policy.resource-usage.class": (
        f"{SERVER}.resourcemanager.scheduler.placement.ResourceUsageMultiNodeLookupPolicy"
    ),
    "yarn.scheduler.fair.update-interval-ms": 5000,
    "yarn.scheduler.fair.assignmultiple": "true",
    "yarn.scheduler.fair.dynamic.max.assign": "false",
    "yarn.scheduler.fair.max.assign": -1,
    # A reservation would end a heartbeat's assignments.
    "yarn.scheduler.reservation-threshold.increment-multiple": 1000,
}
NODE = {
    "yarn.nodemanager.hostname": HOST,
    "yarn.nodemanager.log-dirs": "${hadoop.tmp.dir}/logs",
    "yarn.nodemanager.resource.memory-mb": 65_536,
    "yarn.nodemanager.resource.cpu-vcores": 64,
    "yarn.nodemanager.vmem-check-enabled": "false",
    "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
}


def system(
    folder: Path, workload: Workload, scheduler: str, zookeeper: int, real_node: bool, heap_mb: int
) -> System:
    services = ["", "scheduler.", "resource-tracker.", "admin.", "webapp."]
    names = [f"yarn.resourcemanager.{service}address" for service in services]
    names += [f"yarn.nodemanager.{service}address" for service in ["", "localizer.", "webapp."]]
    clients, masters, tracker, _, _, node, _, _ = ports = free_ports(len(names))
    settings = {
        **{name: f"{HOST}:{port}" for name, port in zip(names, ports, strict=True)},
        **TUNING,
        **NODE,
        "hadoop.tmp.dir": folder,
        "yarn.node-attribute.fs-store.root-dir": f"file://{folder}/attributes",
        "yarn.resourcemanager.scheduler.class": SCHEDULERS[scheduler],
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": workload.heartbeat_ms,
        "yarn.resourcemanager.recovery.enabled": "true",
        "yarn.resourcemanager.store.class": f"{SERVER}.resourcemanager.recovery.ZKRMStateStore",
        "yarn.resourcemanager.zk-state-store.parent-path": f"/{folder.name}",
        "yarn.resourcemanager.zk-address": f"{HOST}:{zookeeper}",
        "hadoop.zk.address": f"{HOST}:{zookeeper}",
        "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
        "net.topology.table.file.name": write_racks(folder, workload),
    }
    write_queues(folder, workload, scheduler)
    (folder / "yarn-site.xml").write_text(properties(settings))
    (folder / "log4j.properties").write_text(QUIET_LOGS)

    def daemon(name: str, heap: int, port: int) -> Daemon:
        path = ":".join([str(folder), *(f"{TOOLS}/{each}/*" for each in JARS)])
        main = f"{SERVER}.{name.lower()}.{name}"
        command = [*JAVA, f"-Xms{heap}m", f"-Xmx{heap}m", "-cp", path, main]
        return Daemon(command, folder / f"{name}.log", port)

    daemons = [daemon("ResourceManager", heap_mb, clients)]
    if real_node:
        daemons.append(daemon("NodeManager", 1024, node))
    return System(daemons, clients, masters, tracker)
