"""What the user has set: thresholds, and findings to leave out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import reduce
from posixpath import basename
from typing import NamedTuple, Self

from blockwatt.analysis.findings.rule import at_stake
from blockwatt.analysis.findings.rules import RULES
from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.files import shown
from blockwatt.base.text import one_of
from blockwatt.base.toml import Section, each, reading
from blockwatt.engine.symbols.demangle import without_parameters

_ANY = "*"


class Suppression(NamedTuple):
    rule: str
    #: A function or an image: its very name, or a pattern.
    pattern: str

    def covers(self, rule: str, function: str, image: str) -> bool:
        names = (function, without_parameters(function), image, basename(image))
        return self.rule in (rule, _ANY) and any(
            name == self.pattern or fnmatchcase(name, self.pattern) for name in names
        )


@dataclass(frozen=True)
class Choices:
    #: Rule, key and value. Of several for one key, the last holds.
    thresholds: tuple[tuple[str, str, float], ...] = ()
    suppressions: tuple[Suppression, ...] = ()

    def limits(self, rule: str) -> dict[str, float]:
        usual = {key: threshold.default for key, threshold in RULES[rule].thresholds.items()}
        return usual | {key: value for name, key, value in self.thresholds if name == rule}

    def with_threshold(self, text: str) -> Self:
        """From RULE.KEY=VALUE, or KEY=VALUE for one that every rule has."""
        name, equals, value = text.partition("=")
        rule, dot, key = name.strip().rpartition(".")
        if not equals or not (dot or _key(key) in at_stake()):
            raise BlockwattError(
                f"a threshold is RULE.KEY=VALUE, such as leak.count=10, not {text[:80]!r}"
            )
        with about(f"threshold {shown(name.strip()[:80])}"):
            return self._with([_rule(rule)] if dot else RULES, key, value)

    def with_suppression(self, text: str) -> Self:
        """From RULE, or RULE:FUNCTION."""
        rule, _, pattern = (part.strip() for part in text.partition(":"))
        return self.without(Suppression(rule if rule == _ANY else _rule(rule), pattern or _ANY))

    def without(self, suppression: Suppression) -> Self:
        return replace(self, suppressions=(*self.suppressions, suppression))

    def with_file(self, path: str | os.PathLike[str]) -> Self:
        with reading(path, "a rules file") as document:
            return self._with_document(document)

    def _with_document(self, document: dict[str, object]) -> Self:
        spelled = {key.replace("_", "-"): value for key, value in document.items()}
        top, choices = Section(spelled, "", ["suppress", *at_stake(), *RULES]), self
        for key in filter(top.__contains__, at_stake()):
            with top.about(key):
                choices = choices._with(RULES, key, top.values[key])
        for rule in filter(top.__contains__, RULES):
            section = top.section(rule)
            for key, value in section.values.items():
                with section.about(key):
                    if _key(key) == "suppress":
                        choices = choices._without(f"{rule}:{text}" for text in _texts(value))
                    else:
                        choices = choices._with([rule], key, value)
        with top.about("suppress"):
            return choices._without(_texts(top.values.get("suppress", [])))

    def _with(self, rules: Iterable[str], typed: str, value: object) -> Self:
        added = []
        for rule in rules:
            key = one_of(_key(typed), RULES[rule].thresholds, "threshold")
            added.append((rule, key, RULES[rule].thresholds[key].quantity.read(value)))
        return replace(self, thresholds=(*self.thresholds, *added))

    def _without(self, texts: Iterable[str]) -> Self:
        return reduce(type(self).with_suppression, texts, self)


def choose(
    path: str | os.PathLike[str] | None, thresholds: Iterable[str], suppressed: Iterable[str]
) -> Choices:
    """The file's choices, and then the others."""
    choices = Choices() if path is None else Choices().with_file(path)
    return reduce(Choices.with_threshold, thresholds, choices)._without(suppressed)


def _rule(typed: str) -> str:
    return one_of("-".join(typed.replace("_", " ").split()), RULES, "rule")


def _key(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def _texts(value: object) -> list[str]:
    values = each(value)
    if not all(isinstance(text, str) and text.strip() for text in values):
        raise BlockwattError('expected a list of names in quotes, such as ["leak:main"]')
    return values
