"""The options of `prctl` that only AArch64 has."""

import errno

from blockwatt.engine.cpu.isas.aarch64 import TAG_SWITCH, Aarch64
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.tasks import Thread

PR_TAGGED_ADDR_ENABLE = 1


def _machine(thread: Thread, *unused: int) -> Aarch64:
    if not isinstance(machine := thread.kernel.machine, Aarch64) or any(unused):
        raise error(errno.EINVAL)
    return machine


def get_tag_control(thread: Thread, *unused: int) -> int:
    """PR_GET_TAGGED_ADDR_CTRL."""
    return _machine(thread, *unused).read_register(TAG_SWITCH)


def set_tag_control(thread: Thread, control: int, *unused: int) -> None:
    """PR_SET_TAGGED_ADDR_CTRL: whether this thread's calls may be given tagged pointers."""
    _machine(thread, control & ~PR_TAGGED_ADDR_ENABLE, *unused).write_register(TAG_SWITCH, control)
