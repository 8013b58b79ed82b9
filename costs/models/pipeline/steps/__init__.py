"""An instruction's text to its steps: operations, and the registers that they read and write."""

from collections.abc import Callable
from functools import cache, lru_cache

from blockwatt.base.isas import Mode
from blockwatt.costs.isa import class_of
from blockwatt.costs.isa.forms import UNDEFINED, parse_form
from blockwatt.costs.models.pipeline.steps import aarch64, arm, mips, x86
from blockwatt.costs.models.pipeline.steps.step import Step

#: Each takes the mnemonic, the operands and the class.
_Reader = Callable[[str, str, str], tuple[Step, ...]]
_READERS: dict[Mode, _Reader] = {
    "a32": arm.steps,
    "thumb": arm.steps,
    "a64": aarch64.steps,
    "mips32": mips.steps,
    "x86": x86.steps,
    "x86_64": x86.steps,
}


@lru_cache(maxsize=1 << 16)
def steps_of(text: str, form: str) -> tuple[Step, ...]:
    read, kind = _reader(form)
    if kind in (UNDEFINED, "nop", "system"):
        return (Step("integer" if kind == UNDEFINED else kind),)
    mnemonic, _, operands = text.partition(" ")
    return read(mnemonic, operands, kind)


@cache
def _reader(form: str) -> tuple[_Reader, str]:
    return _READERS[parse_form(form).mode], class_of(form)
