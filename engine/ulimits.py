"""How a recording keeps within the address space that a batch scheduler allows each process."""

import contextlib
import resource

from blockwatt.base.errors import BlockwattError

#: The recorder needs about half of this for a small guest.
_LEAST_BYTES = 900 << 20
_MOST_TRANSLATION_BYTES = 512 << 20
#: Python and Unicorn themselves.
_EMULATOR_BYTES = 200 << 20
_NO_LIMIT = 2**64 - 1
_M_ARENA_MAX = -8
#: Reserving counts against either, though it uses no memory.
_LIMITS = {resource.RLIMIT_AS: "ulimit -v", resource.RLIMIT_DATA: "ulimit -d"}


def tightest_limit() -> tuple[int, str]:
    """Its bytes, and the shell's name for it."""
    return min((resource.getrlimit(kind)[0] & _NO_LIMIT, name) for kind, name in _LIMITS.items())


def check_room() -> None:
    limit, name = tightest_limit()
    if limit < _LEAST_BYTES:
        raise BlockwattError(
            f"`{name}` allows {limit >> 20} MiB, and a recording needs {_LEAST_BYTES >> 20} MiB"
        )


def spare_address_space() -> None:
    """glibc would reserve 64 MiB or more for each thread's heap."""
    if tightest_limit()[0] != _NO_LIMIT:
        import ctypes

        with contextlib.suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def translation_bytes() -> int:
    return min(_MOST_TRANSLATION_BYTES, tightest_limit()[0] // 16)


def most_arena_bytes() -> int:
    """Whole MiB. A sixth of the limit is for counters, page tables and the kernel's objects."""
    room = tightest_limit()[0] * 5 // 6 - _EMULATOR_BYTES - translation_bytes()
    return room >> 20 << 20
