"""Forms, the kinds of instruction that a user sorts into categories.

A form is its name: a mnemonic, words for its variant if any, and the mode, as in
"pop pc (Thumb)". Users' files and runs hold these names, so they must never change.
"""

import re
from typing import NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import MODE_LABELS, Mode

#: Stands in for a category's name where a form has none.
UNDEFINED = "undefined"
#: The mnemonic of bytes that Capstone cannot decode.
UNDECODABLE = "undecodable"

_MODES = {label.lower(): mode for mode, label in MODE_LABELS.items()}
_NAME = re.compile(r"([a-z][a-z0-9_.]*)((?: [a-z0-9]+)*)(?: ?\(([a-z0-9-]+)\))?")


class Form(NamedTuple):
    mode: Mode
    mnemonic: str
    variant: str = ""

    @property
    def name(self) -> str:
        words = f"{self.mnemonic} {self.variant}" if self.variant else self.mnemonic
        return f"{words} ({MODE_LABELS[self.mode]})"


def parse_form(name: str) -> Form:
    """Split a form's name, in whatever letter case and spacing it was typed."""
    match = _NAME.fullmatch(" ".join(name.lower().split()))
    if not match or match[3] not in _MODES:
        raise BlockwattError(
            f"{name[:60]!r} is not an instruction form; write it like 'beq (Thumb)', "
            f"with one of {', '.join(MODE_LABELS.values())}"
        )
    return Form(_MODES[match[3]], match[1], match[2].strip())


def selector(text: str) -> str:
    """The standard spelling of a form, or of a bare mnemonic that stands for all its forms."""
    match = _NAME.fullmatch(text.strip().lower())
    if match and not match[2] and not match[3]:
        return match[1]
    return parse_form(text).name
