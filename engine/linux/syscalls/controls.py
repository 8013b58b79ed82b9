"""A process's settings: `prctl` and `personality`."""

import errno
from functools import partial

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.tasks import (
    MAX_NAME_BYTES,
    Thread,
)
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, syscall
from blockwatt.engine.linux.syscalls.signals import check_signal

PR_SET_PDEATHSIG, PR_GET_PDEATHSIG, PR_SET_NAME, PR_GET_NAME = 1, 2, 15, 16
#: The requests of blockwatt.h.
_PR_MARKER = 0x42574154
#: Options that change nothing a guest can see here, and what they give: dumpable, keep
#: capabilities, seccomp mode, timer slack, no new privileges, huge pages, tracer, region names.
_PLAIN_OPTIONS = {3: 1, 4: 0, 7: 0, 8: 0, 21: 0, 29: 0, 30: 50_000, 38: 0, 39: 0, 41: 0, 42: 0}
_PLAIN_OPTIONS |= {0x59616D61: 0, 0x53564D41: 0}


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
