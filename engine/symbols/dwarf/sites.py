"""A unit's functions, and the copies of others that were inlined into them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from blockwatt.base.arrays import Ints
from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.dwarf.units import NO_PARENT, Attribute, Entry, Span, Unit
from blockwatt.engine.symbols.inlines import NO_SITE, Site

_SUBPROGRAM, _INLINED = 0x2E, 0x1D
#: From a copy to its function, and on to that one's declaration. Damage could make a ring.
_MOST_ORIGINS = 8


class Units(Protocol):
    """An entry may lean on one in another unit."""

    def holding(self, offset: int) -> Unit: ...

    def path(self, unit: Unit, number: int) -> str | None: ...


class UnitSites:
    """Decodes only the functions that are asked about, and adds their sites to `sites`."""

    def __init__(
        self, unit: Unit, units: Units, sites: list[Site], is_linked: Callable[[int], bool]
    ) -> None:
        self._unit, self._units, self._sites, self._is_linked = unit, units, sites, is_linked
        self._entries = unit.with_code((_SUBPROGRAM, _INLINED))
        #: By the entry of a function: itself, and then its copies of others.
        self._functions: dict[int, list[int]] = {}
        function_of: list[int] = []
        for index, (_, tag, parent) in enumerate(self._entries):
            is_own = tag == _SUBPROGRAM or parent == NO_PARENT
            function_of.append(index if is_own else function_of[parent])
            self._functions.setdefault(function_of[index], []).append(index)
        self._spans: dict[int, list[Span]] = {}
        self._ids: dict[int, int] = {}
        self._origins: dict[int, tuple[str, str | None, int]] = {}

    def find(self, addresses: Ints) -> Ints:
        """The innermost site of each; they are in order."""
        listed, found = addresses.tolist(), np.full(len(addresses), NO_PARENT)

        def within(index: int) -> Iterator[slice]:
            for start, end in self._spans_of(index):
                if (first := bisect_left(listed, start)) < (last := bisect_left(listed, end)):
                    yield slice(first, last)

        for function, members in self._functions.items():
            if any(within(function)):
                # A copy may stray outside its parent's code, so all of them are tried.
                for index in members:
                    for part in within(index):
                        found[part] = index
        indexes, which = np.unique(found, return_inverse=True)
        ids: Ints = np.array([*map(self._id, indexes.tolist())], np.int64)[which]
        return ids

    def _spans_of(self, index: int) -> list[Span]:
        if index not in self._spans:
            spans = self._unit.spans(self._unit.entry(self._entries[index][0]))
            self._spans[index] = [span for span in spans if self._is_linked(span[0])]
        return self._spans[index]

    def _id(self, index: int) -> int:
        new, at = [], index
        while at != NO_PARENT and at not in self._ids:
            new.append(at)
            at = NO_PARENT if at in self._functions else self._entries[at][2]
        parent, unit = self._ids.get(at, NO_SITE), self._unit
        for at in reversed(new):
            entry = unit.entry(self._entries[at][0])
            call = self._place(unit, entry, Attribute.CALL_FILE, Attribute.CALL_LINE)
            self._sites.append(Site(*self._function(self._entries[at][0], entry), parent, *call))
            parent = self._ids[at] = len(self._sites) - 1
        return parent

    def _function(self, offset: int, entry: Entry) -> tuple[str, str | None, int]:
        origin = self._unit.reference(entry, Attribute.ABSTRACT_ORIGIN) or offset
        if origin not in self._origins:
            linked = name = ""
            file, line = None, 0
            for unit, one in self._with_origins(origin):
                linked = linked or unit.text(one, Attribute.LINKAGE_NAME)
                linked = linked or unit.text(one, Attribute.MIPS_LINKAGE_NAME)
                name = name or unit.text(one, Attribute.NAME)
                declared = self._place(unit, one, Attribute.DECL_FILE, Attribute.DECL_LINE)
                file, line = file or declared[0], line or declared[1]
            self._origins[origin] = demangle(linked or name), file, line
        return self._origins[origin]

    def _with_origins(self, offset: int) -> Iterator[tuple[Unit, Entry]]:
        for _ in range(_MOST_ORIGINS):
            unit = self._units.holding(offset)
            yield unit, (entry := unit.entry(offset))
            names = Attribute.ABSTRACT_ORIGIN, Attribute.SPECIFICATION
            if not (offset := next(filter(None, (unit.reference(entry, n) for n in names)), 0)):
                return

    def _place(
        self, unit: Unit, entry: Entry, file: Attribute, line: Attribute
    ) -> tuple[str | None, int]:
        path = self._units.path(unit, unit.number(entry, file)) if file in entry else None
        return path, unit.number(entry, line)
