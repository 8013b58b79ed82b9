"""Divisions and remainders in hot code, by an instruction or by a routine."""

import re
from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.findings.grouping import helper_calls
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake
from blockwatt.base import units

_ROUTINES = re.compile(r"__aeabi_u?[il]div(mod)?|__u?(div|mod|divmod)[sdt]i[34]")
_CLASSES = ("divide", "long divide", "float divide", "double divide")
_ADVICE = "Divide by a constant, multiply by a reciprocal, or wrap with a mask or a test."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    code, names = subject.code, subject.names
    # Square roots and sines share those classes.
    divides = np.array(["div" in name for name in code.mnemonics], np.bool_)[code.instruction_form]
    chosen = subject.branches.in_classes(*_CLASSES) & divides
    executions, cycles, joules = subject.instruction_sums(chosen)
    routines = helper_calls(subject, _ROUTINES)
    for function, calls in routines.items():
        executions[function] += calls.calls
        cycles[function] += calls.cycles
        joules[function] += calls.joules
    for function in subject.notable(cycles, limits):
        if _ROUTINES.fullmatch(names[function]) and subject.graph.has_calls:
            continue
        each = cycles[function] / executions[function]
        evidence = f"{units.count(executions[function])} divisions, {each:.0f} cycles each"
        if function in routines and 2 * routines[function].cycles > cycles[function]:
            evidence += f", in software by {routines[function].helper}"
            place = subject.branch_of(routines[function].block)
        else:
            place = subject.costliest_instruction(chosen, function)
        yield Lead(function, place, cycles[function], joules[function], evidence, _ADVICE)


RULE = Rule(_find, at_stake(), edits_code=True)
