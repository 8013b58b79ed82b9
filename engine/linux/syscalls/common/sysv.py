"""Making, finding and controlling System V objects of all three kinds."""

import errno
from collections.abc import Sequence

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.credentials import EFFECTIVE, Capability
from blockwatt.engine.linux.process.ipc_objects import (
    INDEXES,
    IPC_PRIVATE,
    IpcObject,
    IpcTable,
    Kind,
)
from blockwatt.engine.linux.process.tasks import Kernel, Thread

IPC_CREAT, IPC_EXCL, IPC_NOWAIT = 0o1000, 0o2000, 0o4000
IPC_RMID, IPC_SET, IPC_STAT, IPC_INFO = range(4)
#: Added to a command, it asks for the structures that are the only ones here.
IPC_64 = 0x100
MAY_READ, MAY_WRITE, MAY_EXECUTE = 4, 2, 1
_NO_ID = 0xFFFFFFFF


def now_s(kernel: Kernel) -> int:
    return kernel.clock.realtime_ns // NS_PER_S


def permitted(thread: Thread, found: Kind, access: int) -> Kind:
    caller, granted = thread.process.credentials, found.mode
    if caller.uids[EFFECTIVE] in (found.owner[0], found.creator[0]):
        granted >>= 6
    elif caller.is_in_group(found.owner[1]) or caller.is_in_group(found.creator[1]):
        granted >>= 3
    if access & ~granted & 7 and not caller.can(Capability.IPC_OWNER):
        raise error(errno.EACCES)
    return found


def owned(thread: Thread, found: Kind, otherwise: Capability = Capability.SYS_ADMIN) -> Kind:
    caller = thread.process.credentials
    owns = caller.uids[EFFECTIVE] in (found.owner[0], found.creator[0])
    if not owns and not caller.can(otherwise):
        raise error(errno.EPERM)
    return found


def get(thread: Thread, table: IpcTable[Kind], wanted: Kind, flags: int, least_size: int) -> int:
    """The id of the object with the key of `wanted`, which may become that object."""
    if known := table.by_key.get(wanted.key):
        if flags & IPC_CREAT and flags & IPC_EXCL:
            raise error(errno.EEXIST)
        if least_size > known.size:
            raise error(errno.EINVAL)
        return permitted(thread, known, flags >> 6 | flags >> 3 | flags).number
    if wanted.key != IPC_PRIVATE and not flags & IPC_CREAT:
        raise error(errno.ENOENT)
    if not wanted.size:
        raise error(errno.EINVAL)
    caller = thread.process.credentials
    wanted.mode, wanted.changed_s = flags & 0o777, now_s(thread.kernel)
    wanted.owner = wanted.creator = caller.uids[EFFECTIVE], caller.gids[EFFECTIVE]
    table.add(wanted)
    return wanted.number


def find_for_status(
    thread: Thread, table: IpcTable[Kind], number: int, command: int, listing: tuple[int, int]
) -> Kind:
    """`listing` has the two commands that take an index, of which the second needs no right."""
    if command != IPC_STAT and command not in listing:
        raise error(errno.EINVAL)
    found = table.find(number) if command == IPC_STAT else table.at(number)
    return permitted(thread, found, 0 if command == listing[1] else MAY_READ)


def _permissions(thread: Thread) -> str:
    """An `ipc64_perm`."""
    return f"6IH{6 if thread.abi.word_size == 8 else 2}xLL"


def write_status(
    thread: Thread, found: IpcObject, command: int, address: int, layout: str, rest: Sequence[int]
) -> int:
    head = (found.key, *found.owner, *found.creator, found.mode, found.number // INDEXES, 0, 0)
    thread.memory.pack(_permissions(thread) + layout, address, *head, *rest)
    return 0 if command == IPC_STAT else found.number


def read_status(thread: Thread, address: int, layout: str) -> tuple[int, ...]:
    """What follows the `ipc64_perm`."""
    return thread.memory.unpack(_permissions(thread) + layout, address)[9:]


def set_owner_and_mode(thread: Thread, found: IpcObject, address: int) -> None:
    uid, gid, mode = thread.memory.unpack("4xII8xH", address)
    if _NO_ID in (uid, gid):
        raise error(errno.EINVAL)
    found.owner, found.mode = (uid, gid), found.mode & ~0o777 | mode & 0o777
    found.changed_s = now_s(thread.kernel)
    found.changed.wake()
