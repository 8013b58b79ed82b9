"""System calls that concern mounts, of which guests can change none."""

import errno
import stat

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.files.inodes import FIRST_HOST_DEVICE
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Text, UInt, syscall

_HANDLE_BYTES, _MAX_HANDLE_BYTES = 8, 128
_HANDLE_KIND, _NO_HANDLE = 1, 255
#: In /proc/self/mountinfo, all of the host's files are on this one.
_ROOT_MOUNT = 1


@syscall("chroot")
def chroot(thread: Thread, path: Text) -> None:
    if not stat.S_ISDIR(lookup.find(thread, lookup.AT_FDCWD, path).mode):
        raise error(errno.ENOTDIR)
    raise Unsupported(code=errno.EPERM)


@syscall("name_to_handle_at")
def name_to_handle_at(
    thread: Thread, dirfd: Int, path: Text, handle: Pointer, mount: Pointer, flags: UInt
) -> None:
    """Programs compare handles, or want only the mount's id."""
    inode = lookup.find_link(thread, dirfd, path, flags).inode
    if inode.device < FIRST_HOST_DEVICE:
        # Nor have the files that Linux makes up.
        raise error(errno.EOPNOTSUPP)
    (room,) = thread.memory.unpack("I", handle)
    if room > _MAX_HANDLE_BYTES:
        raise error(errno.EINVAL)
    thread.memory.pack("i", mount, _ROOT_MOUNT)
    if room < _HANDLE_BYTES:
        thread.memory.pack("Ii", handle, _HANDLE_BYTES, _NO_HANDLE)
        raise error(errno.EOVERFLOW)
    thread.memory.pack("IiII", handle, _HANDLE_BYTES, _HANDLE_KIND, inode.number, inode.device)
