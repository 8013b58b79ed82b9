"""The names of one address space's generated code, as they are whenever a block is translated."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from blockwatt.engine import protocol
from blockwatt.engine.counting.blocks import Blocks
from blockwatt.engine.counting.generated.history import History, Life
from blockwatt.engine.counting.generated.listings import JitDump, Listed, Listing, PerfMap
from blockwatt.engine.counting.generated.memory import GuestMemory
from blockwatt.engine.counting.images import Images
from blockwatt.engine.counting.interpreted import Interpreted
from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.stops import Role
from blockwatt.engine.symbols.table import JitTable, Symbol

if TYPE_CHECKING:
    from blockwatt.engine.counting.generated.hotspot import HotSpot

_HOTSPOT = "libjvm.so"
#: The same bytes, written to one place again, may yet get another name. So many are kept apart.
_MOST_REPEATS = 1000
#: Of code that two processes may have in common.
_COMPARED_BYTES = 4096


class Recording(NamedTuple):
    """What all address spaces share."""

    machine: Machine
    journal: Journal
    images: Images
    blocks: Blocks
    #: None unless calls are followed.
    interpreted: Interpreted | None


class GeneratedCode:
    def __init__(self, recording: Recording, memory: GuestMemory, perf_map_path: str) -> None:
        """The perf map there is read even if no process is seen to open it."""
        self.memory = memory
        #: By host path: those that a process has opened to write to.
        self.listings: dict[str, Listing] = {}
        self._usual = perf_map_path, PerfMap(perf_map_path)
        self._recording = recording
        self._table = JitTable()
        #: Of the symbols that were listed for this space, or for its parent before the fork.
        self._lives: dict[Symbol, Life] = {}
        self._lines: dict[Symbol, Sequence[protocol.SourceLine]] = {}
        self._history = History(memory.peek)
        self._repeats: Counter[Hashable] = Counter()
        self._image_ids: list[int] = []
        #: Those that forks have made of one another. They run each other's translations.
        self._family = {self: None}
        self._hotspot: HotSpot | None = None
        #: How many files code had run from when HotSpot was last looked for.
        self._files_then = 0
        #: The processes that have its memory.
        self._users = 1

    def fork(self, memory: GuestMemory, perf_map_path: str) -> "GeneratedCode":
        if memory is self.memory:
            self._users += 1
            return self
        child = GeneratedCode(self._recording, memory, perf_map_path)
        child.listings, child._table = self.listings.copy(), self._table.copy()
        child._lives, child._lines = self._lives.copy(), self._lines.copy()
        child._family = self._family
        self._family[child] = None
        return child

    def leave(self) -> None:
        """Its process has ended, or has replaced its program."""
        self.read_all()
        self._users -= 1
        if not self._users and not self._history:
            self._family.pop(self, None)

    def block(
        self, image_id: int, pc: int, code: bytes, id_of: Callable[[Hashable], int]
    ) -> tuple[int, int, int]:
        if image_id not in self._image_ids:
            self._add_image(image_id)
        if not self._hotspot and self._files_then != len(self._recording.images.file_names):
            self._seek_hotspot()
        if self._hotspot and (found := self._hotspot.find(image_id, pc, len(code))):
            symbol, role = found
            if self._table.find(pc) != symbol:
                self._name(symbol, self._recording.blocks.count)
            return id_of(symbol), role, 0
        listed = self._table.find(pc)
        life = listed and self._lives.get(listed)
        version: Hashable = life or listed
        if life.late if life else self.listings:
            self._repeats[key := (life, pc, code)] += 1
            version = version, min(self._repeats[key], _MOST_REPEATS)
        block_id = id_of(version)
        self._history.add(block_id, pc, code, life)
        if not listed or pc != listed.offset:
            return block_id, Role.NONE, 0
        return block_id, Role.FUNCTION, self._recording.blocks.watch(block_id, listed.name)

    def _add_image(self, image_id: int) -> None:
        self._image_ids.append(image_id)
        for symbol in self._table:
            self._announce(image_id, symbol, self._recording.blocks.count)

    def _seek_hotspot(self) -> None:
        machine, journal, images, _, interpreted = self._recording
        self._files_then = len(images.file_names)
        if library := self.memory.origin_of_file(_HOTSPOT):
            # Not at the top: other programs do without it.
            from blockwatt.engine.counting.generated.hotspot import attach

            self._hotspot = attach(self.memory, library, machine, journal, interpreted)

    def opened(self, path: str, host_fd: int) -> None:
        """What a file has when it is first opened is of an earlier process with the same id."""
        host_path, size = os.readlink(f"/proc/self/fd/{host_fd}"), os.fstat(host_fd).st_size
        if host_path == self._usual[0] and size:
            self.listings.setdefault(*self._usual)
        elif host_path not in self.listings or not size:
            kind = PerfMap if path.endswith(".map") else JitDump
            self.listings[host_path] = kind(host_path, size)

    def read_all(self) -> None:
        """Also what was written unseen: by a mapping, say, or under another name."""
        self.read_listings()
        if self._image_ids and self._usual[0] not in self.listings:
            self._add(self._usual[1].read_more())

    def read_listings(self) -> None:
        for listing in self.listings.values():
            self._add(listing.read_more())

    def _add(self, entries: list[Listed]) -> None:
        buffered, now = len(entries) > 1, self._recording.blocks.count
        for symbol, code, lines in entries:
            first = self._history.first_meant(symbol, code, buffered)
            if first is None and self._history.has_run(symbol):
                # It may have a new name without having been written again.
                self.memory.retranslate(symbol.offset, symbol.offset + symbol.size)
            start = now if first is None else first
            if first is None and buffered:
                # What has run there may be of an entry that is still to come.
                self._lives[symbol] = Life(0, late=True)
            else:
                self._lives[symbol] = life = Life(start, late=first is not None)
                self._history.begin(symbol, life)
            self._name(symbol, start, lines)
            for relative in self._family:
                if relative is not self:
                    relative._borrow(Listed(symbol, code, lines), self.memory)

    def _borrow(self, listed: Listed, lender: GuestMemory) -> None:
        """A relative's name for code that was there before the fork."""
        symbol = listed.symbol
        if self._table.find(symbol.offset):
            return
        size = min(symbol.size, _COMPARED_BYTES)
        code = listed.code or lender.peek(symbol.offset, size)
        if not code or not code.startswith(self.memory.peek(symbol.offset, size)):
            return
        first = self._history.first_meant(symbol, code, buffered=False)
        self._name(symbol, self._recording.blocks.count if first is None else first, listed.lines)

    def _name(
        self, symbol: Symbol, first_block: int, lines: Sequence[protocol.SourceLine] = ()
    ) -> None:
        self._table.add(symbol)
        if lines:
            self._lines[symbol] = lines
        for image_id in self._image_ids:
            self._announce(image_id, symbol, first_block)

    def _announce(self, image_id: int, symbol: Symbol, first_block: int) -> None:
        journal, row = self._recording.journal, (symbol.offset, symbol.size, symbol.name)
        if blocks := self._recording.blocks.take_new():
            journal.emit(blocks)
        journal.emit(protocol.JitSymbols(image_id, [row], first_block, self._lines.get(symbol, ())))
