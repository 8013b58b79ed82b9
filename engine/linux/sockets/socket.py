"""What all sockets have in common, and their addresses."""

from __future__ import annotations

import errno
import os
import socket
import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from select import POLLIN
from socket import AF_INET, AF_INET6, AF_UNIX
from typing import NamedTuple

from blockwatt.engine.counting.journal import readable
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import Data, Duplex, File
from blockwatt.engine.linux.files.inodes import Inode

#: IPv4 addresses are kept as IPv6 has them, behind this prefix.
MAPPED = bytes(10) + b"\xff\xff"
ANY: dict[int, bytes] = {AF_INET: MAPPED + bytes(4), AF_INET6: bytes(16)}
LOOPBACK: dict[int, bytes] = {AF_INET: MAPPED + b"\x7f\0\0\1", AF_INET6: bytes(15) + b"\1"}
MAX_UNIX_NAME = 108
_SHORTEST: dict[int, int] = {AF_INET: 16, AF_INET6: 24, AF_UNIX: 2}

Credentials = tuple[int, int, int]
#: A level and a number, or the name of an option of the socket level.
Option = tuple[int, int] | str


class Address(NamedTuple):
    #: An IP address; for AF_UNIX a path, an abstract name with its leading zero, or nothing.
    host: bytes = b""
    port: int = 0
    scope: int = 0

    def text(self, family: int) -> str:
        if family == AF_UNIX:
            return readable(self.host.replace(b"\0", b"@"))
        if self.host.startswith(MAPPED):
            return f"{socket.inet_ntop(AF_INET, self.host[12:])}:{self.port}"
        return f"[{socket.inet_ntop(AF_INET6, self.host)}]:{self.port}"


def decode_address(family: int, data: bytes) -> Address:
    if len(data) < _SHORTEST[family]:
        raise error(errno.EINVAL)
    if int.from_bytes(data[:2], "little") != family:
        raise error(errno.EINVAL if family == AF_UNIX else errno.EAFNOSUPPORT)
    if family == AF_UNIX:
        name = data[2:]
        if len(name) > MAX_UNIX_NAME:
            raise error(errno.EINVAL)
        return Address(name if name.startswith(b"\0") else name.partition(b"\0")[0])
    port = int.from_bytes(data[2:4], "big")
    if family == AF_INET:
        return Address(MAPPED + data[4:8], port)
    return Address(data[8:24], port, int.from_bytes(data[24:28], "little"))


def encode_address(family: int, address: Address) -> bytes:
    head = family.to_bytes(2, "little")
    if family == AF_UNIX:
        return head + address.host + (b"\0" if address.host[:1].strip(b"\0") else b"")
    head += address.port.to_bytes(2, "big")
    if family == AF_INET:
        return head + address.host[12:] + bytes(8)
    return head + bytes(4) + address.host + struct.pack("<I", address.scope)


class Message(NamedTuple):
    data: bytes
    sender: Address | None = None
    #: Each holds a reference, which whoever receives the message must drop.
    files: Sequence[File] = ()
    credentials: Credentials | None = None


def drop_files(files: Sequence[File]) -> None:
    for file in files:
        file.drop()


class Socket(Duplex, ABC):
    """`kind` is "STREAM", "DGRAM" or "SEQPACKET"."""

    noun = "a socket"

    def __init__(self, inode: Inode, flags: int, family: int, kind: str) -> None:
        super().__init__(inode, flags | os.O_RDWR, f"socket:[{inode.number}]")
        self.family = family
        self.kind = kind
        #: By "RCVTIMEO" and "SNDTIMEO".
        self.timeouts_ns: dict[str, int] = {}

    def patience_ns(self, events: int) -> int | None:
        return self.timeouts_ns.get("RCVTIMEO" if events == POLLIN else "SNDTIMEO") or None

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        message = self.receive(size, peek=False)
        drop_files(message.files)
        return message.data[:size]

    def write(self, data: Data) -> int:
        return self.send(data, None, ())

    @abstractmethod
    def receive(self, size: int, peek: bool) -> Message:
        """Up to `size` bytes of a stream, or a whole datagram."""

    @abstractmethod
    def send(self, data: Data, to: Address | None, files: Sequence[File]) -> int: ...

    @abstractmethod
    def bind(self, address: Address) -> None: ...

    @abstractmethod
    def listen(self, backlog: int) -> None: ...

    @abstractmethod
    def accept(self, inode: Inode) -> Socket: ...

    @abstractmethod
    def connect(self, address: Address | None) -> None:
        """Repeated while it raises BlockingIOError. None ends a datagram socket's association."""

    @abstractmethod
    def shutdown(self, how: int) -> None: ...

    @abstractmethod
    def own_address(self) -> Address: ...

    @abstractmethod
    def peer_address(self) -> Address: ...

    @abstractmethod
    def get_option(self, option: Option, size: int) -> bytes: ...

    @abstractmethod
    def set_option(self, option: Option, value: bytes) -> None: ...
