"""Stands between two daemons, and notes what they say to each other."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

# Reads one direction of a connection, and yields what is to be passed on.
Pieces = Callable[[BinaryIO], Iterator[bytes]]
# Makes a new connection's two: from the caller, and to it.
Hearing = Callable[[], tuple[Pieces, Pieces]]


def field_names(value: Any) -> set[str]:
    """Those of structures and variants, but no map's ids."""
    if isinstance(value, list):
        return set().union(*map(field_names, value))
    if not isinstance(value, dict):
        return set()
    names = {name for name, it in value.items() if it and not any(map(str.isdigit, name))}
    return names.union(*map(field_names, value.values()))


class Samples:
    """For each kind of message, those that showed a field for the first time."""

    def __init__(self) -> None:
        self.kept: dict[str, list[Any]] = {}
        self.lock = threading.Lock()

    def note(self, kind: str, message: Any) -> None:
        with self.lock:
            kept = self.kept.setdefault(kind, [])
            names = field_names(message)
            if not kept or not names <= field_names(kept):
                kept[:] = [it for it in kept if not field_names(it) <= names] + [message]


def relay(server: socket.socket, dial: Callable[[], socket.socket], hear: Hearing) -> None:
    """Passes on each connection's bytes, once `hear` has seen them."""

    def pump(source: socket.socket, sink: socket.socket, pieces: Pieces) -> None:
        with suppress(OSError), source.makefile("rb") as stream:
            for piece in pieces(stream):
                sink.sendall(piece)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def accept() -> None:
        while True:
            caller, _ = server.accept()
            try:
                callee = dial()
            except OSError:
                caller.close()
                continue
            for ends in zip((caller, callee), (callee, caller), hear(), strict=True):
                threading.Thread(target=pump, args=ends, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def varint(data: bytes) -> tuple[int, bytes]:
    size = next(place for place, byte in enumerate(data) if byte < 0x80) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[:size])), data[size:]


def delimited(data: bytes) -> tuple[bytes, bytes]:
    size, rest = varint(data)
    return rest[:size], rest[size:]


def protobuf(data: bytes) -> dict[int, Any]:
    """Hadoop's headers have only numbers and strings."""
    fields: dict[int, Any] = {}
    while data:
        tag, data = varint(data)
        fields[tag >> 3], data = delimited(data) if tag & 7 == 2 else varint(data)
    return fields


def frames(stream: BinaryIO) -> Iterator[tuple[bytes, dict[int, Any], bytes]]:
    """Each whole frame, its header, and the rest of it."""
    while size := stream.read(4):
        frame = stream.read(int.from_bytes(size))
        header, rest = delimited(frame)
        yield size + frame, protobuf(header), rest


def tap_calls(port: int, to: int, samples: Samples) -> None:
    """Notes the calls of Creel's own protocol, as `NAME request` and `NAME reply`."""

    def hear() -> tuple[Pieces, Pieces]:
        methods: dict[int, str] = {}

        def requests(stream: BinaryIO) -> Iterator[bytes]:
            yield stream.read(7)
            for frame, header, rest in frames(stream):
                # Zigzag makes the ids of frames that are no calls odd.
                if header[3] % 2 == 0:
                    method, body = delimited(rest)
                    if protobuf(method)[2] == b"creel.Native":
                        name = methods[header[3] // 2] = protobuf(method)[1].decode()
                        samples.note(f"{name} request", json.loads(delimited(body)[0]))
                yield frame

        def replies(stream: BinaryIO) -> Iterator[bytes]:
            for frame, header, rest in frames(stream):
                if (name := methods.pop(header[1], None)) and not header.get(2):
                    samples.note(f"{name} reply", json.loads(delimited(rest)[0]))
                yield frame

        return requests, replies

    server = socket.create_server(("127.0.0.1", port))
    relay(server, lambda: socket.create_connection(("127.0.0.1", to)), hear)


def tap_supervisor(path: str, to: str, samples: Samples) -> None:
    """Notes each `greeting`, `report` and `order`."""

    def dial() -> socket.socket:
        supervisor = socket.socket(socket.AF_UNIX)
        supervisor.connect(to)
        return supervisor

    def lines(first: str, others: str) -> Pieces:
        def pieces(stream: BinaryIO) -> Iterator[bytes]:
            for number, line in enumerate(stream):
                samples.note(others if number else first, json.loads(line))
                yield line

        return pieces

    server = socket.socket(socket.AF_UNIX)
    server.bind(path)
    server.listen()
    relay(server, dial, lambda: (lines("order", "order"), lines("greeting", "report")))
