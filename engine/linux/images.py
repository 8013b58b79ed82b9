"""Gives ids to the files that code runs from, and to the blocks in them."""

import os
from functools import partial

from blockwatt.engine import events
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.linux.journal import Journal, readable
from blockwatt.engine.linux.memory.physical import MappedFile
from blockwatt.engine.linux.memory.space import Memory

ANONYMOUS = "[anon]"
#: A block without its id: image, offset, PC, mode, instructions, code and IT state.
_Identity = tuple[int, int, int, events.Mode, int, bytes, int]


class Images:
    def __init__(self, machine: Machine, journal: Journal) -> None:
        self._machine = machine
        self._journal = journal
        self._image_count = 0
        self._files: dict[tuple[object, ...], int] = {}
        self._helper_page: dict[str, int] = {}
        self._block_ids: dict[_Identity, int] = {}
        self._blocks: list[_Identity] = []
        self._announced = 0

    def _new_image(self, name: str, host_path: str | None) -> int:
        self._journal.emit(events.Image(self._image_count, readable(name), host_path))
        self._image_count += 1
        return self._image_count - 1

    def _file_image(self, file: MappedFile) -> int:
        key = file.name, file.device, file.inode, file.version
        if key not in self._files:
            # The descriptor's own link still leads to a file that was renamed since.
            self._files[key] = self._new_image(
                file.name, os.readlink(f"/proc/self/fd/{file.host.fd}")
            )
        return self._files[key]

    def _locate(self, memory: Memory, pc: int) -> tuple[int, int] | None:
        region = memory.regions.find(pc)
        if region is None:
            return None
        if region.file and region.file.name and not region.shared:
            return self._file_image(region.file), region.offset + pc - region.start
        name = region.name or ANONYMOUS
        known = self._helper_page if pc >= memory.stack_top else memory.images
        if name not in known:
            known[name] = self._new_image(name, None)
        return known[name], pc

    def place(self, memory: Memory, pc: int) -> events.Place:
        return events.Place(pc, *(self._locate(memory, pc) or (None, pc)))

    def _block_id(self, identity: _Identity) -> int:
        block_id = self._block_ids.setdefault(identity, len(self._blocks))
        if block_id == len(self._blocks):
            self._blocks.append(identity)
        return block_id

    def _name(self, memory: Memory, pc: int, flags: int, instructions: int, code: bytes) -> int:
        place = self._locate(memory, pc)
        assert place, "code was translated from unmapped memory"
        mode, it_state = self._machine.block_mode(flags)
        return self._block_id((*place, pc, mode, instructions, code, it_state))

    def name_new_blocks(self, memory: Memory) -> None:
        _probe.name_blocks(partial(self._name, memory))

    def instructions_in(self, block_id: int) -> int:
        return self._blocks[block_id][4]

    def first_part(self, block_id: int, instructions: int, end_pc: int) -> int:
        """The block made of another's first instructions, up to `end_pc`."""
        image, offset, pc, mode, _, code, it_state = self._blocks[block_id]
        return self._block_id(
            (image, offset, pc, mode, instructions, code[: end_pc - pc], it_state)
        )

    def announce_blocks(self) -> None:
        new = enumerate(self._blocks[self._announced :], self._announced)
        if blocks := [events.Block(block_id, *identity) for block_id, identity in new]:
            self._journal.emit(events.Blocks(blocks))
            self._announced = len(self._blocks)
