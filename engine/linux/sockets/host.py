"""Sockets of the host, for runs that may reach outside."""

import errno
import fcntl
import os
import socket
import struct
import termios
from collections.abc import Callable
from select import POLLIN, POLLOUT
from socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX
from typing import Any

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.linux.abi.generic import AsmGeneric
from blockwatt.engine.linux.common import libc
from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.common.hostfds import pinned
from blockwatt.engine.linux.files.file import Data, would_block
from blockwatt.engine.linux.files.hostfiles import Outside, poll_host
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.sockets import options
from blockwatt.engine.linux.sockets.netlink import check_is_question, requests_in
from blockwatt.engine.linux.sockets.socket import (
    MAPPED,
    MSG_CTRUNC,
    MSG_DONTWAIT,
    MSG_ERRQUEUE,
    MSG_NOSIGNAL,
    MSG_OOB,
    MSG_PEEK,
    Address,
    Envelope,
    Message,
    Socket,
)

_SOCKET_LEVEL = {name: number for number, name in AsmGeneric.socket_options.items()}
#: Their values hold pointers or descriptors, or they ask for messages that guests are not given.
_KEPT_BACK = ("ATTACH_", "TIMESTAMPING", "ZEROCOPY", "TXTIME", "RXQ_OVFL", "PASSSEC", "RCVMARK")
_CONTROL_BYTES = 1024
_CREDENTIALS = struct.Struct("<4xII")
_SIOCATMARK = 0x8905


def new_host_socket(family: int, kind: str) -> socket.socket:
    host = socket.socket(family, getattr(socket, f"SOCK_{kind}"))
    host.setblocking(False)
    return host


def adopt_socket(inode: Inode, flags: int, host_fd: int) -> Socket:
    """One that others share, and that therefore stays as blocking as it is."""
    host = socket.socket(fileno=host_fd)
    kind = socket.SocketKind(host.type).name.removeprefix("SOCK_")
    if host.family not in (AF_UNIX, AF_INET, AF_INET6, AF_NETLINK):
        raise BlockwattError(f"descriptor {host_fd} is a kind of socket that guests cannot use")
    return HostSocket(inode, flags, kind, host)


def _host_option(option: str) -> tuple[int, int]:
    if option.startswith(_KEPT_BACK):
        raise options.lacking(option)
    return options.NUMBERS.get(option) or (socket.SOL_SOCKET, _SOCKET_LEVEL[option])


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
        if self.family == AF_NETLINK:
            return address.port, address.scope
        if self.family == AF_INET:
            return socket.inet_ntop(AF_INET, address.host[12:]), address.port
        return socket.inet_ntop(AF_INET6, address.host), address.port, 0, address.scope

    def _from_host(self, address: Any) -> Address:
        if self.family == AF_UNIX:
            return Address(os.fsencode(address or b""))
        if self.family == AF_NETLINK:
            return Address(b"", *address)
        host = socket.inet_pton(self.family, address[0].partition("%")[0])
        if self.family == AF_INET:
            return Address(MAPPED + host, address[1])
        return Address(host, address[1], address[3])

    def receive(self, size: int, flags: int) -> Message:
        self.tried[POLLIN].wake()
        flags &= MSG_PEEK | MSG_OOB | MSG_ERRQUEUE
        size = size if self.kind == "STREAM" else options.BUFFER_BYTES
        # With no room for them, the host closes any descriptors that came along.
        room = _CONTROL_BYTES
        if self.family == AF_UNIX:
            room = socket.CMSG_LEN(_CREDENTIALS.size) * any(self.get_option("PASSCRED", 4))
        data, controls, seen, sender = self._host.recvmsg(size, room, flags | MSG_DONTWAIT)
        self._count_bytes(0 if flags & MSG_PEEK else len(data))
        self.last_time_ns = self.inode.clock.realtime_ns
        seen &= MSG_OOB | MSG_ERRQUEUE | MSG_CTRUNC
        sender = self._from_host(sender) if sender else None
        credentials = None
        if controls and controls[0][:2] == (socket.SOL_SOCKET, socket.SCM_CREDENTIALS):
            # As for any process in another namespace, the PID is 0.
            uid, gid = _CREDENTIALS.unpack(controls.pop(0)[2])
            credentials = 0, uid, gid
        return Message(data, sender, (), credentials, controls, seen, self.last_time_ns)

    def send(self, data: Data, envelope: Envelope) -> int:
        if envelope.files:
            raise Unsupported("passing descriptors out of the run", errno.EOPNOTSUPP)
        for request in requests_in(bytes(data)) if self.family == AF_NETLINK else ():
            check_is_question(request)
        self.tried[POLLOUT].wake()
        flags = envelope.flags & options.MAX_INT | MSG_DONTWAIT | MSG_NOSIGNAL
        to = self._to_host(envelope.to) if envelope.to else None
        sent = self._host.sendmsg([data], envelope.controls, flags, to)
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
            libc.call("connect", self.host_fd, bytes(16), 16)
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

    def get_option(self, option: str, size: int) -> bytes:
        return self._host.getsockopt(*_host_option(option), max(size, 4))

    def set_option(self, option: str, value: bytes) -> None:
        self._host.setsockopt(*_host_option(option), value)

    def at_mark(self) -> bool:
        return any(fcntl.ioctl(self.host_fd, _SIOCATMARK, bytes(4)))

    def unsent_bytes(self) -> int:
        return int.from_bytes(fcntl.ioctl(self.host_fd, termios.TIOCOUTQ, bytes(4)), "little")
