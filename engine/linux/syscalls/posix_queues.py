"""POSIX message queues."""

import errno
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from select import POLLIN, POLLOUT
from typing import TypeVar

from blockwatt.engine.linux.abi.signals import SignalInfo
from blockwatt.engine.linux.common.errors import check_flags, error, required
from blockwatt.engine.linux.files.posix_queues import (
    MAX_MESSAGE_BYTES,
    MAX_MESSAGES,
    MAX_QUEUES,
    PosixQueue,
    QueueFile,
    Subscription,
)
from blockwatt.engine.linux.process.credentials import REAL, Capability
from blockwatt.engine.linux.process.signalling import send_signal
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.procfs import caller_of
from blockwatt.engine.linux.sockets.netlink import RouteSocket
from blockwatt.engine.linux.sockets.socket import Address, Message
from blockwatt.engine.linux.syscalls.common import lookup, timespec
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, Text, UInt, syscall
from blockwatt.engine.linux.syscalls.signals import check_signal
from blockwatt.engine.linux.syscalls.timers import SIGEV_NONE, SIGEV_SIGNAL, SIGEV_THREAD

T = TypeVar("T")

_MAX_NAME_BYTES, _PRIORITIES = 255, 32768
_COOKIE_BYTES, _WOKEN, _WITHDRAWN = 32, b"\1", b"\2"
#: The most messages, and the longest, for a caller whom the limits do not bind.
_PRIVILEGED_LIMITS = 65536, 16 << 20


def _name(thread: Thread, address: int) -> bytes:
    name = thread.memory.read_string(address)
    if not name:
        raise error(errno.ENOENT)
    if b"/" in name or name in (b".", b".."):
        raise error(errno.EACCES)
    if len(name) > _MAX_NAME_BYTES:
        raise error(errno.ENAMETOOLONG)
    return name


def _new_queue(thread: Thread, mode: int, attributes: int) -> PosixQueue:
    process, kernel = thread.process, thread.kernel
    privileged = process.credentials.can(Capability.SYS_RESOURCE)
    if len(kernel.ipc.posix_queues) >= MAX_QUEUES and not privileged:
        raise error(errno.ENOSPC)
    capacity, size = MAX_MESSAGES, MAX_MESSAGE_BYTES
    most, longest = _PRIVILEGED_LIMITS if privileged else (capacity, size)
    if attributes:
        _, capacity, size = thread.memory.unpack("3l", attributes)
    if not (0 < capacity <= most and 0 < size <= longest):
        raise error(errno.EINVAL)
    taken = sum(q.capacity * q.message_bytes for q in kernel.ipc.posix_queues.values())
    if taken + capacity * size > process.limits["MSGQUEUE"][0]:
        raise error(errno.EMFILE)
    mode = stat.S_IFREG | mode & 0o777 & ~process.folders.umask
    owner = process.credentials.fsuid, process.credentials.fsgid
    return PosixQueue(kernel.filesystem.inodes.anonymous(mode=mode), owner, capacity, size)


def _check_access(thread: Thread, queue: PosixQueue, flags: int) -> None:
    caller, (uid, gid) = thread.process.credentials, queue.owner
    accesses = {os.O_RDONLY: os.R_OK, os.O_WRONLY: os.W_OK, os.O_RDWR: os.R_OK | os.W_OK}
    wanted = required(accesses.get(flags & 3), errno.EINVAL)
    granted = queue.inode.mode >> (6 if caller.fsuid == uid else 3 * caller.is_in_group(gid))
    if wanted & ~granted and not caller.can(Capability.DAC_OVERRIDE):
        raise error(errno.EACCES)


@syscall("mq_open")
def mq_open(thread: Thread, address: Text, flags: UInt, mode: UInt, attributes: Pointer) -> int:
    queues, name = thread.kernel.ipc.posix_queues, _name(thread, address)
    flags = thread.abi.open_flags.to_host(flags)
    lookup.free_descriptor(thread)
    if name in queues:
        if flags & os.O_CREAT and flags & os.O_EXCL:
            raise error(errno.EEXIST)
        _check_access(thread, queues[name], flags)
    elif flags & os.O_CREAT:
        queues[name] = _new_queue(thread, mode, attributes)
    else:
        raise error(errno.ENOENT)
    file = QueueFile(queues[name], flags & (3 | os.O_NONBLOCK), f"/{os.fsdecode(name)}")
    return lookup.install(thread, file, os.O_CLOEXEC)


@syscall("mq_unlink")
def mq_unlink(thread: Thread, address: Text) -> None:
    queues, name = thread.kernel.ipc.posix_queues, _name(thread, address)
    queue, caller = required(queues.get(name), errno.ENOENT), thread.process.credentials
    if caller.fsuid != queue.owner[0] and not caller.can(Capability.FOWNER):
        raise error(errno.EPERM)
    del queues[name]


def _file(thread: Thread, fd: int) -> QueueFile:
    return lookup.file_at(thread, fd, QueueFile, errno.EBADF)


