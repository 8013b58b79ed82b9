"""Says what lies at an address that was missed. The probes know the heap's blocks themselves."""

import os
import struct
from bisect import bisect_right, insort
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, Protocol

from blockwatt.engine import protocol
from blockwatt.engine.counting.images import Origin
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Rows
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.protocol import NO_ID, DataKind, Datum
from blockwatt.engine.symbols.elf import DAMAGE, PF_X, PT_LOAD, ElfFile, ProgramHeader, open_elf
from blockwatt.engine.symbols.isas import conventions_of
from blockwatt.engine.symbols.variables import Stretch, Variables

#: Later ones are counted together, by their kind.
_MOST_DATA = 20_000
_OTHERS: dict[DataKind, str] = {
    "global": "[other variables]",
    "thread-local": "[thread-local storage]",
    "heap": "[other sites]",
    "stack": "[other stacks]",
    "file": "[other files]",
    "anonymous": "[other anonymous memory]",
}
_MOST_REMEMBERED = 4096
#: A `SiteRow` of the probes.
_SITE = struct.Struct("<II6I")
_PT_TLS = 7
_NO_TLS = ProgramHeader(_PT_TLS, 0, 0, 0, 0, 0, 1)
_START = attrgetter("start")


class Area(NamedTuple):
    """One mapping, as data."""

    start: int
    end: int
    kind: DataKind
    name: str
    #: An ELF file whose image it may be part of: its own, or for zeroed data the one before it.
    origin: Origin | None = None
    is_code: bool = False


class DataSpace(Protocol):
    """What the naming of data needs of an address space."""

    def area(self, address: int) -> Area | None: ...

    @property
    def program_end(self) -> int:
        """Where the image of its program ends."""

    def rename_data(self, start: int, end: int) -> None:
        """Has the probes ask again what lies there."""


class _File:
    def __init__(self, origin: Origin, options: GuestOptions) -> None:
        self._options = options
        self.name = readable(origin.name)
        self.segments: list[ProgramHeader] = []
        #: Its thread-local variables, from the thread pointer, if it is a program.
        self.tls = range(0)
        #: The latest, since a path lasts only while the file is mapped.
        self.origin = origin
        with suppress(OSError, *DAMAGE), open_elf(origin.path) as elf:
            self.segments = [one for one in elf.program_headers if one.kind == PT_LOAD]
            tls = next((one for one in elf.program_headers if one.kind == _PT_TLS), _NO_TLS)
            offset = conventions_of(elf).tls_offset(tls)
            self.tls = range(offset, offset + tls.memory_size)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.origin.path, self._debug_file)

    def _debug_file(self, elf: ElfFile) -> str | None:
        # Not at the top: only a stripped file needs it.
        from blockwatt.engine.symbols.search import Build, Search, described

        host_path = os.readlink(f"/proc/self/fd/{self.origin.host_fd}")
        build = described(Build(self.name, path=self.origin.path, ran_from=host_path), elf)
        return Search(self._options.sysroot, self._options.symbol_folders).symbol_file(build).path


class _Own(NamedTuple):
    """A thread's own memory: its stack, unless that is the process's, and then the rest."""

    start: int
    stack_end: int
    end: int
    tid: int
    thread_pointer: int


class _Found(NamedTuple):
    start: int
    end: int
    datum: Datum
    #: Tells apart the variables of one name.
    key: Hashable = None


