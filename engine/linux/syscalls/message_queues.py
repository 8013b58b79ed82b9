"""System V message queues."""

import errno

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.ipc_objects import MessageQueue
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Long, Pointer, Size, syscall
from blockwatt.engine.linux.syscalls.common.sysv import IPC_64, IPC_NOWAIT, control, find, get, wait

MSG_NOERROR, MSG_EXCEPT = 0o10000, 0o20000
#: Linux's kernel.msgmax and kernel.msgmnb.
_MAX_MESSAGE_BYTES, _QUEUE_BYTES = 8192, 16384


@syscall("msgget")
def msgget(thread: Thread, key: Int, flags: Int) -> int:
    return get(thread, MessageQueue(_QUEUE_BYTES, key), flags)


@syscall("msgsnd")
async def msgsnd(thread: Thread, number: Int, address: Pointer, size: Size, flags: Int) -> int:
    queue, (kind,) = find(thread, MessageQueue, number), thread.memory.unpack("l", address)
    if kind < 1 or size > _MAX_MESSAGE_BYTES:
        raise error(errno.EINVAL)
    text = thread.memory.read(address + thread.abi.word_size, size)

    def attempt() -> int | None:
        if max(queue.held_bytes + size, len(queue.messages) + 1) > queue.size:
            if flags & IPC_NOWAIT:
                raise error(errno.EAGAIN)
            return None
        queue.messages.append((kind, text))
        queue.sender_pid = thread.process.pid
        return 0

    return await wait(thread, queue, attempt, f"room in the message queue {number}")


def _choose(queue: MessageQueue, wanted: int, flags: int) -> tuple[int, bytes] | None:
    if wanted < 0:
        low = (message for message in queue.messages if message[0] <= -wanted)
        return min(low, key=lambda message: message[0], default=None)
    same = not flags & MSG_EXCEPT
    return next((m for m in queue.messages if not wanted or (m[0] == wanted) == same), None)


@syscall("msgrcv")
async def msgrcv(
    thread: Thread, number: Int, address: Pointer, size: Size, wanted: Long, flags: Int
) -> int:
    queue = find(thread, MessageQueue, number)

    def attempt() -> tuple[int, bytes] | None:
        message = _choose(queue, wanted, flags)
        if message is None:
            if flags & IPC_NOWAIT:
                raise error(errno.ENOMSG)
            return None
        if len(message[1]) > size and not flags & MSG_NOERROR:
            raise error(errno.E2BIG)
        queue.messages.remove(message)
        queue.receiver_pid = thread.process.pid
        return message

    kind, text = await wait(thread, queue, attempt, f"the message queue {number}")
    thread.memory.write(address, thread.abi.pack("l", kind) + text[:size])
    return min(len(text), size)


@syscall("msgctl")
def msgctl(thread: Thread, number: Int, command: Int, address: Pointer) -> int:
    queue = find(thread, MessageQueue, number)
    status = [0, 0, queue.created_s, queue.held_bytes, len(queue.messages), queue.size]
    status += [queue.sender_pid, queue.receiver_pid, 0, 0]
    return control(thread, number, command & ~IPC_64, address, "3Q3LiiLL", status)
