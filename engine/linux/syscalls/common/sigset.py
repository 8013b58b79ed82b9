"""Sets of signals in guest memory."""

import errno

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.signalling import unblockable
from blockwatt.engine.linux.process.tasks import Thread


def check_sigset_size(thread: Thread, size: int) -> None:
    if size != thread.abi.sigset_size:
        raise error(errno.EINVAL)


def read_sigset(thread: Thread, address: int, size: int) -> int:
    """SIGKILL and SIGSTOP are left out."""
    check_sigset_size(thread, size)
    return int.from_bytes(thread.memory.read(address, size), "little") & ~unblockable(thread.abi)


def use_temporary_mask(thread: Thread, address: int, size: int) -> None:
    """Until the call returns, or the handler that interrupts it does."""
    if address:
        thread.blocked, thread.saved_blocked = read_sigset(thread, address, size), thread.blocked
