"""`socketcall`, through which i386 and MIPS programs make the other socket calls."""

import errno

from blockwatt.engine.linux.errors import error
from blockwatt.engine.linux.syscalls.registry import HANDLERS, Int, Pointer, syscall
from blockwatt.engine.linux.tasks import Thread

#: In the order of linux/net.h, from 1, with the `struct` formats of their arguments.
_CALLS = (
    *(("socket", "iIi"), ("bind", "iIi"), ("connect", "iIi"), ("listen", "ii")),
    *(("accept", "iII"), ("getsockname", "iII"), ("getpeername", "iII"), ("socketpair", "iIiI")),
    *(("send", "iIII"), ("recv", "iIII"), ("sendto", "iIIIIi"), ("recvfrom", "iIIIII")),
    *(("shutdown", "iI"), ("setsockopt", "iiiIi"), ("getsockopt", "iiiII"), ("sendmsg", "iII")),
    *(("recvmsg", "iII"), ("accept4", "iIII"), ("recvmmsg", "iIIII"), ("sendmmsg", "iIII")),
)


@syscall("socketcall")
async def socketcall(thread: Thread, call: Int, arguments: Pointer) -> int:
    if not 1 <= call <= len(_CALLS):
        raise error(errno.EINVAL)
    name, layout = _CALLS[call - 1]
    handler = HANDLERS[name]
    result = handler.function(thread, *thread.memory.unpack(layout, arguments), **handler.keywords)
    return result if isinstance(result, int) else await result
