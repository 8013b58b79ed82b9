"""The machine's network devices: only the loopback, or with --net those of the host."""

import contextlib
import errno
import fcntl
import socket
import struct

from blockwatt.engine.linux.common.errors import error

LOOPBACK_NAME, LOOPBACK_INDEX, LOOPBACK_MTU, LOOPBACK_QUEUE = b"lo", 1, 65536, 1000
#: IFF_UP, IFF_LOOPBACK and IFF_RUNNING; and ARPHRD_LOOPBACK.
LOOPBACK_FLAGS, LOOPBACK_TYPE = 0x49, 772
#: A struct ifreq is a name, and then a value that is no longer for the requests here.
NAME_BYTES = 16
SIOCGIFNAME, SIOCGIFCONF, SIOCGIFADDR = 0x8910, 0x8912, 0x8915


def _address(text: str) -> bytes:
    return struct.pack("<H2x4s8x", socket.AF_INET, socket.inet_aton(text))


#: By the ioctl that asks for it, which has the same number on every ISA.
_LOOPBACK = {
    SIOCGIFNAME: struct.pack("<i", LOOPBACK_INDEX),
    0x8913: struct.pack("<H", LOOPBACK_FLAGS),
    SIOCGIFADDR: _address("127.0.0.1"),
    0x8917: _address("127.0.0.1"),  # The far end.
    0x8919: _address("0.0.0.0"),  # For broadcasts.
    0x891B: _address("255.0.0.0"),  # The mask.
    0x891D: bytes(4),  # The metric.
    0x8921: struct.pack("<i", LOOPBACK_MTU),
    0x8927: struct.pack("<H14x", LOOPBACK_TYPE),  # The hardware's address.
    0x8933: struct.pack("<i", LOOPBACK_INDEX),
    0x8942: struct.pack("<i", LOOPBACK_QUEUE),
}
QUESTIONS = frozenset(_LOOPBACK)


def answer(request: int, question: bytes, of_host: bool) -> bytes:
    """A struct ifreq filled in, for one of `QUESTIONS`."""
    if of_host:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
            return fcntl.ioctl(any_socket, request, question.ljust(40, b"\0"))[: 2 * NAME_BYTES]
    if request == SIOCGIFNAME:
        known = question[NAME_BYTES:].startswith(_LOOPBACK[request])
    else:
        known = question[: NAME_BYTES - 1].partition(b"\0")[0] == LOOPBACK_NAME
    if not known:
        raise error(errno.ENODEV)
    return LOOPBACK_NAME.ljust(NAME_BYTES, b"\0") + _LOOPBACK[request]


def addresses(of_host: bool) -> list[bytes]:
    """A struct ifreq for each device that has an IPv4 address."""
    names = [name.encode() for _, name in socket.if_nameindex()] if of_host else [LOOPBACK_NAME]
    found = []
    for name in names:
        with contextlib.suppress(OSError):
            found.append(answer(SIOCGIFADDR, name, of_host))
    return found
