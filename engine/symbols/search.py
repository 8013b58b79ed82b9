"""Finds the files that hold an image's symbols and lines, and tells builds apart."""

import io
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.symbols.debuginfod.cache import Wish, cached
from blockwatt.engine.symbols.elf import DAMAGE, SHT_NOBITS, DebugLink, ElfFile, Segment, open_elf
from blockwatt.engine.symbols.file import digest

_DEBUG_FOLDER = "usr/lib/debug"
#: In a larger folder, the rest are found by name alone.
_MOST_SCANNED = 5000
_LARGEST_MINI_DEBUG_BYTES = 2**28


@dataclass(frozen=True)
class Build:
    """What is known of the image that ran."""

    #: The guest's path.
    name: str
    sha256: str | None = None
    build_id: str | None = None
    segments: tuple[Segment, ...] = ()
    debug_link: DebugLink | None = None
    #: Where the very file is, if it is still there.
    path: str | None = None
    #: Where it was then.
    ran_from: str | None = None


@dataclass(frozen=True)
class Found:
    path: str | None
    #: Why a file in one of the user's folders was turned down, if no other would do.
    refusal: str | None = None
    is_users: bool = False


def check_folders(folders: Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    checked = []
    for folder in [os.fspath(folder) for folder in folders]:
        path = os.path.abspath(os.path.expanduser(folder))
        if not folder or not os.path.isdir(path):
            why = "is a file; name its folder" if os.path.isfile(path) else "is no folder"
            raise BlockwattError(f"cannot look for symbols in {folder!r}: it {why}")
        if not os.access(path, os.X_OK):
            raise BlockwattError(f"cannot look for symbols in {folder!r}: permission denied")
        checked.append(path)
    return tuple(dict.fromkeys(checked))


class Search:
    """Looks in the user's folders, and then where GDB would."""

    def __init__(self, sysroot: str | None, folders: Iterable[str] = ()) -> None:
        self.sysroot = sysroot
        self.folders = tuple(folders)

    def find(self, build: Build, useful: Callable[[ElfFile], bool]) -> Found:
        """A file of this build that is `useful`."""
        refusal = None
        places = [(path, True) for path in self._in_folders(build)]
        for path, is_users in places + [(path, False) for path in self._usual(build)]:
            try:
                with open_elf(path) as elf:
                    if not useful(elf):
                        continue
                    problem = _difference(build, elf)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                problem = f"cannot be read ({error.strerror})" if error.errno else ""
            except DAMAGE:
                problem = "is damaged"
            if problem is None:
                return Found(path, None if is_users else refusal, is_users)
            if problem and is_users:
                refusal = refusal or f"{path} {problem}"
        return Found(None, refusal)

    def symbol_file(self, build: Build) -> Found:
        return self.find(build, lambda elf: elf.has_symbols)

    def _in_folders(self, build: Build) -> Iterator[str]:
        if build.build_id:
            yield from self._scanned.get(build.build_id, [])
        parent, name = os.path.split(os.path.normpath(f"/{build.name}").lstrip("/"))
        names = [name, f"{name}.debug", *_link_name(build)]
        if build.path:
            names.append(os.path.basename(os.path.realpath(build.path)))
        relative = [
            *_by_build_id(build),
            *(os.path.join(p, n) for p in (parent, "") for n in names),
        ]
        for folder in self.folders:
            for root in (folder, os.path.join(folder, _DEBUG_FOLDER)):
                yield from (os.path.join(root, path) for path in dict.fromkeys(relative))

    def _usual(self, build: Build) -> Iterator[str]:
        roots = [os.path.join(root, _DEBUG_FOLDER) for root in (self.sysroot or "/", "/")]
        yield from (os.path.join(root, path) for root in roots for path in _by_build_id(build))
        for name in _link_name(build):
            beside = os.path.dirname(os.path.realpath(build.ran_from or "/"))
            yield os.path.join(beside, name)
            yield os.path.join(beside, ".debug", name)
            parent = os.path.dirname(os.path.normpath(f"/{build.name}").lstrip("/"))
            yield os.path.join(roots[0], parent, name)
        yield from cached(Wish(build.build_id or ""))

    @cached_property
    def _scanned(self) -> dict[str, list[str]]:
        """The files right in the user's folders by build id, since they may be called anything."""
        paths: dict[str, list[str]] = {}
        for folder in self.folders:
            try:
                with os.scandir(folder) as entries:
                    listed = sorted(entry.path for entry in islice(entries, _MOST_SCANNED))
            except OSError:
                continue
            for path in listed:
                with suppress(OSError, *DAMAGE), open_elf(path) as elf:
                    if elf.build_id:
                        paths.setdefault(elf.build_id, []).append(path)
        return paths


def described(build: Build, elf: ElfFile) -> Build:
    return replace(
        build, build_id=elf.build_id, segments=elf.code_segments, debug_link=elf.debug_link
    )


def mini_debug(elf: ElfFile) -> ElfFile | None:
    """From .gnu_debugdata, where Fedora and Android keep the functions that are not exported."""
    if (section := elf.section(".gnu_debugdata")) is None:
        return None
    import lzma

    try:
        data = lzma.LZMADecompressor().decompress(elf.data(section), _LARGEST_MINI_DEBUG_BYTES)
    except lzma.LZMAError as error:
        raise ValueError(error) from None
    return ElfFile(io.BytesIO(data))


def _by_build_id(build: Build) -> list[str]:
    if not build.build_id or not build.build_id.isalnum():
        return []
    path = f".build-id/{build.build_id[:2]}/{build.build_id[2:]}"
    return [f"{path}.debug", path]


def _link_name(build: Build) -> list[str]:
    return [build.debug_link.name] if build.debug_link else []


def _difference(build: Build, elf: ElfFile) -> str | None:
    """None if the file is of this build; else the rest of a sentence that says why not."""
    other = f"is of another build than the {build.name} that ran"
    if build.build_id and elf.build_id:
        if build.build_id == elf.build_id:
            return None
        return f"{other} (build id {elf.build_id}, not {build.build_id})"
    if build.debug_link and build.debug_link.crc == _crc(elf):
        return None
    if build.sha256 == digest(elf.file):
        return None
    code = [s for s in elf.sections if s.is_code and s.kind != SHT_NOBITS]
    if build.path and code:
        with open_elf(build.path) as image:
            if all(image.at_address(s.address, s.size) == elf.data(s) for s in code):
                return None
        return f"{other} (its code differs)"
    if build.debug_link:
        return f"{other} (its checksum differs)"
    missing = "a build id" if build.path else "a build id, and the image has changed or gone"
    return f"cannot be matched to the {build.name} that ran: one of them lacks {missing}"


def _crc(elf: ElfFile) -> int:
    elf.file.seek(0)
    crc = 0
    while chunk := elf.file.read(1 << 20):
        crc = zlib.crc32(chunk, crc)
    return crc
