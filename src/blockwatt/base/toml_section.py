"""A TOML table read key by key, so that every complaint names its key."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import shown
from blockwatt.costs.devices.device import clean_text, fold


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

    def text(self, key: str, default: str = "") -> str:
        with self.about(key):
            return _text(self.values.get(key, default))

    def choices(self, key: str, allowed: Collection[str], what: str) -> tuple[str, ...]:
        """A list of names from `allowed`, without repeats. A lone name stands for a list of one."""
        value = self.values[key]
        with self.about(key):
            names = value if isinstance(value, list) else [value]
            return tuple(dict.fromkeys(one_of(_text(name), allowed, what) for name in names))

    def _path_of(self, key: str) -> str:
        return f"{self._path}.{key[:80]}" if self._path else key[:80]


def one_of(typed: str, allowed: Collection[str], what: str) -> str:
    if typed in allowed:
        return typed
    names = {fold(name): name for name in allowed}
    if fold(typed) in names:
        return names[fold(typed)]
    close = get_close_matches(fold(typed)[:80], names, n=1, cutoff=0.75)
    hint = f"did you mean {names[close[0]]}?" if close else f"use {', '.join(sorted(allowed))}"
    raise BlockwattError(f"unknown {what} {typed[:80]!r}; {hint}")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise BlockwattError("expected text in quotes")
    return clean_text(value)
