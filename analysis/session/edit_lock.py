"""Lets one viewer of a run at a time read its prices, change them and store them."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from blockwatt.base.errors import BlockwattError

_PATIENCE_SECONDS = 10.0
_POLL_SECONDS = 0.005


@contextmanager
def editing(run_path: Path, mode: int) -> Iterator[None]:
    """The lock is on a file of its own, which is there only meanwhile.

    Closing a descriptor of the run itself would drop DuckDB's lock on it.
    """
    run = Path(os.path.realpath(run_path))
    path = run.with_name(
        f".blockwatt-{hashlib.sha256(os.fsencode(run.name)).hexdigest()[:16]}.lock"
    )
    descriptor = _acquire(path, mode)
    try:
        yield
    finally:
        if descriptor is not None:
            with suppress(OSError):
                path.unlink()
            os.close(descriptor)


def _acquire(path: Path, mode: int) -> int | None:
    """None where no file can be made or locked. In such a folder no edits are kept either."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, mode)
        except OSError:
            # Another user's lock cannot be opened, but it goes when they are done.
            if not os.path.lexists(path):
                return None
        else:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have removed the file between our open and our lock.
                if os.path.samestat(os.fstat(descriptor), path.stat()):
                    return descriptor
            except (BlockingIOError, FileNotFoundError):
                pass
            except OSError:
                # A file system with no locks.
                return descriptor
            os.close(descriptor)
        time.sleep(_POLL_SECONDS)
    raise BlockwattError(f"another viewer is in the middle of an edit, and holds {path}; try again")
