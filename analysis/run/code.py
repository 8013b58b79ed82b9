"""The blocks of a run: what they are made of, and what they are called."""

import re
from collections.abc import Callable
from functools import cached_property

import numpy as np

from blockwatt.base.arrays import Array, Flags, Ints, no_ints, pair
from blockwatt.costs.devices import kernel_work
from blockwatt.costs.models.facts import Mix
from blockwatt.engine.store.read import code as read
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.symbols.table import Symbol

NO_SYMBOL = NONE

#: Given an image id and file offsets, the symbol of each, or nothing if it knows of none.
Namer = Callable[[int, list[int]], list[Symbol | None]]

_ADDRESS = re.compile(r"0x([0-9a-f]{0,16})")
_PLACE = re.compile(r"(.+)\+(?:0(?:x([0-9a-f]{0,16}))?)?")


class Code:
    """Arrays by block, symbol, image and form id. A live run only ever appends to them."""

    def __init__(self) -> None:
        self.pc: Array = np.zeros(0, np.uint64)
        self.file_offset: Array = np.zeros(0, np.uint64)
        self.size_bytes = no_ints()
        self.instructions = no_ints()
        self.image_id = no_ints()
        self.symbol_id = no_ints()
        #: The block and the form of every instruction, in order of block.
        self.instruction_block = no_ints()
        self.instruction_form = no_ints()
        self.kernel: read.KernelBlocks = {}
        self.forms: list[str] = []
        self.mnemonics: list[str] = []
        self.modes: list[str] = []
        self.symbols: list[str] = []
        self.symbol_image: list[int] = []
        self.symbol_start: Array = np.zeros(0, np.uint64)
        self._symbol_size: Array = np.zeros(0, np.uint64)
        #: A symbol that a runtime generated starts at an address, any other at a file offset.
        self._symbol_generated: Flags = np.zeros(0, np.bool_)
        #: Our number for each of the run's symbol ids: symbols that a namer found lie between.
        self._of_stored = no_ints()
        self._namer: Namer | None = None
        self._found: dict[tuple[int, Symbol], int] = {}
        self.images: dict[int, str] = {}
        self.image_files: dict[int, read.Image] = {}
        self._first_image: dict[int, int] = {}
        self._first_by_file: dict[tuple[str, ...], int] = {}
        self._last_match: tuple[str, Flags] | None = None

    def __len__(self) -> int:
        return len(self.pc)

    @property
    def known(self) -> read.Known:
        return read.Known(len(self.images), len(self._of_stored), len(self.forms), len(self))

    @property
    def is_stand_in(self) -> Flags:
        """By block: it has no instructions, and stands for kernel work or interpreted code."""
        flags: Flags = self.instructions == 0
        return flags

    def extend(self, new: read.NewCode) -> None:
        for image in new.images:
            image_id, file = (
                image.image_id,
                (image.name, image.host_path, image.build_id, image.sha256),
            )
            self.images[image_id], self.image_files[image_id] = image.name, image
            self._first_image[image_id] = self._first_by_file.setdefault(file, image_id)
        self.kernel |= new.kernel
        self.forms += new.forms.name.tolist()
        self.mnemonics += new.forms.mnemonic.tolist()
        self.modes += new.forms.mode.tolist()
        first, numbers = len(self), len(self.symbols) + np.arange(len(new.symbols.name))
        self._of_stored = np.append(self._of_stored, numbers)
        self._add_symbols(new.symbols)
        self.symbol_id[new.renamed.block_id] = self._of_stored[new.renamed.symbol_id]
        symbol_ids = np.append(self._of_stored, NO_SYMBOL)[new.blocks.symbol_id]
        self._add_blocks(new.blocks._replace(symbol_id=symbol_ids), new.instructions)
        self._name_from(first)

    def names_as_stored(self) -> tuple[read.Symbols, read.BlockSymbols]:
        """Those that a namer found too, for the SQL views."""
        named = np.flatnonzero(self.symbol_id != NO_SYMBOL)
        names, images = np.array(self.symbols, object), np.array(self.symbol_image, np.int64)
        places = self.symbol_start, self._symbol_size, self._symbol_generated
        symbols = read.Symbols(names, images, *places)
        return symbols, read.BlockSymbols(named, self.symbol_id[named])

    def name_with(self, namer: Namer) -> None:
        """For the blocks that have no symbol, now and as more arrive."""
        self._namer = namer
        self._name_from(0)

    def mix(self) -> Mix:
        once = np.broadcast_to(np.int64(1), self.instruction_block.shape)
        return Mix(self.forms, len(self), self.instruction_block, self.instruction_form, once)

    def names(self, blocks: Ints, within: Array | int = 0) -> list[str]:
        """symbol+offset, or <image>+offset where there is no symbol; `within` bytes further."""
        places = zip(
            self.symbol_id[blocks].tolist(),
            self.image_id[blocks].tolist(),
            (self._offsets(blocks) + np.asarray(within, np.uint64)).tolist(),
            blocks.tolist(),
            strict=True,
        )
        return [
            (self.unnamed(image) if symbol == NO_SYMBOL else self.symbols[symbol])
            + (f"+{offset:#x}" if offset else "")
            + (kernel_work.within(*self.kernel[block]) if block in self.kernel else "")
            for symbol, image, offset, block in places
        ]

    def name_near(self, block: int, address: int) -> str | None:
        """As `names`, of an address in a block's image. Only symbols whose code ran are known."""
        image, own = int(self.image_id[block]), int(self.symbol_id[block])
        offset = (int(self.file_offset[block]) + address - int(self.pc[block])) % 2**64

        def holding(symbols: Ints) -> tuple[Ints, Array]:
            positions = np.array([offset, address % 2**64], np.uint64)
            within = positions[self._symbol_generated[symbols] * 1] - self.symbol_start[symbols]
            inside = within < self._symbol_size[symbols].clip(1)
            return symbols[inside], within[inside]

        found, within = holding(np.array([own] * (own != NO_SYMBOL), np.int64))
        if not len(found):
            found, within = holding(np.flatnonzero(self._symbol_images == image))
        if len(found):
            return self.symbols[int(found[-1])] + f"+{int(within[-1]):#x}" * bool(within[-1])
        return f"{self.unnamed(image)}+{offset:#x}" if own == NO_SYMBOL else None

    def first_images(self) -> Ints:
        """By block, the first image of its name and build: every process has an anonymous one."""
        firsts = np.zeros(max(self.images, default=0) + 1, np.int64)
        firsts[list(self._first_image)] = list(self._first_image.values())
        return firsts[self.image_id]

    def unnamed(self, image_id: int) -> str:
        """What code without a symbol is called: <libc.so.6>."""
        return f"<{self.images[image_id].rpartition('/')[2]}>"

    def first_image(self, image_id: int) -> int:
        return self._first_image[image_id]

    def symbol_offsets(self, first: int) -> list[int | None]:
        """The file offsets of the symbols from `first` on; None for generated code."""
        starts, generated = self.symbol_start[first:], self._symbol_generated[first:]
        return [None if g else s for s, g in zip(starts.tolist(), generated.tolist(), strict=True)]

    def block_modes(self, blocks: Ints) -> list[str]:
        firsts = np.searchsorted(self.instruction_block, blocks).tolist()
        return [
            self.modes[self.instruction_form[first]] if length else "kernel"
            for first, length in zip(firsts, self.instructions[blocks].tolist(), strict=True)
        ]

    def name_order(self, blocks: Ints) -> Ints:
        """Keys that sort blocks by name, with offsets as numbers."""
        symbols = self.symbol_id[blocks]
        entries = np.where(symbols == NO_SYMBOL, len(self.symbols) + self.image_id[blocks], symbols)
        return pair(self._name_ranks[entries], self._offsets(blocks).astype(np.uint32))

    def matching(self, text: str) -> Flags:
        """For each block, whether its name or image has `text`, or it is at that 0xADDRESS."""
        text = text.strip().casefold()
        if self._last_match is None or self._last_match[0] != text:
            self._last_match = (text, self._match(text))
        return self._last_match[1]

    def _match(self, text: str) -> Flags:
        found = self._named(text)
        if address := _ADDRESS.fullmatch(text):
            value = np.uint64(int(address[1] or "0", 16))
            inside = (self.pc <= value) & (value < self.pc + self.size_bytes.astype(np.uint64))
            found |= inside | _begins_with(self.pc, address[1].lstrip("0"))
        elif place := _PLACE.fullmatch(text):
            blocks = np.flatnonzero(self._named(place[1], at_end=True))
            found[blocks[_begins_with(self._offsets(blocks), place[2] or "")]] = True
        return found

    def _named(self, text: str, *, at_end: bool = False) -> Flags:
        def has(name: str) -> bool:
            return name.casefold().endswith(text) if at_end else text in name.casefold()

        # The extra entry is the one that NO_SYMBOL selects.
        by_symbol = np.array([*map(has, self.symbols), False])[self.symbol_id]
        images = [
            image for image, name in self.images.items() if has(self.unnamed(image)) or has(name)
        ]
        by_image = np.isin(self.image_id, images)
        if at_end:
            by_image &= self.symbol_id == NO_SYMBOL
        found: Flags = by_symbol | by_image
        return found

    def _offsets(self, blocks: Ints) -> Array:
        symbols = self.symbol_id[blocks]
        generated = np.append(self._symbol_generated, False)[symbols]
        positions = np.where(generated, self.pc[blocks], self.file_offset[blocks])
        offsets: Array = positions - np.append(self.symbol_start, np.uint64(0))[symbols]
        return offsets

    @cached_property
    def _symbol_images(self) -> Ints:
        return np.array(self.symbol_image, np.int64)

    @cached_property
    def _name_ranks(self) -> Ints:
        """Of the symbols, and after them the images."""
        images = [self.images.get(i, "") for i in range(max(self.images, default=-1) + 1)]
        names = [name.casefold() for name in self.symbols + images]
        return np.argsort(np.array(sorted(range(len(names)), key=names.__getitem__), np.int64))

    def _name_from(self, first: int) -> None:
        if self._namer is None:
            return
        unnamed = first + np.flatnonzero(self.symbol_id[first:] == NO_SYMBOL)
        new: list[tuple[int, Symbol]] = []
        for image in np.unique(self.image_id[unnamed]).tolist():
            blocks = unnamed[self.image_id[unnamed] == image]
            symbols = self._namer(image, self.file_offset[blocks].tolist())
            for block, symbol in zip(blocks.tolist(), symbols, strict=False):
                if symbol is None:
                    continue
                if (image, symbol) not in self._found:
                    self._found[image, symbol] = len(self.symbols) + len(new)
                    new.append((image, symbol))
                self.symbol_id[block] = self._found[image, symbol]
        self._add_symbols(
            read.Symbols(
                np.array([symbol.name for _, symbol in new], object),
                np.array([image for image, _ in new], np.int64),
                np.array([symbol.offset for _, symbol in new], np.uint64),
                np.array([symbol.size for _, symbol in new], np.uint64),
                np.zeros(len(new), np.bool_),
            )
        )

    def _add_symbols(self, symbols: read.Symbols) -> None:
        self.symbols += symbols.name.tolist()
        self.symbol_image += symbols.image_id.tolist()
        self.symbol_start = np.append(self.symbol_start, symbols.start)
        self._symbol_size = np.append(self._symbol_size, symbols.size)
        self._symbol_generated = np.append(self._symbol_generated, symbols.generated)
        self._last_match = None
        for stale in ("_name_ranks", "_symbol_images"):
            vars(self).pop(stale, None)

    def _add_blocks(self, blocks: read.Blocks, instructions: read.Instructions) -> None:
        if not len(blocks.pc):
            return
        for column, values in blocks._asdict().items():
            setattr(self, column, np.concatenate([getattr(self, column), values]))
        order = np.argsort(instructions.block_id, kind="stable")
        owners, forms = instructions.block_id[order], instructions.form_id[order]
        self.instruction_block = np.concatenate([self.instruction_block, owners])
        self.instruction_form = np.concatenate([self.instruction_form, forms])


def _begins_with(values: Array, digits: str) -> Flags:
    """Which values begin with these hexadecimal digits, as when they are still being typed."""
    if not digits:
        return np.ones(len(values), np.bool_)
    wanted = np.uint64(int(digits, 16))
    found: Flags = values == wanted
    if wanted:
        for shift in range(4, int(values.max(initial=0)).bit_length(), 4):
            found |= values >> np.uint64(shift) == wanted
    return found
