"""Sockets of the host, for runs that may reach outside."""

import ctypes
import errno
import os
import socket
from collections.abc import Callable, Sequence
from select import POLLIN, POLLOUT
from socket import AF_INET, AF_INET6, AF_UNIX, MSG_DONTWAIT, MSG_NOSIGNAL, MSG_PEEK
from typing import Any

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.hostfds import pinned
from blockwatt.engine.linux.files.file import Data, File, would_block
from blockwatt.engine.linux.files.hostfiles import Outside, poll_host
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.sockets.local import BUFFER_BYTES
from blockwatt.engine.linux.sockets.socket import MAPPED, Address, Message, Option, Socket

#: Higher numbers are those of the firewall, whose values hold pointers.
_MAX_OPTION = 64


def new_host_socket(family: int, kind: str) -> socket.socket:
    host = socket.socket(family, getattr(socket, f"SOCK_{kind}"))
    host.setblocking(False)
    return host


def adopt_socket(inode: Inode, flags: int, host_fd: int) -> Socket:
    """One that others share, and that therefore stays as blocking as it is."""
    host = socket.socket(fileno=host_fd)
    kind = socket.SocketKind(host.type).name.removeprefix("SOCK_")
    if host.family not in (AF_UNIX, AF_INET, AF_INET6):
        raise BlockwattError(f"descriptor {host_fd} is a kind of socket that guests cannot use")
    return HostSocket(inode, flags, kind, host)


def _host_option(option: Option) -> tuple[int, int]:
    if isinstance(option, str):
        return socket.SOL_SOCKET, getattr(socket, f"SO_{option}")
    if not 0 <= option[1] < _MAX_OPTION:
        raise error(errno.ENOPROTOOPT)
    return option


class HostSocket(Socket, Outside):
    noun = "a socket outside the run"

    def __init__(
        self,
        inode: Inode,
        flags: int,
        kind: str,
        host: socket.socket,
        count_bytes: Callable[[int], None] = lambda _: None,
    ) -> None:
        super().__init__(inode, flags, host.family, kind)
        self.host_fd = pinned(host.detach())
        self._host = socket.socket(fileno=self.host_fd)
        self._count_bytes = count_bytes
        self._connecting = False

    def release(self) -> None:
        self.host_fd = -1
        self._host.close()

    def _to_host(self, address: Address) -> Any:
        if self.family == AF_UNIX:
            return address.host
        if self.family == AF_INET:
            return socket.inet_ntop(AF_INET, address.host[12:]), address.port
        return socket.inet_ntop(AF_INET6, address.host), address.port, 0, address.scope

    def _from_host(self, address: Any) -> Address:
        if self.family == AF_UNIX:
            return Address(os.fsencode(address or b""))
        host = socket.inet_pton(self.family, address[0].partition("%")[0])
        if self.family == AF_INET:
            return Address(MAPPED + host, address[1])
        return Address(host, address[1], address[3])

    def receive(self, size: int, peek: bool) -> Message:
        self.tried[POLLIN].wake()
        size = size if self.kind == "STREAM" else BUFFER_BYTES
        data, sender = self._host.recvfrom(size, MSG_DONTWAIT | (MSG_PEEK if peek else 0))
        self._count_bytes(0 if peek else len(data))
        return Message(data, self._from_host(sender) if sender else None)

    def send(self, data: Data, to: Address | None, files: Sequence[File]) -> int:
        if files:
            raise error(errno.EOPNOTSUPP)
        self.tried[POLLOUT].wake()
        if to is None or self.kind != "DGRAM":
            sent = self._host.send(data, MSG_DONTWAIT | MSG_NOSIGNAL)
        else:
            sent = self._host.sendto(data, MSG_DONTWAIT, self._to_host(to))
        self._count_bytes(sent)
        return sent

    def bind(self, address: Address) -> None:
        self._host.bind(self._to_host(address))

    def listen(self, backlog: int) -> None:
        self._host.listen(backlog)
        self.tried[POLLIN].wake()

    def accept(self, inode: Inode) -> Socket:
        self.tried[POLLIN].wake()
        listens = self._host.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
        if listens and not poll_host(self.host_fd, POLLIN):
            raise would_block()
        return HostSocket(inode, 0, self.kind, self._host.accept()[0], self._count_bytes)

    def connect(self, address: Address | None) -> None:
        self.tried[POLLOUT].wake()
        if address is None:
            # Python's own connect cannot say AF_UNSPEC.
            if ctypes.CDLL(None, use_errno=True).connect(self.host_fd, bytes(16), 16):
                raise error(ctypes.get_errno())
            return
        if self._connecting:
            if not poll_host(self.host_fd, POLLOUT):
                raise error(errno.EALREADY)
            code = self._host.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        else:
            code = self._host.connect_ex(self._to_host(address))
        self._connecting = code == errno.EINPROGRESS
        if code:
            raise error(code)

    def shutdown(self, how: int) -> None:
        self._host.shutdown(how)

    def own_address(self) -> Address:
        return self._from_host(self._host.getsockname())

    def peer_address(self) -> Address:
        return self._from_host(self._host.getpeername())

    def get_option(self, option: Option, size: int) -> bytes:
        return self._host.getsockopt(*_host_option(option), max(size, 4))

    def set_option(self, option: Option, value: bytes) -> None:
        self._host.setsockopt(*_host_option(option), value)
