"""Hearing of changes to files: the inotify calls, and F_NOTIFY."""

import errno
import os
import stat
from functools import partial

from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.files import inotify, notices
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.inotify import Inotify
from blockwatt.engine.linux.files.namespace import Located
from blockwatt.engine.linux.files.notices import Event, Mark
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls import ownership
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.registry import Int, Text, UInt, syscall

_DN_MULTISHOT = 1 << 31
#: The events that each of F_NOTIFY's bits stands for, from the lowest.
_DN_EVENTS = (
    notices.ACCESS,
    notices.MODIFY,
    notices.CREATE | notices.MOVED_TO,
    notices.DELETE | notices.MOVED_FROM,
    notices.RENAME,
    notices.ATTRIB,
)


def _say_what_is_unheard(thread: Thread) -> None:
    text = "a guest watches files for changes; it hears only of those that guests make"
    thread.kernel.journal.note("watch", text)


@syscall("inotify_init1")
@syscall("inotify_init", flags=0)
def inotify_init1(thread: Thread, flags: UInt) -> int:
    flags, inode = lookup.creation_flags(thread, flags), thread.kernel.filesystem.inodes.anonymous()
    return lookup.install(thread, Inotify(inode, flags, thread.kernel.options.hidden_paths), flags)


@syscall("inotify_add_watch")
def inotify_add_watch(thread: Thread, fd: Int, path: Text, mask: UInt) -> int:
    check_flags(mask, inotify.KNOWN_BITS)
    file = lookup.file_at(thread, fd, Inotify)
    if not mask or (mask & inotify.MASK_ADD and mask & inotify.MASK_CREATE):
        raise error(errno.EINVAL)
    flags = lookup.AT_SYMLINK_NOFOLLOW if mask & inotify.DONT_FOLLOW else 0
    node = lookup.find(thread, lookup.AT_FDCWD, path, flags)
    if mask & inotify.ONLY_FOLDER and not stat.S_ISDIR(node.mode):
        raise error(errno.ENOTDIR)
    if node.host and not stat.S_ISLNK(node.mode) and not os.access(node.host, os.R_OK):
        raise error(errno.EACCES)
    number = file.watch(node.inode, mask)
    if node.host and not file.hear_outside(number, node.host):
        _say_what_is_unheard(thread)
    return number


@syscall("inotify_rm_watch")
def inotify_rm_watch(thread: Thread, fd: Int, number: Int) -> None:
    lookup.file_at(thread, fd, Inotify).unwatch(number)


class _SignallingMark(Mark):
    def __init__(self, thread: Thread, file: File, fd: int) -> None:
        super().__init__(file.inode.table.notices, file.inode)
        self.file, self.wishes = file, 0
        self._signal = partial(ownership.signal_owner, thread.kernel, file, fd, ownership.MESSAGE)
        file.on_release.append(self.end)

    def hear(self, event: Event) -> None:
        wanted = sum(events for bit, events in enumerate(_DN_EVENTS) if self.wishes >> bit & 1)
        if event.mask & wanted:
            self._signal()
            if not self.wishes & _DN_MULTISHOT:
                self.wishes = 0


def notify(thread: Thread, file: File, fd: int, wishes: int) -> None:
    """Wishes add up, until there are none."""
    marks = file.inode.table.notices.marks.get(file.inode, ())
    mark = next((m for m in marks if isinstance(m, _SignallingMark) and m.file is file), None)
    if not wishes & ~_DN_MULTISHOT:
        if mark:
            mark.wishes = 0
        return
    if not isinstance(file, Located) or not file.is_folder:
        raise error(errno.ENOTDIR)
    _say_what_is_unheard(thread)
    ownership.claim(thread, file)
    mark = mark or _SignallingMark(thread, file, fd)
    mark.wishes |= wishes
