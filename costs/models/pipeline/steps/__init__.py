"""An instruction's text to its steps: operations, and the registers that they read and write."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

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


class _Pair(NamedTuple):
    operation: str
    #: Of the two instructions, a line each.
    pattern: re.Pattern[str]


#: By the operation that the second instruction has otherwise.
_FUSED = {
    "conditional branch": _Pair("fused branch", re.compile(r"(cm[pn]|tst|test)\b.*\n[bj]")),
    "constant": _Pair("fused constant", re.compile(r"mov[wz]? (\w+), #.*\nmov[kt] \1,")),
    "immediate": _Pair("fused constant", re.compile(r"adrp (\w+),.*\nadd \1, \1,")),
}


@lru_cache(maxsize=1 << 16)
def steps_of(text: str, form: str) -> tuple[Step, ...]:
    read, kind = _reader(form)
    if kind in (UNDEFINED, "nop", "system"):
        return (Step("integer" if kind == UNDEFINED else kind),)
    mnemonic, _, operands = text.partition(" ")
    return read(mnemonic, operands, kind)


@lru_cache(maxsize=1 << 13)
def block_steps(text: str, forms: tuple[str, ...]) -> tuple[Step, ...]:
    return tuple(chain.from_iterable(_by_instruction(text, forms)))


def step_owners(text: str, forms: tuple[str, ...]) -> list[int]:
    """For each of `block_steps`, the place of its instruction in the block."""
    return [place for place, steps in enumerate(_by_instruction(text, forms)) for _ in steps]


def _by_instruction(text: str, forms: tuple[str, ...]) -> Iterator[tuple[Step, ...]]:
    """The second of a pair that some cores fuse has an operation of its own."""
    before = ""
    for line, form in zip(text.split("\n"), forms, strict=False):
        steps = steps_of(line, form)
        pair = _FUSED.get(steps[0].operation)
        if pair and before and pair.pattern.match(f"{before}\n{line}"):
            steps = (steps[0]._replace(operation=pair.operation),)
        yield steps
        before = line


@cache
def _reader(form: str) -> tuple[_Reader, str]:
    return _BY_MODE[parse_form(form).mode], class_of(form)
