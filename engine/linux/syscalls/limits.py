"""System calls on a process's limits."""

import errno

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.credentials import REAL, Capability
from blockwatt.engine.linux.process.tasks import RLIM_INFINITY, Process, Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.identity import process_named

_MAX_OPEN_FILES = 1 << 20


def _exchange_limit(
    thread: Thread, process: Process, resource: int, new: tuple[int, ...] | None
) -> tuple[int, int]:
    if resource >= len(thread.abi.limits):
        raise error(errno.EINVAL)
    name = thread.abi.limits[resource]
    old = process.limits[name]
    if new:
        soft, hard = new
        if soft > hard:
            raise error(errno.EINVAL)
        raised = hard > old[1] and not thread.process.credentials.can(Capability.SYS_RESOURCE)
        if raised or (name == "NOFILE" and hard > _MAX_OPEN_FILES):
            raise error(errno.EPERM)
        process.limits[name] = soft, hard
    return old


@syscall("prlimit64")
def prlimit64(thread: Thread, pid: Int, resource: UInt, new: Pointer, old: Pointer) -> None:
    wanted = thread.memory.unpack("QQ", new) if new else None
    target, own = process_named(thread, pid), thread.process.credentials
    is_own = target is thread.process or {*target.credentials.uids} == {own.uids[REAL]}
    if not is_own and not own.can(Capability.SYS_RESOURCE):
        raise error(errno.EPERM)
    before = _exchange_limit(thread, target, resource, wanted)
    if old:
        thread.memory.pack("QQ", old, *before)


@syscall("getrlimit", "ugetrlimit")
def getrlimit(thread: Thread, resource: UInt, address: Pointer) -> None:
    limits = _exchange_limit(thread, thread.process, resource, None)
    thread.memory.pack("LL", address, *(min(limit, thread.abi.word_infinity) for limit in limits))


@syscall("setrlimit")
def setrlimit(thread: Thread, resource: UInt, address: Pointer) -> None:
    words = thread.memory.unpack("LL", address)
    limits = tuple(RLIM_INFINITY if word >= thread.abi.word_infinity else word for word in words)
    _exchange_limit(thread, thread.process, resource, limits)
