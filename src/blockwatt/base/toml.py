"""TOML that users wrote, read key by key so that every complaint names its file and key."""

import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.files import shown
from blockwatt.base.text import clean_text, fold, one_of, read_text

Document = dict[str, Any]
_Read = TypeVar("_Read")

#: Text that is pasted from a web page has these for its spaces. Strings keep theirs.
_NO_BREAK = "\N{NO-BREAK SPACE}"
_STRING_OR_COMMENT = (
    r"""(?s)("{3}(?:\\.|[^\\])*?"{3,}|'{3}.*?'{3,}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*)"""
)


def reading(path: str | os.PathLike[str], what: str) -> AbstractContextManager[Document]:
    return parsing(read_text(path), shown(path), what)


@contextmanager
def parsing(text: str, origin: str, what: str) -> Iterator[Document]:
    """Gives the document, and puts `origin` before any complaint from within."""
    if _NO_BREAK in text:
        text = re.sub(f"{_STRING_OR_COMMENT}|{_NO_BREAK}", lambda match: match[1] or " ", text)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = "".join(text.split("\n")[int(place[1]) - 1 :][:1]).strip() if place else ""
        quoted = f": {line[:60]!r}" if line else ""
        raise BlockwattError(f"{origin} is not {what} in TOML: {error}{quoted}") from None
    with about(origin):
        yield document


def check_format(document: Mapping[str, object], newest: int) -> None:
    """Call it before keys are checked, since a newer format is the likely cause of unknown ones."""
    typed = next((str(value) for key, value in document.items() if fold(key) == "format"), "1")
    if not re.fullmatch(r"\s*0*[1-9][0-9]{0,17}\s*", typed):
        raise BlockwattError(f"format: expected a whole number, such as {newest}")
    if int(typed) > newest:
        raise BlockwattError(f"format: this Blockwatt reads up to version {newest}; upgrade it")


class _PlacedError(BlockwattError):
    """Already names its key."""


class Section:
    """With `keys`, only those are allowed, in any letter case. Without, keys are the user's own."""

    def __init__(self, table: object, path: str, keys: Collection[str] | None = None) -> None:
        self._path = path
        if not isinstance(table, dict):
            raise _PlacedError(f"{shown(path)}: expected a table, written [{shown(path)}]")
        self.values: dict[str, Any] = {}
        for typed, value in table.items():
            with self.about(typed):
                key = typed if keys is None else one_of(typed, keys, "key")
                if key in self.values:
                    raise BlockwattError("is given twice")
            self.values[key] = value

    def __contains__(self, key: str) -> bool:
        return key in self.values

    @contextmanager
    def about(self, key: str) -> Iterator[None]:
        """Put the key's whole path before any complaint from within."""
        try:
            yield
        except _PlacedError:
            raise
        except BlockwattError as error:
            raise _PlacedError(f"{shown(self._path_of(key))}: {error}") from None

    def section(self, key: str, keys: Collection[str] | None = None) -> "Section":
        return Section(self.values.get(key, {}), self._path_of(key), keys)

    def without(self, key: str) -> "Section":
        return Section({k: v for k, v in self.values.items() if k != key}, self._path)

    def read(self, key: str, read: Callable[[Any], _Read], default: object = None) -> _Read:
        """With no default, the key must be there."""
        with self.about(key):
            if key not in self and default is None:
                raise BlockwattError("is missing")
            return read(self.values.get(key, default))

    def text(self, key: str, default: str = "") -> str:
        return self.read(key, _text, default)

    def choices(self, key: str, allowed: Collection[str], what: str) -> tuple[str, ...]:
        """A list of names from `allowed`, without repeats. A lone name stands for a list of one."""
        names = each(self.values[key])
        with self.about(key):
            return tuple(dict.fromkeys(one_of(_text(name), allowed, what) for name in names))

    def _path_of(self, key: str) -> str:
        return f"{self._path}.{key[:80]}" if self._path else key[:80]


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


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise BlockwattError("expected text in quotes")
    return clean_text(value)
