"""Calls of the C and C++ libraries that cost much, and have a well-known cure."""

import re
from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.calls.libraries import library_name
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count, greatest
from blockwatt.analysis.loops.loops import loops_of
from blockwatt.base import units
from blockwatt.base.arrays import pair, sum_by

_OFTEN = 100
_ALLOCATORS = r"(m|c|re)alloc|free|strn?dup|operator (new|delete)(\[\])?"
_CURES = {
    r"(str|wcs)n?len": "Work the length out once, outside the loop, or keep it with the string.",
    r"(str|wcs)n?cat": "Keep a pointer to the end of the string, and append there.",
    r"v?[sf]?w?scanf|std::.*(operator>>|_M_extract).*": (
        "Parse by hand, with strchr and strtol or from_chars: the format is read at every call."
    ),
    r"v?(as|sn?|[fd])?w?printf|std::.*(operator<<|_M_insert<).*": (
        "Format less often, or by hand or with to_chars: the format is read at every call."
    ),
    r"(str|wcs)(n?(case)?cmp|coll)|memcmp|bcmp": (
        "Compare fewer: use a larger hash table or a sorted one, and compare hashes first."
    ),
    r"str(case)?str|memmem|strr?chr|strc?spn|strpbrk": (
        "Search on from where the last search ended, or index the text once."
    ),
    r"mem(cpy|move|set)|str[n]?cpy|stpcpy|bzero": (
        "Copy or clear only what is used, or pass a pointer to the data."
    ),
    r"qsort(_r)?": "Sort less often, or with a sort that can inline the comparison.",
    r"regcomp|std::.*_Compiler<.*": "Compile the pattern once, and keep it.",
    r"(secure_)?getenv|getpwuid|sysconf|setlocale|tzset": "Ask once, and keep the answer.",
    r"(local|gm|mk|strf|c)time(_r)?": "Convert each time once, and keep the result.",
    r"(pow|exp2?|log(2|10)?|a?(sin|cos|tan)h?|sincos|atan2|hypot|cbrt|fmod)[fl]?": (
        "Take what does not change out of the loop, multiply for small powers, or use a table."
    ),
    r"rand(om)?": "Use a small generator of your own: this one takes a lock at every call.",
    r"dynamic_cast": "Use a virtual function or a tag.",
    r"cxa_throw": "Return a value where failure is common.",
    _ALLOCATORS: "Reuse the memory, or take it from a pool; --heap says how long it lives.",
}


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    sites = subject.graph.call_tree.sites
    names, cures = _known(subject)
    # An interpreted function has no instructions, and no say in what its interpreter calls.
    in_code = np.append(subject.code.instructions, 0)[sites.call_block] > 0
    rows = np.flatnonzero(np.isin(sites.callee, list(cures)) & in_code)
    calling = subject.branches.last[sites.call_block[rows]]
    owners = subject.owners[calling]
    keys, group = np.unique(pair(owners, sites.callee[rows]), return_inverse=True)
    figures = (sites.calls, sites.costs.cycles, sites.costs.joules)
    calls, cycles, joules = (sum_by(group, each[rows], len(keys)) for each in figures)
    for found in subject.notable(cycles * (calls >= limits["calls"]), limits):
        worst = greatest(sites.costs.cycles[rows], group == found)
        row, owner = rows[worst], int(owners[worst])
        # The libraries' calls of each other are in the cost of the first.
        if subject.is_system(owner) or sites.caller[row] in cures:
            continue
        evidence = (
            f"{units.count(calls[found])} calls of {names[sites.callee[row]]}, "
            f"{cycles[found] / calls[found]:,.0f} cycles each{_loop(subject, calling[worst])}"
        )
        advice = cures[sites.callee[row]]
        yield Lead(owner, int(calling[worst]), cycles[found], joules[found], evidence, advice)


def _loop(subject: Subject, call: int) -> str:
    """Where a loop that is entered again and again multiplies the calls."""
    loops = loops_of(subject.question)
    loop = loops.of_row[call]
    if loop < 0 or loops.entries[loop] < _OFTEN:
        return ""
    return f", in a loop of about {loops.iterations[loop] / loops.entries[loop]:,.0f} iterations"


def _known(subject: Subject) -> tuple[dict[int, str], dict[int, str]]:
    """The plain name and the cure of each such function that was called."""
    graph, names, cures = subject.graph, {}, {}
    any_known = re.compile("|".join(_CURES))
    for function in np.flatnonzero(graph.calls).tolist():
        if any_known.fullmatch(name := library_name(graph.names[function])):
            family = next(pattern for pattern in _CURES if re.fullmatch(pattern, name))
            # With the heap, other rules know more.
            if not (family == _ALLOCATORS and subject.heap.recorded):
                names[function], cures[function] = name, _CURES[family]
    return names, cures


RULE = Rule(_find, {**at_stake(0.02), "calls": count(1000)}, ("calls",))
