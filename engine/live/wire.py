"""Calls and replies between a recorder and its viewers: JSON, and arrays as their raw bytes."""

import json
import socket
import struct
from collections.abc import Sequence
from typing import Any, BinaryIO

#: A viewer and a recorder of different versions must agree on this, or refuse each other.
PROTOCOL = 2

_LENGTH = struct.Struct("<Q")

Body = dict[str, Any]


def send(connection: socket.socket, body: Body, buffers: Sequence[bytes] = ()) -> None:
    text = json.dumps({**body, "buffers": [len(buffer) for buffer in buffers]}).encode()
    connection.sendall(_LENGTH.pack(len(text)) + text, socket.MSG_NOSIGNAL)
    for buffer in buffers:
        if buffer:
            connection.sendall(buffer, socket.MSG_NOSIGNAL)


def receive(stream: BinaryIO) -> tuple[Body, list[bytes]]:
    """Raises EOFError if the other side has gone."""
    (length,) = _LENGTH.unpack(_read(stream, _LENGTH.size))
    body = json.loads(_read(stream, length))
    return body, [_read(stream, size) for size in body.pop("buffers")]


def _read(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
