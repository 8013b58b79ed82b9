"""Calls of the host's C library that Python does not offer."""

import ctypes

from blockwatt.engine.linux.common.errors import error

_LIBRARY = ctypes.CDLL(None, use_errno=True)


def has(name: str) -> bool:
    return hasattr(_LIBRARY, name)


def call(name: str, *arguments: int | bytes | ctypes.c_int64) -> int:
    """Fails with an `OSError`, as Python's own calls do. A plain number is passed as an `int`."""
    result: int = getattr(_LIBRARY, name)(*arguments)
    if result < 0:
        raise error(ctypes.get_errno())
    return result


def fallocate(fd: int, mode: int, offset: int, length: int) -> None:
    """Python has only posix_fallocate, which takes no mode."""
    call("fallocate", fd, mode, ctypes.c_int64(offset), ctypes.c_int64(length))
