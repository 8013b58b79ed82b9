"""How a system call fails. Any `OSError`, the host's too, reaches the guest as its errno."""

import errno
import os
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


def error(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def error_name(code: int) -> str:
    # Of this one's two names, Python has the one that Linux's manual seldom uses.
    return "EOPNOTSUPP" if code == errno.EOPNOTSUPP else errno.errorcode[code]


def required(value: T | None, code: int) -> T:
    """`value`, unless it is None: then the call fails with `code`."""
    if value is None:
        raise error(code)
    return value


class Unsupported(OSError):
    """Linux would do this, and Blockwatt cannot. The call fails, and the run gets a note.

    `what` names the flag or option, such as "O_TMPFILE"; without it, the whole call is meant.
    `code` is what a Linux without the feature gives, so that programs fall back in the same way.
    """

    def __init__(self, what: str = "", code: int = errno.EINVAL) -> None:
        super().__init__(code, os.strerror(code))
        self.what, self.code = what, code

    def note(self, call: str) -> str:
        subject = f"{self.what} in {call}" if self.what else f"the system call {call}"
        return f"{subject} is not supported, and failed with {error_name(self.code)}"


def check_flags(flags: int, known: int, lacking: Mapping[int, str] | None = None) -> None:
    """`lacking` names the flags that Linux has beside the `known` ones."""
    if flags & ~known:
        names = [name for flag, name in (lacking or {}).items() if flags & flag]
        if flags & ~known & ~sum(lacking or ()):
            raise error(errno.EINVAL)
        raise Unsupported(names[0])


class Interrupted(OSError):
    """A signal arrived during a wait. With `restart`, SA_RESTART repeats the call."""

    def __init__(self, restart: bool) -> None:
        super().__init__(errno.EINTR, os.strerror(errno.EINTR))
        self.restart = restart


class LimitReached(Exception):
    """The guests asked for more than a run may have. Ends the run; the text is its note."""
