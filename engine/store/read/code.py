"""Reads images, symbols, blocks and instructions. Ids count up from 0, and `first` is an id."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from blockwatt.base.arrays import Array, rows_of
from blockwatt.engine.store.read.shapes import NONE, by_column, by_row, listed
from blockwatt.engine.store.types import Columns, Query
from blockwatt.engine.store.views import BLOCK_FUNCTIONS

_RELATIVE = re.compile(r"\[rip ([+-]) (\w+)]")

#: By block id: its system call, if any, and its work.
KernelBlocks = dict[int, tuple[str | None, str]]


class Image(NamedTuple):
    image_id: int
    name: str
    #: The rest is empty for anonymous memory.
    host_path: str
    sha256: str
    build_id: str
    #: The file offset, address and size of each executable segment.
    segments: list[tuple[int, int, int]]


class Symbols(NamedTuple):
    name: Array
    image_id: Array
    #: An address if a runtime generated the symbol, or else a file offset.
    start: Array
    size: Array
    generated: Array


class Forms(NamedTuple):
    name: Array
    mnemonic: Array
    mode: Array


class Blocks(NamedTuple):
    pc: Array
    file_offset: Array
    size_bytes: Array
    instructions: Array
    image_id: Array
    symbol_id: Array


class Instructions(NamedTuple):
    block_id: Array
    form_id: Array


class BlockSymbols(NamedTuple):
    block_id: Array
    symbol_id: Array


class Listing(NamedTuple):
    """A block's bytes, and the offset, form id and text of each of its instructions."""

    code: bytes
    offsets: list[int]
    forms: Array
    texts: list[str]


class Known(NamedTuple):
    """How many of each a reader has already."""

    images: int
    symbols: int
    forms: int
    blocks: int


class NewCode(NamedTuple):
    #: All of them, if any is new.
    images: list[Image]
    symbols: Symbols
    forms: Forms
    blocks: Blocks
    instructions: Instructions
    #: Known blocks with a new symbol: a runtime names its code some time after it has first run.
    renamed: BlockSymbols
    kernel: KernelBlocks


def new_code(known: Known) -> Query[NewCode]:
    images = by_row(
        _image,
        "SELECT image_id, name, coalesce(host_path, ''), coalesce(sha256, ''), "
        "coalesce(build_id, ''), coalesce(array_to_string(code_segments, ' '), '') "
        f"FROM _raw.images WHERE (SELECT count(*) FROM _raw.images) > {known.images:d} ORDER BY 1",
    )
    symbols = by_column(
        Symbols,
        "SELECT name, image_id, file_offset, size, generated FROM _raw.symbols "
        f"WHERE symbol_id >= {known.symbols:d} ORDER BY symbol_id",
    )
    renamed = by_column(
        BlockSymbols,
        f"SELECT block_id, symbol_id FROM _raw.blocks WHERE block_id < {known.blocks:d} "
        f"AND symbol_id >= {known.symbols:d}",
    )
    code: list[Query[Any]] = [forms(known.forms), blocks(known.blocks), instructions(known.blocks)]
    parts = [images, symbols, *code, renamed, kernel_blocks(known.blocks)]
    return Query(
        lambda *results: NewCode(*(part.build(r) for part, r in zip(parts, results, strict=True))),
        *(sql for part in parts for sql in part.sql),
    )


def _image(image_id: int, name: str, path: str, sha256: str, build_id: str, text: str) -> Image:
    values = iter(map(int, text.split()))
    segments = list(zip(values, values, values, strict=False))
    return Image(image_id, name, path, sha256, build_id, segments)


def forms(first: int = 0) -> Query[Forms]:
    return by_column(
        Forms,
        f"SELECT name, mnemonic, mode FROM _raw.forms WHERE form_id >= {first:d} ORDER BY form_id",
    )


def blocks(first: int = 0) -> Query[Blocks]:
    return by_column(
        Blocks,
        "SELECT pc, file_offset, octet_length(code), instructions, image_id, "
        f"coalesce(symbol_id, {NONE}) FROM _raw.blocks WHERE block_id >= {first:d} "
        "ORDER BY block_id",
    )


def instructions(first_block: int = 0) -> Query[Instructions]:
    """In order of block, and of their place in it."""
    return by_column(
        Instructions,
        f"SELECT block_id, form_id FROM _raw.instructions WHERE block_id >= {first_block:d}",
    )


def kernel_blocks(first: int = 0, end: int = 2**31) -> Query[KernelBlocks]:
    return Query(
        lambda result: {block: (call or None, work) for block, call, work in rows_of(result)},
        "SELECT block_id, coalesce(syscall, '') AS syscall, work FROM _raw.kernel_blocks "
        f"WHERE block_id >= {first:d} AND block_id < {end:d} ORDER BY block_id",
    )


def byte_offsets(block_ids: range) -> Query[Array]:
    """Of each instruction in its block, in the order of `instructions`."""
    return by_column(
        lambda offsets: offsets,
        f"SELECT byte_offset FROM _raw.instructions WHERE block_id >= {block_ids.start} "
        f"AND block_id < {block_ids.stop} ORDER BY block_id, line",
    )


def block_functions() -> Query[Array]:
    """By block id, the `function_id` that the views give it."""
    return by_column(
        lambda ids: ids, f"SELECT function_id FROM ({BLOCK_FUNCTIONS}) ORDER BY block_id"
    )


def disassembly(block_ids: Iterable[int]) -> Query[dict[int, str]]:
    """By block id, a line for each instruction. An operand relative to x86's `rip` is given as
    its address, so that the same variable has the same text everywhere."""

    def build(blocks: Columns, relative: Columns) -> dict[int, str]:
        offsets = defaultdict(list)
        for block_id, offset in rows_of(relative):
            offsets[block_id].append(offset)
        found = {}
        for block_id, text, pc, size in rows_of(blocks):
            if block_id in offsets:
                ends = (pc + offset for offset in (*offsets[block_id][1:], size))
                text = "\n".join(map(_absolute, text.split("\n"), ends))
            found[block_id] = text
        return found

    chosen = f"_raw.blocks WHERE block_id IN {listed(block_ids)}"
    return Query(
        build,
        f"SELECT block_id, disassembly, pc, octet_length(code) FROM {chosen}",
        f"""SELECT block_id, byte_offset FROM _raw.instructions
            WHERE block_id IN (SELECT block_id FROM {chosen} AND contains(disassembly, '[rip '))
            ORDER BY ALL""",
    )


def _absolute(line: str, end: int) -> str:
    return _RELATIVE.sub(lambda found: f"[{end + int(found[1] + found[2], 0):#x}]", line)


def listing(block_id: int) -> Query[Listing]:
    def build(block: Columns, each: Columns) -> Listing:
        ((digits, text),) = rows_of(block)
        offsets, form_ids = each.values()
        return Listing(bytes.fromhex(digits), offsets.tolist(), form_ids, text.split("\n"))

    where = f"WHERE block_id = {block_id:d}"
    return Query(
        build,
        f"SELECT hex(code), disassembly FROM _raw.blocks {where}",
        f"SELECT byte_offset, form_id FROM _raw.instructions {where} ORDER BY 1",
    )
