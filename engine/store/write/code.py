"""Turns images and blocks into rows: decoded, named and priced."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from blockwatt.costs.devices.kernel_work import description, function_name
from blockwatt.costs.isa.decode import decode
from blockwatt.costs.isa.forms import parse_form
from blockwatt.engine.protocol import Block, Interpreter, JitSymbols, Note, Place
from blockwatt.engine.store.database import Statement, append_columns, append_rows, objects
from blockwatt.engine.store.types import Columns
from blockwatt.engine.store.write import prices
from blockwatt.engine.store.write.generated import GeneratedCode
from blockwatt.engine.store.write.images import ImageTable
from blockwatt.engine.symbols.table import Symbol

_NO_SYMBOL = -1


@dataclass
class _Decoded:
    """The blocks that await a commit, and the form and offset of each of their instructions."""

    blocks: list[Block] = field(default_factory=list)
    symbol_ids: list[int] = field(default_factory=list)
    disassembly: list[str] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    forms: list[int] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    kernel: list[dict[str, Any]] = field(default_factory=list)
    interpreted: list[dict[str, Any]] = field(default_factory=list)


class CodeTables:
    def __init__(self, sysroot: str | None = None, symbol_folders: Sequence[str] = ()) -> None:
        self.images = ImageTable(sysroot, symbol_folders)
        self._jit: defaultdict[int, GeneratedCode] = defaultdict(GeneratedCode)
        self._form_ids: dict[str, int] = {}
        self._written_forms = 0
        self._symbol_ids: dict[tuple[int, Symbol], int] = {}
        self._new_symbols: list[dict[str, Any]] = []
        self._new_interpreters: list[dict[str, Any]] = []
        self._new_lines: list[dict[str, Any]] = []
        self._new = _Decoded()
        self._renamed: dict[int, int] = {}

    @property
    def waiting_blocks(self) -> int:
        return len(self._new.blocks)

    def take_downloaded(self) -> list[Note]:
        """Names earlier blocks from the symbols that have arrived since."""
        for block, symbol in self.images.take_downloaded():
            self._renamed[block.block_id] = self._symbol_id(block.image_id, symbol, False)
        return [Note("symbols", text) for text in self.images.downloads.take_notes()]

    def add_blocks(self, blocks: list[Block]) -> None:
        """They are decoded at once, while the guest runs, so that little is left for the end."""
        form_ids, new, tables = self._form_ids, self._new, self.images.symbols
        self.images.add_blocks(blocks)
        for block in blocks:
            if block.mode == "kernel":
                self._add_kernel_block(block)
                continue
            if block.mode == "interpreted":
                self._add_interpreted_block(block)
                continue
            new.blocks.append(block)
            pc = block.pc
            decoded = decode(block.mode, block.code, pc, block.it_state, block.instructions)
            new.disassembly.append("\n".join([one.text for one in decoded]))
            new.lengths.append(len(decoded))
            new.forms += [form_ids.setdefault(one.form, len(form_ids)) for one in decoded]
            new.offsets += [one.pc - pc for one in decoded]
            if table := tables.get(block.image_id):
                symbol_id = self._symbol_id(block.image_id, table.find(block.offset), False)
            else:
                symbol = self._jit[block.image_id].add_block(block)
                symbol_id = self._symbol_id(block.image_id, symbol, True)
            new.symbol_ids.append(symbol_id)

    def _add_kernel_block(self, block: Block) -> None:
        new, (name, work) = self._new, block.code.decode().split(":")
        call = name or None
        new.blocks.append(block._replace(code=b""))
        new.disassembly.append(description(call, work))
        new.lengths.append(0)
        symbol = Symbol(function_name(call, work), 0, 0)
        new.symbol_ids.append(self._symbol_id(block.image_id, symbol, False))
        new.kernel.append({"block_id": block.block_id, "syscall": call, "work": work})

    def _add_interpreted_block(self, block: Block) -> None:
        new, (name, file) = self._new, block.code.decode().split("\0", 1)
        new.blocks.append(block._replace(code=b""))
        new.disassembly.append("")
        new.lengths.append(0)
        # In its own file, its line tells it from others of its name. Among generated code, it is
        # one function with what was compiled from it.
        generated = self.images.names[block.image_id] != file
        symbol = Symbol(name, 0 if generated else block.offset, 0)
        new.symbol_ids.append(self._symbol_id(block.image_id, symbol, generated))
        line = block.pc or block.offset
        new.interpreted.append({"block_id": block.block_id, "file": file, "line": line})

    def add_interpreter(self, message: Interpreter) -> None:
        self._new_interpreters.append(message._asdict())

    def add_jit_symbols(self, message: JitSymbols) -> None:
        for block_id, symbol in self._jit[message.image_id].add_symbols(message).items():
            self._renamed[block_id] = self._symbol_id(message.image_id, symbol, True)

    def describe(self, place: Place) -> tuple[str | None, str | None]:
        """The image and the symbol+offset of an instruction, as far as they are known."""
        if place.image_id is None or place.image_id not in self.images.names:
            return None, None
        table = self.images.symbols.get(place.image_id)
        position = place.offset if table else place.pc
        symbol = (table or self._jit[place.image_id].table).find(position)
        image = self.images.names[place.image_id]
        if symbol is None:
            return image, None
        distance = position - symbol.offset
        return image, f"{symbol.name}+{distance:#x}" if distance else symbol.name

    def take_changes(self, pricer: prices.PriceMaker) -> list[Statement]:
        changes = self._block_changes(pricer) if self._new.blocks else []
        changes += self.images.take_changes()
        if self._new_symbols:
            changes.append(append_rows("symbols", self._new_symbols))
        if self._new_interpreters:
            changes.append(append_rows("interpreters", self._new_interpreters))
            self._new_interpreters = []
        if self._new_lines:
            changes.append(append_rows("generated_lines", self._new_lines))
            self._new_lines = []
        if self._renamed:
            sql = (
                "UPDATE _raw.blocks SET symbol_id = batch.symbol_id FROM batch "
                "WHERE blocks.block_id = batch.block_id"
            )
            ids, symbol_ids = np.array(list(self._renamed.items())).T.copy()
            changes.append(Statement(sql, batch={"block_id": ids, "symbol_id": symbol_ids}))
        self._new_symbols, self._renamed = [], {}
        return changes

    def _symbol_id(self, image_id: int, symbol: Symbol | None, generated: bool) -> int:
        if symbol is None:
            return _NO_SYMBOL
        symbol_id = self._symbol_ids.get((image_id, symbol))
        if symbol_id is None:
            symbol_id = self._symbol_ids[image_id, symbol] = len(self._symbol_ids)
            self._new_symbols.append(
                {
                    "symbol_id": symbol_id,
                    "image_id": image_id,
                    "name": symbol.name,
                    "file_offset": symbol.offset,
                    "size": symbol.size,
                    "generated": generated,
                }
            )
            if generated:
                self._new_lines += self._jit[image_id].line_rows(symbol, symbol_id)
        return symbol_id

    def _block_changes(self, pricer: prices.PriceMaker) -> list[Statement]:
        new, self._new = self._new, _Decoded()
        ids, images, offsets, pcs, modes, lengths, codes, it_states = zip(*new.blocks, strict=True)
        blocks: Columns = {
            "block_id": np.array(ids),
            "image_id": np.array(images),
            "file_offset": np.array(offsets, np.uint64),
            "pc": np.array(pcs, np.uint64),
            "mode": objects(modes),
            "it_state": np.array(it_states),
            "instructions": np.array(lengths),
            "code": objects(codes),
            "disassembly": objects(new.disassembly),
            "symbol_id": np.array(new.symbol_ids),
        }
        counts, form_ids = np.array(new.lengths), np.array(new.forms, np.int32)
        owners = np.repeat(ids, counts)
        instructions: Columns = {
            "block_id": owners,
            "line": np.arange(1, len(owners) + 1) - np.repeat(counts.cumsum() - counts, counts),
            "byte_offset": np.array(new.offsets, np.int32),
            "form_id": form_ids,
        }
        forms = list(self._form_ids)
        guess = pricer.block_prices(forms, range(ids[0], ids[-1] + 1), owners, form_ids)
        return [
            append_columns("blocks", blocks, symbol_id=_NO_SYMBOL),
            append_columns("instructions", instructions),
            prices.append("block_prices", guess),
            *self._form_changes(forms, pricer),
            *([append_rows("kernel_blocks", new.kernel)] if new.kernel else []),
            *([append_rows("interpreted_blocks", new.interpreted)] if new.interpreted else []),
        ]

    def _form_changes(self, forms: list[str], pricer: prices.PriceMaker) -> list[Statement]:
        first, self._written_forms = self._written_forms, len(forms)
        rows = []
        for form_id, name in enumerate(forms[first:], first):
            mode, mnemonic, _ = parse_form(name)
            rows.append({"form_id": form_id, "mode": mode, "name": name, "mnemonic": mnemonic})
        categories = prices.append("form_categories", pricer.form_categories(forms, first))
        return [append_rows("forms", rows), categories] if rows else []
