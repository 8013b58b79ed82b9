"""eventfd and timerfd: files that are read as one 64-bit count."""

import errno
import os
from select import POLLIN, POLLOUT

from blockwatt.engine.linux.common.clock import Timer
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.flow import Flow
from blockwatt.engine.linux.files.file import Data, Duplex, would_block
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.waits import WaitKind

_MAX_COUNT = 2**64 - 2


class Anonymous(Duplex):
    def __init__(self, inode: Inode, flags: int, kind: str) -> None:
        super().__init__(inode, flags | os.O_RDWR, f"anon_inode:[{kind}]")

    def seek(self, offset: int, whence: int) -> int:
        return 0


class EventCounter(Anonymous):
    noun = "an eventfd"

    def __init__(self, inode: Inode, flags: int, count: int, one_at_a_time: bool) -> None:
        super().__init__(inode, flags, "eventfd")
        self._count = count
        self._one_at_a_time = one_at_a_time
        self._flow = Flow(inode.table.waits, WaitKind.FILE)
        self._flow.put(count)

    def read(self, size: int) -> bytes:
        if size < 8:
            raise error(errno.EINVAL)
        if not self._count:
            raise would_block()
        taken = 1 if self._one_at_a_time else self._count
        self._count -= taken
        self._flow.take(taken)
        self.writers.wake()
        return taken.to_bytes(8, "little")

    def write(self, data: Data) -> int:
        added = int.from_bytes(data[:8], "little")
        if len(data) != 8 or added > _MAX_COUNT:
            raise error(errno.EINVAL)
        if self._count + added > _MAX_COUNT:
            raise would_block()
        self._count += added
        self._flow.put(added)
        self.readers.wake()
        return 8

    def poll(self) -> int:
        return (POLLIN if self._count else 0) | (POLLOUT if self._count < _MAX_COUNT else 0)


class TimerCounter(Anonymous):
    """It wakes readers once and again only after a read, so an unread one costs nothing."""

    noun = "a timerfd"

    def __init__(self, inode: Inode, flags: int, origin_ns: int) -> None:
        super().__init__(inode, flags, "timerfd")
        #: What its clock read when the run began.
        self.origin_ns = origin_ns
        self.interval_ns = 0
        self._clock = inode.clock
        self._due_ns: int | None = None
        self._timer: Timer | None = None
        self._series: object = None

    def start(self, due_ns: int | None, interval_ns: int) -> None:
        self.interval_ns, self._series = interval_ns, object() if interval_ns else None
        self._set(due_ns)

    def _set(self, due_ns: int | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._due_ns, self._timer = due_ns, None
        if due_ns is not None:
            self._timer = self._clock.call_at(due_ns, self.readers.wake, self._series)

    def release(self) -> None:
        self.start(None, 0)

    def remaining_ns(self) -> int:
        if self._due_ns is None:
            return 0
        left_ns = self._due_ns - self._clock.now_ns
        if left_ns > 0 or not self.interval_ns:
            return max(left_ns, 0)
        return left_ns % self.interval_ns or self.interval_ns

    def read(self, size: int) -> bytes:
        if size < 8:
            raise error(errno.EINVAL)
        if self._due_ns is None or not self.poll():
            raise would_block()
        count, next_ns = 1, None
        if self.interval_ns:
            count += (self._clock.now_ns - self._due_ns) // self.interval_ns
            next_ns = self._due_ns + count * self.interval_ns
        self._set(next_ns)
        return min(count, _MAX_COUNT).to_bytes(8, "little")

    def poll(self) -> int:
        return POLLIN if self._due_ns is not None and self._due_ns <= self._clock.now_ns else 0
