"""A process's address space. Regions are kept here; the probes cache them as a page table."""

from __future__ import annotations

import errno
import os
from collections.abc import Hashable, Mapping
from contextlib import suppress

from blockwatt.engine.counting.data import Area
from blockwatt.engine.counting.images import ANONYMOUS, Origin
from blockwatt.engine.counting.journal import readable
from blockwatt.engine.cpu.memory import (
    EXECUTE,
    NAMELESS,
    PAGE_SIZE,
    READ,
    SHARED,
    WINDOW_SIZE,
    WRITE,
    PageTable,
)
from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.memory.physical import PhysicalMemory
from blockwatt.engine.linux.memory.regions import (
    DONT_FORK,
    GROWS_DOWN,
    GUARD_GAP,
    LOCKED,
    LOCKS,
    WIPE_ON_FORK,
    Region,
    Regions,
)
from blockwatt.engine.linux.memory.structs import layout
from blockwatt.engine.protocol import DataKind
from blockwatt.engine.symbols.contents import Member

LOWEST_ADDRESS = 0x1000
MAX_REGIONS = 65530
#: Begins the name that a guest has given to anonymous memory.
NAMED_BY_GUEST = "[anon:"
#: A stack begins with this much, and grows by it.
STACK_STEP = 128 << 10
#: Anonymous memory is described to the probes this much at a time.
_STRIDE = 2 << 20
#: An image's zeroed data may have been split into as many regions as this.
_ZEROED_PARTS = 8
_KINDS: dict[str, DataKind] = {"[heap]": "heap", "[stack]": "stack"}


def page_down(address: int) -> int:
    return address & -PAGE_SIZE


def page_up(address: int) -> int:
    return (address + PAGE_SIZE - 1) & -PAGE_SIZE


def _effective(protection: int) -> int:
    """On these processors, whatever can be written or run can be read."""
    return protection | READ if protection else 0


def is_data(region: Region) -> bool:
    """Whether it counts towards RLIMIT_DATA."""
    is_stack = region.marks & GROWS_DOWN or region.name == "[arguments]"
    return bool(region.protection & WRITE) and not region.shared and not is_stack


def _member_at(region: Region, address: int) -> Member | None:
    """The file that is mapped there. A shared one that is no ELF file holds generated code."""
    if not (file := region.file) or not file.name:
        return None
    search = bool(region.protection & EXECUTE) and not (region.shared and file.host.writable)
    member = file.host.contents.member_at(address - region.start + region.offset, search)
    return member if member.loaded or not region.shared else None


