"""/dev/ashmem: memory with a name, which tells a runtime's compiled code from its heap."""

import errno
import os

from blockwatt.engine.cpu.memory import READ, WRITE
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.memory.space import page_up
from blockwatt.engine.linux.process.tasks import Thread

#: From linux/ashmem.h, without the size and direction, which differ by ISA.
SET_NAME, GET_NAME, SET_SIZE, GET_SIZE, SET_PROTECTION, GET_PROTECTION = range(0x7701, 0x7707)
GET_PIN_STATUS, PURGE_ALL = 0x7709, 0x770A
_MAX_NAME_BYTES = 255
_MAX_BYTES = 1 << 48


class Ashmem(File):
    def __init__(self, inode: Inode, flags: int, path: str) -> None:
        super().__init__(inode, flags, path)
        self.region_name = path
        self.label = b"dev/ashmem"
        self.size = 0
        self.protection = 7
        self.mapped = False
        self._shared_fd = -1

    def release(self) -> None:
        if self._shared_fd >= 0:
            os.close(self._shared_fd)

    def mapping_source(self, shared: bool) -> tuple[int, str, bool, bool]:
        if not self.size:
            raise error(errno.EINVAL)
        # Runtimes map nearly all of theirs privately, which needs no file behind it.
        if shared and self._shared_fd < 0:
            self._shared_fd = os.memfd_create("ashmem")
            os.ftruncate(self._shared_fd, page_up(self.size))
        self.mapped = True
        return self._shared_fd, "", bool(self.protection & READ), bool(self.protection & WRITE)


def ashmem_ioctl(thread: Thread, file: File, request: int, argument: int) -> int:
    assert isinstance(file, Ashmem)
    request &= 0xFFFF
    if request in (SET_NAME, SET_SIZE) and file.mapped:
        raise error(errno.EINVAL)
    if request == SET_NAME:
        file.label = thread.memory.read_name(argument, _MAX_NAME_BYTES)
        file.region_name = f"{file.path}/{os.fsdecode(file.label)}"
    elif request == GET_NAME:
        thread.memory.write(argument, file.label + b"\0")
    elif request == SET_SIZE:
        file.size = min(argument, _MAX_BYTES)
    elif request == SET_PROTECTION:
        if argument & ~file.protection:
            raise error(errno.EINVAL)
        file.protection = argument
    elif not GET_SIZE <= request <= PURGE_ALL:
        raise error(errno.ENOTTY)
    # Memory is never purged, so every page counts as pinned.
    return {GET_SIZE: file.size, GET_PROTECTION: file.protection, GET_PIN_STATUS: 1}.get(request, 0)
