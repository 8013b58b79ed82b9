"""System V message queues."""

import errno
from collections.abc import Callable
from typing import TypeVar

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.flow import Flow
from blockwatt.engine.linux.process.credentials import Capability
from blockwatt.engine.linux.process.ipc_objects import (
    MAX_MESSAGE_BYTES,
    MAX_QUEUES,
    QUEUE_BYTES,
    MessageQueue,
)
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import sysv
from blockwatt.engine.linux.syscalls.common.registry import Int, Long, Pointer, Size, syscall
from blockwatt.engine.linux.syscalls.common.sysv import IPC_NOWAIT
from blockwatt.engine.waits import WaitKind

T = TypeVar("T")

MSG_NOERROR, MSG_EXCEPT, MSG_COPY = 0o10000, 0o20000, 0o40000
MSG_STAT, MSG_INFO, MSG_STAT_ANY = 11, 12, 13
_STATUS = "3Q3LiiLL"


@syscall("msgget")
def msgget(thread: Thread, key: Int, flags: Int) -> int:
    return sysv.get(thread, thread.kernel.ipc.queues, MessageQueue(QUEUE_BYTES, key), flags, 0)


async def _wait(
    thread: Thread, queue: MessageQueue, attempt: Callable[[], T | None], what: str
) -> T:
    def unless_removed() -> T | None:
        if queue.removed:
            raise error(errno.EIDRM)
        return attempt()

    result = await thread.wait_for(unless_removed, [queue.changed], what, restart=False)
    assert result is not None
    queue.changed.wake()
    return result


@syscall("msgsnd")
async def msgsnd(thread: Thread, number: Int, address: Pointer, size: Size, flags: Int) -> int:
    (kind,) = thread.memory.unpack("l", address)
    if kind < 1 or size > MAX_MESSAGE_BYTES:
        raise error(errno.EINVAL)
    text = thread.memory.read(address + thread.abi.word_size, size)
    queue = thread.kernel.ipc.queues.find(number)

    def attempt() -> int | None:
        sysv.permitted(thread, queue, sysv.MAY_WRITE)
        if max(queue.held_bytes + size, len(queue.messages) + 1) > queue.size:
            if flags & IPC_NOWAIT:
                raise error(errno.EAGAIN)
            return None
        queue.messages.append((kind, text))
        queue.held_bytes += size
        queue.flow = queue.flow or Flow(thread.kernel.profiler.waits, WaitKind.IPC)
        queue.flow.need_room(size or 1, queue.size)
        queue.flow.put(size or 1)
        queue.sender_pid, queue.sent_s = thread.process.pid, sysv.now_s(thread.kernel)
        return 0

    return await _wait(thread, queue, attempt, f"room in the message queue {number}")


def _choose(queue: MessageQueue, wanted: int, flags: int) -> tuple[int, bytes] | None:
    if flags & MSG_COPY:
        return queue.messages[wanted] if 0 <= wanted < len(queue.messages) else None
    if wanted < 0:
        low = (message for message in queue.messages if message[0] <= -wanted)
        return min(low, key=lambda message: message[0], default=None)
    same = not flags & MSG_EXCEPT
    return next((m for m in queue.messages if not wanted or (m[0] == wanted) == same), None)


@syscall("msgrcv")
async def msgrcv(
    thread: Thread, number: Int, address: Pointer, size: Long, wanted: Long, flags: Int
) -> int:
    if size < 0 or (flags & MSG_COPY and flags & (MSG_EXCEPT | IPC_NOWAIT) != IPC_NOWAIT):
        raise error(errno.EINVAL)
    queue = thread.kernel.ipc.queues.find(number)

    def attempt() -> tuple[int, bytes] | None:
        message = _choose(sysv.permitted(thread, queue, sysv.MAY_READ), wanted, flags)
        if message is None:
            if flags & IPC_NOWAIT:
                raise error(errno.ENOMSG)
            return None
        if len(message[1]) > size and not flags & MSG_NOERROR:
            raise error(errno.E2BIG)
        if not flags & MSG_COPY:
            queue.messages.remove(message)
            queue.held_bytes -= len(message[1])
            assert queue.flow
            queue.flow.take(len(message[1]) or 1)
            queue.receiver_pid, queue.received_s = thread.process.pid, sysv.now_s(thread.kernel)
        return message

    kind, text = await _wait(thread, queue, attempt, f"the message queue {number}")
    thread.memory.write(address, thread.abi.pack("l", kind) + text[:size])
    return min(len(text), size)


def _describe(thread: Thread, address: int, use: bool) -> int:
    """A `msginfo`: the limits, three of which give way to what is in `use`."""
    table = thread.kernel.ipc.queues
    pool, messages, held = MAX_QUEUES * QUEUE_BYTES // 1024, QUEUE_BYTES, QUEUE_BYTES
    if use:
        queues = table.by_index.values()
        pool, messages = len(queues), sum(len(queue.messages) for queue in queues)
        held = sum(queue.held_bytes for queue in queues)
    limits = MAX_MESSAGE_BYTES, QUEUE_BYTES, MAX_QUEUES
    thread.memory.pack("7iH2x", address, pool, messages, *limits, 16, held, 0xFFFF)
    return table.last_index


def _set(thread: Thread, queue: MessageQueue, address: int) -> None:
    size = sysv.read_status(thread, address, _STATUS)[5]
    if size > QUEUE_BYTES and not thread.process.credentials.can(Capability.SYS_RESOURCE):
        raise error(errno.EPERM)
    sysv.set_owner_and_mode(thread, queue, address)
    queue.size = size


@syscall("msgctl")
def msgctl(thread: Thread, number: Int, command: Int, address: Pointer) -> int:
    table, command = thread.kernel.ipc.queues, command & ~sysv.IPC_64
    if command in (sysv.IPC_INFO, MSG_INFO) and number >= 0:
        return _describe(thread, address, use=command == MSG_INFO)
    if command == sysv.IPC_RMID:
        table.remove(sysv.owned(thread, table.find(number)))
    elif command == sysv.IPC_SET:
        _set(thread, sysv.owned(thread, table.find(number)), address)
    else:
        queue = sysv.find_for_status(thread, table, number, command, (MSG_STAT, MSG_STAT_ANY))
        status = [queue.sent_s, queue.received_s, queue.changed_s, queue.held_bytes]
        status += [len(queue.messages), queue.size, queue.sender_pid, queue.receiver_pid, 0, 0]
        return sysv.write_status(thread, queue, command, address, _STATUS, status)
    return 0
