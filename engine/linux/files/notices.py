"""Carries news of what guests do to files, to those who have marked them or their folders."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import NamedTuple

#: Events, with inotify's numbers.
ACCESS, MODIFY, ATTRIB, CLOSE_WRITE, CLOSE_NOWRITE, OPEN = (1 << bit for bit in range(6))
MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF, MOVE_SELF = (1 << bit for bit in range(6, 12))
#: A move within one folder, which only F_NOTIFY tells apart.
RENAME = 1 << 28
OF_FOLDER = 1 << 30


class Event(NamedTuple):
    mask: int
    #: Of the file in a marked folder; empty for the marked file itself.
    name: str = ""
    #: Pairs the two halves of a move.
    cookie: int = 0
    #: Whether it was done through an open file that has lost its name.
    nameless: bool = False


class Mark(ABC):
    def __init__(self, notices: Notices, inode: Hashable) -> None:
        self.inode = inode
        self._marks = notices.marks
        self._marks.setdefault(inode, []).append(self)

    @abstractmethod
    def hear(self, event: Event) -> None: ...

    def end(self) -> None:
        if self in (marks := self._marks.get(self.inode, [])):
            marks.remove(self)
            if not marks:
                del self._marks[self.inode]


class Notices:
    def __init__(self) -> None:
        #: By inode. While it is empty nobody need be told anything.
        self.marks: dict[Hashable, list[Mark]] = {}
        #: The inode at a path, if any. Filled in by the layer that knows paths.
        self.inode_at: Callable[[str], Hashable] = lambda path: None

    def tell(self, inode: Hashable, event: Event) -> None:
        for mark in tuple(self.marks.get(inode, ())):
            mark.hear(event)

    def tell_folder(self, path: str, event: Event) -> None:
        """Of the name that `path` ends in."""
        folder, _, name = path.rpartition("/")
        if self.marks and name and path.startswith("/"):
            self.tell(self.inode_at(folder or "/"), event._replace(name=name))

    def tell_both(self, inode: Hashable, path: str, event: Event) -> None:
        self.tell_folder(path, event)
        self.tell(inode, event)

    def forget(self, inode: Hashable) -> None:
        """It has no name left, and is not open."""
        self.tell(inode, Event(DELETE_SELF))
        for mark in tuple(self.marks.get(inode, ())):
            mark.end()
