"""System V shared memory."""

import errno

from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE
from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.memory.regions import Region
from blockwatt.engine.linux.memory.space import page_down, page_up
from blockwatt.engine.linux.process.credentials import Capability
from blockwatt.engine.linux.process.ipc_objects import MAX_SEGMENT_BYTES, MAX_SEGMENTS, Segment
from blockwatt.engine.linux.process.segments import (
    SHM_DEST,
    SHM_LOCKED,
    attachments,
    living_segments,
    resident_bytes,
)
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import sysv
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, syscall
from blockwatt.engine.linux.syscalls.mappings import MAP_FIXED, choose_address

SHM_HUGETLB = 0o4000
SHM_RDONLY, SHM_RND, SHM_REMAP, SHM_EXEC = 0o10000, 0o20000, 0o40000, 0o100000
SHM_LOCK, SHM_UNLOCK, SHM_STAT, SHM_INFO, SHM_STAT_ANY = range(11, 16)
_REGION_NAME = "[shared segment]"


@syscall("shmget")
def shmget(thread: Thread, key: Int, size: Size, flags: Int) -> int:
    table = living_segments(thread.kernel)
    if key not in table.by_key and (not key or flags & sysv.IPC_CREAT):
        if flags & SHM_HUGETLB:
            raise Unsupported("SHM_HUGETLB", errno.ENOMEM)
        if size > thread.kernel.physical.limit_bytes:
            raise error(errno.EINVAL if size > MAX_SEGMENT_BYTES else errno.ENOMEM)
    return sysv.get(thread, table, Segment(size, key, creator_pid=thread.process.pid), flags, size)


@syscall("shmat")
def shmat(thread: Thread, number: Int, address: Pointer, flags: Int) -> int:
    segment, physical = living_segments(thread.kernel).find(number), thread.kernel.physical
    size, address = page_up(segment.size), page_down(address) if flags & SHM_RND else address
    taken = address and not thread.memory.regions.is_free(address, address + size)
    if address % PAGE_SIZE or (not address if flags & SHM_REMAP else taken):
        raise error(errno.EINVAL)
    writable, runs = not flags & SHM_RDONLY, bool(flags & SHM_EXEC)
    access = sysv.MAY_READ | sysv.MAY_WRITE * writable | sysv.MAY_EXECUTE * runs
    sysv.permitted(thread, segment, access)
    start = choose_address(thread, address, size, MAP_FIXED if address else 0)
    if segment.file is None:
        segment.file = physical.shared_zeroes(size)
        physical.use(segment.file.host)
    protection = READ | WRITE * writable | EXECUTE * runs
    thread.memory.map(
        Region(start, start + size, protection, True, segment.file, 0, _REGION_NAME, writable)
    )
    segment.last_pid, segment.attached_s = thread.process.pid, sysv.now_s(thread.kernel)
    return start


@syscall("shmdt")
def shmdt(thread: Thread, address: Pointer) -> int:
    regions = thread.memory.regions
    parts = [r for r in regions if r.name == _REGION_NAME and r.start - r.offset == address]
    if not parts:
        raise error(errno.EINVAL)
    for part in parts:
        thread.memory.unmap(part.start, part.end)
    for segment in living_segments(thread.kernel).by_index.values():
        if segment.file == parts[0].file:
            segment.last_pid, segment.detached_s = thread.process.pid, sysv.now_s(thread.kernel)
    return 0


def _lock(thread: Thread, segment: Segment, locked: bool) -> None:
    """Guests' memory is never swapped, so only the mark changes."""
    process = thread.process
    allowed = process.limits["MEMLOCK"][0]
    if locked and segment.size > allowed and not process.credentials.can(Capability.IPC_LOCK):
        raise error(errno.ENOMEM if allowed else errno.EPERM)
    segment.mode = segment.mode & ~SHM_LOCKED | SHM_LOCKED * locked


def _describe(thread: Thread, address: int, use: bool) -> int:
    """A `shminfo64` with the limits, or a `shm_info` with what is in `use`."""
    table, most = thread.kernel.ipc.segments, MAX_SEGMENT_BYTES
    if use:
        segments = table.by_index.values()
        pages = sum(page_up(segment.size) for segment in segments) // PAGE_SIZE
        resident = sum(map(resident_bytes, segments)) // PAGE_SIZE
        thread.memory.pack("6L", address, len(segments), pages, resident, 0, 0, 0)
    else:
        thread.memory.pack("9L", address, most, 1, MAX_SEGMENTS, MAX_SEGMENTS, most, 0, 0, 0, 0)
    return table.last_index


@syscall("shmctl")
def shmctl(thread: Thread, number: Int, command: Int, address: Pointer) -> int:
    table, command = living_segments(thread.kernel), command & ~sysv.IPC_64
    if command in (sysv.IPC_INFO, SHM_INFO) and number >= 0:
        return _describe(thread, address, use=command == SHM_INFO)
    if command == sysv.IPC_RMID:
        segment = sysv.owned(thread, table.find(number))
        segment.mode |= SHM_DEST
        table.forget_key(segment)
        living_segments(thread.kernel)
    elif command == sysv.IPC_SET:
        sysv.set_owner_and_mode(thread, sysv.owned(thread, table.find(number)), address)
    elif command in (SHM_LOCK, SHM_UNLOCK):
        segment = sysv.owned(thread, table.find(number), Capability.IPC_LOCK)
        _lock(thread, segment, command == SHM_LOCK)
    else:
        segment = sysv.find_for_status(thread, table, number, command, (SHM_STAT, SHM_STAT_ANY))
        status = [segment.size, segment.attached_s, segment.detached_s, segment.changed_s]
        status += [segment.creator_pid, segment.last_pid, attachments(thread.kernel, segment)]
        layout = thread.abi.segment_status
        return sysv.write_status(thread, segment, command, address, layout, status)
    return 0
