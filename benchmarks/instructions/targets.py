"""Finds the targets and their forms."""

import fnmatch
import importlib
import pkgutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from instructions.forms import Form, Target


def all_targets() -> dict[str, Target]:
    """Each subpackage has `TARGETS`."""
    names = (m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.ispkg)
    packages = (importlib.import_module(f"instructions.{name}") for name in names)
    return {target.name: target for package in packages for target in package.TARGETS}


def family_name(family: ModuleType) -> str:
    return family.__name__.split(".", 2)[-1]


def forms_of(target: Target, families: Sequence[ModuleType]) -> list[Form]:
    forms = [form for family in families for form in family.forms(target)]
    twice = [name for name, count in Counter(form.name for form in forms).items() if count > 1]
    assert not twice, f"{target.name} has several forms called {twice[0]}"
    empty = [form.name for form in forms if not form.encodings]
    assert not empty, f"{empty[0]} of {target.name} has no encodings"
    return forms


def matches(name: str, pattern: str) -> bool:
    """The pattern is a shell's, or several with | between them."""
    return any(name == part or fnmatch.fnmatchcase(name, part) for part in pattern.split("|"))
