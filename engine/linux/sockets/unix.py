"""AF_UNIX sockets between guests."""

import errno
import itertools
from collections.abc import Hashable, Sequence
from socket import SHUT_WR
from typing import Self

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.files.file import Data, File, would_block
from blockwatt.engine.linux.sockets.local import LocalSocket
from blockwatt.engine.linux.sockets.network import NoGuestThere
from blockwatt.engine.linux.sockets.socket import Address


def is_path(address: Address) -> bool:
    return address.host[:1] not in (b"", b"\0")


class UnixSocket(LocalSocket):
    def _key(self, address: Address, create: bool) -> Hashable:
        return self.network.socket_file(address.host, create) if is_path(address) else address.host

    def bind(self, address: Address) -> None:
        if self.address:
            raise error(errno.EINVAL)
        if not address.host:
            names = (b"\0%05x" % number for number in itertools.count())
            address = Address(next(name for name in names if name not in self.network.bound))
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

    def listener_at(self, address: Address) -> Self:
        listener = self._find(address)
        if not listener.is_listening():
            raise error(errno.ECONNREFUSED)
        return listener

    def associate(self, address: Address) -> None:
        self.peer = self._find(address)
        self.remote = self.peer.address

    def send_datagram(self, data: Data, to: Address | None, files: Sequence[File]) -> int:
        target = self._find(to) if to else required(self.peer, errno.ENOTCONN)
        if len(data) > self.capacity:
            raise error(errno.EMSGSIZE)
        if target.closed:
            self.peer = self.remote = None
            raise error(errno.ECONNREFUSED)
        if target.reading_ended:
            raise error(errno.EPIPE)
        if target.peer not in (None, self):
            raise error(errno.EPERM)
        if target.room() <= 0:
            raise would_block()
        target.deliver(self.address, data, files)
        return len(data)

    def shutdown(self, how: int) -> None:
        if self.peer and self.kind != "DGRAM":
            self.peer.writing_ended |= how != SHUT_WR
        super().shutdown(how)
