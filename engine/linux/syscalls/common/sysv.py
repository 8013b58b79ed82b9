"""Making, finding and controlling objects of all three kinds."""

import errno
from collections.abc import Callable, Sequence
from typing import TypeVar

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.process.ipc_objects import IPC_PRIVATE, IpcObject
from blockwatt.engine.linux.process.tasks import Thread

Kind = TypeVar("Kind", bound=IpcObject)
Result = TypeVar("Result")

IPC_CREAT, IPC_EXCL, IPC_NOWAIT = 0o1000, 0o2000, 0o4000
IPC_RMID, IPC_SET, IPC_STAT = 0, 1, 2
#: Added to a command, it asks for the structures that are the only ones here.
IPC_64 = 0x100
_MAX_OBJECTS = 4096


def now_s(thread: Thread) -> int:
    return thread.kernel.clock.realtime_ns // NS_PER_S


def get(thread: Thread, wanted: IpcObject, flags: int) -> int:
    """The id of the object with the kind and key of `wanted`, which may become that object."""
    kernel, process = thread.kernel, thread.process
    if wanted.key != IPC_PRIVATE:
        for number, known in kernel.ipc_objects.items():
            if type(known) is type(wanted) and known.key == wanted.key:
                if flags & IPC_CREAT and flags & IPC_EXCL:
                    raise error(errno.EEXIST)
                if wanted.size > known.size:
                    raise error(errno.EINVAL)
                return number
        if not flags & IPC_CREAT:
            raise error(errno.ENOENT)
    if not wanted.size:
        raise error(errno.EINVAL)
    if len(kernel.ipc_objects) >= _MAX_OBJECTS:
        raise error(errno.ENOSPC)
    wanted.mode, wanted.creator_pid, wanted.created_s = flags & 0o777, process.pid, now_s(thread)
    wanted.owner = process.credentials.uids[1], process.credentials.gids[1]
    kernel.ipc_objects[kernel.next_ipc_id] = wanted
    kernel.next_ipc_id += 1
    return kernel.next_ipc_id - 1


def find(thread: Thread, kind: type[Kind], number: int) -> Kind:
    found = thread.kernel.ipc_objects.get(number)
    if not isinstance(found, kind):
        raise error(errno.EINVAL)
    return found


def control(
    thread: Thread, number: int, command: int, address: int, layout: str, status: Sequence[int]
) -> int:
    """The commands that all kinds have. `status` is what follows the `ipc64_perm`."""
    found = thread.kernel.ipc_objects[number]
    if command == IPC_STAT:
        head = (found.key, *found.owner, *found.owner, found.mode, 0, 0)
        thread.memory.pack(f"6I{thread.abi.word_size}xLL{layout}", address, *head, *status)
    elif command == IPC_SET:
        uid, gid, mode = thread.memory.unpack("4xII8xH", address)
        found.owner, found.mode = (uid, gid), mode & 0o777
    elif command == IPC_RMID:
        del thread.kernel.ipc_objects[number]
        found.removed = True
        found.changed.wake()
    else:
        raise error(errno.EINVAL)
    return 0


async def wait(
    thread: Thread,
    found: IpcObject,
    attempt: Callable[[], Result | None],
    what: str,
    deadline_ns: int | None = None,
) -> Result:
    def unless_removed() -> Result | None:
        if found.removed:
            raise error(errno.EIDRM)
        return attempt()

    result = await thread.wait_for(
        unless_removed, [found.changed], what, deadline_ns=deadline_ns, restart=False
    )
    result = required(result, errno.EAGAIN)
    found.changed.wake()
    return result
