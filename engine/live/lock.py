"""A lock on a file that exists only while someone holds it."""

import errno
import fcntl
import os
import time
from pathlib import Path

from blockwatt.base.files import is_same

_POLL_SECONDS = 0.005


def lock_file(path: Path, mode: int, patience_seconds: float) -> int:
    """Make the file if need be, and lock it. To let go, remove it and then close the descriptor.

    Raises BlockingIOError if another holds it all that time.
    """
    deadline = time.monotonic() + patience_seconds
    while True:
        try:
            return _try_lock(path, mode)
        except (BlockingIOError, PermissionError) as error:
            # Another user's file cannot be opened, but it goes when they are done.
            is_held = isinstance(error, BlockingIOError) or os.path.lexists(path)
            if not is_held or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)


def _try_lock(path: Path, mode: int) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, mode)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the file between our open and our lock.
        if not is_same(path, descriptor):
            raise BlockingIOError(errno.EWOULDBLOCK, os.strerror(errno.EWOULDBLOCK))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
