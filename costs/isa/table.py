"""What each ISA's module provides. No field has a default, so a new ISA must answer for each."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from blockwatt.base.isas import Mode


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


class Encoding(NamedTuple):
    #: Capstone's constants by name, so that only decoding loads it. The modes are combined.
    architecture: str
    modes: tuple[str, ...]
    #: The size of the undecodable instruction at the start of these bytes.
    skip: Callable[[bytes], int]
    #: Mnemonic and operands of an instruction that Capstone is known to miss.
    fallback: Callable[[bytes], tuple[str, str] | None] | None
    #: Given a block's state on entry and its bytes so far: an instruction, or none, that puts
    #: Capstone into the state that follows them.
    lead_in: Callable[[int, bytes], bytes] | None


class Table(NamedTuple):
    """One mode of an ISA."""

    encoding: Encoding
    #: Capstone's mnemonic and operands, to the form's mnemonic and variant.
    form: Callable[[str, str], tuple[str, str]]
    #: The first rule that matches gives the class; with none, the form is undefined.
    classes: Sequence[Rule]
    #: The first rule that matches gives the CPU feature needed; with none, or "", any core will do.
    features: Sequence[Rule]


class IsaTables(NamedTuple):
    modes: dict[Mode, Table]
    #: What a device can offer, named as in Linux's /proc/cpuinfo.
    features: frozenset[str]
    #: For a device file that names none: what Debian's programs take for granted.
    baseline: frozenset[str]
    default_device: str


def first_match(rules: Sequence[Rule], mnemonic: str, variant: str) -> str | None:
    return next((rule.result for rule in rules if rule.matches(mnemonic, variant)), None)