async def _when_possible(
    thread: Thread, file: QueueFile, events: int, action: Callable[[], T], deadline_ns: int | None
) -> T:
    def attempt() -> tuple[T] | None:
        with suppress(BlockingIOError):
            return (action(),)
        return None

    if file.flags & os.O_NONBLOCK:
        return action()
    what = f"{'room in ' if events == POLLOUT else ''}the message queue {file.name()}"
    with file:
        result = await thread.wait_for(attempt, file.queues(events), what, deadline_ns=deadline_ns)
    return required(result, errno.ETIMEDOUT)[0]


@syscall("mq_timedsend", "mq_timedsend_time64")
async def mq_timedsend(
    thread: Thread,
    fd: Int,
    text: Pointer,
    size: Size,
    priority: UInt,
    timeout: Pointer,
    *,
    time64: bool,
) -> None:
    deadline_ns = timespec.deadline_at(thread, timeout, time64, timespec.CLOCK_REALTIME)
    if priority >= _PRIORITIES:
        raise error(errno.EINVAL)
    lookup.sink(thread, fd)
    file = _file(thread, fd)
    if size > file.queue.message_bytes:
        raise error(errno.EMSGSIZE)
    send = partial(file.queue.send, priority, thread.memory.read(text, size))
    await _when_possible(thread, file, POLLOUT, send, deadline_ns)


@syscall("mq_timedreceive", "mq_timedreceive_time64")
async def mq_timedreceive(
    thread: Thread,
    fd: Int,
    text: Pointer,
    size: Size,
    priority: Pointer,
    timeout: Pointer,
    *,
    time64: bool,
) -> int:
    deadline_ns = timespec.deadline_at(thread, timeout, time64, timespec.CLOCK_REALTIME)
    lookup.source(thread, fd)
    file = _file(thread, fd)
    if size < file.queue.message_bytes:
        raise error(errno.EMSGSIZE)
    file.queue.receivers += 1
    try:
        rank, data = await _when_possible(thread, file, POLLIN, file.queue.receive, deadline_ns)
    finally:
        file.queue.receivers -= 1
    if priority:
        thread.memory.pack("I", priority, rank)
    thread.memory.write(text, data)
    return len(data)


def _signaller(thread: Thread, number: int, value: int) -> Callable[[bool], None]:
    process, abi = thread.process, thread.abi
    check_signal(thread, number, lowest=0)

    def notify(arrived: bool) -> None:
        if arrived and number:
            sender = caller_of(process.kernel).process
            details = abi.pack("iIL", sender.pid, sender.credentials.uids[REAL], value)
            # SI_MESGQ follows SI_TIMER on every ISA.
            send_signal(process, SignalInfo(number, abi.si_timer - 1, details))

    return notify


def _messenger(thread: Thread, fd: int, address: int) -> Callable[[bool], None]:
    """For SIGEV_THREAD, a thread of the C library waits at a netlink socket for its own cookie."""
    cookie = thread.memory.read(address, _COOKIE_BYTES)[:-1]
    socket = lookup.file_at(thread, fd, RouteSocket)

    def notify(arrived: bool) -> None:
        socket.deliver(Message(cookie + (_WOKEN if arrived else _WITHDRAWN), Address(), (), None))

    return notify


def _subscription(thread: Thread, fd: int, event: int) -> Subscription:
    value, number, how = thread.memory.unpack("Lii", event)
    if how not in (SIGEV_SIGNAL, SIGEV_NONE, SIGEV_THREAD):
        raise error(errno.EINVAL)
    signal = number if how == SIGEV_SIGNAL else 0
    by_thread = how == SIGEV_THREAD
    notify = _messenger(thread, number, value) if by_thread else _signaller(thread, signal, value)
    return Subscription(thread.process.pid, how, signal, notify, _file(thread, fd))


@syscall("mq_notify")
def mq_notify(thread: Thread, fd: Int, event: Pointer) -> None:
    new = _subscription(thread, fd, event) if event else None
    queue = _file(thread, fd).queue
    holder = queue.subscription and thread.kernel.processes.get(queue.subscription.pid)
    if new and holder and not holder.ended:
        raise error(errno.EBUSY)
    if new or holder is thread.process:
        queue.end_subscription()
        queue.subscription = new


@syscall("mq_getsetattr")
def mq_getsetattr(thread: Thread, fd: Int, new: Pointer, old: Pointer) -> None:
    file, bits = _file(thread, fd), thread.abi.open_flags
    before = file.flags & os.O_NONBLOCK
    if new:
        (flags,) = thread.memory.unpack("L", new)
        check_flags(flags, bits.to_guest(os.O_NONBLOCK))
        file.set_flags(file.flags & ~os.O_NONBLOCK | bits.to_host(flags))
    if old:
        sizes = file.queue.capacity, file.queue.message_bytes, len(file.queue.messages)
        thread.memory.pack("8L", old, bits.to_guest(before), *sizes, 0, 0, 0, 0)
