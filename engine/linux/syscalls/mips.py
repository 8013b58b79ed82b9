"""The calls that only MIPS has."""

import errno

from blockwatt.engine.cpu.isas.mips import Mips
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall

FLUSH_CACHE, MIPS_FIXADE, MIPS_ATOMIC_SET = 3, 7, 2001
PR_FP_MODE_FR, PR_FP_MODE_FRE = 1, 2


def _machine(thread: Thread) -> Mips:
    if not isinstance(machine := thread.kernel.machine, Mips):
        raise error(errno.EINVAL)
    return machine


@syscall("sysmips")
def sysmips(thread: Thread, command: Int, first: Pointer, second: UInt) -> int:
    if command == MIPS_ATOMIC_SET and first % 4 == 0:
        (old,) = thread.memory.unpack("I", first)
        thread.memory.pack("I", first, second)
        return int(old)
    # The other bit asks for lines in the kernel's log, which Linux no longer writes.
    if command == MIPS_FIXADE and first < 4:
        _machine(thread).traps_misaligned = not first & 1
    elif command != FLUSH_CACHE:
        raise error(errno.EINVAL)
    return 0


def get_fp_mode(thread: Thread, *_: int) -> int:
    """PR_GET_FP_MODE, by which the dynamic linker knows whether a library fits."""
    return PR_FP_MODE_FR if _machine(thread).has_wide_floats else 0


def set_fp_mode(thread: Thread, mode: int, *_: int) -> None:
    """PR_SET_FP_MODE, for the whole process. These cores lack PR_FP_MODE_FRE."""
    machine = _machine(thread)
    if mode & ~PR_FP_MODE_FR:
        raise error(errno.EOPNOTSUPP)
    own = machine.save()
    for other in thread.process.threads:
        if other is not thread and other.context:
            machine.restore(other.context)
            machine.has_wide_floats = bool(mode)
            other.context = machine.save()
    machine.restore(own)
    machine.has_wide_floats = bool(mode)
