"""Holds on the host what guests have locked, against its programs and other runs.

To the host all guests are one holder, with an open file of its own.
"""

import errno
import fcntl
import os
import struct

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.hostfds import HostFd

SHARED, EXCLUSIVE, UNLOCKED = 0, 1, 2
END_OF_FILE = 2**63
_TYPES = (fcntl.F_RDLCK, fcntl.F_WRLCK, fcntl.F_UNLCK)
_OPERATIONS = (fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_UN)
_FLOCK = struct.Struct("hhqqi4x")


class HostRanges:
    """As locks of the open file, since the emulator's own would end at any `close`."""

    def __init__(self, host_fd: int) -> None:
        # A guest may come with another descriptor later, for a lock that this one does not allow.
        try:
            fd = os.open(f"/proc/self/fd/{host_fd}", os.O_RDWR | os.O_NONBLOCK)
        except OSError:
            fd = os.dup(host_fd)
        self._host = HostFd(fd)

    def set(self, kind: int, start: int, end: int) -> bool:
        try:
            fcntl.fcntl(self._host.fd, fcntl.F_OFD_SETLK, _packed(kind, start, end))
        except (BlockingIOError, PermissionError):
            return False
        except OSError as problem:
            raise error(errno.ENOLCK) if problem.errno == errno.EBADF else problem from None
        return True

    def conflict(self, kind: int, start: int, end: int) -> tuple[int, int, int] | None:
        """The kind, start and end of a lock outside the run that is in the way."""
        found = fcntl.fcntl(self._host.fd, fcntl.F_OFD_GETLK, _packed(kind, start, end))
        host_type, _, start, length, _ = _FLOCK.unpack(found)
        if host_type == fcntl.F_UNLCK:
            return None
        return _TYPES.index(host_type), start, start + length if length else END_OF_FILE

    def close(self) -> None:
        self._host.close()


class HostWhole:
    """Takes over the descriptor."""

    def __init__(self, host_fd: int) -> None:
        self._host = HostFd(host_fd)

    def set(self, kind: int, start: int, end: int) -> bool:
        try:
            fcntl.flock(self._host.fd, _OPERATIONS[kind] | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        self._host.close()


#: Their `set` gives False if someone outside the run is in the way.
HostLocks = HostRanges | HostWhole


def _packed(kind: int, start: int, end: int) -> bytes:
    length = 0 if end == END_OF_FILE else end - start
    return _FLOCK.pack(_TYPES[kind], os.SEEK_SET, start, length, 0)
