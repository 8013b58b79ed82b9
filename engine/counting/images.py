"""Gives ids to the files and the anonymous memory that code runs from."""

import os
import zlib
from collections.abc import Hashable, Mapping
from typing import NamedTuple, Protocol

from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.engine import protocol
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.counting.watched import Marks, Watched, no_marks
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.symbols.contents import Member
from blockwatt.engine.symbols.excerpt import excerpt_of
from blockwatt.engine.symbols.file import part_of

ANONYMOUS = "[anon]"
_DELETED = " (deleted)"


class Origin(NamedTuple):
    """Where the code of one mapping came from."""

    name: str
    #: With the name, it tells one image from another. Of a file, it is a `Member`.
    identity: Hashable
    #: Of a file: the host's descriptor, and what turns an address into an offset.
    host_fd: int | None = None
    shift: int = 0

    @property
    def path(self) -> str:
        """For `open_elf`. It holds while the file is mapped, whatever becomes of its name."""
        offset = self.identity.offset if isinstance(self.identity, Member) else 0
        return f"/proc/self/fd/{self.host_fd}" + (f"!{offset:#x}" if offset else "")


class Space(Protocol):
    """An address space."""

    #: That of its anonymous memory.
    identity: Hashable

    def origin(self, pc: int) -> Origin | None: ...

    def forget_code(self, pc: int) -> None:
        """Has the code of the file that is mapped there translated anew."""


class Image(NamedTuple):
    image_id: int
    marks: Marks


class Images:
    def __init__(
        self, options: GuestOptions, journal: Journal, triggers: Mapping[str, int] | None
    ) -> None:
        """`triggers` says what the calls of some functions set off; None if none are followed."""
        self.watched = Watched(options, triggers or {})
        self.file_names: set[str] = set()
        self._follows_calls = triggers is not None
        self._journal = journal
        self._known: dict[tuple[str, Hashable], Image] = {}
        #: A file that was touched or written anew is the same image if its contents are.
        self._files: dict[Hashable, Image] = {}
        self._count = 0

    def of(self, origin: Origin) -> Image:
        key = origin.name, origin.identity
        if key not in self._known:
            if origin.host_fd is not None and isinstance(origin.identity, Member):
                self._known[key] = self._of_file(origin, origin.host_fd, origin.identity)
            else:
                self._known[key] = Image(self._announce(origin).image_id, no_marks())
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

    def _of_file(self, origin: Origin, fd: int, member: Member) -> Image:
        """It is read here and now: by the time that the recorder hears of it, it may be another."""
        # The descriptor's own link still leads to a file that was renamed since.
        path = os.readlink(f"/proc/self/fd/{fd}")
        path = (path if os.path.lexists(path) else path.removesuffix(_DELETED)) + member.suffix
        excerpt = excerpt_of(part_of(fd, member.offset, member.size))
        contents = excerpt and (excerpt.sha256, *map(zlib.crc32, excerpt.pieces.values()))
        if (key := (origin.name, path, contents)) not in self._files:
            self.file_names.add(origin.name)
            image = self._announce(origin, path, excerpt)
            marks = self.watched.marks(image, origin.path) if self._follows_calls else no_marks()
            self._files[key] = Image(image.image_id, marks)
        return self._files[key]

    def _announce(
        self, origin: Origin, path: str | None = None, excerpt: protocol.Excerpt | None = None
    ) -> protocol.Image:
        image = protocol.Image(self._count, readable(origin.name), path, excerpt)
        self._count += 1
        self._journal.emit(image)
        return image
