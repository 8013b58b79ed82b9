"""`ioctl`: the requests that any file takes, and the way to those of terminals and devices."""

import errno
import os
from collections.abc import Callable

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.fcntls import set_flags
from blockwatt.engine.linux.syscalls.terminals import terminal_ioctl

#: A device with requests of its own adds a function of thread, file, request and argument here.
DEVICE_IOCTLS: dict[type[File], Callable[[Thread, File, int, int], int]] = {}

#: Type bytes of the requests that programs try on any file and do without: those of terminals,
#: file attributes, tapes, block devices and clones of files.
_PROBED_TYPES = b"Ttfm\x12\x94X"


@syscall("ioctl")
def ioctl(thread: Thread, fd: Int, request: UInt, argument: Pointer) -> int:
    descriptors = thread.process.descriptors
    file = descriptors.opened(fd)
    match name := thread.abi.ioctls.get(request):
        case "FIOCLEX" | "FIONCLEX":
            descriptors.set_close_on_exec(fd, name == "FIOCLEX")
        case "FIONBIO" | "FIOASYNC":
            flag = os.O_NONBLOCK if name == "FIONBIO" else os.O_ASYNC
            set_flags(thread, file, flag, flag if thread.memory.unpack("i", argument)[0] else 0)
        case "FIONREAD":
            thread.memory.pack("i", argument, file.available())
        case str() if file.terminal:
            return terminal_ioctl(thread, file, file.terminal, name, argument)
        case _ if type(file) in DEVICE_IOCTLS:
            return DEVICE_IOCTLS[type(file)](thread, file, request, argument)
        case _:
            if file.terminal or request >> 8 & 0xFF not in _PROBED_TYPES:
                thread.kernel.journal.note("unsupported", f"ioctl request {request:#x}")
            raise error(errno.ENOTTY)
    return 0
