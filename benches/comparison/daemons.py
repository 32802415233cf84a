"""Starting and ending the processes of one system."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
HOST = "127.0.0.1"
LONGEST_START_SECONDS = 300
LONGEST_STOP_SECONDS = 10
LOG_TAIL = 4000


class Failed(Exception):
    """A server or the driver gave up."""


@dataclass
class Daemon:
    command: list[str]
    log: Path
    port: int
    # A node must end its containers. The rest need no warning.
    needs_warning: bool = False
    process: subprocess.Popen[bytes] = field(init=False)

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.log.parent
            )

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + LONGEST_START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return
            time.sleep(0.1)
        raise Failed(f"{self.log.stem} did not start:\n{self.last_words()}")

    def last_words(self) -> str:
        return self.log.read_text(errors="replace")[-LOG_TAIL:]

    def stop(self) -> None:
        if self.needs_warning:
            self.process.terminate()
            try:
                self.process.wait(LONGEST_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                pass
        self.process.kill()
        self.process.wait()


@dataclass
class System:
    daemons: list[Daemon]
    clients: int
    masters: int
    tracker: int

    def arguments(self) -> list[str]:
        return [f"--address={HOST}:{self.clients}", f"--scheduler={HOST}:{self.masters}"]

    def process_ids(self) -> list[str]:
        return [str(daemon.process.pid) for daemon in self.daemons]


@contextmanager
def running(daemons: list[Daemon]) -> Iterator[None]:
    with ExitStack() as stack:
        for daemon in daemons:
            daemon.start()
            stack.callback(daemon.stop)
            daemon.wait_until_listening()
        yield


def free_ports(count: int) -> list[int]:
    """Below those of outgoing connections, which could take one while a server restarts."""
    ports: list[int] = []
    while len(ports) < count:
        port = next(CANDIDATE_PORTS)
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) != 0:
                ports.append(port)
    return ports


CANDIDATE_PORTS = iter(range(7000, 10_000))


def zookeeper(folder: Path) -> Daemon:
    """One server, since three would take the cores from what is measured."""
    [port] = free_ports(1)
    settings = folder / "zoo.cfg"
    settings.write_text(
        f"dataDir={folder / 'zookeeper'}\nclientPortAddress={HOST}\nclientPort={port}\n"
        "maxSessionTimeout=120000\nmaxClientCnxns=0\nadmin.enableServer=false\n"
    )
    java = ["java", "-Xmx3g", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    main = ["-cp", f"{TOOLS}/zookeeper/*", "org.apache.zookeeper.server.ZooKeeperServerMain"]
    return Daemon([*java, *main, str(settings)], folder / "zookeeper.log", port)
