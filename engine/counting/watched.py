"""Marks the functions that go by the names which a run looks out for."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from posixpath import basename
from typing import TYPE_CHECKING, NamedTuple

from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.engine import protocol
from blockwatt.engine.counting.allocators import allocators_in
from blockwatt.engine.cpu.stops import Role, Watch
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.symbols.elf import DAMAGE, ElfFile, Segment, open_elf
from blockwatt.engine.symbols.entries import Entries, Match

if TYPE_CHECKING:
    from blockwatt.engine.symbols.debuginfod.downloads import Downloads
    from blockwatt.engine.symbols.search import Search

_ADVICE = "mark it noinline, or put a span of blockwatt.h around it"


class Resolver(NamedTuple):
    """It returns the function that the calls of an ifunc go to."""

    offset: int
    #: Those of its names that are watched.
    names: set[str]
    #: Of its image's functions, in order. Empty if they all have names of their own.
    starts: list[int]


class Marks(NamedTuple):
    """By offset in an image."""

    roles: dict[int, int]
    #: The watched names, and what a call there sets off.
    names: dict[int, set[str]]
    watches: dict[int, int]
    resolvers: dict[int, Resolver]


def no_marks() -> Marks:
    return Marks({}, {}, {}, {})


class Watched:
    def __init__(self, options: GuestOptions, triggers: Mapping[str, int]) -> None:
        """`triggers` says what the calls of some functions set off."""
        #: Those that some image has.
        self.found: set[str] = set()
        self.has_allocators = False
        self._options, self._triggers = options, triggers
        self._asked = options.watched_functions
        #: By image: the file that knows most about it, and its code.
        self._files: dict[int, tuple[str, tuple[Segment, ...]]] = {}

    def marks(self, image: protocol.Image, path: str) -> Marks:
        """`path` leads to its file just now."""
        marks = no_marks()
        with suppress(OSError, *DAMAGE), open_elf(path) as elf:
            entries = Entries(elf)
            marks = marks._replace(roles=entries.roles)
            if not elf.has_symbols and (resolvers := entries.resolvers()):
                starts = sorted(entries.roles)
                for offset in resolvers:
                    marks.resolvers[offset] = Resolver(offset, set(), starts)
                    marks.names[offset], marks.watches[offset] = set(), Watch.CALL | Watch.ONCE
            # A missed address is that of the site that had it last, so that needs no frees.
            heap, simulates = self._options.heap, self._options.simulates
            allocators = allocators_in(entries, frees=heap) if heap or simulates else {}
            for match in entries.find(self._triggers.keys() - self._asked):
                if match.is_full:
                    self._mark(marks, match)
            for match in self._matches(entries, elf, image, path) if self._asked else ():
                self._mark(marks, match)
            for offset, watch in allocators.items():
                marks.names.setdefault(offset, set())
                marks.watches[offset] = marks.watches.get(offset, 0) | watch
                self.has_allocators = True
        return marks

    def resolved(self, marks: Marks, offset: int, names: Iterable[str]) -> bool:
        """Gives whether that is news, so that the code there must be translated anew."""
        new = set(names) - marks.names.get(offset, set())
        for name in new:
            self._mark(marks, Match(name, range(offset, offset + 1)))
        return bool(new)

    def meaning(self, shown: str) -> set[str]:
        """The user's names that mean a function which no symbol table has."""
        if not self._asked:
            return set()
        from blockwatt.engine.symbols.wanted.naming import fit

        names = {name for name in self._asked if fit(name, shown)}
        self.found |= names
        return names

    def _mark(self, marks: Marks, match: Match) -> None:
        self.found.add(match.name)
        watch, role = self._triggers[match.name], Role.FUNCTION
        if match.is_resolver or not match.is_full:
            watch = Watch.CALL
        if len(match.offsets) > 1:
            watch, role = Watch.CALL | Watch.PIECE, Role.UNNAMED_FUNCTION
        for offset in match.offsets:
            names = marks.names.setdefault(offset, set())
            if match.is_resolver:
                names = marks.resolvers.setdefault(offset, Resolver(offset, set(), [])).names
            names.add(match.name)
            # Aliases may disagree on how the arguments come; any one of them is right.
            earlier = marks.watches.get(offset, 0) & ~Watch.ONCE
            marks.watches[offset] = max(earlier, watch) | (earlier | watch) & Watch.CALL
            if watch & Watch.CALL and not marks.roles.get(offset):
                marks.roles[offset] = role

    def _matches(
        self, entries: Entries, elf: ElfFile, image: protocol.Image, path: str
    ) -> list[Match]:
        """Of the user's names, which may come from any file that reports take names from."""
        self._files[image.image_id] = image.host_path or "", elf.code_segments
        if not elf.has_symbols:
            with suppress(OSError, *DAMAGE):
                self._add_debug_names(entries, elf, image, path)
        matches = entries.find(self._asked)
        if (unnamed := f"<{basename(image.name)}>") in self._asked:
            matches += [Match(unnamed, range(at, at + 1)) for at in entries.unnamed()]
        return matches

    def _add_debug_names(
        self, entries: Entries, elf: ElfFile, image: protocol.Image, path: str
    ) -> None:
        # Not at the top: most runs name no function.
        from blockwatt.engine.symbols.debuginfod.cache import Wish
        from blockwatt.engine.symbols.search import Build, described, mini_debug

        build = described(Build(image.name, path=path, ran_from=image.host_path), elf)
        debug_path = self._search.symbol_file(build).path
        if not debug_path:
            known = self.found | {match.name for match in entries.find(self._asked)}
            lacks_some = self._options.missing_functions(known)
            if lacks_some and self._downloads.start(Wish(build.build_id or "")):
                self._downloads.wait()
                debug_path = self._search.symbol_file(build).path
        if debug_path:
            self._files[image.image_id] = debug_path, elf.code_segments
            with open_elf(debug_path) as debug:
                entries.add_names(debug)
        elif mini := mini_debug(elf):
            entries.add_names(mini)

    def excuses(self, called: set[str], ran: Callable[[int], list[range]]) -> Iterator[str]:
        """For the user's names that were in vain. `ran` gives the offsets of an image's blocks."""
        # A function that is always inlined may still have a symbol, for other files to call.
        idle = self._options.missing_functions(called)
        hosts = self._inlined_into(idle, ran) if idle else {}
        for name in sorted({*hosts, *self._options.missing_functions(self.found)}):
            if name in hosts:
                where = f"inlined, as into {hosts[name]}"
                yield f"{name} ran only {where}, so it has no call to watch; {_ADVICE}"
            elif name.startswith((KERNEL, ".plt", "<[")):
                yield f"{name} stands for work that is no function, so it has no call to watch"
            else:
                yield f"no image that ran has a function called {name}"

    def _inlined_into(self, names: set[str], ran: Callable[[int], list[range]]) -> dict[str, str]:
        from blockwatt.engine.symbols.wanted.inlined import inlined_into

        hosts: dict[str, str] = {}
        for image_id, (path, segments) in self._files.items():
            code = (
                range(block.start - offset + address, block.stop - offset + address)
                for offset, address, size in segments
                for block in ran(image_id)
                if 0 <= block.start - offset < size
            )
            with suppress(OSError, *DAMAGE), open_elf(path) as elf:
                hosts |= inlined_into(elf, code, names - hosts.keys())
        return hosts

    @cached_property
    def _search(self) -> "Search":
        from blockwatt.engine.symbols.search import Search

        return Search(self._options.sysroot, self._options.symbol_folders)

    @cached_property
    def _downloads(self) -> "Downloads":
        from blockwatt.engine.symbols.debuginfod.downloads import Downloads

        return Downloads()
