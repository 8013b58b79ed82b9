"""Copies what names an image's code out of its file, which may be gone before anyone reads it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from blockwatt.engine.protocol import Excerpt
from blockwatt.engine.symbols.elf import (
    DAMAGE,
    SHT_DYNSYM,
    SHT_REL,
    SHT_RELA,
    SHT_SYMTAB,
    ElfFile,
    Section,
    is_elf,
)
from blockwatt.engine.symbols.file import digest, made_of
from blockwatt.engine.symbols.go.table import go_table
from blockwatt.engine.symbols.isas import STUB_SECTIONS

_NAMING_SECTIONS = (*STUB_SECTIONS, ".got", ".got.plt", ".gnu_debuglink", ".gnu_debugdata")


def excerpt_of(file: BinaryIO) -> Excerpt | None:
    """None unless it is an ELF file. Of a damaged one, as much as shows that."""
    if not is_elf(file):
        return None
    pieces: dict[int, bytes] = {}

    def read(offset: int, size: int) -> bytes:
        file.seek(offset)
        data = file.read(size)
        pieces[offset] = max(pieces.get(offset, b""), data, key=len)
        return data

    size, build_id = file.seek(0, 2), None
    with suppress(OSError, *DAMAGE):
        elf = ElfFile(made_of(size, read))
        build_id, _ = elf.build_id, elf.program_headers
        for section in _naming(elf):
            elf.read(section.offset, section.size)
        if go := go_table(elf):
            _ = go.functions, go.names
    # A large file takes long to hash, so that can wait where a build id will recognise it.
    return Excerpt(size, pieces, None if build_id else digest(file))


def elf_of(excerpt: Excerpt) -> ElfFile:
    def read(offset: int, size: int) -> bytes:
        parts = (
            piece[offset - start : offset - start + size]
            for start, piece in excerpt.pieces.items()
            if start <= offset
        )
        return max(parts, key=len)

    return ElfFile(made_of(excerpt.size, read))


def _naming(elf: ElfFile) -> Iterator[Section]:
    for section in elf.sections:
        if section.kind in (SHT_SYMTAB, SHT_DYNSYM):
            yield from (section, elf.sections[section.link])
        elif section.kind in (SHT_REL, SHT_RELA) and section.address:
            yield section
    yield from filter(None, map(elf.section, _NAMING_SECTIONS))
