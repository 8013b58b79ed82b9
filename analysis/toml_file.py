"""A TOML file that a user has written."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from blockwatt.costs.files import decode_text, read_bytes, shown
from blockwatt.errors import BlockwattError


@contextmanager
def reading(path: str | os.PathLike[str], what: str) -> Iterator[dict[str, Any]]:
    """Gives the document, and puts the file's name before any complaint from within."""
    text = decode_text(read_bytes(path))
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BlockwattError(f"{shown(path)} is not {what} in TOML: {error}") from None
    try:
        yield document
    except BlockwattError as error:
        raise BlockwattError(f"{shown(path)}: {error}") from None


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
