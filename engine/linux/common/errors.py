"""How a system call fails. Any `OSError`, the host's too, reaches the guest as its errno."""

import errno
import os
from typing import TypeVar

T = TypeVar("T")


def error(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def required(value: T | None, code: int) -> T:
    """`value`, unless it is None: then the call fails with `code`."""
    if value is None:
        raise error(code)
    return value


def check_flags(flags: int, known: int) -> None:
    if flags & ~known:
        raise error(errno.EINVAL)


class Interrupted(OSError):
    """A signal arrived during a wait. With `restart`, SA_RESTART repeats the call."""

    def __init__(self, restart: bool) -> None:
        super().__init__(errno.EINTR, os.strerror(errno.EINTR))
        self.restart = restart


class LimitReached(Exception):
    """The guests asked for more than a run may have. Ends the run; the text is its note."""
