"""A unit of `.debug_info`: what one source file was compiled to, as a tree of entries."""

from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from blockwatt.engine.symbols.dwarf.forms import (
    ADDRESS_INDEXES,
    REFERENCES,
    STRING_INDEXES,
    Cursor,
    Form,
    Sections,
    Value,
    fixed_sizes,
    text,
)

NO_PARENT = -1
Span = tuple[int, int]


class Attribute(IntEnum):
    NAME = 0x03
    STMT_LIST = 0x10
    LOW_PC = 0x11
    HIGH_PC = 0x12
    COMP_DIR = 0x1B
    ABSTRACT_ORIGIN = 0x31
    DECL_FILE = 0x3A
    DECL_LINE = 0x3B
    SPECIFICATION = 0x47
    RANGES = 0x55
    CALL_FILE = 0x58
    CALL_LINE = 0x59
    LINKAGE_NAME = 0x6E
    STR_OFFSETS_BASE = 0x72
    ADDR_BASE = 0x73
    RNGLISTS_BASE = 0x74
    MIPS_LINKAGE_NAME = 0x2007


class _Range(IntEnum):
    """The entries of `.debug_rnglists`."""

    END, BASE_INDEX, INDEXES, INDEX_LENGTH, OFFSETS, BASE, ADDRESSES, ADDRESS_LENGTH = range(8)


#: By the type of a version 5 unit, the signatures and offsets that its header ends with.
_EXTRAS = {2: (1, 1), 4: (1, 0), 5: (1, 0), 6: (1, 1)}

#: The form and value of each attribute.
Entry = dict[int, tuple[int, Value]]


class _Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    #: Attribute, form, and the value if it is implicit.
    attributes: list[tuple[int, int, int]]


def unit_offsets(info: bytes) -> Iterator[int]:
    at = 0
    while at < len(info):
        yield at
        at = Cursor(info, at).header().end


