"""Gives each block an id when it is translated. The same code at the same place has the same."""

from bisect import bisect_right
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Protocol

from blockwatt.engine import protocol
from blockwatt.engine.counting.images import Image, Images, Origin, Space
from blockwatt.engine.counting.watched import Marks, Resolver
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.stops import Watch
from blockwatt.engine.symbols.elf import DAMAGE, open_elf
from blockwatt.engine.symbols.isas import CONVENTIONS

#: A block without its id: image, offset, PC, mode, instructions, code and IT state.
_Identity = tuple[int, int, int, protocol.BlockMode, int, bytes, int]


class Generated(Protocol):
    def block(
        self, image_id: int, pc: int, code: bytes, id_of: Callable[[Hashable], int]
    ) -> tuple[int, int, int]:
        """A new translation's id, `Role` and `Watch`. `id_of` gives an id for each version."""


class Blocks:
    #: The one that the processor runs in.
    space: Space
    generated: Generated

    def __init__(self, machine: Machine, images: Images) -> None:
        #: The watched names of functions, by their entry block.
        self.watched: dict[int, set[str]] = {}
        self._machine = machine
        self._images = images
        self._latest: tuple[Origin, Image] | None = None
        #: By image: whether only a runtime can name its code.
        self._is_generated: dict[int, bool] = {}
        self._ids: dict[Hashable, int] = {}
        #: By id. Generated code with another name is another block, even with the same bytes.
        self._versions: dict[int, Hashable] = {}
        self._blocks: list[_Identity] = []
        self._announced = 0
        _probe.set_namer(self._name)

    @property
    def count(self) -> int:
        return len(self._blocks)

    def _id(self, identity: _Identity, version: Hashable = None) -> int:
        key = identity if version is None else (identity, version)
        block_id = self._ids.setdefault(key, len(self._blocks))
        if block_id == len(self._blocks):
            self._blocks.append(identity)
            if version is not None:
                self._versions[block_id] = version
        return block_id

    def _name(self, pc: int, flags: int, length: int, code: bytes) -> tuple[int, int, int, int]:
        origin, latest = self.space.origin(pc), self._latest
        assert origin, "code was translated from unmapped memory"
        if not latest or latest[0] is not origin:
            latest = self._latest = origin, self._images.of(origin)
            if latest[1].image_id not in self._is_generated:
                self._is_generated[latest[1].image_id] = not _is_elf(origin)
        image_id, (roles, names, watches, _) = latest[1]
        offset = pc + origin.shift
        mode, it_state = self._machine.block_mode(flags)
        identity = image_id, offset, pc, mode, length, code, it_state
        if self._is_generated[image_id]:
            id_of = partial(self._id, identity)
            block_id, role, watch = self.generated.block(image_id, pc, code, id_of)
            return block_id, image_id, role, watch
        block_id, watch = self._id(identity), 0
        if offset in names:
            self.watched[block_id], watch = names[offset], watches[offset]
        return block_id, image_id, roles.get(offset, 0), watch

    def marks_here(self) -> tuple[Marks, int]:
        """Those of the image that the processor has stopped in, and its offset there."""
        pc = self._machine.pc
        origin = self.space.origin(pc)
        assert origin, "code ran from unmapped memory"
        return self._images.of(origin).marks, pc + origin.shift

    def resolved(self, resolver: Resolver) -> protocol.Chosen | None:
        """It has just returned. Gives what it chose, if that may have no name."""
        pc = _probe.call_result() & CONVENTIONS[self._machine.isa].address_mask
        if not (origin := self.space.origin(pc)) or origin.host_fd is None:
            return None
        (image_id, marks), start = self._images.of(origin), pc + origin.shift
        if self._images.watched.resolved(marks, start, resolver.names):
            self.space.forget_code(pc)
        following = bisect_right(resolver.starts, start)
        if marks.resolvers.get(resolver.offset) is resolver and following < len(resolver.starts):
            return protocol.Chosen(image_id, resolver.offset, start, resolver.starts[following])
        return None

    def ran(self, image_id: int) -> list[range]:
        """The offsets of its blocks."""
        own = (block for block in self._blocks if block[0] == image_id)
        return [range(offset, offset + len(code)) for _, offset, _, _, _, code, _ in own]

    def watch(self, block_id: int, *shown: str) -> int:
        """What a call sets off, of a function that no symbol table has."""
        if not (names := set().union(*map(self._images.watched.meaning, shown))):
            return 0
        self.watched[block_id] = names
        return Watch.CALL

    def of_kernel(self, call: str | None, work: str) -> int:
        label = f"{call or ''}:{work}".encode()
        return self._id((self._images.kernel().image_id, 0, 0, "kernel", 0, label, 0))

    def of_interpreted(self, image_id: int, name: str, file: str, line: int) -> int:
        return self._id((image_id, line, 0, "interpreted", 0, f"{name}\0{file}".encode(), 0))

    def of_line(self, block_id: int, line: int) -> int:
        """Of the interpreted function that the block stands for."""
        image_id, first_line, _, mode, _, label, _ = self._blocks[block_id]
        return self._id((image_id, first_line, line, mode, 0, label, 0))

    def length(self, block_id: int) -> int:
        return self._blocks[block_id][4]

    def first_part(self, block_id: int, instructions: int, end_pc: int) -> tuple[int, int]:
        """The block made of another's first instructions, and how many that leaves out."""
        image, offset, pc, mode, length, code, it_state = self._blocks[block_id]
        part = image, offset, pc, mode, instructions, code[: end_pc - pc], it_state
        part_id = self._id(part, self._versions.get(block_id)) if instructions else protocol.NO_ID
        return part_id, length - instructions

    def take_new(self) -> protocol.Blocks | None:
        new = enumerate(self._blocks[self._announced :], self._announced)
        rows = [(block_id, *rest) for block_id, rest in new]
        self._announced = len(self._blocks)
        return protocol.blocks_of(rows) if rows else None


def _is_elf(origin: Origin) -> bool:
    with suppress(OSError, *DAMAGE), open_elf(origin.path):
        return True
    return False
