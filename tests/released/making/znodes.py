"""What a restored backup looks like on a real ZooKeeper."""

import socket
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from federation import HOME, REPOSITORY, SECRET, creel, free_port, start, wait_until

GET_DATA, GET_CHILDREN, AUTH = 4, 8, 100


def sized(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data


def texts(data: bytes, count: int) -> Iterator[str]:
    for _ in range(count):
        size = max(0, int.from_bytes(data[:4], signed=True))
        yield data[4 : 4 + size].decode()
        data = data[4 + size :]


class Session:
    def __init__(self, server: socket.socket) -> None:
        self.server, self.replies = server, server.makefile("rb")
        self.exchange(struct.pack(">iqiq", 0, 0, 30_000, 0) + sized(bytes(16)))
        credentials = sized(b"digest") + sized(f"creel:{SECRET}".encode())
        self.exchange(struct.pack(">iii", -4, AUTH, 0) + credentials)

    def exchange(self, request: bytes) -> bytes:
        self.server.sendall(sized(request))
        return self.replies.read(int.from_bytes(self.replies.read(4)))

    def read(self, operation: int, path: str) -> bytes:
        reply = self.exchange(struct.pack(">ii", 1, operation) + sized(path.encode()) + b"\0")
        if error := int.from_bytes(reply[12:16], signed=True):
            raise OSError(f"ZooKeeper's error {error} at {path}")
        return reply[16:]

    def walk(self, path: str) -> Iterator[tuple[str, str]]:
        yield path, next(texts(self.read(GET_DATA, path), 1))
        children = self.read(GET_CHILDREN, path)
        for name in sorted(texts(children[4:], int.from_bytes(children[:4]))):
            yield from self.walk(f"{path}/{name}")


def restored(backup: Path) -> dict[str, str]:
    """Each znode's path and data."""
    address = ("127.0.0.1", free_port())
    server = f"dataDir=zookeeper\nclientPortAddress={address[0]}\nclientPort={address[1]}\n"
    (HOME / "zoo.cfg").write_text(f"{server}admin.enableServer=false\n")
    (HOME / "password").write_text(SECRET)
    store = f"[store]\nzookeeper = ['{address[0]}:{address[1]}']\npassword-file = 'password'\n"
    (HOME / "store.toml").write_text(store)
    with ExitStack() as stack:
        jars, main = f"{REPOSITORY}/.tools/zookeeper/*", "ZooKeeperServerMain"
        start(stack, "java", "-cp", jars, f"org.apache.zookeeper.server.{main}", "./zoo.cfg")
        wait_until("ZooKeeper", lambda: stack.enter_context(socket.create_connection(address)))
        creel("store", "restore", backup, "--config=store.toml")
        return dict(Session(stack.enter_context(socket.create_connection(address))).walk("/creel"))
