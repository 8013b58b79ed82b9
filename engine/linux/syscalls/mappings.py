"""System calls on the address space."""

import errno
import os
from functools import partial

from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE
from blockwatt.engine.linux.common.errors import check_flags, error, required
from blockwatt.engine.linux.memory.regions import Region
from blockwatt.engine.linux.memory.space import (
    LOWEST_ADDRESS,
    MADV_DONTFORK,
    MADV_WIPEONFORK,
    Memory,
    page_up,
)
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.buffers import read_vectors
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.identity import process_named

MAP_SHARED, MAP_PRIVATE, MAP_SHARED_VALIDATE, MAP_TYPE = 1, 2, 3, 15
MAP_FIXED, MAP_FIXED_NOREPLACE = 0x10, 0x100000
PROT_ACCESS, PROT_GROWSDOWN = 7, 0x01000000
#: PROT_SEM and AArch64's PROT_BTI, which change nothing here.
_PROT_IGNORED = 0x18
MREMAP_MAYMOVE, MREMAP_FIXED = 1, 2
MADV_DONTNEED, MADV_FREE, MADV_REMOVE, MADV_DOFORK, MADV_KEEPONFORK = 4, 8, 9, 11, 19
_ADVICE = {*range(5), *range(8, 26)}


def _page_range(memory: Memory, address: int, size: int) -> tuple[int, int]:
    if address % PAGE_SIZE:
        raise error(errno.EINVAL)
    end = address + page_up(size)
    if end > memory.stack_top:
        raise error(errno.ENOMEM)
    return address, end


def _mapped_range(memory: Memory, address: int, size: int) -> tuple[int, int]:
    start, end = _page_range(memory, address, size)
    if size and not memory.regions.covers(start, end):
        raise error(errno.ENOMEM)
    return start, end


def _check_growth(thread: Thread, size: int) -> None:
    limit = thread.process.limits["AS"][0]
    if limit < 1 << 48 and size + sum(r.end - r.start for r in thread.memory.regions) > limit:
        raise error(errno.ENOMEM)


@syscall("brk")
def brk(thread: Thread, wanted: Pointer) -> int:
    memory = thread.memory
    old, new = page_up(memory.break_end), page_up(wanted)
    if not memory.break_start <= wanted < memory.mapping_top:
        return memory.break_end
    if new > old:
        try:
            _check_growth(thread, new - old)
        except OSError:
            return memory.break_end
        if not memory.regions.is_free(old, new + PAGE_SIZE):
            return memory.break_end
        memory.map(Region(old, new, READ | WRITE, name="[heap]"))
    elif new < old:
        memory.unmap(new, old)
    # The first piece is for thread-local data, and the next for `malloc`.
    memory.awaits_origin &= memory.break_end == memory.break_start
    memory.break_end = wanted
    return wanted


def choose_address(thread: Thread, address: int, size: int, flags: int) -> int:
    memory = thread.memory
    if flags & (MAP_FIXED | MAP_FIXED_NOREPLACE):
        start, end = _page_range(memory, address, size)
        if start < LOWEST_ADDRESS:
            raise error(errno.EPERM)
        if flags & MAP_FIXED_NOREPLACE and not memory.regions.is_free(start, end):
            raise error(errno.EEXIST)
        return start
    if flags & thread.abi.map_low:
        return required(memory.regions.highest_gap(size, 1 << 30, 2 << 30), errno.ENOMEM)
    return memory.free_address(size, address)


def _backed(thread: Thread, region: Region, fd: int | None, offset: int) -> Region:
    physical = thread.kernel.physical
    if fd is not None:
        opened = thread.process.descriptors.get(fd)
        host_fd, path, readable, writable = opened.mapping_source(region.shared)
        region = region._replace(name=opened.region_name)
        may_write = writable or not region.shared
        if not readable or (region.protection & WRITE and not may_write):
            raise error(errno.EACCES)
        if host_fd >= 0:
            if offset + region.end - region.start >= 1 << 63:
                raise error(errno.EOVERFLOW)
            file = physical.open(host_fd, path, writable and region.shared)
            if region.protection & EXECUTE:
                opened.inode.on_modify = partial(physical.forget_code, file.host)
            return region._replace(file=file, offset=offset, may_write=may_write)
    if region.shared:
        return region._replace(file=physical.shared_zeroes(region.end - region.start))
    return region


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
    kind, size, offset = flags & MAP_TYPE, page_up(size), offset * unit
    if not size or offset % PAGE_SIZE or kind not in (MAP_SHARED, MAP_PRIVATE, MAP_SHARED_VALIDATE):
        raise error(errno.EINVAL)
    _check_growth(thread, size)
    start = choose_address(thread, address, size, flags)
    region = Region(start, start + size, protection & PROT_ACCESS, kind != MAP_PRIVATE)
    anonymous = flags & thread.abi.map_anonymous
    thread.memory.map(_backed(thread, region, None if anonymous else fd, offset))
    return start


