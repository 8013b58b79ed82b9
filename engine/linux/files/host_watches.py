"""Hears of the changes that others make to the files which one inotify instance watches."""

import contextlib
import os
import struct
from collections.abc import Collection, Iterator
from select import POLLIN

from blockwatt.engine.linux.common import libc
from blockwatt.engine.linux.common.waiting import WatchQueue
from blockwatt.engine.linux.files import notices
from blockwatt.engine.linux.files.notices import Event, Mark

HEAD = struct.Struct("<iIII")
#: Reading is left out: a backup that runs on the host should not change a guest's counts.
CHANGES = 0xFFF & ~(notices.ACCESS | notices.OPEN | notices.CLOSE_NOWRITE)
_DONT_FOLLOW = 1 << 25
#: Keeps the host's cookies apart from those of guests' moves.
_HOSTS_COOKIE = 1 << 31
_READ_BYTES = 1 << 16


class HostWatches:
    """The host also reports what guests did, which their marks have heard already, in order."""

    def __init__(self, hidden: Collection[str]) -> None:
        self._fd = libc.call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
        self._hidden = hidden
        #: By the host's number, each with its path there.
        self._marks: dict[int, tuple[Mark, str]] = {}
        self._numbers: dict[Mark, int] = {}
        #: The names that guests have changed since the host was last asked.
        self._own: set[tuple[Mark, str]] = set()
        self.queue = WatchQueue(self._fd, POLLIN)
        self.queue.listeners[self.catch_up] = None

    def add(self, mark: Mark, path: str) -> None:
        mask = CHANGES | _DONT_FOLLOW
        number = libc.call("inotify_add_watch", self._fd, os.fsencode(path), mask)
        self._marks[number], self._numbers[mark] = (mark, path), number

    def remove(self, mark: Mark) -> None:
        if number := self._numbers.pop(mark, None):
            self._marks.pop(number, None)
            # The host has ended the watch itself if the file is gone.
            with contextlib.suppress(OSError):
                libc.call("inotify_rm_watch", self._fd, number)

    def guest_did(self, mark: Mark, event: Event) -> None:
        if event.mask & CHANGES:
            self._own.add((mark, event.name))

    def catch_up(self) -> None:
        news = list(self._from_outside())
        for mark, event in news:
            if mark in self._numbers:
                mark.hear(event)
                if event.mask & notices.DELETE_SELF:
                    mark.end()
        self._own.clear()

    def close(self) -> None:
        os.close(self._fd)

    def _from_outside(self) -> Iterator[tuple[Mark, Event]]:
        for number, event in self._events():
            if number in self._marks:
                mark, path = self._marks[number]
                if (mark, event.name) not in self._own and (
                    f"{path}/{event.name}" not in self._hidden
                ):
                    yield mark, event

    def _events(self) -> Iterator[tuple[int, Event]]:
        while True:
            try:
                data = os.read(self._fd, _READ_BYTES)
            except BlockingIOError:
                return
            at = 0
            while at < len(data):
                number, mask, cookie, length = HEAD.unpack_from(data, at)
                at += HEAD.size + length
                name = os.fsdecode(data[at - length : at].rstrip(b"\0"))
                yield number, Event(mask, name, cookie and cookie | _HOSTS_COOKIE)
