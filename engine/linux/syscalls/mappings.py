"""System calls on the address space."""

import errno
import fcntl
import os
from contextlib import suppress
from functools import lru_cache, partial

from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE
from blockwatt.engine.linux.abi.base import Abi
from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error, required
from blockwatt.engine.linux.memory.regions import GROWS_DOWN, LOCKED, LOCKS, Region
from blockwatt.engine.linux.memory.space import (
    LOWEST_ADDRESS,
    Memory,
    is_data,
    page_down,
    page_up,
)
from blockwatt.engine.linux.process.credentials import Capability
from blockwatt.engine.linux.process.settings import READ_IMPLIES_EXEC
from blockwatt.engine.linux.process.tasks import RLIM_INFINITY, Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall

MAP_SHARED, MAP_PRIVATE, MAP_SHARED_VALIDATE, MAP_TYPE = 1, 2, 3, 15
MAP_FIXED, MAP_FIXED_NOREPLACE = 0x10, 0x100000
PROT_ACCESS, PROT_GROWSDOWN = 7, 0x01000000
#: PROT_SEM has no effect on Linux.
PROT_SEM, PROT_BTI = 8, 0x10
MREMAP_MAYMOVE, MREMAP_FIXED, MREMAP_DONTUNMAP = 1, 2, 4
#: F_SEAL_WRITE and F_SEAL_FUTURE_WRITE.
_WRITE_SEALS = 0x18
#: Linux refuses to promise more than it has in one piece. This is the most that any run can have,
#: so that what a program may reserve does not depend on --memory-limit.
_MOST_PROMISED = 256 << 30
#: A limit this high cannot be reached, so nothing need be added up.
_UNREACHABLE = 1 << 48


def page_range(memory: Memory, address: int, size: int) -> tuple[int, int]:
    if address % PAGE_SIZE:
        raise error(errno.EINVAL)
    end = address + page_up(size)
    if end > memory.stack_top:
        raise error(errno.ENOMEM)
    return address, end


def mapped_range(memory: Memory, address: int, size: int) -> tuple[int, int]:
    start, end = page_range(memory, address, size)
    if not memory.regions.covers(start, end):
        raise error(errno.ENOMEM)
    return start, end


def lockable_bytes(thread: Thread) -> int:
    process = thread.process
    is_unlimited = process.credentials.can(Capability.IPC_LOCK)
    return RLIM_INFINITY if is_unlimited else process.limits["MEMLOCK"][0]


def _check_data(thread: Thread, size: int) -> None:
    limit, regions = thread.process.limits["DATA"][0], thread.memory.regions
    if limit < _UNREACHABLE and size + sum(r.size for r in regions if is_data(r)) > limit:
        raise error(errno.ENOMEM)


def _check_growth(thread: Thread, like: Region, size: int, promised: bool = True) -> None:
    """Whether the process may have `size` more bytes of that kind."""
    memory = thread.memory
    if like.marks & LOCKS and memory.locked_bytes + size > lockable_bytes(thread):
        raise error(errno.EAGAIN)
    if memory.size + size > thread.process.limits["AS"][0]:
        raise error(errno.ENOMEM)
    if is_data(like):
        _check_data(thread, size)
        if promised and size > _MOST_PROMISED:
            raise error(errno.ENOMEM)


def _protection(thread: Thread, asked: int) -> int:
    implied = asked & READ and thread.process.settings.personality & READ_IMPLIES_EXEC
    return asked & PROT_ACCESS | (EXECUTE if implied else 0)


@syscall("brk")
def brk(thread: Thread, wanted: Pointer) -> int:
    memory = thread.memory
    old, new = page_up(memory.break_end), page_up(wanted)
    if not memory.break_start <= wanted < memory.mapping_top:
        return memory.break_end
    if new > old:
        added = Region(old, new, READ | WRITE, name="[heap]", marks=memory.future_locks)
        try:
            _check_growth(thread, added, added.size)
        except OSError:
            return memory.break_end
        if not memory.regions.is_free(old, new + PAGE_SIZE):
            return memory.break_end
        memory.map(added)
    elif new < old:
        memory.unmap(new, old)
    # The first piece is for thread-local data, and the next for `malloc`.
    memory.awaits_origin &= memory.break_end == memory.break_start
    memory.break_end = wanted
    return wanted


