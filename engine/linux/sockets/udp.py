"""UDP between guests."""

import errno
import struct
from collections import deque
from collections.abc import Iterator
from select import POLLERR
from socket import AF_INET, AF_INET6, IPPROTO_IP, IPPROTO_IPV6, IPPROTO_UDP
from typing import NamedTuple

from blockwatt.engine.linux.common.errors import Unsupported, error, required
from blockwatt.engine.linux.files.file import Data, would_block
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.sockets import options
from blockwatt.engine.linux.sockets.interfaces import LOOPBACK_INDEX
from blockwatt.engine.linux.sockets.loopback import LoopbackSocket, family_of, is_loopback
from blockwatt.engine.linux.sockets.network import Network
from blockwatt.engine.linux.sockets.socket import (
    ANY,
    MAPPED,
    MSG_ERRQUEUE,
    MSG_MORE,
    MSG_OOB,
    MSG_PROBE,
    Address,
    Control,
    Envelope,
    Message,
    encode_address,
)

_MAX_DATAGRAM: dict[int, int] = {AF_INET: 65507, AF_INET6: 65527}
_MAX_SEGMENTS = 64
_MAX_ERRORS = 256
_BROADCAST = MAPPED + b"\x7f\xff\xff\xff"
#: In a struct sock_extended_err: the origin, and ICMP's type and code for "port unreachable".
_UNREACHABLE: dict[int, tuple[int, ...]] = {AF_INET: (2, 3, 3), AF_INET6: (3, 1, 4)}
#: The options that set the two fields of an IP header that a receiver can ask for.
_HOPS: dict[int, str] = {AF_INET: "IP_TTL", AF_INET6: "IPV6_UNICAST_HOPS"}
_CLASS: dict[int, str] = {AF_INET: "IP_TOS", AF_INET6: "IPV6_TCLASS"}


class _Header(NamedTuple):
    source: Address
    to: Address
    hops: int
    traffic_class: int
    segment_bytes: int


def _control(name: str, data: bytes | int) -> Control:
    return *options.NUMBERS[name], struct.pack("<i", data) if isinstance(data, int) else data


