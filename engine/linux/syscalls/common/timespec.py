"""Times in guest memory. With `time64`, fields are 64 bits wide on 32-bit ISAs too."""

import errno

from blockwatt.engine.linux.common.clock import BOOT_REALTIME_NS, BOOT_UPTIME_NS, NS_PER_S
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.tasks import Thread

CLOCK_REALTIME, CLOCK_MONOTONIC = 0, 1
_REALTIME_CLOCKS = (0, 5, 8, 11)
_MONOTONIC_CLOCKS = (1, 4, 6, 7, 9)


def clock_origin_ns(clock_id: int) -> int:
    """What a wall clock read when the run began."""
    if clock_id in _REALTIME_CLOCKS:
        return BOOT_REALTIME_NS
    if clock_id in _MONOTONIC_CLOCKS:
        return BOOT_UPTIME_NS
    raise error(errno.EINVAL)


def timespec_size(thread: Thread, time64: bool) -> int:
    return 16 if time64 else 2 * thread.abi.word_size


def read_timespec(thread: Thread, address: int, time64: bool) -> int:
    # The upper half of a 64-bit tv_nsec is padding on 32-bit ISAs.
    seconds, nanoseconds = thread.memory.unpack("ql" if time64 else "ll", address)
    if seconds < 0 or not 0 <= nanoseconds < NS_PER_S:
        raise error(errno.EINVAL)
    return seconds * NS_PER_S + nanoseconds


def write_timespec(thread: Thread, address: int, time_ns: int, time64: bool) -> None:
    thread.memory.pack("qq" if time64 else "ll", address, *divmod(time_ns, NS_PER_S))


def read_itimerspec(thread: Thread, address: int, time64: bool) -> tuple[int, int]:
    """The interval, and the time of the first expiry."""
    second = address + timespec_size(thread, time64)
    return read_timespec(thread, address, time64), read_timespec(thread, second, time64)


def write_itimerspec(thread: Thread, at: int, interval_ns: int, left_ns: int, time64: bool) -> None:
    write_timespec(thread, at, interval_ns, time64)
    write_timespec(thread, at + timespec_size(thread, time64), left_ns, time64)


def read_timeval(thread: Thread, address: int) -> int:
    seconds, microseconds = thread.memory.unpack("ll", address)
    if seconds < 0 or not 0 <= microseconds < 10**6:
        raise error(errno.EINVAL)
    return seconds * NS_PER_S + microseconds * 1000


def write_timeval(thread: Thread, address: int, time_ns: int) -> None:
    thread.memory.pack("ll", address, *divmod(time_ns // 1000, 10**6))


def deadline_after_ms(thread: Thread, timeout_ms: int) -> int | None:
    return None if timeout_ms < 0 else thread.kernel.clock.now_ns + timeout_ms * 10**6


def deadline_from(thread: Thread, address: int, time64: bool) -> int | None:
    return thread.kernel.clock.now_ns + read_timespec(thread, address, time64) if address else None


def deadline_at(thread: Thread, address: int, time64: bool, clock_id: int) -> int | None:
    """For a timeout that is a time on that wall clock, and not a duration."""
    return read_timespec(thread, address, time64) - clock_origin_ns(clock_id) if address else None