class Unit:
    def __init__(self, sections: Sections, offset: int) -> None:
        self.sections, self.offset = sections, offset
        self._info = sections["info"]
        cursor = Cursor(self._info, offset)
        self._header = header = cursor.header()
        self.end = header.end
        if header.version >= 5:
            signatures, offsets = _EXTRAS.get(cursor.fixed(1), (0, 0))
            self.address_size, table = cursor.fixed(1), cursor.fixed(header.offset_size)
            cursor.at += 8 * signatures + header.offset_size * offsets
        else:
            table, self.address_size = cursor.fixed(header.offset_size), cursor.fixed(1)
        if self.address_size not in (4, 8):
            raise ValueError("a unit has addresses of no known size")
        self._first = cursor.at
        self._sizes = fixed_sizes(header, self.address_size)
        self._unread = _abbreviations(Cursor(sections["abbrev"], table))
        self._abbreviations: dict[int, _Abbreviation] = {}

    @cached_property
    def top(self) -> Entry:
        return self.entry(self._first)

    def entry(self, offset: int) -> Entry:
        cursor, sizes = Cursor(self._info, offset), self._sizes
        return {
            name: (form, implicit if form == Form.IMPLICIT_CONST else cursor.value(form, sizes))
            for name, form, implicit in self._abbreviation(cursor.number()).attributes
        }

    def with_code(self, tags: Collection[int]) -> list[tuple[int, int, int]]:
        """The entries of those tags that have addresses, parents first. Each has its offset, its
        tag, and the place in this list of the nearest one above it."""
        found: list[tuple[int, int, int]] = []
        plans: dict[int, tuple[int, bool, list[tuple[int, int]], int]] = {}
        info, sizes, cursor = self._info, self._sizes, Cursor(self._info)
        at, end, above = self._first, self.end, [NO_PARENT]
        while at < end:
            start, code = at, info[at]
            at += 1
            if not code:
                above[1:] = above[1:-1]
                continue
            if code > 127:
                cursor.at = start
                code, at = cursor.number(), cursor.at
            if code not in plans:
                plans[code] = self._plan(self._abbreviation(code), tags)
            tag, has_children, varying, rest = plans[code]
            for before, form in varying:
                cursor.at = at + before
                cursor.value(form, sizes)
                at = cursor.at
            at += rest
            if tag:
                found.append((start, tag, above[-1]))
            if has_children:
                above.append(len(found) - 1 if tag else above[-1])
        return found

    def number(self, entry: Entry, name: Attribute) -> int:
        return int(entry[name][1]) if name in entry else 0

    def text(self, entry: Entry, name: Attribute) -> str:
        form, value = entry.get(name, (Form.STRING, b""))
        if form in STRING_INDEXES:
            size = self._header.offset_size
            value = self._indexed("str_offsets", Attribute.STR_OFFSETS_BASE, int(value), size)
            form = Form.STRP
        return text(self.sections, form, value)

    def reference(self, entry: Entry, name: Attribute) -> int | None:
        """The offset of the entry that it names, if that is in this file."""
        form, value = entry.get(name, (0, 0))
        if form in REFERENCES:
            return self.offset + int(value)
        return int(value) if form == Form.REF_ADDR else None

    def spans(self, entry: Entry) -> list[Span]:
        """The start and end of each stretch of its code."""
        if Attribute.HIGH_PC in entry:
            low, (form, value) = self._address(*entry[Attribute.LOW_PC]), entry[Attribute.HIGH_PC]
            is_address = form == Form.ADDRESS or form in ADDRESS_INDEXES
            return [(low, self._address(form, value) if is_address else low + int(value))]
        if Attribute.RANGES not in entry:
            return []
        form, offset = entry[Attribute.RANGES][0], self.number(entry, Attribute.RANGES)
        base = self._address(*self.top.get(Attribute.LOW_PC, (Form.ADDRESS, 0)))
        if self._header.version < 5:
            return [*self._old_ranges(Cursor(self.sections["ranges"], offset), base)]
        if form == Form.RNGLISTX:
            size = self._header.offset_size
            offset = self._indexed("rnglists", Attribute.RNGLISTS_BASE, offset, size)
            offset += self.number(self.top, Attribute.RNGLISTS_BASE)
        return [*self._ranges(Cursor(self.sections["rnglists"], offset), base)]

    def _abbreviation(self, code: int) -> _Abbreviation:
        """Read no further than is needed: of most units, only the top entry is."""
        while code not in self._abbreviations:
            if (following := next(self._unread, None)) is None:
                raise ValueError("an entry is of no known kind")
            self._abbreviations[following[0]] = following[1]
        return self._abbreviations[code]

    def _plan(
        self, kind: _Abbreviation, tags: Collection[int]
    ) -> tuple[int, bool, list[tuple[int, int]], int]:
        """How to pass such an entry: the bytes before each form of varying size, and the rest."""
        varying, size, has_code = [], 0, False
        for name, form, _ in kind.attributes:
            has_code |= name in (Attribute.HIGH_PC, Attribute.RANGES)
            if form in self._sizes:
                size += self._sizes[form]
            else:
                varying.append((size, form))
                size = 0
        return kind.tag * (has_code and kind.tag in tags), kind.has_children, varying, size

    def _indexed(self, section: str, base: Attribute, index: int, size: int) -> int:
        at = self.number(self.top, base) + index * size
        return Cursor(self.sections[section], at).fixed(size)

    def _address(self, form: int, value: Value) -> int:
        return self._listed_address(int(value)) if form in ADDRESS_INDEXES else int(value)

    def _listed_address(self, index: int) -> int:
        return self._indexed("addr", Attribute.ADDR_BASE, index, self.address_size)

    def _old_ranges(self, cursor: Cursor, base: int) -> Iterator[Span]:
        size = self.address_size
        while any(span := (cursor.fixed(size), cursor.fixed(size))):
            if span[0] == 256**size - 1:
                base = span[1]
            else:
                yield base + span[0], base + span[1]

    def _ranges(self, cursor: Cursor, base: int) -> Iterator[Span]:
        size, listed = self.address_size, self._listed_address
        while kind := _Range(cursor.fixed(1)):
            match kind:
                case _Range.BASE_INDEX:
                    base = listed(cursor.number())
                case _Range.BASE:
                    base = cursor.fixed(size)
                case _Range.OFFSETS:
                    yield base + cursor.number(), base + cursor.number()
                case _Range.INDEXES:
                    yield listed(cursor.number()), listed(cursor.number())
                case _Range.ADDRESSES:
                    yield cursor.fixed(size), cursor.fixed(size)
                case _Range.INDEX_LENGTH:
                    yield (start := listed(cursor.number())), start + cursor.number()
                case _Range.ADDRESS_LENGTH:
                    yield (start := cursor.fixed(size)), start + cursor.number()


def _abbreviations(cursor: Cursor) -> Iterator[tuple[int, _Abbreviation]]:
    while code := cursor.number():
        kind = _Abbreviation(cursor.number(), bool(cursor.fixed(1)), [])
        while any(pair := (cursor.number(), cursor.number())):
            implicit = cursor.number(signed=True) if pair[1] == Form.IMPLICIT_CONST else 0
            kind.attributes.append((*pair, implicit))
        yield code, kind