class Memory:
    """Reads and writes raise `OSError` (EFAULT) where the guest itself could not do them."""

    def __init__(
        self,
        physical: PhysicalMemory,
        word_size: int,
        stack_top: int,
        limits: Mapping[str, tuple[int, int]],
    ) -> None:
        self.physical = physical
        self.word_size = word_size
        #: Its process's.
        self.limits = limits
        #: Also the end of the addresses that the guest may map.
        self.stack_top = stack_top
        #: The stack pointer that its program began with.
        self.stack_start = self.mapping_top = stack_top
        #: Whether static glibc has yet to ask where its program is, and to start `malloc`.
        self.awaits_origin = False
        self.break_start = self.break_end = 0
        #: Where the strings begin and end.
        self.arguments = self.environment = (0, 0)
        self.regions = Regions()
        #: Of all regions together, in bytes.
        self.size = self.peak_size = 0
        #: The marks that `mlockall` asked for on later mappings.
        self.future_locks = 0
        #: The commands of `membarrier` that it has registered for.
        self.barriers = 0
        #: Processes that have it, which is two between `vfork` and `execve`.
        self.users = 1
        self.identity: Hashable = object()
        self._latest_origin: tuple[Region, Member | None, Origin] | None = None
        self.pages = PageTable(self._describe)

    def _describe(self, address: int) -> None:
        region = self.regions.find(address) or self._grow_stack(address)
        if region is None:
            return
        flags = _effective(region.protection) | (SHARED if region.shared else 0)
        if region.file is None:
            start = address & -_STRIDE
            end = min(start + _STRIDE, region.end)
            self.pages.populate(max(start, region.start), end, flags, 0)
            return
        origin = region.start - region.offset
        flags |= 0 if region.file.name else NAMELESS
        # Aligned in memory and not in the file, so that a fault finds the pages around it known.
        aligned = address & -WINDOW_SIZE
        start = max(aligned, region.start)
        file_end = origin + page_up(os.fstat(region.file.host.fd).st_size)
        end = min(aligned + WINDOW_SIZE, region.end, file_end)
        while start < end and address < end:
            window_end = min(start + WINDOW_SIZE - (start - origin) % WINDOW_SIZE, end)
            frame = self.physical.frame_at(region.file.host, start - origin)
            self.pages.populate(start, window_end, flags, frame)
            start = window_end

    def _grow_stack(self, address: int) -> Region | None:
        index = self.regions.span(address, address).start
        if index == len(self.regions) or not self.regions[index].marks & GROWS_DOWN:
            return None
        stack: Region = self.regions[index]
        room = self.limits["AS"][0] - self.size
        lowest = max(stack.end - self.limits["STACK"][0], stack.start - room, LOWEST_ADDRESS)
        if index:
            below = self.regions[index - 1]
            is_guarded = below.protection and not below.marks & GROWS_DOWN
            lowest = max(lowest, below.end + (GUARD_GAP if is_guarded else 0))
        if address < page_up(lowest):
            return None
        grown = stack.part(max(address & -STACK_STEP, page_up(lowest)), stack.start)
        self._replace(grown.start, grown.end, [grown])
        return grown

    def origin(self, pc: int) -> Origin | None:
        region, latest = self.regions.find(pc), self._latest_origin
        if region is None:
            return None
        # It is asked for each new block, mostly of the same region.
        member = _member_at(region, pc)
        if not latest or latest[0] is not region or latest[1] is not member:
            latest = self._latest_origin = region, member, self._origin_of(region, pc)
        return latest[2]

    def origin_of_data(self, address: int) -> Origin | None:
        """An image's zeroed data lies in the anonymous memory that follows its file's."""
        region = self.regions.find(address)
        if region and region.is_private_anonymous:
            region = self.regions.find(region.start - 1)
        return region and self._origin_of(region, min(address, region.end - 1))

    def origin_of_file(self, name: str) -> Origin | None:
        """Of the lowest mapping of a file with this name, in any folder."""
        files = (r for r in self.regions if r.file and r.file.name.endswith(f"/{name}"))
        return next(map(self._origin_of, files), None)

    def area(self, address: int) -> Area | None:
        if not (region := self.regions.find(address)):
            return None
        start, end, file = region.start, region.end, region.file
        if file and file.name:
            origin, is_code = self._image_at(region, address), bool(region.protection & EXECUTE)
            return Area(start, end, "file", readable(file.name), origin, is_code)
        if region.name or region.shared:
            kind = _KINDS.get(region.name, "anonymous")
            return Area(start, end, kind, region.name or "[shared memory]")
        place = self.regions.span(start, start).start
        before = reversed(self.regions[max(place - _ZEROED_PARTS, 0) : place])
        images = (self._image_at(one, one.start) for one in before if one.file)
        return Area(start, end, "anonymous", ANONYMOUS, next(images, None))

    def _image_at(self, region: Region, address: int) -> Origin | None:
        member = _member_at(region, address)
        return self._origin_of(region, address) if member and member.loaded else None

    @property
    def program_end(self) -> int:
        return self.break_start

    def rename_data(self, start: int, end: int) -> None:
        self.pages.rename_data(start, end)

    def forget_code(self, pc: int) -> None:
        if (region := self.regions.find(pc)) and region.file:
            self.physical.forget_code(region.file.host)

    def _origin_of(self, region: Region, address: int | None = None) -> Origin:
        if (file := region.file) and (member := _member_at(region, address or region.start)):
            shift = region.offset - region.start - member.offset
            return Origin(file.name + member.suffix, member, file.host.fd, shift)
        # The kernel's page of helpers is the same image in every process.
        is_helper = region.start >= self.stack_top
        name = "" if region.name.startswith(NAMED_BY_GUEST) else region.name
        return Origin(name or ANONYMOUS, None if is_helper else self.identity)

    def read(self, address: int, size: int) -> bytes:
        return self.pages.read(address, size, READ)

    def peek(self, address: int, size: int) -> bytes:
        """Up to the first byte that is not mapped. The guest cannot tell that they were read."""
        if (known := self.pages.peek(address, size)) is not None:
            return known
        data, end = bytearray(), address + size
        while (at := address + len(data)) < end and (region := self.regions.find(at)):
            length = min(page_up(at + 1), end) - at
            part = self.pages.peek(at, length)
            if part is None and region.file:
                part = os.pread(region.file.host.fd, length, region.offset + at - region.start)
            data += (part or b"").ljust(length, b"\0")
        return bytes(data)

    def retranslate(self, start: int, end: int) -> None:
        self.pages.forget_code(start, end)

    def write(self, address: int, data: bytes | bytearray | memoryview) -> None:
        self.pages.write(address, data, WRITE)

    def write_protected(self, address: int, data: bytes) -> None:
        """Write to a private mapping whatever its protection, as the loader does."""
        self.pages.write(address, data, 0)

    def writable_length(self, address: int, size: int) -> int:
        return self.pages.accessible_length(address, size, WRITE)

    def read_string(self, address: int, limit: int = 4096) -> bytes:
        text = b""
        while len(text) < limit:
            at = address + len(text)
            part = self.read(at, min(256 + len(text), PAGE_SIZE - at % PAGE_SIZE))
            end = part.find(0)
            if 0 <= end < limit - len(text):
                return text + part[:end]
            text += part
        raise error(errno.ENAMETOOLONG)

    def read_name(self, address: int, limit: int) -> bytes:
        """A string, cut to `limit` bytes."""
        try:
            return self.read_string(address, limit)
        except OSError:
            return self.read(address, limit)

    def unpack(self, pattern: str, address: int) -> tuple[int, ...]:
        reader = layout(pattern, self.word_size).reader
        return reader.unpack(self.read(address, reader.size))

    def pack(self, pattern: str, address: int, *values: int | bytes) -> None:
        self.write(address, layout(pattern, self.word_size).pack(values))

    def resident_pages(self, start: int = 0, end: int = 1 << 48) -> int:
        return self.pages.resident_pages(start, end)

    def peak_resident_pages(self) -> int:
        return self.pages.peak_resident_pages()

    @property
    def locked_bytes(self) -> int:
        return sum(region.size for region in self.regions if region.marks & LOCKS)

    def fault_in(self, start: int, end: int) -> None:
        """Make pages resident, so that no later access has to."""
        for part in self.regions.within(start, end):
            writes = part.protection & WRITE and not part.shared
            self.pages.fault_in(part.start, part.end, WRITE if writes else READ)

    def free_address(self, size: int, hint: int = 0) -> int:
        hint = page_down(hint)
        fits = hint >= LOWEST_ADDRESS and hint + size <= self.stack_top
        if fits and self.regions.is_free(hint, hint + size):
            return hint
        address = self.regions.highest_gap(size, 16 * PAGE_SIZE, self.mapping_top)
        return required(address, errno.ENOMEM)

    def _replace(self, start: int, end: int, new: list[Region]) -> None:
        went, came = self.regions.replace(start, end, new)
        for region in came:
            self.size += region.end - region.start
        for region in went:
            self.size -= region.end - region.start
        self.peak_size = max(self.peak_size, self.size)
        self._use_files(came)
        self._release_files(went)

    def _use_files(self, regions: list[Region]) -> None:
        for region in regions:
            if region.file:
                self.physical.use(region.file.host)

    def _release_files(self, regions: list[Region]) -> None:
        for region in regions:
            if region.file:
                self.physical.release(region.file.host)

    def map(self, region: Region) -> None:
        if len(self.regions) >= MAX_REGIONS:
            raise error(errno.ENOMEM)
        self.pages.unmap(region.start, region.end)
        self.pages.forget_data(region.start, region.end)
        self._replace(region.start, region.end, [region])
        if region.marks & LOCKED:
            with suppress(OSError):
                self.fault_in(region.start, region.end)

    def unmap(self, start: int, end: int) -> None:
        self.pages.unmap(start, end)
        self.pages.forget_data(start, end)
        self._replace(start, end, [])

    def discard(self, start: int, end: int) -> None:
        """Forget private changes: the pages read as zeroes, or as their file, again."""
        self.pages.unmap(start, end)

    def protect(self, start: int, end: int, protection: int) -> None:
        parts = list(self.regions.within(start, end))
        if protection & WRITE and not all(part.may_write for part in parts):
            raise error(errno.EACCES)
        self.pages.protect(start, end, _effective(protection))
        self._replace(start, end, [part._replace(protection=protection) for part in parts])

    def mark(self, start: int, end: int, changed: int, marks: int) -> None:
        """Of the marks in `changed`, the range gets those in `marks` and loses the others."""
        for part in list(self.regions.within(start, end)):
            self._replace(
                part.start, part.end, [part._replace(marks=part.marks & ~changed | marks)]
            )

    def rename(self, start: int, end: int, name: str) -> None:
        self.rename_data(start, end)
        for part in list(self.regions.within(start, end)):
            self._replace(part.start, part.end, [part._replace(name=name)])

    def move(self, source: Region, address: int, size: int, keep: bool) -> None:
        """Move pages to a range that does not overlap them. With `keep`, `source` stays mapped."""
        peak_size = self.peak_size
        # Locking comes last, since pages can move only to where there are none.
        self.map(source._replace(start=address, end=address + size, marks=source.marks & ~LOCKS))
        self.pages.move(source.start, min(source.end, source.start + size), address)
        if source.marks & LOCKS:
            self.mark(address, address + size, LOCKS, source.marks & LOCKS)
        if not keep:
            self.unmap(source.start, source.end)
        self.peak_size = max(peak_size, self.size)

    def fork(self, limits: Mapping[str, tuple[int, int]]) -> Memory:
        child = Memory(self.physical, self.word_size, self.stack_top, limits)
        child.arguments, child.environment = self.arguments, self.environment
        child.size = child.peak_size = self.size
        child.barriers = self.barriers
        child.stack_start, child.mapping_top = self.stack_start, self.mapping_top
        child.break_start, child.break_end = self.break_start, self.break_end
        child.regions.extend(self.regions)
        self._use_files(self.regions)
        self.pages.copy_to(child.pages)
        for region in self.regions:
            if region.marks & DONT_FORK:
                child.unmap(region.start, region.end)
            elif region.marks & WIPE_ON_FORK:
                child.discard(region.start, region.end)
            if region.marks & LOCKS:
                child.mark(region.start, region.end, LOCKS, 0)
        return child

    def release(self) -> None:
        self.users -= 1
        if self.users:
            return
        self.pages.close()
        self._release_files(self.regions)
        self.regions.clear()
        self.size = 0
