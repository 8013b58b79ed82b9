"""`fcntl`."""

import errno
import fcntl
import os
import struct

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.hostlocks import UNLOCKED
from blockwatt.engine.linux.files.pipes import PipeEnd
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.lookup import free_descriptor
from blockwatt.engine.linux.syscalls.common.registry import Int, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.locking import lock_range

_CHANGEABLE = os.O_APPEND | os.O_NONBLOCK | os.O_ASYNC | os.O_DIRECT | os.O_NOATIME
_ALLOWED_ON_PATHS = ("DUPFD", "DUPFD_CLOEXEC", "GETFD", "SETFD", "GETFL")
_OWNER_PROCESS, _OWNER_GROUP = 1, 2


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
            set_flags(thread, file, _CHANGEABLE, thread.abi.open_flags.to_host(number))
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
            (file.owner,) = struct.unpack("<i", struct.pack("<I", number))
        case "GETOWN":
            return max(file.owner, 0)
        case "SETOWN_EX":
            kind, owner = thread.memory.unpack("ii", argument)
            file.owner = -owner if kind == _OWNER_GROUP else owner
        case "GETOWN_EX":
            kind = _OWNER_GROUP if file.owner < 0 else _OWNER_PROCESS
            thread.memory.pack("ii", argument, kind, abs(file.owner))
        case "GETLEASE":
            return UNLOCKED
        case "GETSIG":
            pass
        case _:
            thread.kernel.journal.note("unsupported", f"fcntl command {name}")
            raise error(errno.EINVAL)
    return 0


def set_flags(thread: Thread, file: File, mask: int, flags: int) -> None:
    if flags & mask & os.O_ASYNC:
        thread.kernel.journal.note("unsupported", "O_ASYNC is accepted, but SIGIO is never sent")
    file.set_flags(file.flags & ~mask | flags & mask)
