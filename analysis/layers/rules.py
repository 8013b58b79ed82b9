"""The rules that put code in layers: a user's own, and then those of rules.toml."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import fold, one_of
from blockwatt.base.toml import Document, Section, each, expression, parsing, reading
from blockwatt.costs.devices.device import clean_name

INTERPRETER, COMPILED = "interpreter", "compiled code"
COLLECTOR, ALLOCATOR = "garbage collector", "allocator"
#: Of the code that no rule matches.
NATIVE = "native"
MAX_RULES = 500

_WHAT = "a file of layer rules"
_PATTERNS = ("image", "function", "under", "thread", "program")
_KEYS = ("layer", "runtime", "around", *_PATTERNS)


@dataclass(frozen=True)
class Names:
    """Patterns in which only * is special, since names have brackets of their own."""

    patterns: tuple[tuple[str, ...], ...]

    def has(self, name: str) -> bool:
        return any(_fits(name, pieces) for pieces in self.patterns)

    def has_image(self, path: str) -> bool:
        return self.has(path.rpartition("/")[2]) or self.has(path)

    def has_function(self, name: str) -> bool:
        """With or without its parameters."""
        return self.has(name) or ("(" in name and self.has(name.partition("(")[0]))


def _fits(name: str, pieces: tuple[str, ...]) -> bool:
    if len(pieces) == 1:
        return name == pieces[0]
    if not name.startswith(pieces[0]):
        return False
    at = len(pieces[0])
    for piece in pieces[1:-1]:
        at = name.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return name.endswith(pieces[-1], at)


@dataclass(frozen=True)
class Rule:
    """Code must meet every condition that is given."""

    layer: str
    runtimes: tuple[str, ...]
    around: tuple[re.Pattern[str], ...]
    image: Names | None
    function: Names | None
    under: Names | None
    thread: Names | None
    program: Names | None


@dataclass(frozen=True)
class Rules:
    rules: tuple[Rule, ...]
    #: The images that show each runtime to be there.
    runtimes: dict[str, Names]


@cache
def built_in() -> Rules:
    text = Path(__file__).with_name("rules.toml").read_text(encoding="utf-8")
    with parsing(text, "rules.toml", _WHAT) as document:
        return _with_document(Rules((), {}), document)


def users_file() -> Path:
    """Where a user keeps the rules that hold for every run."""
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(folder, "blockwatt", "layers.toml")


def extended(earlier: Rules, path: str | os.PathLike[str]) -> Rules:
    """The file's rules come first."""
    with reading(path, _WHAT) as document:
        return _with_document(earlier, document)


def _with_document(earlier: Rules, document: Document) -> Rules:
    top = Section(document, "", ("rule", "runtimes"))
    named = top.section("runtimes")
    runtimes = earlier.runtimes | {name: _names(named, name) for name in named.values}
    tables = each(top.values.get("rule", []))
    if len(tables) > MAX_RULES:
        raise BlockwattError(f"its {len(tables):,} rules are more than the limit of {MAX_RULES}")
    spellings = {fold(name): name for name in (NATIVE, *(r.layer for r in earlier.rules))}
    rules = (
        _rule(Section(table, f"rule {number}", _KEYS), runtimes, spellings)
        for number, table in enumerate(tables, 1)
    )
    return Rules((*rules, *earlier.rules), runtimes)


def _rule(table: Section, runtimes: dict[str, Names], spellings: dict[str, str]) -> Rule:
    with table.about("layer"):
        if "layer" not in table:
            raise BlockwattError('is missing; add layer = "NAME"')
        layer = clean_name(table.text("layer"))
        if len(table.values) == 1:
            raise BlockwattError(f"says nothing of what is in it; add {' or '.join(_PATTERNS)}")
    with table.about("runtime"):
        needed = [
            one_of(str(r), runtimes, "runtime") for r in each(table.values.get("runtime", []))
        ]
    with table.about("around"):
        around = tuple(map(expression, each(table.values.get("around", []))))
    names = (_names(table, key) if key in table else None for key in _PATTERNS)
    return Rule(spellings.setdefault(fold(layer), layer), tuple(needed), around, *names)


def _names(table: Section, key: str) -> Names:
    with table.about(key):
        patterns = each(table.values[key])
        if not patterns or not all(isinstance(one, str) and one.strip() for one in patterns):
            raise BlockwattError('expected a name in quotes, such as "libz*", or a list of them')
        return Names(tuple(tuple(pattern.strip().split("*")) for pattern in patterns))
