"""`socketcall`, through which i386 and MIPS programs make the other socket calls."""

import errno

from blockwatt.engine.linux.common.errors import required
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import HANDLERS, Int, Pointer, syscall

#: In the order of linux/net.h, with the `struct` formats of their arguments.
_CALLS = (
    *(("socket", "iIi"), ("bind", "iIi"), ("connect", "iIi"), ("listen", "ii")),
    *(("accept", "iII"), ("getsockname", "iII"), ("getpeername", "iII"), ("socketpair", "iIiI")),
    *(("send", "iIII"), ("recv", "iIII"), ("sendto", "iIIIIi"), ("recvfrom", "iIIIII")),
    *(("shutdown", "iI"), ("setsockopt", "iiiIi"), ("getsockopt", "iiiII"), ("sendmsg", "iII")),
    *(("recvmsg", "iII"), ("accept4", "iIII"), ("recvmmsg", "iIIII"), ("sendmmsg", "iIII")),
)
SOCKET_CALLS = dict(enumerate(_CALLS, 1))


@syscall("socketcall")
async def socketcall(thread: Thread, call: Int, arguments: Pointer) -> int | None:
    name, layout = required(SOCKET_CALLS.get(call), errno.EINVAL)
    handler = HANDLERS[name]
    result = handler.function(thread, *thread.memory.unpack(layout, arguments), **handler.keywords)
    return result if result is None or isinstance(result, int) else await result
