"""`poll` and `select`."""

import contextlib
import errno
import os
import struct
from collections.abc import Callable, Iterator
from functools import partial
from select import POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, POLLPRI, POLLRDNORM

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.settings import STICKY_TIMEOUTS
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import timespec
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.common.sigset import use_temporary_mask

_POLLFD = struct.Struct("<iHH")
#: For each of select's sets: what it asks for, and what makes a descriptor count as ready.
_SETS = ((POLLIN, POLLIN | POLLHUP | POLLERR), (POLLOUT, POLLOUT | POLLERR), (POLLPRI, POLLPRI))


@contextlib.contextmanager
def _time_left(
    thread: Thread, deadline_ns: int | None, address: int, store: Callable[[Thread, int, int], None]
) -> Iterator[None]:
    """Linux writes back what is left of a timeout, after a signal too, if it can."""

    def write_back() -> None:
        if deadline_ns is not None and not thread.process.settings.personality & STICKY_TIMEOUTS:
            with contextlib.suppress(OSError):
                store(thread, address, max(0, deadline_ns - thread.kernel.clock.now_ns))

    try:
        yield
    except OSError:
        write_back()
        raise
    write_back()


async def _wait(
    thread: Thread, wishes: list[tuple[int, int, int]], deadline_ns: int | None
) -> list[int]:
    """What has happened to each of (descriptor, events waited for, events that count)."""
    files = thread.process.descriptors.files

    def state(fd: int, counted: int) -> int:
        file = files.get(fd)
        if file is None or file.flags & os.O_PATH:
            return POLLNVAL if fd >= 0 else 0
        return file.poll() & counted

    def attempt() -> list[int] | None:
        thread.kernel.profiler.kernel.did("descriptors polled", len(wishes))
        found = [state(fd, counted) for fd, _, counted in wishes]
        return found if any(found) else None

    if found := attempt():
        return found
    watched = [(files[fd], events) for fd, events, _ in wishes if fd >= 0]
    queues = dict.fromkeys(queue for file, events in watched for queue in file.queues(events))
    what = " or ".join(dict.fromkeys(file.noun for file, _ in watched)) or "a signal"
    for file, _ in watched:
        file.references += 1
    try:
        found = await thread.wait_for(
            attempt, list(queues), what, deadline_ns=deadline_ns, restart=False
        )
    finally:
        for file, _ in watched:
            file.drop()
    return found or [0] * len(wishes)


async def _poll(thread: Thread, address: int, count: int, deadline_ns: int | None) -> int:
    if count > thread.process.limits["NOFILE"][0]:
        raise error(errno.EINVAL)
    entries = list(_POLLFD.iter_unpack(thread.memory.read(address, count * _POLLFD.size)))
    write_normal = thread.abi.poll_write_normal

    def both_names(events: int) -> int:
        events |= POLLIN | POLLRDNORM if events & (POLLIN | POLLRDNORM) else 0
        return events | (POLLOUT | write_normal if events & (POLLOUT | write_normal) else 0)

    always = POLLERR | POLLHUP | POLLNVAL
    wishes = [(fd, both_names(e) & ~POLLRDNORM, both_names(e) | always) for fd, e, _ in entries]
    found = await _wait(thread, wishes, deadline_ns)
    results = (
        _POLLFD.pack(fd, events, both_names(state) & (events | always))
        for (fd, events, _), state in zip(entries, found, strict=True)
    )
    thread.memory.write(address, b"".join(results))
    return len(found) - found.count(0)


@syscall("poll")
async def poll(thread: Thread, fds: Pointer, count: UInt, timeout_ms: Int) -> int:
    return await _poll(thread, fds, count, timespec.deadline_after_ms(thread, timeout_ms))


@syscall("ppoll", "ppoll_time64")
async def ppoll(
    thread: Thread,
    fds: Pointer,
    count: UInt,
    timeout: Pointer,
    mask: Pointer,
    mask_size: Size,
    *,
    time64: bool,
) -> int:
    deadline_ns = timespec.deadline_from(thread, timeout, time64)
    use_temporary_mask(thread, mask, mask_size)
    with _time_left(thread, deadline_ns, timeout, partial(timespec.write_timespec, time64=time64)):
        return await _poll(thread, fds, count, deadline_ns)


def _members(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


async def _select(
    thread: Thread, count: int, sets: tuple[int, ...], deadline_ns: int | None
) -> int:
    if count < 0:
        raise error(errno.EINVAL)
    descriptors, word = thread.process.descriptors, thread.abi.word_size
    # Linux looks no further than its table of descriptors reaches.
    count = min(count, max(1024, 2 * max(descriptors.files, default=0)))
    size = -(-count // (8 * word)) * word
    asked = []
    for index, address in enumerate(sets):
        bits = int.from_bytes(thread.memory.read(address, size), "little") if address else 0
        asked += [(index, fd) for fd in _members(bits & (1 << count) - 1)]
    for _, fd in asked:
        descriptors.opened(fd)
    found = await _wait(thread, [(fd, *_SETS[index]) for index, fd in asked], deadline_ns)
    if POLLNVAL in found:
        raise error(errno.EBADF)
    ready = [pair for pair, state in zip(asked, found, strict=True) if state]
    for index, address in enumerate(sets):
        if address:
            bits = sum(1 << fd for which, fd in ready if which == index)
            thread.memory.write(address, bits.to_bytes(size, "little"))
    return len(ready)


@syscall("select", "_newselect")
async def select(
    thread: Thread, count: Int, reads: Pointer, writes: Pointer, urgent: Pointer, timeout: Pointer
) -> int:
    deadline_ns = None
    if timeout:
        # Unlike other calls, this one takes a million microseconds or more.
        seconds, microseconds = thread.memory.unpack("ll", timeout)
        if seconds < 0 or microseconds < 0:
            raise error(errno.EINVAL)
        deadline_ns = thread.kernel.clock.now_ns + seconds * NS_PER_S + microseconds * 1000
    with _time_left(thread, deadline_ns, timeout, timespec.write_timeval):
        return await _select(thread, count, (reads, writes, urgent), deadline_ns)


@syscall("old_select")
async def old_select(thread: Thread, arguments: Pointer) -> int:
    return await select(thread, *thread.memory.unpack("iIIII", arguments))


@syscall("pselect6", "pselect6_time64")
async def pselect6(
    thread: Thread,
    count: Int,
    reads: Pointer,
    writes: Pointer,
    urgent: Pointer,
    timeout: Pointer,
    mask: Pointer,
    *,
    time64: bool,
) -> int:
    deadline_ns = timespec.deadline_from(thread, timeout, time64)
    if mask:
        use_temporary_mask(thread, *thread.memory.unpack("LL", mask))
    with _time_left(thread, deadline_ns, timeout, partial(timespec.write_timespec, time64=time64)):
        return await _select(thread, count, (reads, writes, urgent), deadline_ns)
