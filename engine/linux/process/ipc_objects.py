"""What System V IPC keeps. It belongs to the run: the host's objects are never seen."""

from dataclasses import dataclass, field

from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.memory.physical import MappedFile

IPC_PRIVATE = 0


@dataclass(eq=False)
class IpcObject:
    #: Bytes of a segment, semaphores of a set, or bytes that a queue holds.
    size: int
    key: int = IPC_PRIVATE
    mode: int = 0
    owner: tuple[int, int] = (0, 0)
    creator_pid: int = 0
    created_s: int = 0
    removed: bool = False
    changed: WaitQueue = field(default_factory=WaitQueue)


@dataclass(eq=False)
class Segment(IpcObject):
    file: MappedFile | None = None


@dataclass(eq=False)
class Semaphores(IpcObject):
    #: These two are by index, and leave out zeroes.
    values: dict[int, int] = field(default_factory=dict)
    last_pids: dict[int, int] = field(default_factory=dict)
    #: By PID and index: what the end of that process adds.
    undo: dict[tuple[int, int], int] = field(default_factory=dict)
    #: By waiting thread: the index, and whether it waits for zero.
    waiters: dict[int, tuple[int, bool]] = field(default_factory=dict)
    operated_s: int = 0


@dataclass(eq=False)
class MessageQueue(IpcObject):
    messages: list[tuple[int, bytes]] = field(default_factory=list)
    sender_pid: int = 0
    receiver_pid: int = 0

    @property
    def held_bytes(self) -> int:
        return sum(len(text) for _, text in self.messages)