def choose_address(thread: Thread, address: int, size: int, flags: int) -> int:
    memory = thread.memory
    if flags & (MAP_FIXED | MAP_FIXED_NOREPLACE):
        start, end = page_range(memory, address, size)
        if start < LOWEST_ADDRESS:
            raise error(errno.EPERM)
        if flags & MAP_FIXED_NOREPLACE and not memory.regions.is_free(start, end):
            raise error(errno.EEXIST)
        return start
    if flags & thread.abi.map_low:
        return required(memory.regions.highest_gap(size, 1 << 30, 2 << 30), errno.ENOMEM)
    return memory.free_address(size, address)


def _is_sealed(host_fd: int) -> bool:
    try:
        return bool(fcntl.fcntl(host_fd, fcntl.F_GET_SEALS) & _WRITE_SEALS)
    except OSError:
        return False


def _backed(thread: Thread, region: Region, fd: int | None, offset: int) -> Region:
    physical = thread.kernel.physical
    if fd is not None:
        opened = thread.process.descriptors.get(fd)
        host_fd, path, readable, writable = opened.mapping_source(region.shared)
        may_write = writable or not region.shared
        region = region._replace(name=opened.region_name, may_write=may_write)
        if not readable or (region.protection & WRITE and not may_write):
            raise error(errno.EACCES)
        if host_fd >= 0:
            if region.shared and writable and _is_sealed(host_fd):
                if region.protection & WRITE:
                    raise error(errno.EPERM)
                may_write = writable = False
            if offset + region.end - region.start >= 1 << 63:
                raise error(errno.EOVERFLOW)
            file = physical.open(host_fd, path, writable and region.shared)
            if writable and region.shared:
                # From now on, and not from the first access, the host refuses to seal the file.
                physical.frame_at(file.host, offset)
            if region.protection & EXECUTE:
                opened.inode.on_modify = partial(physical.forget_code, file.host)
            return region._replace(file=file, offset=offset, may_write=may_write)
    if region.shared:
        return region._replace(file=physical.shared_zeroes(region.end - region.start))
    return region


@lru_cache(64)
def _flag_names(abi: Abi, flags: int) -> frozenset[str]:
    return frozenset(name for name, place in abi.map_flags.items() if flags >> place & 1)


def _check_mapping_flags(thread: Thread, flags: int, given: frozenset[str]) -> None:
    abi, kind, anonymous = thread.abi, flags & MAP_TYPE, "ANONYMOUS" in given
    if kind == MAP_SHARED_VALIDATE and not anonymous:
        named = sum(1 << place for place in abi.map_flags.values())
        if flags & ~(MAP_TYPE | MAP_FIXED | MAP_FIXED_NOREPLACE | abi.map_low | named):
            raise error(errno.EOPNOTSUPP)
    elif kind not in (MAP_SHARED, MAP_PRIVATE):
        raise error(errno.EINVAL)
    if "GROWSDOWN" in given and not (kind == MAP_PRIVATE and anonymous):
        raise error(errno.EINVAL)
    if "HUGETLB" in given:
        raise Unsupported("MAP_HUGETLB", errno.ENOMEM if anonymous else errno.EINVAL)
    if "LOCKED" in given and not lockable_bytes(thread):
        raise error(errno.EPERM)


@syscall("mmap", unit=1)
@syscall("mmap2", unit=4096)
def mmap(
    thread: Thread,
    address: Pointer,
    size: Size,
    protection: Int,
    flags: Int,
    fd: Int,
    offset: Size,
    *,
    unit: int,
) -> int:
    memory, kind, size, offset = thread.memory, flags & MAP_TYPE, page_up(size), offset * unit
    given = _flag_names(thread.abi, flags)
    anonymous = "ANONYMOUS" in given
    if not anonymous:
        thread.process.descriptors.opened(fd)
    if not size or offset % PAGE_SIZE:
        raise error(errno.EINVAL)
    _check_mapping_flags(thread, flags, given)
    start = choose_address(thread, address, size, flags)
    marks = memory.future_locks or LOCKED * ("LOCKED" in given)
    marks |= GROWS_DOWN * ("GROWSDOWN" in given)
    protection = _protection(thread, protection)
    region = Region(start, start + size, protection, kind != MAP_PRIVATE, marks=marks)
    if flags & MAP_FIXED:
        size -= sum(part.size for part in memory.regions.within(start, region.end))
    _check_growth(thread, region, size, promised="NORESERVE" not in given)
    memory.map(_backed(thread, region, None if anonymous else fd, offset))
    if "POPULATE" in given and "NONBLOCK" not in given:
        with suppress(OSError):
            memory.fault_in(start, region.end)
    return start


