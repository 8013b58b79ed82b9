"""What System V IPC and POSIX message queues keep. The host's objects are never seen."""

import errno
import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.common.flow import Flow
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.posix_queues import PosixQueue
from blockwatt.engine.linux.memory.physical import MappedFile

IPC_PRIVATE = 0
#: Linux's default limits.
MAX_SEGMENTS, MAX_SEGMENT_BYTES = 4096, 2**64 - 1 - 2**24
MAX_SETS, MAX_SEMAPHORES, MAX_OPERATIONS = 32000, 32000, 500
MAX_QUEUES, MAX_MESSAGE_BYTES, QUEUE_BYTES = 32000, 8192, 16384
#: An id is an index, plus this many times a number that tells the index's holders apart.
INDEXES = 32768


@dataclass(eq=False)
class IpcObject:
    #: Bytes of a segment, semaphores of a set, or bytes that a queue holds.
    size: int
    key: int = IPC_PRIVATE
    number: int = 0
    mode: int = 0
    #: A user and a group.
    owner: tuple[int, int] = (0, 0)
    creator: tuple[int, int] = (0, 0)
    changed_s: int = 0
    removed: bool = False
    changed: WaitQueue = field(default_factory=WaitQueue)


@dataclass(eq=False)
class Segment(IpcObject):
    file: MappedFile | None = None
    creator_pid: int = 0
    last_pid: int = 0
    attached_s: int = 0
    detached_s: int = 0


@dataclass(eq=False)
class Operation:
    """A call of `semop`. Whoever makes it possible carries it out."""

    pid: int
    #: Index, change and flags.
    steps: Sequence[tuple[int, ...]]
    #: The step that had to wait.
    stuck_at: tuple[int, ...] = ()
    #: 0 or an errno, once it is over.
    outcome: int | None = None


@dataclass(eq=False)
class Semaphores(IpcObject):
    #: These two are by index, and leave out zeroes.
    values: dict[int, int] = field(default_factory=dict)
    last_pids: dict[int, int] = field(default_factory=dict)
    #: By PID and index: what the end of that process adds.
    undo: dict[tuple[int, int], int] = field(default_factory=dict)
    waiting: list[Operation] = field(default_factory=list)
    operated_s: int = 0
    #: By index: its units, and the threads that have taken any.
    flows: dict[int, tuple[Flow, set[int]]] = field(default_factory=dict)


@dataclass(eq=False)
class MessageQueue(IpcObject):
    messages: list[tuple[int, bytes]] = field(default_factory=list)
    held_bytes: int = 0
    flow: Flow | None = None
    sender_pid: int = 0
    receiver_pid: int = 0
    sent_s: int = 0
    received_s: int = 0


Kind = TypeVar("Kind", bound=IpcObject)


class IpcTable(Generic[Kind]):
    def __init__(self, capacity: int) -> None:
        self.by_index: dict[int, Kind] = {}
        self.by_key: dict[int, Kind] = {}
        self._capacity = capacity
        self._freed: list[int] = []
        self._sequence = 0

    def add(self, new: Kind) -> None:
        if len(self.by_index) >= self._capacity:
            raise error(errno.ENOSPC)
        index = len(self.by_index)
        if self._freed:
            index, self._sequence = heapq.heappop(self._freed), (self._sequence + 1) % 65536
        new.number, self.by_index[index] = self._sequence * INDEXES + index, new
        if new.key != IPC_PRIVATE:
            self.by_key[new.key] = new

    def at(self, index: int) -> Kind:
        return required(self.by_index.get(index % INDEXES) if index >= 0 else None, errno.EINVAL)

    def find(self, number: int) -> Kind:
        found = self.at(number)
        if found.number != number:
            raise error(errno.EINVAL)
        return found

    def forget_key(self, old: Kind) -> None:
        self.by_key.pop(old.key, None)
        old.key = IPC_PRIVATE

    def remove(self, old: Kind) -> None:
        self.forget_key(old)
        del self.by_index[old.number % INDEXES]
        heapq.heappush(self._freed, old.number % INDEXES)
        old.removed = True
        old.changed.wake()

    @property
    def last_index(self) -> int:
        return max(self.by_index, default=0)


class Ipc:
    def __init__(self) -> None:
        self.segments: IpcTable[Segment] = IpcTable(MAX_SEGMENTS)
        self.semaphores: IpcTable[Semaphores] = IpcTable(MAX_SETS)
        self.queues: IpcTable[MessageQueue] = IpcTable(MAX_QUEUES)
        self.posix_queues: dict[bytes, PosixQueue] = {}
