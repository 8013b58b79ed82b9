"""System calls about the machine, a process's limits and its settings."""

import errno
from functools import partial

from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.common.clock import BOOT_UPTIME_NS, NS_PER_S
from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.process.tasks import (
    HOST_NAME,
    KERNEL_RELEASE,
    MAX_NAME_BYTES,
    RLIM_INFINITY,
    Process,
    Thread,
)
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.identity import process_named
from blockwatt.engine.linux.syscalls.signals import check_signal

_GRND_NONBLOCK, _GRND_RANDOM, _GRND_INSECURE = 1, 2, 4
_MAX_RANDOM_BYTES = (32 << 20) - 1
_MAX_OPEN_FILES = 1 << 20
PR_SET_PDEATHSIG, PR_GET_PDEATHSIG, PR_SET_NAME, PR_GET_NAME = 1, 2, 15, 16
#: The requests of blockwatt.h.
_PR_MARKER = 0x42574154
#: Options that change nothing a guest can see here, and what they give: dumpable, keep
#: capabilities, seccomp mode, timer slack, no new privileges, huge pages, tracer, region names.
_PLAIN_OPTIONS = {3: 1, 4: 0, 7: 0, 8: 0, 21: 0, 29: 0, 30: 50_000, 38: 0, 39: 0, 41: 0, 42: 0}
_PLAIN_OPTIONS |= {0x59616D61: 0, 0x53564D41: 0}


@syscall("unknown", "rseq", "get_mempolicy", "set_mempolicy", "mbind")
def not_implemented(thread: Thread) -> int:
    """Named here are calls that libraries try at every start and do well without."""
    raise error(errno.ENOSYS)


@syscall("uname")
def uname(thread: Thread, address: Pointer) -> None:
    fields = ("Linux", HOST_NAME, KERNEL_RELEASE, "#1 SMP", thread.abi.machine_name, "(none)")
    thread.memory.write(address, b"".join(field.encode().ljust(65, b"\0") for field in fields))


@syscall("sysinfo")
def sysinfo(thread: Thread, address: Pointer) -> None:
    kernel = thread.kernel
    uptime_s = (BOOT_UPTIME_NS + kernel.clock.now_ns) // NS_PER_S
    total = kernel.physical.limit_bytes // PAGE_SIZE
    free = total - kernel.physical.used_bytes // PAGE_SIZE
    figures = (uptime_s, 0, 0, 0, total, free, 0, 0, 0, 0, len(kernel.threads), 0, 0, PAGE_SIZE)
    thread.memory.pack("14L", address, *figures)


@syscall("getrandom")
def getrandom(thread: Thread, buffer: Pointer, size: Size, flags: UInt) -> int:
    check_flags(flags, 7)
    length = thread.memory.writable_length(buffer, min(size, _MAX_RANDOM_BYTES))
    if size and not length:
        raise error(errno.EFAULT)
    randomness = thread.kernel.randomness
    hurried = flags & (_GRND_NONBLOCK | _GRND_INSECURE) and not flags & _GRND_RANDOM
    if length:
        draw = randomness.without_waiting if hurried else randomness.for_keys
        thread.memory.write(buffer, draw(length))
    return length


@syscall("personality")
def personality(thread: Thread) -> None:
    """Addresses are never randomized, which is all that programs ask of it."""


@syscall("prctl")
def prctl(thread: Thread, option: Int, argument: Pointer, extra: Pointer) -> int:
    memory = thread.memory
    if option == _PR_MARKER:
        # It fails as on real Linux, so that the guest runs the same instructions there and here.
        thread.kernel.profiler.requested(argument, partial(memory.read_name, extra))
        raise error(errno.EINVAL)
    if option == PR_SET_NAME:
        thread.rename(memory.read_name(argument, MAX_NAME_BYTES))
    elif option == PR_GET_NAME:
        memory.write(argument, thread.name.ljust(MAX_NAME_BYTES + 1, b"\0"))
    elif option == PR_SET_PDEATHSIG:
        check_signal(thread, argument, lowest=0)
        thread.process.parent_death_signal = argument
    elif option == PR_GET_PDEATHSIG:
        memory.pack("i", argument, thread.process.parent_death_signal)
    elif option not in _PLAIN_OPTIONS:
        raise error(errno.EINVAL)
    return _PLAIN_OPTIONS.get(option, 0)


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
        raised = hard > old[1] and thread.process.credentials.uids[1] != 0
        if raised or (name == "NOFILE" and hard > _MAX_OPEN_FILES):
            raise error(errno.EPERM)
        process.limits[name] = soft, hard
    return old


@syscall("prlimit64")
def prlimit64(thread: Thread, pid: Int, resource: UInt, new: Pointer, old: Pointer) -> None:
    wanted = thread.memory.unpack("QQ", new) if new else None
    before = _exchange_limit(thread, process_named(thread, pid), resource, wanted)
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
