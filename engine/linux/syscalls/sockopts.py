"""Socket options."""

import errno
import struct
from socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, IPPROTO_IP, IPPROTO_IPV6

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.sockets.options import NAMES, SOL_NETLINK, number_in
from blockwatt.engine.linux.sockets.socket import Socket, encode_address
from blockwatt.engine.linux.syscalls.common.ancillary import STAMPS, time_layout
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, syscall
from blockwatt.engine.linux.syscalls.sockets import INTERNET_PROTOCOLS, socket_at

_MAX_VALUE = 1024
_READ_ONLY = (
    *("TYPE", "ERROR", "PEERCRED", "PEERNAME", "PEERSEC", "ACCEPTCONN", "PROTOCOL", "DOMAIN"),
    *("SNDLOWAT", "COOKIE", "IP_MTU", "TCP_INFO"),
)
_LEVELS: dict[int, tuple[int, ...]] = {
    AF_INET: (IPPROTO_IP,),
    AF_INET6: (IPPROTO_IP, IPPROTO_IPV6),
    AF_NETLINK: (SOL_NETLINK,),
}


def _protocol(socket: Socket) -> int:
    return INTERNET_PROTOCOLS.get(socket.kind, 0) if socket.family in (AF_INET, AF_INET6) else 0


def _option(thread: Thread, socket: Socket, level: int, number: int, getting: bool) -> str:
    if level == thread.abi.socket_level:
        name = thread.abi.socket_options.get(number)
    elif socket.family == AF_UNIX:
        raise error(errno.EOPNOTSUPP)
    elif level in _LEVELS[socket.family] or (level and level == _protocol(socket)):
        name = NAMES.get((level, number))
    else:
        raise error(errno.EOPNOTSUPP if getting and socket.family == AF_INET else errno.ENOPROTOOPT)
    if name is None:
        raise Unsupported(f"option {number} of level {level}", errno.ENOPROTOOPT)
    return name


def _set_timeout(thread: Thread, socket: Socket, option: str, data: bytes) -> None:
    layout = time_layout(thread, option)
    if len(data) < layout.size:
        raise error(errno.EINVAL)
    seconds, microseconds = layout.unpack_from(data)
    if not 0 <= microseconds < 10**6:
        raise error(errno.EDOM)
    # A negative time means no waiting at all; zero means no limit.
    time_ns = 1 if seconds < 0 else seconds * NS_PER_S + microseconds * 1000
    socket.timeouts_ns[option.removesuffix("_NEW")] = time_ns


@syscall("setsockopt")
def setsockopt(thread: Thread, fd: Int, level: Int, number: Int, value: Pointer, size: Int) -> None:
    socket = socket_at(thread, fd)
    if size < 0:
        raise error(errno.EINVAL)
    option = _option(thread, socket, level, number, getting=False)
    data = thread.memory.read(value, min(size, _MAX_VALUE))
    if option in _READ_ONLY:
        raise error(errno.ENOPROTOOPT)
    if option.startswith(("RCVTIMEO", "SNDTIMEO")):
        _set_timeout(thread, socket, option, data)
    elif option in STAMPS:
        socket.stamping = option if number_in(option, data) else None
    elif "_MCAST_" in option and thread.abi.word_size == 4:
        # The host aligns the addresses that follow the device's number.
        socket.set_option(option, data[:4] + bytes(4) + data[4:])
    else:
        socket.set_option(option, data)


def _value(thread: Thread, socket: Socket, option: str, size: int) -> bytes:
    match option:
        case "RCVTIMEO" | "SNDTIMEO" | "RCVTIMEO_NEW" | "SNDTIMEO_NEW":
            time_ns = socket.timeouts_ns.get(option.removesuffix("_NEW"), 0)
            seconds, microseconds = divmod(time_ns // 1000, 10**6)
            layout = time_layout(thread, option)
            return layout.pack(min(seconds, 2 ** (4 * layout.size - 1) - 1), microseconds)
        case "PEERNAME":
            return encode_address(socket.family, socket.peer_address())
        case "TYPE":
            types = thread.abi.socket_types
            number = next(number for number, kind in types.items() if kind == socket.kind)
        case "DOMAIN":
            number = socket.family
        case "PROTOCOL":
            number = _protocol(socket)
        case "ERROR":
            number = thread.abi.guest_errno(int.from_bytes(socket.get_option(option, 4), "little"))
        case _ if option in STAMPS:
            number = socket.stamping == option
        case _:
            return socket.get_option(option, size)
    return struct.pack("<i", number)


@syscall("getsockopt")
def getsockopt(
    thread: Thread, fd: Int, level: Int, number: Int, value: Pointer, size_address: Pointer
) -> None:
    socket = socket_at(thread, fd)
    option = _option(thread, socket, level, number, getting=True)
    (size,) = thread.memory.unpack("i", size_address)
    if size < 0:
        raise error(errno.EINVAL)
    data = _value(thread, socket, option, min(size, _MAX_VALUE))[:size]
    thread.memory.write(value, data)
    thread.memory.pack("i", size_address, len(data))
