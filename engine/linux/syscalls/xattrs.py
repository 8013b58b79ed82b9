"""Extended attributes, which the host keeps. Each call comes in three forms."""

import errno
import os
import stat

from blockwatt.engine.linux.common.errors import check_flags, error, required
from blockwatt.engine.linux.files.nodes import Node
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.attributes import changed
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.lookup import AT_FDCWD, AT_SYMLINK_NOFOLLOW
from blockwatt.engine.linux.syscalls.common.registry import Pointer, Size, Text, UInt, syscall

_MAX_VALUE = 65536


def _target(thread: Thread, target: int, form: str) -> tuple[Node, str, bool]:
    """The file that a path or descriptor names, its host path, and whether to follow that."""
    if form == "f":
        node = lookup.find_open(thread, target & 0xFFFFFFFF)
    else:
        node = lookup.find(thread, AT_FDCWD, target, AT_SYMLINK_NOFOLLOW if form == "l" else 0)
    return node, required(node.host, errno.EOPNOTSUPP), not stat.S_ISLNK(node.mode)


def _answer(thread: Thread, data: bytes, buffer: int, size: int) -> int:
    if size:
        if len(data) > size:
            raise error(errno.ERANGE)
        thread.memory.write(buffer, data)
    return len(data)


def getxattr(
    thread: Thread, target: Pointer, name: Text, buffer: Pointer, size: Size, *, form: str
) -> int:
    _, host, follow = _target(thread, target, form)
    value = os.getxattr(host, lookup.read_path(thread, name), follow_symlinks=follow)
    return _answer(thread, value, buffer, size)


def listxattr(thread: Thread, target: Pointer, buffer: Pointer, size: Size, *, form: str) -> int:
    _, host, follow = _target(thread, target, form)
    names = sorted(os.listxattr(host, follow_symlinks=follow))
    return _answer(thread, b"".join(os.fsencode(name) + b"\0" for name in names), buffer, size)


def setxattr(
    thread: Thread,
    target: Pointer,
    name: Text,
    value: Pointer,
    size: Size,
    flags: UInt,
    *,
    form: str,
) -> None:
    node, host, follow = _target(thread, target, form)
    check_flags(flags, os.XATTR_CREATE | os.XATTR_REPLACE)
    if size > _MAX_VALUE:
        raise error(errno.E2BIG)
    data = thread.memory.read(value, size)
    os.setxattr(host, lookup.read_path(thread, name), data, flags, follow_symlinks=follow)
    changed(thread, node)


def removexattr(thread: Thread, target: Pointer, name: Text, *, form: str) -> None:
    node, host, follow = _target(thread, target, form)
    os.removexattr(host, lookup.read_path(thread, name), follow_symlinks=follow)
    changed(thread, node)


for _call in (getxattr, listxattr, setxattr, removexattr):
    for _form in ("", "l", "f"):
        syscall(_form + _call.__name__, form=_form)(_call)
