"""Creel's side: a router, a manager, and for launches a real node."""

import os
from pathlib import Path

from daemons import HOST, Daemon, System, free_ports
from workloads import MOST_APPS, Workload, write_queues, write_racks

PROGRAM = str(Path(os.environ["CREEL"]).resolve())


def system(
    folder: Path, workload: Workload, scheduler: str, zookeeper: int, real_node: bool
) -> System:
    router, manager, tracker, node, *web = free_ports(7)
    settings = folder / "creel.toml"
    settings.write_text(f"""
queues.file = "{write_queues(folder, workload, scheduler).name}"
topology.table = "{write_racks(folder, workload).name}"
store = {{ zookeeper = ["{HOST}:{zookeeper}"], root = "/{folder.name}" }}
limits.active-apps = {MOST_APPS}
subclusters.east.managers = ["{HOST}:{manager}"]

[router]
rpc = "{HOST}:{router}"
http = "{HOST}:{web[0]}"

[manager]
subcluster = "east"
routers = ["{HOST}:{router}"]
rpc = "{HOST}:{manager}"
tracker = "{HOST}:{tracker}"
http = "{HOST}:{web[1]}"
heartbeat-interval = "{workload.heartbeat_ms}ms"
stock-nodes = {str(not real_node).lower()}

[node]
rpc = "{HOST}:{node}"
http = "{HOST}:{web[2]}"
managers = ["{HOST}:{tracker}"]
memory = "64GiB"
vcores = 64
""")

    def role(name: str, port: int) -> Daemon:
        command = [PROGRAM, name, f"--config={settings}"]
        return Daemon(command, folder / f"{name}.log", port, needs_warning=name == "node")

    daemons = [role("router", router), role("manager", manager)]
    return System(daemons + [role("node", node)] * real_node, router, router, tracker)
