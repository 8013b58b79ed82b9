"""AF_UNIX sockets between guests."""

import errno
import itertools
from collections.abc import Hashable
from socket import SHUT_WR
from typing import Self

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.files.file import Data, would_block
from blockwatt.engine.linux.sockets.local import LocalSocket
from blockwatt.engine.linux.sockets.network import NoGuestThere
from blockwatt.engine.linux.sockets.socket import MSG_OOB, Address, Envelope, Message

#: A datagram must be this much smaller than its sender's buffer.
_HEADROOM = 32


def is_path(address: Address) -> bool:
    return address.host[:1] not in (b"", b"\0")


class UnixSocket(LocalSocket):
    peer: "UnixSocket | None"

    def _key(self, address: Address, create: bool) -> Hashable:
        if is_path(address):
            return self.network.socket_file(address.host, create)
        return address.host, self.kind

    def bind(self, address: Address) -> None:
        if not address.host:
            if self.address:
                return
            names = (Address(b"\0%05x" % number) for number in itertools.count())
            address = next(a for a in names if self._key(a, False) not in self.network.bound)
        elif self.address:
            raise error(errno.EINVAL)
        key = self._key(address, create=True)
        if key in self.network.bound:
            raise error(errno.EADDRINUSE)
        self.network.add(key, self)
        self.address = address

    def _find(self, address: Address) -> Self:
        if not address.host:
            raise error(errno.EINVAL)
        for other in self.network.bound.get(self._key(address, create=False), ()):
            assert isinstance(other, type(self))
            if other.kind != self.kind:
                raise error(errno.EPROTOTYPE)
            return other
        raise NoGuestThere(errno.ECONNREFUSED, address.text(self.family))

    def connect(self, address: Address | None) -> None:
        if not self.has_connections:
            self.peer = self._find(address) if address else None
            self.remote = self.peer.address if self.peer else None
            return
        listener = self._find(required(address, errno.EINVAL))
        if not listener.is_listening():
            raise error(errno.ECONNREFUSED)
        if self.remote or self.arrivals is not None:
            raise error(errno.EISCONN if self.remote else errno.EINVAL)
        listener.announce(self.call(listener, listener.address))

    def room_at(self, receiver: LocalSocket) -> int:
        return self.setting("SNDBUF") - receiver.inbox.cost

    def unsent_bytes(self) -> int:
        return self.peer.inbox.cost if self.peer else 0

    def send(self, data: Data, envelope: Envelope) -> int:
        if envelope.flags & MSG_OOB and (self.kind != "STREAM" or not data):
            raise error(errno.EOPNOTSUPP)
        if envelope.to and self.kind == "STREAM":
            raise error(errno.EISCONN if self.remote else errno.EOPNOTSUPP)
        if self.writing_ended:
            raise error(errno.EPIPE)
        named = None if self.has_connections else envelope.to
        target = self._find(named) if named else required(self.peer, errno.ENOTCONN)
        if self.kind == "STREAM":
            return self.send_bytes(target, data, envelope)
        if len(data) > self.setting("SNDBUF") - _HEADROOM:
            raise error(errno.EMSGSIZE)
        if target.closed:
            self.peer = self.remote = None
            raise error(errno.ECONNREFUSED)
        if target.reading_ended:
            raise error(errno.EPIPE)
        if target.peer not in (None, self):
            raise error(errno.EPERM)
        if self.room_at(target) <= 0:
            raise would_block()
        target.deliver(self.message(data, envelope))
        return len(data)

    def receive(self, size: int, flags: int) -> Message:
        if flags & MSG_OOB and self.kind != "STREAM":
            raise error(errno.EOPNOTSUPP)
        if self.kind == "STREAM" and self.remote is None:
            raise error(errno.EINVAL)
        return super().receive(size, flags)

    def shutdown(self, how: int) -> None:
        if self.peer and self.has_connections:
            self.peer.writing_ended |= how != SHUT_WR
        super().shutdown(how)