class UdpSocket(LoopbackSocket):
    def __init__(self, inode: Inode, flags: int, family: int, kind: str, network: Network) -> None:
        super().__init__(inode, flags, family, kind, network)
        #: A datagram that UDP_CORK or MSG_MORE keeps open.
        self._held: tuple[_Header, bytes] | None = None
        #: What IP_RECVERR asks for.
        self._errors: deque[Message] = deque(maxlen=_MAX_ERRORS)
        self._bound: Address | None = None

    def connect(self, address: Address | None) -> None:
        if self.remote:
            self.address, self.remote = self._bound, None
        if address:
            to = self._route(address)
            source = self.source(to)
            self._bound, self.address, self.remote = self.address, source, to

    def _route(self, address: Address) -> Address:
        if address.host == _BROADCAST and not self.setting("BROADCAST"):
            raise error(errno.EACCES)
        return self.destination(address)

    def unsent_bytes(self) -> int:
        return len(self._held[1]) if self._held else 0

    def send(self, data: Data, envelope: Envelope) -> int:
        if envelope.flags & MSG_OOB:
            raise error(errno.EOPNOTSUPP)
        header, start = self._held or (self._header(envelope), b"")
        self._held = None
        if len(start) + len(data) > _MAX_DATAGRAM[family_of(header.to.host)]:
            raise error(errno.EMSGSIZE)
        if self.writing_ended:
            raise error(errno.EPIPE)
        self.raise_failure()
        if envelope.flags & MSG_PROBE:
            return 0
        if envelope.flags & MSG_MORE or self.setting("UDP_CORK"):
            self._held = header, start + data
        else:
            self._transmit(header, start + data)
        return len(data)

    def _header(self, envelope: Envelope) -> _Header:
        to = required(envelope.to or self.remote, errno.EDESTADDRREQ)
        if not to.port:
            raise error(errno.EINVAL)
        to, family = self._route(to), family_of(to.host)
        fields = (self.setting(name) for name in (_HOPS[family], _CLASS[family], "UDP_SEGMENT"))
        header = _Header(self.source(to), to, *fields)
        for level, kind, data in envelope.controls:
            if level in (IPPROTO_UDP, IPPROTO_IP if family == AF_INET else IPPROTO_IPV6):
                header = _amended(header, options.NAMES.get((level, kind), f"type {kind}"), data)
            elif (level, kind) == options.NUMBERS["IPV6_PKTINFO"] and self.family == AF_INET6:
                header = _amended(header, "IPV6_PKTINFO", data)
        return header

    def _transmit(self, header: _Header, data: bytes) -> None:
        to, size = header.to, header.segment_bytes
        if size and len(data) > size * _MAX_SEGMENTS:
            raise error(errno.EINVAL)
        near = (one for one in self.on_port(to.port) if one.covers(to.host))
        takers = [one for one in near if one.remote in (None, header.source)]
        if to.host != _BROADCAST:
            if not takers:
                self._refused(to, data)
                return
            takers = [self.chosen(takers, header.source)]
        for taker in takers:
            controls, pieces = list(taker._controls(header)), [data]
            if 0 < size < len(data) and taker.setting("UDP_GRO"):
                controls.insert(0, _control("UDP_GRO", size))
            elif 0 < size < len(data):
                pieces = [data[start : start + size] for start in range(0, len(data), size)]
            time_ns = self.inode.clock.realtime_ns
            for piece in pieces:
                if self.room_at(taker) > 0:
                    taker.deliver(Message(piece, header.source, controls=controls, time_ns=time_ns))

    def _controls(self, header: _Header) -> Iterator[Control]:
        """What it has asked to be told of each datagram."""
        host, index = header.to.host, struct.pack("<i", LOOPBACK_INDEX)
        if self.setting("IPV6_RECVPKTINFO"):
            yield _control("IPV6_PKTINFO", host + index)
        told: list[tuple[str, str, bytes | int]]
        if family_of(host) == AF_INET:
            told = [
                ("IP_PKTINFO", "IP_PKTINFO", index + host[12:] * 2),
                ("IP_RECVTTL", "IP_TTL", header.hops),
                ("IP_RECVTOS", "IP_TOS", bytes([header.traffic_class & 0xFF])),
                ("IP_RECVORIGDSTADDR", "IP_RECVORIGDSTADDR", encode_address(AF_INET, header.to)),
            ]
        else:
            original = encode_address(AF_INET6, header.to)
            told = [
                ("IPV6_RECVHOPLIMIT", "IPV6_HOPLIMIT", header.hops),
                ("IPV6_RECVTCLASS", "IPV6_TCLASS", header.traffic_class),
                ("IPV6_RECVORIGDSTADDR", "IPV6_RECVORIGDSTADDR", original),
            ]
        yield from (_control(name, data) for option, name, data in told if self.setting(option))

    def _refused(self, to: Address, data: bytes) -> None:
        self.network.refused(to.text(self.family))
        family = family_of(to.host)
        queued = self.setting("IP_RECVERR" if family == AF_INET else "IPV6_RECVERR")
        if queued:
            cause = struct.pack("<I3B9x", errno.ECONNREFUSED, *_UNREACHABLE[family])
            cause += encode_address(self.family, Address(to.host))
            control = _control("IP_RECVERR" if self.family == AF_INET else "IPV6_RECVERR", cause)
            self._errors.append(Message(data, to, controls=[control], flags=MSG_ERRQUEUE))
        if queued or self.remote:
            self.failure = errno.ECONNREFUSED
            self.wake_all()

    def receive(self, size: int, flags: int) -> Message:
        if not flags & MSG_ERRQUEUE:
            self.raise_failure()
            return super().receive(size, flags)
        if not self._errors:
            raise would_block()
        self.failure = errno.ECONNREFUSED if len(self._errors) > 1 else 0
        return self._errors.popleft()

    def poll(self) -> int:
        return super().poll() | (POLLERR if self._errors else 0)

    def set_option(self, option: str, value: bytes) -> None:
        super().set_option(option, value)
        if option == "UDP_CORK" and self._held and not self.setting(option):
            held, self._held = self._held, None
            self._transmit(*held)


def _amended(header: _Header, name: str, data: bytes) -> _Header:
    """By one of the sender's control messages."""
    number = int.from_bytes(data, "little", signed=len(data) == 4)
    match name, len(data):
        case "UDP_SEGMENT", 2:
            return header._replace(segment_bytes=number)
        case "IP_TTL" | "IPV6_HOPLIMIT", 4:
            option = "IP_TTL" if name == "IP_TTL" else "IPV6_UNICAST_HOPS"
            return header._replace(hops=options.checked(option, number))
        case ("IP_TOS", 1 | 4) | ("IPV6_TCLASS", 4):
            return header._replace(traffic_class=options.checked("IPV6_TCLASS", number))
        case ("IP_PKTINFO", 12) | ("IPV6_PKTINFO", 20):
            index, host = (
                (data[:4], MAPPED + data[4:8]) if len(data) == 12 else (data[16:], data[:16])
            )
            if int.from_bytes(index, "little") > LOOPBACK_INDEX:
                raise error(errno.ENODEV)
            if host in ANY.values():
                return header
            if not is_loopback(host):
                raise error(errno.EINVAL)
            return header._replace(source=Address(host, header.source.port))
    raise Unsupported(f"the control message {name} of {len(data)} bytes")
