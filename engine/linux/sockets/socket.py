"""What all sockets have in common, and their addresses."""

from __future__ import annotations

import errno
import os
import socket
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from select import POLLIN
from socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX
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
_SHORTEST: dict[int, int] = {AF_INET: 16, AF_INET6: 24, AF_UNIX: 2, AF_NETLINK: 12}

Credentials = tuple[int, int, int]
#: A control message of a protocol's level, which is the same on every ISA: level, type and data.
Control = tuple[int, int, bytes]

#: Plain numbers, since the arithmetic of Python's own enum is slow.
MSG_OOB, MSG_PEEK, MSG_CTRUNC, MSG_PROBE, MSG_TRUNC, MSG_DONTWAIT = 1, 2, 8, 0x10, 0x20, 0x40
MSG_WAITALL, MSG_ERRQUEUE, MSG_NOSIGNAL, MSG_MORE = 0x100, 0x2000, 0x4000, 0x8000
MSG_WAITFORONE, MSG_FASTOPEN, MSG_CMSG_CLOEXEC = 1 << 16, 1 << 29, 1 << 30


class Address(NamedTuple):
    #: An IP address; for AF_UNIX a path, an abstract name with its leading zero, or nothing.
    host: bytes = b""
    port: int = 0
    #: For AF_NETLINK, the groups.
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
        raise error(errno.EAFNOSUPPORT if family in ANY else errno.EINVAL)
    if family == AF_NETLINK:
        return Address(b"", *struct.unpack_from("<4xII", data))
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
    if family == AF_NETLINK:
        return head + struct.pack("<2xII", address.port, address.scope)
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
    controls: Sequence[Control] = ()
    #: What `recvmsg` reports, such as MSG_OOB.
    flags: int = 0
    #: When it came, on the real-time clock.
    time_ns: int = 0


class Envelope(NamedTuple):
    """All that a sender gives beside the data."""

    to: Address | None = None
    flags: int = 0
    files: Sequence[File] = ()
    credentials: Credentials | None = None
    controls: Sequence[Control] = ()


_PLAIN = Envelope()


def drop_files(files: Sequence[File]) -> None:
    for file in files:
        file.drop()


class Socket(Duplex, ABC):
    """`kind` is "STREAM", "DGRAM", "SEQPACKET" or "RAW". Options go by the names of `options`."""

    noun = "a socket"
    #: Called when out-of-band data comes.
    on_urgent: Callable[[], None] | None = None
    #: The option that asks for the times at which messages came, if one is set.
    stamping: str | None = None
    #: That time, of the last message that was taken.
    last_time_ns: int | None = None

    def __init__(self, inode: Inode, flags: int, family: int, kind: str) -> None:
        super().__init__(inode, flags | os.O_RDWR, f"socket:[{inode.number}]")
        self.medium = "network" if family in (AF_INET, AF_INET6) else "socket"
        self.family = family
        self.kind = kind
        #: By "RCVTIMEO" and "SNDTIMEO".
        self.timeouts_ns: dict[str, int] = {}

    def patience_ns(self, events: int) -> int | None:
        return self.timeouts_ns.get("RCVTIMEO" if events == POLLIN else "SNDTIMEO") or None

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        message = self.receive(size, 0)
        drop_files(message.files)
        return message.data[:size]

    def write(self, data: Data) -> int:
        return self.send(data, _PLAIN)

    @abstractmethod
    def receive(self, size: int, flags: int) -> Message:
        """Up to `size` bytes of a stream, or a whole datagram."""

    @abstractmethod
    def send(self, data: Data, envelope: Envelope) -> int: ...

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
    def get_option(self, option: str, size: int) -> bytes: ...

    @abstractmethod
    def set_option(self, option: str, value: bytes) -> None: ...

    @abstractmethod
    def at_mark(self) -> bool:
        """Whether the next byte is the one that was sent out of band."""

    @abstractmethod
    def unsent_bytes(self) -> int: ...
