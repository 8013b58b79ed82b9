"""Words with {variables} in them. A value never becomes more words unless it is a list."""

import re
import shlex
from collections.abc import Mapping

from blockwatt.base.errors import BlockwattError

Value = str | tuple[str, ...]

NAME = re.compile(r"[A-Za-z_][\w-]*")
_PLACE = re.compile(rf"\{{\{{|\}}\}}|\{{({NAME.pattern})\}}")
_DEEPEST, _LONGEST = 16, 1 << 17


def value_of(typed: object) -> Value:
    return tuple(map(_scalar, typed)) if isinstance(typed, list) else _scalar(typed)


def _scalar(typed: object) -> str:
    if isinstance(typed, dict | list):
        raise BlockwattError("expected text, a number or a list of them")
    if isinstance(typed, float) and typed.is_integer() and abs(typed) >= 1000:
        return str(int(typed))  # A size typed as 1e6.
    text = str(typed).lower() if isinstance(typed, bool) else str(typed)
    if "\0" in text:
        raise BlockwattError("no word of a command can hold a NUL")
    return text


def words_of(typed: object) -> tuple[str, ...]:
    """A list as it is, or text divided as a shell would."""
    value = value_of(typed)
    try:
        return tuple(shlex.split(value)) if isinstance(value, str) else value
    except ValueError as error:
        raise BlockwattError(f"{str(error).lower()}; check the quotes") from None


def literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def names_in(value: Value) -> set[str]:
    words = [value] if isinstance(value, str) else value
    return {name for word in words for name in _PLACE.findall(word) if name}


class Variables:
    def __init__(self, values: Mapping[str, Value]) -> None:
        self._values = values
        self._filled: dict[str, tuple[str, ...]] = {}

    def fill(self, value: Value, depth: int = 0) -> tuple[str, ...]:
        def text(place: re.Match[str]) -> str:
            return " ".join(self._lookup(place[1], depth)) if place[1] else place[0][0]

        words: list[str] = []
        for word in [value] if isinstance(value, str) else value:
            whole = _PLACE.fullmatch(word)
            words += (
                self._lookup(whole[1], depth) if whole and whole[1] else [_PLACE.sub(text, word)]
            )
        if sum(map(len, words)) + len(words) > _LONGEST:
            raise BlockwattError(f"a command has at most {_LONGEST:,} characters")
        return tuple(words)

    def _lookup(self, name: str, depth: int) -> tuple[str, ...]:
        if name not in self._values:
            raise BlockwattError(
                f"{{{name}}} has no value; give it one with --var {name}=VALUE, "
                f"or write {{{{{name}}}}} for the braces themselves"
            )
        if depth == _DEEPEST:
            raise BlockwattError(f"{{{name}}} is defined by itself")
        if name not in self._filled:
            self._filled[name] = self.fill(self._values[name], depth + 1)
        return self._filled[name]
