"""`fcntl`."""

import errno
import fcntl
import os

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.pipes import PipeEnd
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls import leases, ownership
from blockwatt.engine.linux.syscalls.common.lookup import free_descriptor
from blockwatt.engine.linux.syscalls.common.registry import Int, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.locking import lock_range
from blockwatt.engine.linux.syscalls.watching import notify

_CHANGEABLE = os.O_APPEND | os.O_NONBLOCK | os.O_ASYNC | os.O_DIRECT | os.O_NOATIME
_ALLOWED_ON_PATHS = ("DUPFD", "DUPFD_CLOEXEC", "GETFD", "SETFD", "GETFL")


@syscall("fcntl", "fcntl64")
async def fcntl_(thread: Thread, fd: Int, command: UInt, argument: Size) -> int:
    name = thread.abi.fcntl_commands.get(command, str(command))
    descriptors = thread.process.descriptors
    file = descriptors.get(fd) if name in _ALLOWED_ON_PATHS else descriptors.opened(fd)
    if "LK" in name:
        await lock_range(thread, file, name, argument)
        return 0
    number = argument & 0xFFFFFFFF
    match name:
        case "GETFD":
            return fd in descriptors.closing_on_exec
        case "SETFD":
            descriptors.set_close_on_exec(fd, bool(number & fcntl.FD_CLOEXEC))
        case "GETFL":
            return thread.abi.open_flags.to_guest(file.flags)
        case "SETFL":
            set_flags(thread, fd, _CHANGEABLE, thread.abi.open_flags.to_host(number))
        case "DUPFD" | "DUPFD_CLOEXEC":
            if number >= thread.process.limits["NOFILE"][0]:
                raise error(errno.EINVAL)
            return descriptors.put(free_descriptor(thread, number), file, name != "DUPFD")
        case "GETPIPE_SZ" | "SETPIPE_SZ":
            if not isinstance(file, PipeEnd):
                raise error(errno.EBADF)
            return file.pipe.capacity if name == "GETPIPE_SZ" else file.pipe.resize(number)
        case "GET_SEALS" | "ADD_SEALS":
            if not isinstance(file, HostFile) or number >> 31:
                raise error(errno.EINVAL)
            return fcntl.fcntl(file.host_fd, command, number)
        case "SETOWN":
            ownership.set_owner_by_sign(thread, file, (number ^ 1 << 31) - (1 << 31))
        case "GETOWN":
            # A group's negative number would pass for an error. C libraries use GETOWN_EX.
            if (owner := ownership.signed_owner(file)) < 0:
                raise Unsupported("F_GETOWN of a process group")
            return owner
        case "SETOWN_EX":
            ownership.set_owner(thread, file, *thread.memory.unpack("ii", argument))
        case "GETOWN_EX":
            thread.memory.pack("ii", argument, *file.owner)
        case "SETSIG":
            if number > 8 * thread.abi.sigset_size:
                raise error(errno.EINVAL)
            file.signal = number
        case "GETSIG":
            return file.signal
        case "SETLEASE":
            leases.set_lease(thread, file, fd, number)
        case "GETLEASE":
            return leases.lease_of(thread, file)
        case "NOTIFY":
            notify(thread, file, fd, number)
        case _:
            raise Unsupported(f"the command {name}")
    return 0


def set_flags(thread: Thread, fd: int, mask: int, flags: int) -> None:
    file = thread.process.descriptors.opened(fd)
    flags = file.flags & ~mask | flags & mask
    if not flags & os.O_ASYNC:
        ownership.end_signalling(file)
    elif not file.end_signalling and not ownership.begin_signalling(thread, file, fd):
        flags &= ~os.O_ASYNC
    file.set_flags(flags)
