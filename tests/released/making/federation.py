"""The federation that the samples come from."""

import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from taps import Samples, tap_calls, tap_supervisor

REPOSITORY = Path(__file__).resolve().parents[3]
# Records hold paths, so this one says nothing of the machine.
HOME = Path("/tmp/creel-sample")
FOLDER = HOME / "federation"
SECRET = "This is no secret, and opens nothing but the sample."
PATIENCE_SECONDS = 300
ADMINISTRATOR, USER = "operator", "analyst"


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with suppress(OSError):
            if holds():
                return
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.2)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def port_of(address: str) -> int:
    return int(address.rpartition(":")[2])


def environment(user: str) -> dict[str, str]:
    return {"PATH": "/usr/bin:/bin", "CREEL_DIR": str(FOLDER), "HADOOP_USER_NAME": user}


def start(stack: ExitStack, *command: str | Path) -> int:
    """The process is ended with `stack`."""
    log = stack.enter_context((HOME / "processes.log").open("ab"))
    process = subprocess.Popen(command, cwd=HOME, env=environment(ADMINISTRATOR), stderr=log)
    stack.callback(process.wait)
    stack.callback(process.terminate)
    return process.pid


def stop(pid: int) -> None:
    os.kill(pid, signal.SIGTERM)
    status = Path(f"/proc/{pid}/status")
    wait_until("a daemon to stop", lambda: not status.exists() or "zombie" in status.read_text())


class Federation:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        FOLDER.mkdir()
        for name in ["secret", "node.secret", "admin.token"]:
            (FOLDER / name).touch(mode=0o600)
            (FOLDER / name).write_text(f"{SECRET} ({name})")
        start(stack, HOME / "creel", "up", "--port=0", "--config=creel.toml")
        wait_until("`creel up`", (FOLDER / "up.json").exists)
        roles = json.loads((FOLDER / "up.json").read_text())
        self.router = roles["routers"][0]
        self.managers = [it["managers"][0] for it in roles["subclusters"].values()]
        self.nodes = [it["nodes"][0] for it in roles["subclusters"].values()]

    def tap_managers(self, samples: Samples) -> None:
        """Restarts each behind a tap, and with one on its way to the router."""
        uplink = free_port()
        tap_calls(uplink, port_of(self.router["rpc"]), samples)
        for manager in self.managers:
            stop(manager["pid"])
            hidden, config = free_port(), Path(manager["config"])
            tap_calls(port_of(manager["rpc"]), hidden, samples)
            text = config.read_text().replace(manager["rpc"], f"127.0.0.1:{hidden}")
            config.write_text(text.replace(self.router["rpc"], f"127.0.0.1:{uplink}"))
            manager["pid"] = start(self.stack, HOME / "creel", "manager", "--config", config)
        self.wait_for_nodes()

    def tap_supervisor(self, samples: Samples) -> None:
        """Restarts the first node, whose supervisor must hold a container, or it would exit."""
        node = self.nodes[0]
        stop(node["pid"])
        path = Path(node["config"]).with_name("supervisor") / "socket"
        hidden = path.with_name("hidden")
        hidden.hardlink_to(path)
        tap_supervisor(str(path.with_name("tap")), str(hidden), samples)
        path.with_name("tap").rename(path)
        node["pid"] = start(self.stack, HOME / "creel", "node", "--config", node["config"])
        wait_until("a greeting", lambda: "greeting" in samples.kept)

    def wait_for_nodes(self) -> None:
        def is_ready(subcluster: Any) -> bool:
            return bool(subcluster["nodes"]) and subcluster["state"] == "RUNNING"

        wait_until("the nodes", lambda: all(map(is_ready, self.api("subclusters"))))

    def stop_daemons(self) -> None:
        """Containers run on."""
        for role in [*self.nodes, *self.managers, self.router]:
            stop(role["pid"])

    def api(self, path: str) -> Any:
        token = (FOLDER / "admin.token").read_text()
        return self.http(f"api/v1/{path}", None, {"Authorization": f"Bearer {token}"})

    def yarn(self, path: str, body: Any = None) -> Any:
        return self.http(f"ws/v1/cluster/{path}?user.name={USER}", body, {})

    def http(self, path: str, body: Any, headers: dict[str, str]) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers |= {"Content-Type": "application/json"}
        with urlopen(Request(f"{self.router['http']}/{path}", data, headers)) as reply:
            return json.loads(reply.read() or "null")

    def wait_for(self, app: str, **wanted: object) -> None:
        wait_until(f"{app} {wanted}", lambda: wanted.items() <= self.api(f"apps/{app}").items())


def creel(*arguments: str | Path, user: str = ADMINISTRATOR) -> str:
    return run(HOME / "creel", *arguments, user=user)


def rmadmin(*arguments: str) -> None:
    jars = f"{FOLDER}/hadoop-conf:{REPOSITORY}/.tools/hadoop-home/share/hadoop/common/*"
    main = "org.apache.hadoop.yarn.client.cli.RMAdminCLI"
    run("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", jars, main, *arguments)


def run(*command: str | Path, user: str = ADMINISTRATOR) -> str:
    return subprocess.check_output(command, cwd=HOME, env=environment(user), text=True).strip()
