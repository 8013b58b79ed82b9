"""Pipes and FIFOs between guests."""

import errno
import os
from collections import deque
from collections.abc import Sequence
from select import POLLERR, POLLHUP, POLLIN, POLLOUT

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.flow import Flow
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.file import Data, File, would_block
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.files.notices import ACCESS, MODIFY
from blockwatt.engine.waits import WaitKind

#: Writes up to this size are never split.
PIPE_BUF = 4096
DEFAULT_CAPACITY = 65536
MAX_CAPACITY = 1 << 20


class Pipe:
    def __init__(self, inode: Inode) -> None:
        self.inode = inode
        self.buffer = bytearray()
        self.capacity = DEFAULT_CAPACITY
        #: What was written with O_DIRECT: starts and ends, counted from the first byte ever.
        self.packets: deque[tuple[int, int]] = deque()
        self.taken = 0
        self.flow = Flow(inode.table.waits, WaitKind.PIPE)
        self.readers = WaitQueue()
        self.writers = WaitQueue()
        self.reading_ends = self.writing_ends = 0
        #: Ends ever opened: one that came and went still ends the wait of the other side's `open`.
        self.reading_opens = self.writing_opens = 0

    def room(self) -> int:
        if not self.packets:
            return self.capacity - len(self.buffer)
        # Each packet takes a page.
        return self.capacity - max(len(self.buffer), len(self.packets) * PIPE_BUF)

    def resize(self, size: int) -> int:
        if size > MAX_CAPACITY:
            raise error(errno.EINVAL if size > 1 << 31 else errno.EPERM)
        capacity = max(PIPE_BUF, 1 << (size - 1).bit_length())
        if capacity < len(self.buffer):
            raise error(errno.EBUSY)
        self.capacity = capacity
        self.writers.wake()
        return capacity

    def wake_all(self) -> None:
        self.readers.wake()
        self.writers.wake()


class PipeEnd(File):
    noun = "a pipe"
    medium = "pipe"
    waits = True

    def __init__(self, pipe: Pipe, flags: int, path: str = "") -> None:
        super().__init__(pipe.inode, flags, path or f"pipe:[{pipe.inode.number}]")
        self.pipe = pipe
        self._marks = pipe.inode.table.notices.marks
        pipe.reading_ends += self.readable
        pipe.reading_opens += self.readable
        pipe.writing_ends += self.writable
        pipe.writing_opens += self.writable
        self._past_readers = pipe.reading_opens - pipe.reading_ends
        self._past_writers = pipe.writing_opens - pipe.writing_ends
        pipe.wake_all()

    def release(self) -> None:
        pipe = self.pipe
        pipe.reading_ends -= self.readable
        pipe.writing_ends -= self.writable
        if self.writable:
            pipe.flow.end()
        if not pipe.reading_ends and not pipe.writing_ends:
            pipe.flow = Flow(self.inode.table.waits, WaitKind.PIPE)
            pipe.buffer.clear()
            pipe.packets.clear()
        pipe.wake_all()

    def is_connected(self) -> bool:
        if self.readable:
            return self.pipe.writing_opens > self._past_writers
        return self.pipe.reading_opens > self._past_readers

    def peek(self, size: int) -> bytes:
        if size and not self.pipe.buffer:
            if self.pipe.writing_ends:
                raise would_block()
            self.pipe.flow.meet_end()
        if self.pipe.packets:
            size = min(size, self.pipe.packets[0][1] - self.pipe.taken)
        return bytes(self.pipe.buffer[:size])

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        if data:
            pipe, used = self.pipe, len(data)
            if pipe.packets and pipe.taken + used > pipe.packets[0][0]:
                # The rest of a packet is lost.
                used = pipe.packets.popleft()[1] - pipe.taken
            del pipe.buffer[:used]
            pipe.taken += used
            pipe.flow.take(used)
            pipe.writers.wake()
            if self._marks:
                self.tell(ACCESS)
        return data

    def write(self, data: Data) -> int:
        pipe, size = self.pipe, len(data)
        if not size:
            return 0
        if not pipe.reading_ends:
            raise error(errno.EPIPE)
        room = pipe.room()
        if room < min(size, PIPE_BUF):
            raise would_block()
        if self.flags & os.O_DIRECT:
            start = pipe.taken + len(pipe.buffer)
            end = start + min(size, room)
            pipe.packets += ((at, min(at + PIPE_BUF, end)) for at in range(start, end, PIPE_BUF))
        pipe.buffer += data[:room]
        pipe.flow.need_room(min(size, room), pipe.capacity)
        pipe.flow.put(min(size, room))
        pipe.readers.wake()
        if self._marks:
            self.tell(MODIFY)
        return min(size, room)

    def available(self) -> int:
        return len(self.pipe.buffer)

    def poll(self) -> int:
        pipe, events = self.pipe, 0
        if self.readable:
            events |= POLLIN if pipe.buffer else 0
            events |= POLLHUP if not pipe.writing_ends and self.is_connected() else 0
        if self.writable:
            events |= POLLOUT if pipe.room() >= PIPE_BUF else 0
            events |= 0 if pipe.reading_ends else POLLERR
        return events

    def queues(self, events: int) -> Sequence[WaitQueue]:
        if self.readable and self.writable:
            return self.pipe.readers, self.pipe.writers
        return (self.pipe.readers if self.readable else self.pipe.writers,)

    def reopen(self, flags: int) -> File:
        return PipeEnd(self.pipe, flags, self.path)


def open_fifo(pipe: Pipe, flags: int, path: str) -> PipeEnd:
    if flags & 3 == os.O_WRONLY and flags & os.O_NONBLOCK and not pipe.reading_ends:
        raise error(errno.ENXIO)
    if flags & 3 == 3:
        raise error(errno.EINVAL)
    return PipeEnd(pipe, flags, path)
