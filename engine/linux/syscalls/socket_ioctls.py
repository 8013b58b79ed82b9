"""The ioctls of sockets."""

import errno

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import Unsupported, error, required
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.sockets import interfaces
from blockwatt.engine.linux.sockets.interfaces import NAME_BYTES
from blockwatt.engine.linux.sockets.socket import Socket
from blockwatt.engine.linux.syscalls import ownership

_SOCKET_TYPE = 0x89


def socket_ioctl(thread: Thread, socket: Socket, request: int, argument: int) -> None:
    memory = thread.memory
    match name := thread.abi.ioctls.get(request):
        case "TIOCOUTQ":
            memory.pack("i", argument, socket.unsent_bytes())
        case "SIOCATMARK" if socket.kind == "STREAM":
            memory.pack("i", argument, socket.at_mark())
        case "FIOSETOWN" | "SIOCSPGRP":
            ownership.set_owner_by_sign(thread, socket, *memory.unpack("i", argument))
        case "FIOGETOWN" | "SIOCGPGRP":
            memory.pack("i", argument, ownership.signed_owner(socket))
        case "SIOCGSTAMP" | "SIOCGSTAMPNS":
            seconds, rest_ns = divmod(required(socket.last_time_ns, errno.ENOENT), NS_PER_S)
            memory.pack("ll", argument, seconds, rest_ns // (1000 if name == "SIOCGSTAMP" else 1))
        case None if request == interfaces.SIOCGIFCONF:
            _list_addresses(thread, argument)
        case None if request in interfaces.QUESTIONS:
            question = memory.read(argument, 2 * NAME_BYTES)
            memory.write(argument, interfaces.answer(request, question, thread.kernel.options.net))
        case None if request >> 8 & 0xFF == _SOCKET_TYPE:
            memory.read(argument, 1)
            raise Unsupported(f"the request {request:#x}", errno.ENOTTY)
        case _:
            raise error(errno.ENOTTY)


def _list_addresses(thread: Thread, argument: int) -> None:
    room, buffer = thread.memory.unpack("i4xQ" if thread.abi.word_size == 8 else "iI", argument)
    size = NAME_BYTES + 8 + 2 * thread.abi.word_size
    found = [one.ljust(size, b"\0") for one in interfaces.addresses(thread.kernel.options.net)]
    if buffer:
        del found[max(room, 0) // size :]
        thread.memory.write(buffer, b"".join(found))
    thread.memory.pack("i", argument, len(found) * size)
