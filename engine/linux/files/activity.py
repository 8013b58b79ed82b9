"""Which files are open, and the news that opening, closing and naming files make."""

import itertools
import os
import stat
from dataclasses import dataclass
from functools import partial

from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files import notices
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.files.nodes import HostNode, Node, OpenNode
from blockwatt.engine.linux.files.notices import Event, Notices
from blockwatt.engine.linux.files.paths import is_within

#: Linux's fs.lease-break-time.
BREAK_TIME_S = 45


@dataclass
class Lease:
    fd: int
    #: As for locks. The second is less while someone waits to open the file.
    kind: int
    allowed: int


def _kind(mode: int) -> int:
    return notices.OF_FOLDER if stat.S_ISDIR(mode) else 0


class Activity:
    def __init__(self, news: Notices) -> None:
        self.open_files: dict[Inode, dict[File, None]] = {}
        self.leases: dict[File, Lease] = {}
        self.leases_changed = WaitQueue()
        self._news = news
        self._cookies = itertools.count(1)

    def end_lease(self, file: File) -> None:
        self.leases.pop(file, None)
        self.leases_changed.wake()

    def opened(self, file: File, node: Node, flags: int) -> None:
        self.open_files.setdefault(file.inode, {})[file] = None
        file.on_release.append(partial(self._closed, file))
        if self._news.marks:
            file.tell(notices.OPEN)
            if flags & os.O_TRUNC and stat.S_ISREG(node.mode):
                file.tell(notices.MODIFY)

    def _closed(self, file: File) -> None:
        inode = file.inode
        others = self.open_files[inode]
        del others[file]
        if not others:
            del self.open_files[inode]
        if self._news.marks:
            file.tell(notices.CLOSE_WRITE if file.writable else notices.CLOSE_NOWRITE)
            self._forget_if_gone(inode)

    def _forget_if_gone(self, inode: Inode) -> None:
        if inode.removed and inode not in self.open_files:
            self._news.forget(inode)

    def changed(self, node: Node, mask: int) -> None:
        if isinstance(node, OpenNode):
            node.file.tell(mask)
        elif self._news.marks:
            self._news.tell_both(node.inode, node.path, Event(mask | _kind(node.mode)))

    def created(self, path: str, mode: int) -> None:
        self._news.tell_folder(path, Event(notices.CREATE | _kind(mode)))

    def linked(self, inode: Inode, path: str) -> None:
        self._news.tell(inode, Event(notices.ATTRIB))
        self.created(path, stat.S_IFREG)

    def removed(self, node: HostNode, inode: Inode) -> None:
        if not stat.S_ISDIR(node.mode):
            self._news.tell(inode, Event(notices.ATTRIB))
        self._lost_name(node, inode)
        self._news.tell_folder(node.path, Event(notices.DELETE | _kind(node.mode)))

    def _lost_name(self, node: HostNode, inode: Inode) -> None:
        for file in self.open_files.get(inode, ()):
            file.nameless |= file.path == node.path
        self._forget_if_gone(inode)

    def moved(self, node: HostNode, path: str, replaced: tuple[HostNode, Inode] | None) -> None:
        news, kind, cookie = self._news, _kind(node.mode), next(self._cookies)
        within = notices.RENAME if os.path.dirname(node.path) == os.path.dirname(path) else 0
        news.tell_folder(node.path, Event(notices.MOVED_FROM | within | kind, cookie=cookie))
        news.tell_folder(path, Event(notices.MOVED_TO | kind, cookie=cookie))
        if replaced:
            news.tell(replaced[1], Event(notices.ATTRIB | kind))
        news.tell(node.inode, Event(notices.MOVE_SELF))
        if replaced:
            self._lost_name(*replaced)

    def follow(self, moves: tuple[tuple[HostNode, str], ...]) -> None:
        """Give open files their new paths."""
        any_folder = any(stat.S_ISDIR(node.mode) for node, _ in moves)
        for inode in self.open_files if any_folder else [node.inode for node, _ in moves]:
            for file in self.open_files.get(inode, ()):
                for node, path in moves:
                    if is_within(file.path, node.path):
                        file.path = inode.path = path + file.path[len(node.path) :]
                        break
