"""POSIX message queues, and the descriptors that stand for them."""

import bisect
from collections.abc import Callable, Sequence
from select import POLLIN, POLLOUT
from typing import NamedTuple

from blockwatt.engine.linux.common.flow import Flow
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.file import File, moved, would_block
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.waits import WaitKind

#: Linux's default limits.
MAX_QUEUES, MAX_MESSAGES, MAX_MESSAGE_BYTES = 256, 10, 8192


class Subscription(NamedTuple):
    """A process's wish to hear, once, of a message that comes to an empty queue."""

    pid: int
    #: `sigev_notify` and `sigev_signo`.
    how: int
    signal: int
    #: Told whether a message came, or the wish was withdrawn.
    notify: Callable[[bool], None]
    #: It ends when this is closed.
    file: File


class PosixQueue:
    def __init__(
        self, inode: Inode, owner: tuple[int, int], capacity: int, message_bytes: int
    ) -> None:
        self.inode = inode
        self.owner = owner
        self.capacity = capacity
        self.message_bytes = message_bytes
        #: Priority and text, the next one first.
        self.messages: list[tuple[int, bytes]] = []
        self.subscription: Subscription | None = None
        #: Threads that are in a call to receive.
        self.receivers = 0
        self._flow = Flow(inode.table.waits, WaitKind.IPC)
        self.readers = WaitQueue()
        self.writers = WaitQueue()

    def send(self, priority: int, text: bytes) -> None:
        if len(self.messages) >= self.capacity:
            raise would_block()
        self._flow.need_room(1, self.capacity)
        self._flow.put(1)
        bisect.insort(self.messages, (priority, text), key=lambda message: -message[0])
        # A message that a waiting thread is about to take never counts as in the queue.
        if len(self.messages) == self.receivers + 1:
            self.end_subscription(arrived=True)
        self.readers.wake()

    def end_subscription(self, arrived: bool = False) -> None:
        if subscription := self.subscription:
            self.subscription = None
            subscription.notify(arrived)

    def receive(self) -> tuple[int, bytes]:
        if not self.messages:
            raise would_block()
        self._flow.take(1)
        self.writers.wake()
        return self.messages.pop(0)


class QueueFile(File):
    noun = "a message queue"
    waits = True

    def __init__(self, queue: PosixQueue, flags: int, path: str) -> None:
        super().__init__(queue.inode, flags, path)
        self.queue = queue
        self._position = 0

    def release(self) -> None:
        if self.queue.subscription and self.queue.subscription.file is self:
            self.queue.end_subscription()

    def read(self, size: int) -> bytes:
        """A line about the queue, and none of its messages."""
        held = sum(len(text) for _, text in self.queue.messages)
        pid, how, signal = self.queue.subscription[:3] if self.queue.subscription else (0, 0, 0)
        line = f"QSIZE:{held:<10} NOTIFY:{how:<5} SIGNO:{signal:<5} NOTIFY_PID:{pid:<6}\n"
        data = line.encode()[self._position : self._position + size]
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int) -> int:
        self._position = moved(self._position, 0, offset, whence)
        return self._position

    def poll(self) -> int:
        count = len(self.queue.messages)
        return (POLLIN if count else 0) | (POLLOUT if count < self.queue.capacity else 0)

    def queues(self, events: int) -> Sequence[WaitQueue]:
        both = (POLLIN, self.queue.readers), (POLLOUT, self.queue.writers)
        return [queue for event, queue in both if events & event]
