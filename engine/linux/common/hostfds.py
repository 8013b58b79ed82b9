"""The emulator's own descriptors.

Natively each process has a limit on open files to itself; here all guests' files are open in one.
When that one runs out, the files that were used least lately go to other processes, which keep
them open until they are needed again. So their positions, locks and lost names survive.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import itertools
import os
import resource
import socket
import sys
from collections import OrderedDict

from blockwatt.engine.linux.common import keeper
from blockwatt.engine.linux.common.errors import Unsupported

#: Numbers left free for files that are open only for a moment, such as Python's modules.
_RESERVE = 24
#: One system call may be using so many at once.
_IN_USE = 4


class HostFd:
    """Owns the descriptor of a file that nobody waits on."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._keeper: _Keeper | None = None
        _at_hand[self] = None
        _make_room(fd)

    @property
    def fd(self) -> int:
        """Good for the current system call only."""
        if self._keeper:
            self._fd, self._keeper = self._keeper.take_back(self._fd), None
            _at_hand[self] = None
            _make_room(self._fd)
        _at_hand.move_to_end(self)
        return self._fd

    def close(self) -> None:
        if self._keeper:
            self._keeper.close(self._fd)
        elif self in _at_hand:
            del _at_hand[self]
            with contextlib.suppress(OSError):
                os.close(self._fd)
        self._fd, self._keeper = -1, None


class _Keeper:
    def __init__(self) -> None:
        import subprocess  # Slow to import, and seldom needed.

        self._link, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        self.room = _usable()

    def _ask(self, request: int, number: int, fds: list[int]) -> tuple[list[int], list[int]]:
        keeper.send(self._link, [request, number], fds)
        answer = keeper.receive(self._link)
        if not answer[0]:
            raise RuntimeError("the process that held the guests' open files has ended")
        return answer

    def keep(self, files: list[HostFd]) -> None:
        numbers, _ = self._ask(keeper.KEEP, 0, [file._fd for file in files])
        self.room -= len(files)
        for file, number in zip(files, numbers, strict=True):
            file.close()
            file._fd, file._keeper = number, self

    def take_back(self, number: int) -> int:
        self.room += 1
        (fd,) = self._ask(keeper.RETURN, number, [])[1]
        return fd

    def close(self, number: int) -> None:
        self.room += 1
        self._ask(keeper.CLOSE, number, [])


#: Those that are open in this process, the one used last at the end.
_at_hand: OrderedDict[HostFd, None] = OrderedDict()
_keepers: list[_Keeper] = []


def raise_limit() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    _usable.cache_clear()


@functools.cache
def _usable() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _RESERVE


def _make_room(newest_fd: int) -> bool:
    """Numbers are given out from below, so the newest shows how full the table is."""
    if newest_fd < _usable():
        return True
    count = min(len(_at_hand) // 2, len(_at_hand) - _IN_USE, keeper.MAX_BATCH)
    if count <= 0:
        return False
    if not any(other.room >= count for other in _keepers):
        _keepers.append(_Keeper())
    taker = next(other for other in _keepers if other.room >= count)
    taker.keep(list(itertools.islice(_at_hand, count)))
    return True


def pinned(fd: int) -> int:
    """Accept a new descriptor that is waited on, and so must stay here. Or else close it."""
    if not _make_room(fd):
        os.close(fd)
        limit = _usable() + _RESERVE
        what = f"having about {limit} of the host's sockets, FIFOs and devices open (ulimit -Hn)"
        raise Unsupported(what, errno.ENFILE)
    return fd
