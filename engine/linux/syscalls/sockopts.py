"""Socket options."""

import errno
import struct
from socket import AF_UNIX, IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, IPPROTO_UDP

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.sockets.socket import Option, Socket
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, syscall
from blockwatt.engine.linux.syscalls.sockets import INTERNET_PROTOCOLS, socket_at

_MAX_VALUE = 1024
_MAX_NUMBER = 256
_READ_ONLY = ("TYPE", "ERROR", "PEERCRED", "ACCEPTCONN", "PROTOCOL", "DOMAIN", "SNDLOWAT")
_INTERNET_LEVELS = (IPPROTO_IP, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_IPV6)


def _option(thread: Thread, socket: Socket, level: int, number: int) -> Option:
    abi = thread.abi
    if level == abi.socket_level and number in abi.socket_options:
        return abi.socket_options[number]
    if level != abi.socket_level and socket.family == AF_UNIX:
        raise error(errno.EOPNOTSUPP)
    if level in _INTERNET_LEVELS and 0 <= number < _MAX_NUMBER:
        return level, number
    thread.kernel.journal.note("unsupported", f"socket option {number} of level {level}")
    raise error(errno.ENOPROTOOPT)


def _timeval(thread: Thread, option: str) -> struct.Struct:
    return struct.Struct("<qq" if option.endswith("NEW") or thread.abi.word_size == 8 else "<ii")


@syscall("setsockopt")
def setsockopt(thread: Thread, fd: Int, level: Int, number: Int, value: Pointer, size: Int) -> None:
    socket = socket_at(thread, fd)
    option = _option(thread, socket, level, number)
    if size < (4 if isinstance(option, str) else 0):
        raise error(errno.EINVAL)
    data = thread.memory.read(value, min(size, _MAX_VALUE))
    if option in _READ_ONLY:
        raise error(errno.ENOPROTOOPT)
    if isinstance(option, str) and "TIMEO" in option:
        layout = _timeval(thread, option)
        if size < layout.size:
            raise error(errno.EINVAL)
        seconds, microseconds = layout.unpack_from(data)
        if not 0 <= microseconds < 10**6:
            raise error(errno.EDOM)
        # A negative time means no waiting at all; zero means no limit.
        time_ns = 1 if seconds < 0 else seconds * NS_PER_S + microseconds * 1000
        socket.timeouts_ns[option.removesuffix("_NEW")] = time_ns
    else:
        socket.set_option(option, data)


def _value(thread: Thread, socket: Socket, option: Option, size: int) -> bytes:
    if isinstance(option, str) and "TIMEO" in option:
        time_ns = socket.timeouts_ns.get(option.removesuffix("_NEW"), 0)
        seconds, microseconds = divmod(time_ns // 1000, 10**6)
        layout = _timeval(thread, option)
        return layout.pack(min(seconds, 2 ** (4 * layout.size - 1) - 1), microseconds)
    match option:
        case "TYPE":
            types = thread.abi.socket_types
            number = next(number for number, kind in types.items() if kind == socket.kind)
        case "DOMAIN":
            number = socket.family
        case "PROTOCOL":
            number = 0 if socket.family == AF_UNIX else INTERNET_PROTOCOLS[socket.kind]
        case "ERROR":
            number = thread.abi.guest_errno(int.from_bytes(socket.get_option(option, 4), "little"))
        case _:
            return socket.get_option(option, size)
    return struct.pack("<i", number)


@syscall("getsockopt")
def getsockopt(
    thread: Thread, fd: Int, level: Int, number: Int, value: Pointer, size_address: Pointer
) -> None:
    socket = socket_at(thread, fd)
    option = _option(thread, socket, level, number)
    (size,) = thread.memory.unpack("i", size_address)
    if size < 0:
        raise error(errno.EINVAL)
    data = _value(thread, socket, option, min(size, _MAX_VALUE))[:size]
    thread.memory.write(value, data)
    thread.memory.pack("i", size_address, len(data))
