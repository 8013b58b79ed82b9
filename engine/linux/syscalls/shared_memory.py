"""System V shared memory."""

import errno

from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.memory.regions import Region
from blockwatt.engine.linux.memory.space import page_down, page_up
from blockwatt.engine.linux.process.ipc_objects import IPC_PRIVATE, Segment
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, syscall
from blockwatt.engine.linux.syscalls.common.sysv import IPC_64, IPC_RMID, control, find, get
from blockwatt.engine.linux.syscalls.mappings import MAP_FIXED, choose_address

SHM_RDONLY, SHM_RND, SHM_REMAP, SHM_EXEC = 0o10000, 0o20000, 0o40000, 0o100000
_LOCKING = (11, 12)
_SHM_DEST = 0o1000
_REGION_NAME = "[shared segment]"


def _attachments(thread: Thread, segment: Segment) -> int:
    regions = (r for process in thread.kernel.processes.values() for r in process.memory.regions)
    return sum(r.name == _REGION_NAME and r.file == segment.file and not r.offset for r in regions)


def _find(thread: Thread, number: int) -> Segment:
    """A removed segment lasts until nobody has it attached."""
    for other, segment in list(thread.kernel.ipc_objects.items()):
        doomed = segment.mode & _SHM_DEST
        if isinstance(segment, Segment) and doomed and not _attachments(thread, segment):
            del thread.kernel.ipc_objects[other]
            if segment.file:
                thread.kernel.physical.release(segment.file.host)
    return find(thread, Segment, number)


@syscall("shmget")
def shmget(thread: Thread, key: Int, size: Size, flags: Int) -> int:
    if size > thread.kernel.physical.limit_bytes:
        raise error(errno.ENOMEM)
    return get(thread, Segment(size, key), flags)


@syscall("shmat")
def shmat(thread: Thread, number: Int, address: Pointer, flags: Int) -> int:
    segment, physical = _find(thread, number), thread.kernel.physical
    size, address = page_up(segment.size), page_down(address) if flags & SHM_RND else address
    taken = address and not thread.memory.regions.is_free(address, address + size)
    if address % PAGE_SIZE or (taken and not flags & SHM_REMAP):
        raise error(errno.EINVAL)
    start = choose_address(thread, address, size, MAP_FIXED if address else 0)
    if segment.file is None:
        segment.file = physical.shared_zeroes(size)
        physical.use(segment.file.host)
    writable = not flags & SHM_RDONLY
    protection = READ | (WRITE if writable else 0) | (EXECUTE if flags & SHM_EXEC else 0)
    thread.memory.map(
        Region(start, start + size, protection, True, segment.file, 0, _REGION_NAME, writable)
    )
    return start


@syscall("shmdt")
def shmdt(thread: Thread, address: Pointer) -> int:
    regions = thread.memory.regions
    parts = [r for r in regions if r.name == _REGION_NAME and r.start - r.offset == address]
    if not parts:
        raise error(errno.EINVAL)
    for part in parts:
        thread.memory.unmap(part.start, part.end)
    return 0


@syscall("shmctl")
def shmctl(thread: Thread, number: Int, command: Int, address: Pointer) -> int:
    segment, command = _find(thread, number), command & ~IPC_64
    if command == IPC_RMID:
        segment.key, segment.mode = IPC_PRIVATE, segment.mode | _SHM_DEST
    if command == IPC_RMID or command in _LOCKING:
        return 0
    status = [segment.size, 0, 0, segment.created_s, segment.creator_pid, 0]
    status.append(_attachments(thread, segment))
    return control(thread, number, command, address, thread.abi.segment_status, status)