@syscall("old_mmap")
def old_mmap(thread: Thread, arguments: Pointer) -> int:
    return mmap(thread, *thread.memory.unpack("IIiiiI", arguments), unit=1)


@syscall("remap_file_pages")
def remap_file_pages(thread: Thread, address: Pointer, size: Size, zero: Size, page: Size) -> None:
    memory, start, end = thread.memory, page_down(address), page_down(address) + page_down(size)
    parts = list(memory.regions.within(start, end))
    if zero or not parts or not memory.regions.covers(start, end) or page * PAGE_SIZE >> 63:
        raise error(errno.EINVAL)
    if not all(part.shared and part.file == parts[0].file for part in parts):
        raise error(errno.EINVAL)
    memory.map(parts[0]._replace(end=end, offset=page * PAGE_SIZE))


def drop_lost_pages(thread: Thread, found: os.stat_result) -> None:
    """A file was cut short: touching what was mapped past its new end now raises SIGBUS."""
    file = thread.kernel.physical.mapped(found.st_dev, found.st_ino)
    for process in thread.kernel.processes.values() if file else ():
        for region in process.memory.regions:
            if region.file and region.file.host is file:
                start = region.start + max(page_up(found.st_size) - region.offset, 0)
                if start < region.end:
                    process.memory.discard(start, region.end)


@syscall("munmap")
def munmap(thread: Thread, address: Pointer, size: Size) -> None:
    address = thread.abi.untagged(address)
    if not size or address + size > thread.memory.stack_top:
        raise error(errno.EINVAL)
    thread.memory.unmap(*page_range(thread.memory, address, size))


@syscall("mprotect")
def mprotect(thread: Thread, address: Pointer, size: Size, protection: UInt) -> None:
    memory = thread.memory
    check_flags(protection, PROT_ACCESS | PROT_GROWSDOWN | PROT_SEM, {PROT_BTI: "PROT_BTI"})
    start, end = page_range(memory, thread.abi.untagged(address), size)
    if not size:
        return
    first = required(memory.regions.find(start), errno.ENOMEM)
    if protection & PROT_GROWSDOWN:
        if not first.marks & GROWS_DOWN:
            raise error(errno.EINVAL)
        start = first.start
    reached, protection = memory.regions.unbroken_end(start, end), _protection(thread, protection)
    if thread.process.limits["DATA"][0] < _UNREACHABLE:
        parts = [part for part in memory.regions.within(start, reached) if not is_data(part)]
        if added := sum(p.size for p in parts if is_data(p._replace(protection=protection))):
            _check_data(thread, added)
    memory.protect(start, reached, protection)
    if reached < end:
        raise error(errno.ENOMEM)


@syscall("mremap")
def mremap(
    thread: Thread, start: Pointer, old_size: Size, size: Size, flags: UInt, target: Pointer
) -> int:
    memory, words = thread.memory, 1 << 8 * thread.abi.word_size
    check_flags(flags, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP)
    must_move, keeps = flags & ~MREMAP_MAYMOVE, flags & MREMAP_DONTUNMAP
    if (must_move and not flags & MREMAP_MAYMOVE) or (keeps and size != old_size):
        raise error(errno.EINVAL)
    old_size, size = page_up(old_size) % words, page_up(size) % words
    start = thread.abi.untagged(start)
    if start % PAGE_SIZE or not size:
        raise error(errno.EINVAL)
    region, end = required(memory.regions.find(start), errno.EFAULT), start + old_size
    overlaps = target < end and start < target + size
    if must_move and (target % PAGE_SIZE or target + size > memory.stack_top or overlaps):
        raise error(errno.EINVAL)
    if size < old_size:
        munmap(thread, start + size, old_size - size)
        end = start + size
    if end == start + size and not must_move:
        return start
    if not old_size and not region.shared:
        raise error(errno.EINVAL)
    if end > region.end:
        raise error(errno.EFAULT)
    if grown := size if keeps else start + size - end:
        _check_growth(thread, region, grown)
    if must_move:
        target = choose_address(thread, target, size, MAP_FIXED if flags & MREMAP_FIXED else 0)
    elif start + size <= memory.stack_top and memory.regions.is_free(end, start + size):
        memory.map(region.part(end, start + size))
        return start
    elif flags & MREMAP_MAYMOVE:
        target = memory.free_address(size)
    else:
        raise error(errno.ENOMEM)
    memory.move(region.part(start, end), target, size, keep=bool(keeps))
    return target
