"""x86's `rep` instructions. A run counts each element as one execution of a block of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.costs.devices.device import Device
from blockwatt.costs.isa.forms import parse_form
from blockwatt.costs.models.facts import RunFacts

_ELEMENT_BYTES = {"b": 1, "w": 2, "d": 4, "q": 8}
#: These go by the bytes a cycle, whatever the size of an element. The others go by the element.
_WIDTHS = {"movs": "strings.move_bytes", "stos": "strings.store_bytes"}
_CYCLES = {"cmps": "strings.compare_cycles"} | dict.fromkeys(
    ("scas", "lods"), "strings.scan_cycles"
)


class _Repeats(NamedTuple):
    """By block."""

    #: Whether it is nothing but a `rep` instruction.
    alone: Floats
    #: The share of its executions that begin one.
    starts: Floats


def _repeated(form: str) -> str:
    """The mnemonic, if it has the prefix."""
    return parse_form(form).mnemonic if " rep " in form else ""


def element_cycles(device: Device, forms: Sequence[str]) -> Floats:
    """By form; 0 where it is no `rep` instruction, or the device gives no figure for it."""
    cycles = np.zeros(len(forms))
    for index, name in enumerate(map(_repeated, forms)):
        if name[:-1] in _CYCLES:
            cycles[index] = device.value(_CYCLES[name[:-1]])
        elif name[:-1] in _WIDTHS and (width := device.value(_WIDTHS[name[:-1]])):
            cycles[index] = _ELEMENT_BYTES[name[-1]] / width
    return cycles


def work_shares(device: Device, forms: Sequence[str]) -> Floats:
    """By form, the share of an instruction's work that one execution does: elements that go by
    in one cycle are one access."""
    cycles = element_cycles(device, forms)
    return np.where(cycles > 0, np.minimum(cycles, 1), 1)


def with_real_rates(
    device: Device, facts: RunFacts, issue: Floats, stalls: Floats
) -> tuple[Floats, Floats]:
    """Issue and stalls by block, in place of those of the schedule."""
    by_form = element_cycles(device, facts.mix.forms)
    if not by_form.any():
        return issue, stalls
    alone, starts = facts.keep("repeats", lambda: _repeats(facts))
    element = facts.mix.add_up(by_form)
    cycles = np.where(alone * element > 0, element, issue + stalls)
    cycles += starts * device.value("strings.start_cycles")
    issue = np.minimum(issue, cycles)
    return issue, cycles - issue


def _repeats(facts: RunFacts) -> _Repeats:
    """The instruction ends a block, which runs the first element and so begins it."""
    mix = facts.mix
    ends = mix.add_up(np.array([bool(_repeated(form)) for form in mix.forms], np.float64))
    alone = ends * (mix.add_up(np.ones(len(mix.forms))) == 1)
    starts = ends - alone
    if facts.edges is not None:
        # Or a branch leads straight to it.
        sources, targets, counts = facts.edges
        arriving = np.bincount(targets, counts, mix.block_count)
        next_element = (facts.pcs + facts.sizes)[sources] == (facts.pcs + facts.sizes)[targets]
        begun = np.bincount(targets, counts * ~next_element, mix.block_count)
        starts += alone * begun / np.maximum(arriving, 1)
    return _Repeats(alone, starts)
