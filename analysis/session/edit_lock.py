"""Lets one viewer of a run at a time read its prices, change them and store them."""

import errno
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live.lock import lock_file

_PATIENCE_SECONDS = 10.0
#: What a file system without locks answers.
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)


@contextmanager
def editing(run_path: Path, mode: int) -> Iterator[None]:
    """The lock is on a file of its own, which is there only meanwhile.

    Closing a descriptor of the run itself would drop DuckDB's lock on it.
    """
    run = Path(os.path.realpath(run_path))
    path = run.with_name(
        f".blockwatt-{hashlib.sha256(os.fsencode(run.name)).hexdigest()[:16]}.lock"
    )
    with ExitStack() as held:
        try:
            held.callback(os.close, lock_file(path, mode, _PATIENCE_SECONDS))
        except OSError as error:
            # Where no file can be made, no edits are kept either.
            if error.errno not in _NO_LOCKS and os.path.lexists(path):
                raise BlockwattError(
                    f"another viewer is in the middle of an edit, and holds {path}; try again"
                ) from None
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
