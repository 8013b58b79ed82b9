"""TCP and UDP between guests, on a machine whose only network is the loopback."""

import errno
from collections.abc import Sequence
from socket import AF_INET, AF_INET6, IPPROTO_IPV6, IPV6_V6ONLY
from typing import Self

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.files.file import Data, File
from blockwatt.engine.linux.sockets.local import MAX_BACKLOG, LocalSocket
from blockwatt.engine.linux.sockets.network import NoGuestThere
from blockwatt.engine.linux.sockets.socket import ANY, LOOPBACK, MAPPED, Address, Message

MAX_DATAGRAM = 65507


def _family_of(host: bytes) -> int:
    return AF_INET if host.startswith(MAPPED) else AF_INET6


def _is_loopback(host: bytes) -> bool:
    return host == LOOPBACK[AF_INET6] or host.startswith(MAPPED + b"\x7f")


class LoopbackSocket(LocalSocket):
    capacity = 2 << 20

    def own_address(self) -> Address:
        return self.address or Address(ANY[self.family])

    def covers(self, host: bytes) -> bool:
        """Whether what is sent to `host` may reach it."""
        own = self.own_address().host
        if own == ANY[AF_INET6]:
            return _family_of(host) == AF_INET6 or not self.is_set((IPPROTO_IPV6, IPV6_V6ONLY))
        return own == host or (own == ANY[AF_INET] and _family_of(host) == AF_INET)

    def _on_port(self, port: int) -> list[Self]:
        bound = self.network.bound.get((self.kind, port), ())
        return [other for other in bound if isinstance(other, type(self))]

    def _collides(self, other: Self) -> bool:
        if self.is_set("REUSEPORT") and other.is_set("REUSEPORT"):
            return False
        if self.is_set("REUSEADDR") and other.is_set("REUSEADDR") and other.arrivals is None:
            return False
        return self.covers(other.own_address().host) or other.covers(self.own_address().host)

    def bind(self, address: Address) -> None:
        if self.address:
            raise error(errno.EINVAL)
        if address.host not in ANY.values() and not _is_loopback(address.host):
            raise error(errno.EADDRNOTAVAIL)
        port = address.port or next(p for p in self.network.ports() if not self._on_port(p))
        self.address = Address(address.host, port)
        if any(self._collides(other) for other in self._on_port(port)):
            self.address = None
            raise error(errno.EADDRINUSE)
        self.network.add((self.kind, port), self)

    def listen(self, backlog: int) -> None:
        if self.kind == "STREAM" and not self.address:
            self.bind(self.own_address())
        # Real TCP tries again when the queue is full, so its length changes nothing but time.
        super().listen(MAX_BACKLOG)

    def _destination(self, address: Address) -> Address:
        family = _family_of(address.host)
        host = LOOPBACK[family] if address.host == ANY[family] else address.host
        if not _is_loopback(host):
            raise NoGuestThere(errno.ENETUNREACH, address.text(self.family))
        return Address(host, address.port)

    def _source(self, destination: Address) -> Address:
        if not self.address:
            self.bind(self.own_address())
        own = self.own_address()
        if own.host in ANY.values():
            return Address(LOOPBACK[_family_of(destination.host)], own.port)
        return own

    def listener_at(self, address: Address) -> Self:
        address = self._destination(address)
        for other in self._on_port(address.port):
            if other.is_listening() and other.covers(address.host):
                self.address = self._source(address)
                return other
        raise NoGuestThere(errno.ECONNREFUSED, address.text(self.family))

    def local_end(self, listener: Self, address: Address) -> Address:
        return self._destination(address)

    def associate(self, address: Address) -> None:
        self.remote = self._destination(address)
        self.address = self._source(self.remote)

    def send_datagram(self, data: Data, to: Address | None, files: Sequence[File]) -> int:
        to = required(to or self.remote, errno.EDESTADDRREQ)
        if len(data) > MAX_DATAGRAM:
            raise error(errno.EMSGSIZE)
        to = self._destination(to)
        source = self._source(to)
        for other in reversed(self._on_port(to.port)):
            if other.covers(to.host) and other.remote in (None, source):
                if other.room() > 0:
                    other.deliver(source, data, ())
                return len(data)
        self.network.refused(to.text(self.family))
        if self.remote:
            self.failure = errno.ECONNREFUSED
            self.wake_all()
        return len(data)

    def send(self, data: Data, to: Address | None, files: Sequence[File]) -> int:
        if self.kind == "STREAM":
            self.raise_failure()
            if self.peer is None:
                raise error(errno.EPIPE)
            if self.peer.closed and not self.writing_ended:
                # TCP learns that the far end has gone only from the answer to this write.
                super().lose_peer(reset=False)
                return len(data)
        return super().send(data, to, ())

    def receive(self, size: int, peek: bool) -> Message:
        message = super().receive(size, peek)
        return Message(message.data, message.sender if self.kind == "DGRAM" else None)

    def lose_peer(self, reset: bool) -> None:
        if reset:
            super().lose_peer(reset)
        self.reading_ended = True
        self.wake_all()

    def shutdown(self, how: int) -> None:
        if self.remote is None and self.arrivals is None:
            raise error(errno.ENOTCONN)
        super().shutdown(how)
