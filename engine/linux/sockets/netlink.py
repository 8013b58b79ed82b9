"""NETLINK_ROUTE, through which programs list the network's devices and addresses."""

import errno
import itertools
import struct
from collections.abc import Iterator
from socket import AF_INET, AF_INET6, AF_NETLINK
from typing import NamedTuple

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.files.file import Data
from blockwatt.engine.linux.sockets import interfaces
from blockwatt.engine.linux.sockets.interfaces import LOOPBACK_INDEX, LOOPBACK_NAME
from blockwatt.engine.linux.sockets.local import LocalSocket
from blockwatt.engine.linux.sockets.socket import LOOPBACK, MSG_OOB, Address, Envelope, Message

_HEAD = struct.Struct("<IHHII")
_ERROR, _DONE, _FIRST_ROUTING_TYPE = 2, 3, 16
_GET_LINK, _GET_ADDRESS, _GET_ROUTE, _GET_NEIGHBOUR = 18, 22, 26, 30
_REQUEST, _MULTIPLE, _ACKNOWLEDGE, _DUMP, _CAPPED = 1, 2, 4, 0x300, 0x100
_IFLA_NAME, _IFF_LOWER_UP, _PERMANENT, _SCOPE_HOST = 3, 0x10000, 0x80, 254
_LOCAL_TABLE, _BY_KERNEL, _LOCAL_ROUTE = 255, 2, 2
_KERNEL = Address()
#: By family: the address, and the length of its network's prefix.
_ADDRESSES: dict[int, tuple[bytes, int]] = {
    AF_INET: (LOOPBACK[AF_INET][12:], 8),
    AF_INET6: (LOOPBACK[AF_INET6], 128),
}


class Request(NamedTuple):
    kind: int
    flags: int
    sequence: int
    whole: bytes


def requests_in(data: bytes) -> Iterator[Request]:
    while len(data) >= _HEAD.size:
        size, kind, flags, sequence, _ = _HEAD.unpack_from(data)
        if not _HEAD.size <= size <= len(data):
            return
        if flags & _REQUEST and kind >= _FIRST_ROUTING_TYPE:
            yield Request(kind, flags, sequence, data[:size])
        data = data[size + -size % 4 :]


def check_is_question(request: Request) -> None:
    """Each thing has four types of request: new, delete, get and set."""
    if request.kind % 4 != _GET_LINK % 4:
        raise Unsupported("a change to the network", errno.EPERM)


def _attributes(values: dict[int, bytes | int]) -> bytes:
    data = b""
    for kind, value in values.items():
        body = struct.pack("<I", value) if isinstance(value, int) else value
        data += struct.pack("<HH", 4 + len(body), kind) + body + bytes(-len(body) % 4)
    return data


def _link() -> bytes:
    flags = interfaces.LOOPBACK_FLAGS | _IFF_LOWER_UP
    head = struct.pack("<2xHiI4x", interfaces.LOOPBACK_TYPE, LOOPBACK_INDEX, flags)
    # Also the hardware's address and that for broadcasts, the MTU, the queue's length, the state.
    sizes = {4: interfaces.LOOPBACK_MTU, 13: interfaces.LOOPBACK_QUEUE}
    return head + _attributes(
        {_IFLA_NAME: LOOPBACK_NAME + b"\0", 1: bytes(6), 2: bytes(6), **sizes, 16: b"\0"}
    )


def _address(family: int) -> bytes:
    host, prefix = _ADDRESSES[family]
    head = struct.pack("<4BI", family, prefix, _PERMANENT, _SCOPE_HOST, LOOPBACK_INDEX)
    # IPv4 repeats the address as the local one, and gives it a label.
    more = {2: host, 3: LOOPBACK_NAME + b"\0"} if family == AF_INET else {}
    return head + _attributes({1: host, **more})


