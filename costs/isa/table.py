"""What each ISA's module provides: a way to name forms, and ordered rules about them."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Rule(NamedTuple):
    """Gives `result` to a form that matches a mnemonic pattern and has all the variant's words."""

    result: str
    #: Regular expressions, separated by spaces.
    mnemonics: str
    variant: str = ""

    def matches(self, mnemonic: str, variant: str) -> bool:
        if not set(self.variant.split()) <= set(variant.split()):
            return False
        return re.fullmatch("|".join(self.mnemonics.split()), mnemonic) is not None


class Table(NamedTuple):
    #: Capstone's mnemonic and operands, to the form's mnemonic and variant.
    form: Callable[[str, str], tuple[str, str]]
    #: The first rule that matches gives the class; with none, the form is undefined.
    classes: Sequence[Rule]
    #: The first rule that matches gives the CPU feature needed; with none, or "", any core will do.
    features: Sequence[Rule]


def first_match(rules: Sequence[Rule], mnemonic: str, variant: str) -> str | None:
    return next((rule.result for rule in rules if rule.matches(mnemonic, variant)), None)
