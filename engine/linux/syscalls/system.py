"""System calls about the machine."""

import errno

from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.common.clock import BOOT_UPTIME_NS, NS_PER_S
from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.process.settings import PER_LINUX32, PER_MASK, UNAME26
from blockwatt.engine.linux.process.tasks import HOST_NAME, KERNEL_RELEASE, Thread
from blockwatt.engine.linux.syscalls.common.registry import Pointer, Size, UInt, syscall

_GRND_NONBLOCK, _GRND_RANDOM, _GRND_INSECURE = 1, 2, 4
_RELEASE_AS_2_6 = "2.6.61"
_MAX_RANDOM_BYTES = (32 << 20) - 1


@syscall("unknown")
def not_implemented(thread: Thread) -> int:
    raise error(errno.ENOSYS)


@syscall("uname")
def uname(thread: Thread, address: Pointer) -> None:
    personality, machine = thread.process.settings.personality, thread.abi.machine_name
    if personality & PER_MASK == PER_LINUX32:
        machine = thread.abi.narrow_machine_name()
    release = _RELEASE_AS_2_6 if personality & UNAME26 else KERNEL_RELEASE
    fields = ("Linux", HOST_NAME, release, "#1 SMP", machine, "(none)")
    thread.memory.write(address, b"".join(field.encode().ljust(65, b"\0") for field in fields))


@syscall("sysinfo")
def sysinfo(thread: Thread, address: Pointer) -> None:
    kernel = thread.kernel
    uptime_s = (BOOT_UPTIME_NS + kernel.clock.now_ns) // NS_PER_S
    unit = PAGE_SIZE if kernel.physical.limit_bytes >> 8 * thread.abi.word_size else 1
    total = kernel.physical.limit_bytes // unit
    free = max(total - kernel.physical.used_bytes // unit, 0)
    figures = (uptime_s, 0, 0, 0, total, free, 0, 0, 0, 0, len(kernel.threads), 0, 0, unit)
    thread.memory.pack("14L", address, *figures)


@syscall("getrandom")
def getrandom(thread: Thread, buffer: Pointer, size: Size, flags: UInt) -> int:
    check_flags(flags, _GRND_NONBLOCK | (_GRND_RANDOM if flags & _GRND_RANDOM else _GRND_INSECURE))
    length = thread.memory.writable_length(buffer, min(size, _MAX_RANDOM_BYTES))
    if size and not length:
        raise error(errno.EFAULT)
    randomness = thread.kernel.randomness
    hurried = flags & (_GRND_NONBLOCK | _GRND_INSECURE) and not flags & _GRND_RANDOM
    if length:
        draw = randomness.without_waiting if hurried else randomness.for_keys
        thread.memory.write(buffer, draw(length))
    return length
