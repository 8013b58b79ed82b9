"""Gives ids to the files and the anonymous memory that code runs from."""

import os
from collections.abc import Hashable, Mapping
from typing import NamedTuple, Protocol

from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.engine import protocol
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.cpu.stops import Watch
from blockwatt.engine.symbols.elf import DAMAGE, open_elf
from blockwatt.engine.symbols.entries import Entries

ANONYMOUS = "[anon]"


class Origin(NamedTuple):
    """Where the code of one mapping came from."""

    name: str
    #: With the name, it tells one image from another.
    identity: Hashable
    #: Of a file: the host's descriptor, and what turns an address into an offset.
    host_fd: int | None = None
    shift: int = 0


class Space(Protocol):
    """An address space."""

    #: That of its anonymous memory.
    identity: Hashable

    def origin(self, pc: int) -> Origin | None: ...


class Image(NamedTuple):
    image_id: int
    #: These three are by offset: a `Role`, the watched names, and what a call there sets off.
    roles: Mapping[int, int] = {}
    names: Mapping[int, set[str]] = {}
    watches: Mapping[int, int] = {}


class Images:
    def __init__(self, journal: Journal, triggers: Mapping[str, int] | None) -> None:
        """`triggers` says what the calls of some functions set off; None if none are followed."""
        #: The watched names that some image has.
        self.found_names: set[str] = set()
        self.file_names: set[str] = set()
        self._triggers = triggers
        self._journal = journal
        self._known: dict[tuple[str, Hashable], Image] = {}

    def of(self, origin: Origin) -> Image:
        key = origin.name, origin.identity
        if key not in self._known:
            self._known[key] = self._new(len(self._known), origin)
        return self._known[key]

    def anonymous(self, space: Space) -> Image | None:
        """If any of that space's has run."""
        return self._known.get((ANONYMOUS, space.identity))

    def kernel(self) -> Image:
        return self.of(Origin(KERNEL, None))

    def place(self, space: Space, pc: int) -> protocol.Place:
        if origin := space.origin(pc):
            return protocol.Place(pc, self.of(origin).image_id, pc + origin.shift)
        return protocol.Place(pc, None, pc)

    def _new(self, image_id: int, origin: Origin) -> Image:
        # The descriptor's own link still leads to a file that was renamed since.
        link = None if origin.host_fd is None else f"/proc/self/fd/{origin.host_fd}"
        self._journal.emit(
            protocol.Image(image_id, readable(origin.name), link and os.readlink(link))
        )
        if link:
            self.file_names.add(origin.name)
        if link is None or self._triggers is None:
            return Image(image_id)
        try:
            with open_elf(link) as elf:
                entries = Entries(elf)
        except (OSError, *DAMAGE):
            return Image(image_id)
        named: dict[int, set[str]] = {}
        watches = {}
        for match in entries.find(self._triggers):
            if match.is_full or self._triggers[match.name] == Watch.CALL:
                named.setdefault(match.offsets[0], set()).add(match.name)
        for offset, names in named.items():
            self.found_names |= names
            bits = [self._triggers[name] for name in names]
            # Aliases may disagree on how the arguments come; any one of them is right.
            watches[offset] = max(bits) | any(one & Watch.CALL for one in bits)
        return Image(image_id, entries.roles, named, watches)