@syscall("old_mmap")
def old_mmap(thread: Thread, arguments: Pointer) -> int:
    return mmap(thread, *thread.memory.unpack("IIiiiI", arguments), unit=1)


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
    if not size or address + size > thread.memory.stack_top:
        raise error(errno.EINVAL)
    thread.memory.unmap(*_page_range(thread.memory, address, size))


@syscall("mprotect")
def mprotect(thread: Thread, address: Pointer, size: Size, protection: UInt) -> None:
    memory = thread.memory
    check_flags(protection, PROT_ACCESS | PROT_GROWSDOWN | _PROT_IGNORED)
    start, end = _mapped_range(memory, address, size)
    if protection & PROT_GROWSDOWN and (stack := memory.regions.find(start)):
        start = stack.start
    if size:
        memory.protect(start, end, protection & PROT_ACCESS)


@syscall("mremap")
def mremap(
    thread: Thread, address: Pointer, old_size: Size, size: Size, flags: UInt, target: Pointer
) -> int:
    memory, size = thread.memory, page_up(size)
    if not size or flags not in (0, MREMAP_MAYMOVE, MREMAP_MAYMOVE | MREMAP_FIXED):
        raise error(errno.EINVAL)
    start, end = _page_range(memory, address, old_size)
    region = memory.regions.find(start)
    if region is None or end > region.end:
        raise error(errno.EFAULT)
    if not old_size and not (region.shared and flags):
        raise error(errno.EINVAL)
    _check_growth(thread, size - old_size)
    if flags & MREMAP_FIXED:
        if target < end and start < target + size:
            raise error(errno.EINVAL)
        target = choose_address(thread, target, size, MAP_FIXED)
    elif start + size <= end:
        if start + size < end:
            memory.unmap(start + size, end)
        return start
    elif start + size <= memory.stack_top and memory.regions.is_free(end, start + size):
        memory.map(region.part(end, start + size))
        return start
    elif flags & MREMAP_MAYMOVE:
        target = memory.free_address(size)
    else:
        raise error(errno.ENOMEM)
    memory.move(region.part(start, end), target, size)
    return target


def _punch_holes(memory: Memory, start: int, end: int) -> None:
    for part in memory.regions.within(start, end):
        if not (part.shared and part.file and part.protection & WRITE):
            raise error(errno.EINVAL)
        stop = min(part.end, part.start + os.fstat(part.file.host.fd).st_size - part.offset)
        for address in range(part.start, stop, PAGE_SIZE):
            memory.write(address, bytes(PAGE_SIZE))


@syscall("madvise")
def madvise(thread: Thread, address: Pointer, size: Size, advice: Int) -> None:
    memory = thread.memory
    if advice not in _ADVICE:
        raise error(errno.EINVAL)
    start, end = _mapped_range(memory, address, size)
    if not size:
        return
    if advice in (MADV_DONTNEED, MADV_FREE):
        memory.discard(start, end)
    elif advice == MADV_REMOVE:
        _punch_holes(memory, start, end)
    elif advice in (MADV_DONTFORK, MADV_WIPEONFORK):
        memory.advise_fork(start, end, advice)
    elif advice in (MADV_DOFORK, MADV_KEEPONFORK):
        memory.advise_fork(start, end, 0)


@syscall("msync")
def msync(thread: Thread, address: Pointer, size: Size, flags: Int) -> None:
    """A shared mapping is the host's own page cache, so other readers see it already."""
    if flags & ~7 or flags & 5 == 5:
        raise error(errno.EINVAL)
    _mapped_range(thread.memory, address, size)


@syscall("mincore")
def mincore(thread: Thread, address: Pointer, size: Size, vector: Pointer) -> None:
    memory = thread.memory
    start, end = _mapped_range(memory, address, size)
    if memory.writable_length(vector, (end - start) // PAGE_SIZE) * PAGE_SIZE < end - start:
        raise error(errno.EFAULT)
    pages = range(start, end, PAGE_SIZE)
    memory.write(vector, bytes(memory.resident_pages(page, page + PAGE_SIZE) for page in pages))


@syscall("mlock", "mlock2", "munlock", "mlockall", "munlockall", "cacheflush")
def needless(thread: Thread) -> None:
    """Guests never see paging, and every write to translated code is noticed without a flush."""


@syscall("process_vm_readv", writing=False)
@syscall("process_vm_writev", writing=True)
def process_vm_copy(
    thread: Thread,
    pid: Int,
    local: Pointer,
    local_count: Int,
    remote: Pointer,
    remote_count: Int,
    flags: Size,
    *,
    writing: bool,
) -> int:
    check_flags(flags, 0)
    here = read_vectors(thread, local, local_count)
    there = read_vectors(thread, remote, remote_count)
    there.memory = process_named(thread, pid or -1).memory
    (origin, target), done = (here, there) if writing else (there, here), 0
    try:
        while origin.left and target.left:
            data = origin.load(target.room())
            target.store(data)
            origin.skip(len(data))
            done += len(data)
    except OSError:
        if not done:
            raise
    return done
