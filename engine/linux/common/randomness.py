"""The random bytes that guests get.

They must repeat, or counts would not. But bytes that repeat for everyone make every key public,
so all that may become a key comes from a secret of the user's.
"""

import os
import random
from functools import cached_property

from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.options import GuestOptions

_KEY_BYTES = 32


class Randomness:
    def __init__(self, options: GuestOptions, journal: Journal, android: bool) -> None:
        self._seed = options.seed
        self._real = options.net and options.seed is None
        self._android = android
        self._journal = journal
        self._fixed = random.Random(0)
        self._requests = 0

    def for_hashing(self, size: int) -> bytes:
        """The same on every machine, since the seeds of hash tables change counts."""
        return os.urandom(size) if self._real else self._fixed.randbytes(size)

    def without_waiting(self, size: int) -> bytes:
        """Elsewhere such requests seed hash tables, but bionic's `getentropy` makes them too."""
        return self.for_keys(size) if self._android else self.for_hashing(size)

    def for_keys(self, size: int) -> bytes:
        # Slow to import, and most guests never ask.
        from hashlib import shake_256

        self._requests += 1
        return shake_256(self._key + self._requests.to_bytes(8, "little")).digest(size)

    @cached_property
    def _key(self) -> bytes:
        if self._seed is not None:
            return self._seed.to_bytes(_KEY_BYTES, "little")
        if not self._real:
            try:
                return _users_secret()
            except (OSError, ValueError) as problem:
                why = problem.strerror if isinstance(problem, OSError) else problem
                self._journal.note(
                    "random",
                    f"the guest's random bytes, and so its counts, may not repeat: cannot use "
                    f"{_secret_path()}: {why}; set XDG_STATE_HOME, or give --seed",
                )
        return os.urandom(_KEY_BYTES)


def _secret_path() -> str:
    # Not with the configuration, which people publish.
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "blockwatt", "secret")


def _users_secret() -> bytes:
    path = _secret_path()
    if not os.path.exists(path):
        _make_secret(path)
    with open(path, "rb") as file:
        status, secret = os.fstat(file.fileno()), file.read(_KEY_BYTES + 1)
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise ValueError("others have access to it, so delete it")
    if len(secret) != _KEY_BYTES:
        raise ValueError("it is damaged, so delete it")
    return secret


def _make_secret(path: str) -> None:
    """Of several runs that begin at once, the first to link its secret gives it to all."""
    import tempfile

    # The emulator has no umask of its own.
    umask = os.umask(0o077)
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=os.path.dirname(path), buffering=0) as draft:
            draft.write(os.urandom(_KEY_BYTES))
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    except FileExistsError:
        pass
    finally:
        os.umask(umask)
