"""Text that users wrote: decoding it, matching its names, and showing it safely."""

import os
import re
import unicodedata
from collections.abc import Collection

from blockwatt.base import files
from blockwatt.base.errors import BlockwattError

#: A letter or two cannot tell one code page from another, so there is only one.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
#: chardet is surer than this of a declaration and of Unicode, and less so of a guess.
_CERTAIN = 0.75
#: Some programs fill a file up with NULs, or end it with DOS's Ctrl+Z.
_PADDING = "\0\x1a"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def decode(data: bytes, origin: str, *, declared: bool = False) -> str:
    """With \\n for every line end. With `declared`, in any encoding that the data itself names."""
    import chardet  # Slow, and most commands read no file of the user's.

    found = chardet.detect(
        # The colours of a log do not make it a binary file.
        data.replace(b"\x1b", b" "),
        max_bytes=len(data.rstrip(_PADDING.encode())) or 1,
        include_encodings=None if declared else _ENCODINGS,
        prefer_superset=True,
    )
    if found["encoding"] is None:
        raise BlockwattError(f"{origin} is not text; save a workbook as CSV, and unpack an archive")
    if declared and data and found["confidence"] < _CERTAIN:
        raise BlockwattError(f"{origin} is not in the encoding that it declares; save it as UTF-8")
    text = data.decode(found["encoding"], "replace").rstrip(_PADDING)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: str | os.PathLike[str], limit: int = files.MAX_FILE_BYTES) -> str:
    return decode(files.read_bytes(path, limit), files.shown(path))


def printable(text: str) -> str:
    """The text on one line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def clean_text(text: str) -> str:
    line = " ".join(text.split())
    if _CONTROL.search(line):
        raise BlockwattError(f"{line[:64]!r} has control characters; remove them")
    return line


def fold(name: str) -> str:
    """One key for any letter case, any of space, - and _, and either way to store an accent."""
    return " ".join(
        unicodedata.normalize("NFC", name).casefold().replace("_", " ").replace("-", " ").split()
    )


def one_of(typed: str, allowed: Collection[str], what: str) -> str:
    if typed in allowed:
        return typed
    names = {fold(name): name for name in allowed}
    if fold(typed) in names:
        return names[fold(typed)]
    from difflib import get_close_matches

    close = get_close_matches(fold(typed)[:80], names, n=1, cutoff=0.75)
    hint = f"did you mean {names[close[0]]}?" if close else f"use {', '.join(sorted(allowed))}"
    raise BlockwattError(f"unknown {what} {typed[:80]!r}; {hint}")


def listed(names: list[str], most: int = 24) -> str:
    shown = ", ".join(files.shown(name[:80]) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
