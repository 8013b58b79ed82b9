"""Gives ids to the files that code runs from, and to the blocks in them."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from blockwatt.base.isas import Mode
from blockwatt.engine import events
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.stops import Watch
from blockwatt.engine.linux.journal import Journal, readable
from blockwatt.engine.linux.memory.physical import MappedFile
from blockwatt.engine.linux.memory.regions import Region
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.symbols.entries import Entries

ANONYMOUS = "[anon]"
#: A block without its id: image, offset, PC, mode, instructions, code and IT state.
_Identity = tuple[int, int, int, Mode, int, bytes, int]


class _Home(NamedTuple):
    """A region's image, and what turns an address in it into an offset."""

    image_id: int
    shift: int
    roles: dict[int, int]
    names: dict[int, set[str]]


class Images:
    def __init__(
        self, machine: Machine, journal: Journal, watched: Mapping[str, int] | None
    ) -> None:
        """`watched` says what the calls of some functions set off; None if none are followed."""
        #: The memory that the processor runs in.
        self.running: Memory | None = None
        #: The watched names of functions, by their entry block.
        self.watched_blocks: dict[int, set[str]] = {}
        #: The watched names that some image has.
        self.found_names: set[str] = set()
        #: The guest's and the host's path of the program that was loaded last.
        self.latest_program = "", ""
        self._watched = watched
        self._machine = machine
        self._journal = journal
        self._image_count = 0
        self._files: dict[tuple[object, ...], _Home] = {}
        self._latest: tuple[Memory, Region, _Home] | None = None
        self._helper_page: dict[str, int] = {}
        self._block_ids: dict[_Identity, int] = {}
        self._blocks: list[_Identity] = []
        self._announced = 0
        _probe.set_namer(self._name)

    def _new_image(self, name: str, host_path: str | None) -> int:
        self._journal.emit(events.Image(self._image_count, readable(name), host_path))
        self._image_count += 1
        return self._image_count - 1

    def _file_home(self, file: MappedFile) -> _Home:
        key = file.name, file.device, file.inode, file.version
        if key not in self._files:
            # The descriptor's own link still leads to a file that was renamed since.
            link = f"/proc/self/fd/{file.host.fd}"
            image_id = self._new_image(file.name, os.readlink(link))
            home = _Home(image_id, 0, {}, {})
            if self._watched is not None:
                entries = Entries(link, self._watched)
                self.found_names.update(*entries.names.values())
                home = _Home(image_id, 0, entries.roles, entries.names)
            self._files[key] = home
        return self._files[key]

    def unloaded_program(self) -> str | None:
        """The host path of the latest program, if none of its own code has run."""
        path, host_path = self.latest_program
        return None if any(name == path for name, *_ in self._files) else host_path

    def _home(self, memory: Memory, region: Region) -> _Home:
        if region.file and region.file.name and not region.shared:
            return self._file_home(region.file)._replace(shift=region.offset - region.start)
        name = region.name or ANONYMOUS
        known = self._helper_page if region.start >= memory.stack_top else memory.images
        if name not in known:
            known[name] = self._new_image(name, None)
        return _Home(known[name], 0, {}, {})

    def place(self, memory: Memory, pc: int) -> events.Place:
        region = memory.regions.find(pc)
        if region is None:
            return events.Place(pc, None, pc)
        home = self._home(memory, region)
        return events.Place(pc, home.image_id, pc + home.shift)

    def _block_id(self, identity: _Identity) -> int:
        block_id = self._block_ids.setdefault(identity, len(self._blocks))
        if block_id == len(self._blocks):
            self._blocks.append(identity)
        return block_id

    def _name(self, pc: int, flags: int, length: int, code: bytes) -> tuple[int, int, int, int]:
        memory, latest = self.running, self._latest
        assert memory
        region = memory.regions.find(pc)
        assert region, "code was translated from unmapped memory"
        if not latest or latest[1] is not region or latest[0] is not memory:
            latest = self._latest = memory, region, self._home(memory, region)
        image_id, shift, roles, names = latest[2]
        offset = pc + shift
        mode, it_state = self._machine.block_mode(flags)
        block_id = self._block_id((image_id, offset, pc, mode, length, code, it_state))
        watch = 0
        if offset in names and self._watched:
            self.watched_blocks[block_id] = names[offset]
            bits = [self._watched[name] for name in names[offset]]
            # Aliases may disagree on how the arguments come; any one of them is right.
            watch = max(bits) | any(one & Watch.CALL for one in bits)
        return block_id, image_id, roles.get(offset, 0), watch

    def instructions_in(self, block_id: int) -> int:
        return self._blocks[block_id][4]

    def first_part(self, block_id: int, instructions: int, end_pc: int) -> int:
        """The block made of another's first instructions, up to `end_pc`."""
        image, offset, pc, mode, _, code, it_state = self._blocks[block_id]
        return self._block_id(
            (image, offset, pc, mode, instructions, code[: end_pc - pc], it_state)
        )

    def announce_blocks(self) -> None:
        if self._announced < len(self._blocks):
            new = enumerate(self._blocks[self._announced :], self._announced)
            self._journal.emit(events.blocks_of([(block_id, *rest) for block_id, rest in new]))
            self._announced = len(self._blocks)
