"""Floating point that is done in software, or by a unit that takes one operation at a time."""

import re
from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.findings.grouping import helper_calls
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count
from blockwatt.base import units
from blockwatt.costs.devices.timings import timing_of

#: The routines of libgcc and compiler-rt.
_SOFTWARE = re.compile(
    r"__(add|sub|mul|div|neg|eq|ne|[lg][te]|cmp|unord|pow)[sdtx]f[23]|__(extend|trunc)\w+f2"
    r"|__fix(uns)?[sdtx]f[sdt]i|__float(un)?[sdt]i[sdtx]f"
    r"|__aeabi_(c?[df](r?sub|add|mul|div|neg|r?cmp\w+|2\w+)|u?[il]2[df])"
)
_SOFTWARE_ADVICE = "Use a type that the core has hardware for, or fixed point."
_HARDWARE_ADVICE = "Use single precision in vectors (NEON on ARM), or fixed point."
#: These move a value without waiting for the unit.
_MOVES = ("vmov", "vmrs", "vmsr", "fmov", "mfc1", "mtc1", "mfhc1", "mthc1")


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    software = helper_calls(subject, _SOFTWARE)
    for function, calls in software.items():
        evidence = (
            f"{units.count(calls.calls)} operations in software, as by {calls.helper}: "
            f"{calls.cycles / calls.calls:.0f} cycles each"
        )
        place = subject.branch_of(calls.block)
        yield Lead(function, place, calls.cycles, calls.joules, evidence, _SOFTWARE_ADVICE)
    device, code = subject.profile.device, subject.code
    slow = [
        name
        for name in ("float", "float multiply")
        if timing_of(device.timings, name).interval >= limits["interval"]
    ]
    moves = np.isin(np.array(code.mnemonics, np.str_), _MOVES)[code.instruction_form]
    chosen = subject.branches.in_classes(*slow) & ~moves
    executions, cycles, joules = subject.instruction_sums(chosen)
    for function in subject.notable(cycles, limits):
        evidence = (
            f"{units.count(executions[function])} scalar operations, "
            f"{cycles[function] / executions[function]:.0f} cycles each on {device.name}"
        )
        place = subject.costliest_instruction(chosen, function)
        yield Lead(function, place, cycles[function], joules[function], evidence, _HARDWARE_ADVICE)


RULE = Rule(_find, {**at_stake(), "interval": count(4)}, edits_code=True)
