"""The epoll calls."""

import errno
import os
import select
import struct
from select import POLLIN

from blockwatt.engine.linux.common.errors import Interrupted, check_flags, error
from blockwatt.engine.linux.common.waiting import Wait
from blockwatt.engine.linux.files.epoll import Epoll
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.lookup import creation_flags, file_at, install
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.common.sigset import use_temporary_mask
from blockwatt.engine.linux.syscalls.common.timespec import deadline_after_ms, deadline_from

EPOLL_CTL_ADD, EPOLL_CTL_DEL, EPOLL_CTL_MOD = 1, 2, 3
#: IN, OUT, ERR, HUP, EXCLUSIVE, WAKEUP and ET.
_WITH_EXCLUSIVE = 0xB000001D


@syscall("epoll_create1")
def epoll_create1(thread: Thread, flags: UInt) -> int:
    flags = creation_flags(thread, flags)
    if flags & os.O_NONBLOCK:
        raise error(errno.EINVAL)
    return install(thread, Epoll(thread.kernel.filesystem.inodes.anonymous()), flags)


@syscall("epoll_create")
def epoll_create(thread: Thread, size: Int) -> int:
    if size <= 0:
        raise error(errno.EINVAL)
    return epoll_create1(thread, 0)


@syscall("epoll_ctl")
def epoll_ctl(thread: Thread, epoll_fd: Int, operation: Int, fd: Int, event: Pointer) -> None:
    layout = thread.abi.epoll_event
    events, data = (0, 0) if operation == EPOLL_CTL_DEL else thread.memory.unpack(layout, event)
    file, epoll = thread.process.descriptors.opened(fd), file_at(thread, epoll_fd, Epoll)
    if not file.waits:
        raise error(errno.EPERM)
    if file is epoll or operation not in (EPOLL_CTL_ADD, EPOLL_CTL_DEL, EPOLL_CTL_MOD):
        raise error(errno.EINVAL)
    if events & select.EPOLLEXCLUSIVE:
        check_flags(events, _WITH_EXCLUSIVE)
        if operation == EPOLL_CTL_MOD or isinstance(file, Epoll):
            raise error(errno.EINVAL)
    if operation != EPOLL_CTL_ADD:
        watch = epoll.watch_of(fd, file)
        if operation == EPOLL_CTL_MOD and watch.events & select.EPOLLEXCLUSIVE:
            raise error(errno.EINVAL)
        watch.end()
    if operation != EPOLL_CTL_DEL:
        epoll.add(fd, file, events, data)


async def _wait(thread: Thread, fd: int, address: int, most: int, deadline_ns: int | None) -> int:
    layout = struct.Struct("<" + thread.abi.epoll_event)
    if not 0 < most < 2**31 // layout.size:
        raise error(errno.EINVAL)
    epoll = file_at(thread, fd, Epoll)
    most = thread.memory.writable_length(address, most * layout.size) // layout.size
    if not most:
        raise error(errno.EFAULT)
    with epoll:
        # Not `wait_for`: other threads change what is watched, and with it the queues.
        while not (found := epoll.take(most)):
            if deadline_ns is not None and thread.kernel.clock.now_ns >= deadline_ns:
                return 0
            if thread.has_signal():
                raise Interrupted(restart=False)
            epoll.sleepers += 1
            try:
                await Wait(epoll.noun, epoll.queues(POLLIN), deadline_ns)
            finally:
                epoll.sleepers -= 1
    thread.memory.write(address, b"".join(layout.pack(*event) for event in found))
    return len(found)


@syscall("epoll_pwait")
@syscall("epoll_wait", mask=0, size=0)
async def epoll_pwait(
    thread: Thread, fd: Int, events: Pointer, most: Int, timeout_ms: Int, mask: Pointer, size: Size
) -> int:
    use_temporary_mask(thread, mask, size)
    return await _wait(thread, fd, events, most, deadline_after_ms(thread, timeout_ms))


@syscall("epoll_pwait2")
async def epoll_pwait2(
    thread: Thread, fd: Int, events: Pointer, most: Int, timeout: Pointer, mask: Pointer, size: Size
) -> int:
    deadline_ns = deadline_from(thread, timeout, time64=True)
    use_temporary_mask(thread, mask, size)
    return await _wait(thread, fd, events, most, deadline_ns)
