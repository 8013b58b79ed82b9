"""What TCP and UDP between guests share: addresses, on a machine that has only the loopback."""

import errno
import struct
import zlib
from socket import AF_INET, AF_INET6
from typing import Self

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.sockets.interfaces import LOOPBACK_MTU
from blockwatt.engine.linux.sockets.local import LocalSocket
from blockwatt.engine.linux.sockets.network import NoGuestThere
from blockwatt.engine.linux.sockets.options import BUFFER_BYTES
from blockwatt.engine.linux.sockets.socket import ANY, LOOPBACK, MAPPED, Address, Message

#: Guests take long turns, so a buffer that the program has not made small holds this much.
LARGE_BUFFER_BYTES = 2 << 20


def family_of(host: bytes) -> int:
    return AF_INET if host.startswith(MAPPED) else AF_INET6


def is_loopback(host: bytes) -> bool:
    return host == LOOPBACK[AF_INET6] or host.startswith(MAPPED + b"\x7f")


class LoopbackSocket(LocalSocket):
    def own_address(self) -> Address:
        return self.address or Address(ANY[self.family])

    def deliver(self, message: Message) -> None:
        self.network.carried_bytes += len(message.data)
        self.network.carried_packets += 1
        super().deliver(message)

    def buffer_bytes(self, option: str) -> int:
        size = self.settings.get(option, BUFFER_BYTES)
        return size if size < BUFFER_BYTES else max(size, LARGE_BUFFER_BYTES)

    def covers(self, host: bytes) -> bool:
        """Whether what is sent to `host` may reach it."""
        own = self.own_address().host
        if own == ANY[AF_INET6]:
            return family_of(host) == AF_INET6 or not self.setting("IPV6_V6ONLY")
        return own == host or (own == ANY[AF_INET] and family_of(host) == AF_INET)

    def on_port(self, port: int) -> list[Self]:
        bound = self.network.bound.get((self.kind, port), ())
        return [other for other in bound if isinstance(other, type(self))]

    def chosen(self, takers: list[Self], source: Address) -> Self:
        """The latest of those that are bound most closely. With SO_REUSEPORT they share."""

        def closeness(taker: Self) -> tuple[bool, bool]:
            return taker.remote is not None, taker.own_address().host not in ANY.values()

        best = max(map(closeness, takers))
        takers = [taker for taker in takers if closeness(taker) == best]
        if not takers[-1].setting("REUSEPORT"):
            return takers[-1]
        return takers[zlib.crc32(source.host + struct.pack("<H", source.port)) % len(takers)]

    def _collides(self, other: Self) -> bool:
        if self.setting("REUSEPORT") and other.setting("REUSEPORT"):
            return False
        if self.setting("REUSEADDR") and other.setting("REUSEADDR") and other.arrivals is None:
            return False
        return self.covers(other.own_address().host) or other.covers(self.own_address().host)

    def bind(self, address: Address) -> None:
        is_free = self.setting("IP_FREEBIND") or self.setting("IPV6_FREEBIND")
        if not (is_free or address.host in ANY.values() or is_loopback(address.host)):
            raise error(errno.EADDRNOTAVAIL)
        if self.own_address().port or self._excludes(address.host):
            raise error(errno.EINVAL)
        if not address.port and self.setting("IP_BIND_ADDRESS_NO_PORT"):
            self.address = Address(address.host)
        else:
            self._take_port(address)

    def _excludes(self, host: bytes) -> bool:
        return family_of(host) == AF_INET and bool(self.setting("IPV6_V6ONLY"))

    def _take_port(self, address: Address) -> None:
        port = address.port or next(p for p in self.network.ports() if not self.on_port(p))
        before, self.address = self.address, Address(address.host, port)
        if any(self._collides(other) for other in self.on_port(port)):
            self.address = before
            raise error(errno.EADDRINUSE)
        self.network.add((self.kind, port), self)

    def ensure_port(self) -> None:
        if not self.own_address().port:
            self._take_port(self.own_address())

    def destination(self, address: Address) -> Address:
        family = family_of(address.host)
        host = LOOPBACK[family] if address.host == ANY[family] else address.host
        if self._excludes(host):
            raise error(errno.ENETUNREACH)
        if not is_loopback(host):
            raise NoGuestThere(errno.ENETUNREACH, address.text(self.family))
        return Address(host, address.port)

    def source(self, destination: Address) -> Address:
        self.ensure_port()
        own = self.own_address()
        if own.host in ANY.values():
            return Address(LOOPBACK[family_of(destination.host)], own.port)
        return own

    def shutdown(self, how: int) -> None:
        if self.remote is None and self.arrivals is None:
            raise error(errno.ENOTCONN)
        super().shutdown(how)

    def get_option(self, option: str, size: int) -> bytes:
        if option in ("IP_MTU", "IPV6_MTU"):
            self.peer_address()
            return struct.pack("<i", LOOPBACK_MTU - (option == "IP_MTU"))
        if option in ("IP_OPTIONS", "IP_MULTICAST_IF"):
            return b"" if option == "IP_OPTIONS" else bytes(4)
        return super().get_option(option, size)

    def set_option(self, option: str, value: bytes) -> None:
        if option == "IPV6_V6ONLY" and self.own_address().port:
            raise error(errno.EINVAL)
        if option.endswith(("MEMBERSHIP", "_GROUP")):
            raise Unsupported("multicast without --net", errno.ENODEV)
        # To have no IP options, and no device for multicast, is how it is.
        if option not in ("IP_OPTIONS", "IP_MULTICAST_IF") or any(value):
            super().set_option(option, value)