class DataLog:
    def __init__(self, options: GuestOptions, journal: Journal, running: Callable[[], int]) -> None:
        """`running` gives the PID of the thread that runs."""
        #: By PID.
        self.spaces: dict[int, DataSpace] = {}
        self._options, self._journal, self._running = options, journal, running
        self._ids: dict[Hashable, int] = {}
        self._unsent = [Datum(_probe.OTHER_SITES, "heap", _OTHERS["heap"])] * options.simulates
        self._files: dict[Hashable, _File] = {}
        self._found: dict[tuple[Area, int], _Found] = {}
        self._threads: dict[int, tuple[DataSpace, _Own]] = {}
        #: In order.
        self._owned: dict[DataSpace, list[_Own]] = {}
        _probe.follow_data(self._name, options.heap)

    def thread_placed(
        self, tid: int, space: DataSpace, stack_top: int, thread_pointer: int
    ) -> None:
        """`stack_top` is 0 for a thread whose stack is the process's."""
        self.thread_ended(tid)
        program = self._program(space)
        tls = program.tls if program and thread_pointer else range(0)
        start, end = thread_pointer + tls.start, thread_pointer + tls.stop
        area = space.area(stack_top - 1) if stack_top else None
        below = area and self._in_area(space, area, stack_top - 1)
        # A stack that lies in a variable, or below the break, does not say where it begins.
        if area and below and below.datum.kind == "anonymous" and stack_top <= start < area.end:
            # Threads libraries keep all that a thread has above its stack, in whole pages.
            end = (end | _probe.PAGE_BYTES - 1) + 1
            lowest = max(below.start, self._between_threads(space, stack_top - 1, area)[0])
            self._add(space, _Own(lowest, stack_top, end, tid, thread_pointer))
        elif tls:
            self._add(space, _Own(start, start, end, tid, thread_pointer))

    def forked(self, parent_tid: int, tid: int, space: DataSpace) -> None:
        if parent := self._threads.get(parent_tid):
            self._add(space, parent[1]._replace(tid=tid))

    def thread_ended(self, tid: int) -> None:
        if tid in self._threads:
            space, own = self._threads.pop(tid)
            space.rename_data(own.start, own.end)
            self._owned[space].remove(own)
            if not self._owned[space]:
                del self._owned[space]

    def _add(self, space: DataSpace, own: _Own) -> None:
        self._threads[own.tid] = space, own
        insort(self._owned.setdefault(space, []), own)
        space.rename_data(own.start, own.end)

    def send(self) -> None:
        """Call once the contexts have been sent."""
        for data_id, context_id, *calls in _SITE.iter_unpack(_probe.take_rows(Rows.SITES)):
            blocks = tuple(n for n in calls if n != NO_ID) or (-1,)
            site = Datum(data_id, "heap", None, block_ids=blocks)
            self._unsent.append(
                site._replace(context_id=None if context_id == NO_ID else context_id)
            )
        if self._unsent:
            self._journal.emit(protocol.Data(self._unsent))
            self._unsent = []

    def _name(self, address: int) -> tuple[int, int, int, bool]:
        """The range around the address, its id, and whether an allocator may have it."""
        start, end, datum, key = self._find(address)
        may_be_heap = datum.kind in ("heap", "anonymous")
        return start, end, self._ids.get((datum, key)) or self._new_id(datum, key), may_be_heap

    def _new_id(self, datum: Datum, key: Hashable) -> int:
        if len(self._ids) >= _MOST_DATA:
            datum, key = Datum(0, datum.kind, _OTHERS[datum.kind]), None
        if (datum, key) not in self._ids:
            self._ids[datum, key] = _probe.LAST_SITE + 1 + len(self._ids)
            self._unsent.append(datum._replace(data_id=self._ids[datum, key]))
        return self._ids[datum, key]

    def _find(self, address: int) -> _Found:
        space = self.spaces[pid := self._running()]
        area = space.area(address) or Area(address, address + 1, "anonymous", "[unmapped]")
        start, end, own = self._between_threads(space, address, area)
        if own:
            found = self._in_thread(space, own, address)
        elif area.kind == "stack":
            found = _Found(start, end, _stack(pid))
        else:
            # Each process of one program misses the same addresses of the same mappings.
            if len(self._found) == _MOST_REMEMBERED:
                self._found.clear()
            found = self._found.get((area, address)) or self._in_area(space, area, address)
            self._found[area, address] = found
        return _Found(max(start, found.start), min(end, found.end), *found[2:])

    def _between_threads(
        self, space: DataSpace, address: int, area: Area
    ) -> tuple[int, int, _Own | None]:
        """The part of the area around the address that is one thread's own, or none's."""
        owned, start, end = self._owned.get(space, []), area.start, area.end
        place = bisect_right(owned, address, key=_START)
        if place < len(owned):
            end = min(end, owned[place].start)
        if place and address < (own := owned[place - 1]).end:
            return start, end, own
        return max(start, owned[place - 1].end) if place else start, end, None

    def _in_thread(self, space: DataSpace, own: _Own, address: int) -> _Found:
        if address < own.stack_end:
            return _Found(own.start, own.stack_end, _stack(own.tid))
        rest = _Found(own.stack_end, own.end, Datum(0, "thread-local", _OTHERS["thread-local"]))
        if not (program := self._program(space)):
            return rest
        base = own.thread_pointer + program.tls.start
        if address < base:
            return rest._replace(end=base)
        stretch = program.variables.thread_local(address - base)
        found = _in_image(program, stretch, base, "thread-local", rest.datum)
        return found._replace(end=min(found.end, own.end))

    def _in_area(self, space: DataSpace, area: Area, address: int) -> _Found:
        start, end, datum = area.start, area.end, Datum(0, area.kind, area.name)
        if not (loaded := self._loaded(space, area)):
            return _Found(start, end, datum)
        file, bias = loaded
        for segment in file.segments:
            low, high = bias + segment.address, bias + segment.address + segment.memory_size
            if low <= address < high:
                # Such as the headers, and all of a file that has no sections.
                rest = Datum(0, "global", "[no symbol]", file.name)
                found = _in_image(file, file.variables.at(address - bias), bias, "global", rest)
                return found._replace(start=max(found.start, low), end=min(found.end, high))
            start, end = (max(start, high), end) if high <= address else (start, min(end, low))
        return _Found(start, end, datum)

    def _program(self, space: DataSpace) -> _File | None:
        area = space.area(space.program_end - 1)
        return self._file(area.origin) if area and area.origin else None

    def _file(self, origin: Origin) -> _File:
        key = origin.name, origin.identity
        file = self._files[key] = self._files.get(key) or _File(origin, self._options)
        file.origin = origin
        return file

    def _loaded(self, space: DataSpace, area: Area) -> tuple[_File, int] | None:
        """And what was added to its addresses. A file that is only read has no code mapped."""
        if not (origin := area.origin):
            return None
        file = self._file(origin)
        for code in [segment for segment in file.segments if segment.flags & PF_X][:1]:
            for bias in sorted({one.offset - one.address - origin.shift for one in file.segments}):
                there = space.area(bias + code.address)
                expected = origin._replace(shift=code.offset - code.address - bias)
                if there and there.is_code and there.origin == expected:
                    return file, bias
        return None


def _stack(tid: int) -> Datum:
    return Datum(0, "stack", f"stack of thread {tid}", tid=tid)


def _in_image(file: _File, stretch: Stretch, base: int, kind: DataKind, rest: Datum) -> _Found:
    start, end, variable = stretch
    if variable is None:
        return _Found(base + start, base + end, rest)
    datum = Datum(0, kind, variable.name, file.name, variable.size or None)
    return _Found(base + start, base + end, datum, variable.start)
