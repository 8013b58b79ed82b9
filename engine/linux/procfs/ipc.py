"""/proc/sysvipc, and the limits of IPC in /proc/sys."""

from collections.abc import Callable, Iterable

from blockwatt.engine.linux.files import posix_queues
from blockwatt.engine.linux.files.nodes import Entry, Text
from blockwatt.engine.linux.process import ipc_objects as objects
from blockwatt.engine.linux.process.ipc_objects import (
    IpcObject,
    IpcTable,
    Kind,
    MessageQueue,
    Segment,
    Semaphores,
)
from blockwatt.engine.linux.process.segments import attachments, living_segments, resident_bytes
from blockwatt.engine.linux.process.tasks import Kernel

_SEMAPHORES = objects.MAX_SEMAPHORES, objects.MAX_SEMAPHORES * objects.MAX_SETS
#: For /proc/sys/kernel.
SETTINGS: dict[str, str | int] = {
    "msgmax": objects.MAX_MESSAGE_BYTES,
    "msgmnb": objects.QUEUE_BYTES,
    "msgmni": objects.MAX_QUEUES,
    "sem": "\t".join(map(str, (*_SEMAPHORES, objects.MAX_OPERATIONS, objects.MAX_SETS))),
    "shmall": objects.MAX_SEGMENT_BYTES,
    "shmmax": objects.MAX_SEGMENT_BYTES,
    "shmmni": objects.MAX_SEGMENTS,
}
#: For /proc/sys/fs/mqueue.
QUEUE_SETTINGS = {
    "msg_default": posix_queues.MAX_MESSAGES,
    "msg_max": posix_queues.MAX_MESSAGES,
    "msgsize_default": posix_queues.MAX_MESSAGE_BYTES,
    "msgsize_max": posix_queues.MAX_MESSAGE_BYTES,
    "queues_max": posix_queues.MAX_QUEUES,
}


def _listing(table: IpcTable[Kind], titles: str, rest: Callable[[Kind], Iterable[int]]) -> str:
    rows: list[Iterable[object]] = [titles.split()]
    for _, each in sorted(table.by_index.items()):
        rows.append((each.key, each.number, f"{each.mode:o}", *rest(each)))
    return "".join(" ".join(f"{cell:>10}" for cell in row) + "\n" for row in rows)


def _ids(each: IpcObject) -> tuple[int, ...]:
    return *each.owner, *each.creator


def _queue(queue: MessageQueue) -> Iterable[int]:
    use = queue.held_bytes, len(queue.messages), queue.sender_pid, queue.receiver_pid
    return *use, *_ids(queue), queue.sent_s, queue.received_s, queue.changed_s


def _set(group: Semaphores) -> Iterable[int]:
    return group.size, *_ids(group), group.operated_s, group.changed_s


def entries(kernel: Kernel) -> dict[str, Entry]:
    def segment(each: Segment) -> Iterable[int]:
        use = each.size, each.creator_pid, each.last_pid, attachments(kernel, each)
        times = each.attached_s, each.detached_s, each.changed_s
        return *use, *_ids(each), *times, resident_bytes(each), 0

    ids = "uid gid cuid cgid"
    msg = f"key msqid perms cbytes qnum lspid lrpid {ids} stime rtime ctime"
    sem = f"key semid perms nsems {ids} otime ctime"
    shm = f"key shmid perms size cpid lpid nattch {ids} atime dtime ctime rss swap"
    return {
        "msg": Text(lambda: _listing(kernel.ipc.queues, msg, _queue)),
        "sem": Text(lambda: _listing(kernel.ipc.semaphores, sem, _set)),
        "shm": Text(lambda: _listing(living_segments(kernel), shm, segment)),
    }
