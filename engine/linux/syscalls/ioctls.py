"""`ioctl`: the requests that any file takes, and the way to those of its kind."""

import errno
import os
import stat
from collections.abc import Callable

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.devfs.entries import ENTROPY_BITS, Random
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.inodes import BLOCK_SIZE
from blockwatt.engine.linux.files.namespace import Located
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.sockets.socket import Socket
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.fcntls import set_flags
from blockwatt.engine.linux.syscalls.socket_ioctls import socket_ioctl
from blockwatt.engine.linux.syscalls.terminals import terminal_ioctl

#: A device with requests of its own adds a function of thread, file, request and argument here.
DEVICE_IOCTLS: dict[type[File], Callable[[Thread, File, int, int], int]] = {}

_FIGETBSZ = 2
#: In general, on Arm and on MIPS. None of them means anything else for a stored file.
_FIOQSIZE = (0x5460, 0x545E, 0x667F)
#: Type bytes of requests: those of terminals, tapes, block devices and Btrfs, which programs try on
#: any file; and those of a file system's own attributes.
_PROBED_TYPES, _ATTRIBUTE_TYPES = b"Ttm\x12\x94", b"fX"
#: The type and number of FICLONE and FICLONERANGE.
_CLONES = (0x9409, 0x940D)


@syscall("ioctl")
def ioctl(thread: Thread, fd: Int, request: UInt, argument: Pointer) -> int:
    descriptors = thread.process.descriptors
    file = descriptors.opened(fd)
    match name := thread.abi.ioctls.get(request):
        case "FIOCLEX" | "FIONCLEX":
            descriptors.set_close_on_exec(fd, name == "FIOCLEX")
        case "FIONBIO" | "FIOASYNC":
            flag = os.O_NONBLOCK if name == "FIONBIO" else os.O_ASYNC
            set_flags(thread, fd, flag, flag if thread.memory.unpack("i", argument)[0] else 0)
        case "FIONREAD":
            thread.memory.pack("i", argument, file.available())
        case "RNDGETENTCNT" if isinstance(file, Random):
            thread.memory.pack("i", argument, ENTROPY_BITS)
        case None if request & 0xFFFF == _FIGETBSZ:
            thread.memory.pack("i", argument, BLOCK_SIZE)
        case None if request in _FIOQSIZE and (isinstance(file, HostFile) or file.is_folder):
            thread.memory.pack("q", argument, file.status().blocks * 512)
        case str() if file.terminal:
            return terminal_ioctl(thread, file, file.terminal, name, argument)
        case _ if isinstance(file, Socket):
            socket_ioctl(thread, file, request, argument)
        case _ if type(file) in DEVICE_IOCTLS:
            return DEVICE_IOCTLS[type(file)](thread, file, request, argument)
        case _:
            raise error(errno.ENOTTY) if name else _refusal(file, request)
    return 0


def _refusal(file: File, request: int) -> OSError:
    """Without a note where Linux would refuse too."""
    kind, is_stored = request >> 8 & 0xFF, isinstance(file, HostFile | Located)
    if is_stored and request & 0xFFFF in _CLONES:
        return error(errno.EOPNOTSUPP)
    if kind in _ATTRIBUTE_TYPES:
        linux_might = is_stored
    else:
        linux_might = file.terminal is not None or stat.S_ISBLK(file.inode.mode)
        linux_might |= kind not in _PROBED_TYPES
    return (
        Unsupported(f"the request {request:#x}", errno.ENOTTY)
        if linux_might
        else error(errno.ENOTTY)
    )
