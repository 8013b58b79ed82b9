"""An instruction's text to its steps: operations, and the registers that they read and write."""

from collections.abc import Callable
from functools import cache, lru_cache

from blockwatt.base.isas import ISAS, Isa
from blockwatt.costs.isa import class_of
from blockwatt.costs.isa.forms import UNDEFINED, parse_form
from blockwatt.costs.models.pipeline.steps import aarch64, arm, mips, x86
from blockwatt.costs.models.pipeline.steps.step import Step

#: Each takes the mnemonic, the operands and the class.
_Reader = Callable[[str, str, str], tuple[Step, ...]]
READERS: dict[Isa, _Reader] = {
    "arm": arm.steps,
    "aarch64": aarch64.steps,
    "mipsel": mips.steps,
    "i386": x86.steps,
    "x86_64": x86.steps,
}
_BY_MODE = {mode: read for isa, read in READERS.items() for mode in ISAS[isa].modes}


@lru_cache(maxsize=1 << 16)
def steps_of(text: str, form: str) -> tuple[Step, ...]:
    read, kind = _reader(form)
    if kind in (UNDEFINED, "nop", "system"):
        return (Step("integer" if kind == UNDEFINED else kind),)
    mnemonic, _, operands = text.partition(" ")
    return read(mnemonic, operands, kind)


@cache
def _reader(form: str) -> tuple[_Reader, str]:
    return _BY_MODE[parse_form(form).mode], class_of(form)
