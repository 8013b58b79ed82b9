"""Files inside other files: `app.apk!/lib/libx.so`, or by their offset, `bundle!0x3000`."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

from blockwatt.engine.symbols.file import open_regular, part_of

_SUFFIX = re.compile(r"!(?=/|0x[0-9a-f]+$)")
#: A zip entry's own header, which ends in the lengths of two fields that follow it.
_ZIP_HEADER = struct.Struct("<26xHH")
_MALFORMED = OSError, EOFError, OverflowError, ValueError, NotImplementedError, struct.error


class Entry(NamedTuple):
    #: What follows the archive's path.
    suffix: str
    offset: int
    size: int


def entry_at(archive: BinaryIO, offset: int) -> Entry:
    """Without a name, it reaches to the archive's end."""
    nameless = Entry(f"!{offset:#x}", offset, archive.seek(0, os.SEEK_END) - offset)
    return next((entry for entry in _entries(archive) if entry.offset == offset), nameless)


def outer_path(path: str) -> str:
    """Of its archive, if it has one."""
    outer = [] if os.path.lexists(path) else [path[: hit.start()] for hit in _SUFFIX.finditer(path)]
    return next(filter(os.path.isfile, outer), path)


@contextmanager
def open_file(path: str) -> Iterator[BinaryIO]:
    """A regular file, or a file inside one."""
    with open_regular(outer := outer_path(path)) as file:
        suffix = path[len(outer) :]
        if not suffix:
            yield file
        elif suffix.startswith("!0x"):
            yield part_of(file.fileno(), int(suffix[1:], 16))
        elif entry := next((one for one in _entries(file) if one.suffix == suffix), None):
            yield part_of(file.fileno(), entry.offset, entry.size)
        else:
            raise FileNotFoundError(2, "its archive has no such file")


def _entries(archive: BinaryIO) -> Iterator[Entry]:
    """Those of a zip or tar file that are not compressed."""
    # Not at the top: few guests run code from archives.
    import tarfile
    import zipfile

    damage = zipfile.BadZipFile, tarfile.TarError, *_MALFORMED
    with suppress(*damage), zipfile.ZipFile(archive) as listing:
        for info in listing.infolist():
            if info.compress_type == zipfile.ZIP_STORED:
                archive.seek(info.header_offset)
                fields = _ZIP_HEADER.unpack(archive.read(_ZIP_HEADER.size))
                offset = info.header_offset + _ZIP_HEADER.size + sum(fields)
                yield Entry(f"!/{info.filename}", offset, info.file_size)
    archive.seek(0)
    with suppress(*damage), tarfile.open(fileobj=archive, mode="r:") as members:
        for member in members:
            name = os.path.normpath(f"/{member.name}").lstrip("/")
            yield Entry(f"!/{name}", member.offset_data, member.size)
