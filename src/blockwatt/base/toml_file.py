"""A TOML file that a user has written."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import decode_text, read_bytes, shown


@contextmanager
def reading(path: str | os.PathLike[str], what: str) -> Iterator[dict[str, Any]]:
    """Gives the document, and puts the file's name before any complaint from within."""
    text = decode_text(read_bytes(path))
    try:
        document = _parsed(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = "".join(text.split("\n")[int(place[1]) - 1 :][:1]).strip() if place else ""
        quoted = f": {line[:60]!r}" if line else ""
        raise BlockwattError(f"{shown(path)} is not {what} in TOML: {error}{quoted}") from None
    try:
        yield document
    except BlockwattError as error:
        raise BlockwattError(f"{shown(path)}: {error}") from None


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        # Text that is pasted from a web page has these for its spaces.
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))


def whole_number(typed: object, lowest: int) -> int:
    """With or without quotes."""
    text = str(typed).strip()
    if not (re.fullmatch(r"\d{1,18}", text) and int(text) >= lowest):
        raise BlockwattError(f"expected a whole number, {lowest} or more, not {text[:40]!r}")
    return int(text)


def each(value: object) -> list[Any]:
    """A lone value stands for a list of one."""
    return value if isinstance(value, list) else [value]


def expression(typed: object) -> re.Pattern[str]:
    if not isinstance(typed, str):
        raise BlockwattError("expected a regular expression in 'single quotes'")
    try:
        return re.compile(typed, re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise BlockwattError(f"{typed[:60]!r} is no regular expression: {error}") from None
