"""System calls about the machine."""

import errno

from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.common.clock import BOOT_UPTIME_NS, NS_PER_S
from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.process.tasks import (
    HOST_NAME,
    KERNEL_RELEASE,
    Thread,
)
from blockwatt.engine.linux.syscalls.common.registry import Pointer, Size, UInt, syscall

_GRND_NONBLOCK, _GRND_RANDOM, _GRND_INSECURE = 1, 2, 4
_MAX_RANDOM_BYTES = (32 << 20) - 1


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