def _route(family: int) -> bytes:
    host, prefix = _ADDRESSES[family]
    kind = _LOCAL_TABLE, _BY_KERNEL, _SCOPE_HOST, _LOCAL_ROUTE
    network = host[: prefix // 8].ljust(len(host), b"\0")
    # The table again, the destination and the device.
    attributes = _attributes({15: _LOCAL_TABLE, 1: network, 4: LOOPBACK_INDEX})
    return struct.pack("<2B2x4B4x", family, prefix, *kind) + attributes


def _listing(request: Request) -> list[bytes]:
    asked = request.whole[_HEAD.size : _HEAD.size + 1]
    families = [family for family in _ADDRESSES if asked == bytes([family])] or list(_ADDRESSES)
    if request.kind == _GET_LINK:
        return [_link()]
    if request.kind in (_GET_ADDRESS, _GET_ROUTE):
        return list(map(_address if request.kind == _GET_ADDRESS else _route, families))
    if request.kind == _GET_NEIGHBOUR:
        return []
    raise Unsupported(f"the request {request.kind}")


def _means_loopback(request: Request) -> bool:
    index = int.from_bytes(request.whole[_HEAD.size + 4 : _HEAD.size + 8], "little")
    named = _attributes({_IFLA_NAME: LOOPBACK_NAME + b"\0"}) in request.whole.ljust(4096, b"\0")
    return index == LOOPBACK_INDEX or (not index and named)


class RouteSocket(LocalSocket):
    """Nothing ever changes, so those who join a group hear all that there is to hear."""

    def bind(self, address: Address) -> None:
        if self.address and address.port not in (0, self.address.port):
            raise error(errno.EINVAL)
        if not self.address:
            ports = itertools.chain([self.network.credentials()[0]], range(2**32 - 4096, 0, -1))
            free = (port for port in ports if (AF_NETLINK, port) not in self.network.bound)
            self.address = Address(port=address.port or next(free))
            if (AF_NETLINK, self.address.port) in self.network.bound:
                self.address = None
                raise error(errno.EADDRINUSE)
            self.network.add((AF_NETLINK, self.address.port), self)
        self.address = self.address._replace(scope=address.scope)

    def connect(self, address: Address | None) -> None:
        if address not in (None, _KERNEL):
            raise Unsupported("netlink between processes", errno.EPERM)
        if not self.address:
            self.bind(Address())

    def peer_address(self) -> Address:
        return _KERNEL

    def shutdown(self, how: int) -> None:
        raise error(errno.EOPNOTSUPP)

    def send(self, data: Data, envelope: Envelope) -> int:
        if envelope.flags & MSG_OOB:
            raise error(errno.EOPNOTSUPP)
        self.connect(envelope.to)
        for request in requests_in(bytes(data)):
            try:
                self._answer(request)
            except Unsupported as problem:
                self.network.lacks(problem)
                self._report(request, problem.code)
        return len(data)

    def _answer(self, request: Request) -> None:
        check_is_question(request)
        # What answers a "get" is a "new".
        if request.flags & _DUMP:
            self._reply(request, request.kind - 2, _MULTIPLE, _listing(request))
            self._reply(request, _DONE, _MULTIPLE, [bytes(4)])
        elif request.kind != _GET_LINK:
            raise Unsupported(f"the request {request.kind}")
        elif _means_loopback(request):
            self._reply(request, request.kind - 2, 0, [_link()])
            if request.flags & _ACKNOWLEDGE:
                self._report(request, 0)
        else:
            self._report(request, errno.ENODEV)

    def _report(self, request: Request, code: int) -> None:
        capped = not code or self.setting("NETLINK_CAP_ACK")
        body = struct.pack("<i", -code) + (request.whole[: _HEAD.size] if capped else request.whole)
        self._reply(request, _ERROR, _CAPPED if capped else 0, [body])

    def _reply(self, request: Request, kind: int, flags: int, bodies: list[bytes]) -> None:
        fields = kind, flags, request.sequence, self.own_address().port
        data = b"".join(_HEAD.pack(_HEAD.size + len(body), *fields) + body for body in bodies)
        if self.room_at(self) <= 0:
            self.failure = errno.ENOBUFS
        elif data:
            self.deliver(Message(data, _KERNEL, credentials=(0, 0, 0)))

    def set_option(self, option: str, value: bytes) -> None:
        if not option.endswith("_MEMBERSHIP"):
            super().set_option(option, value)
