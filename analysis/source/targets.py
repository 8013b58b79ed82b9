"""The names of the places that calls and branches lead to."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.base.arrays import Ints
from blockwatt.costs.isa import class_of

_DIRECT = ("call", "branch", "conditional branch")
_ADDRESS = re.compile(r"(?<= )#?(0x[0-9a-f]+|\d+)$")
_STUB = "@plt"


def targets(graph: Graph, rows: Ints, texts: Sequence[str]) -> list[str | None]:
    """For these of the code's instructions. A call through the PLT has its callee's name, and one
    through a pointer those of the functions that it reached."""
    code = graph.profile.facts.code
    blocks, forms = code.instruction_block[rows].tolist(), code.instruction_form[rows].tolist()
    kinds = [class_of(code.forms[form]) for form in forms]
    found: list[str | None] = []
    for block, kind, text in zip(blocks, kinds, texts, strict=True):
        address = _ADDRESS.search(text) if kind in _DIRECT else None
        found.append(address and code.name_near(block, int(address[1], 0)))
    unknown = [
        place
        for place, (kind, name) in enumerate(zip(kinds, found, strict=True))
        if kind in ("call", "indirect branch") and (name is None or name.startswith(".plt"))
    ]
    for place, name in zip(unknown, _reached(graph, rows[unknown]), strict=True):
        found[place] = name or found[place]
    return [name and name.removesuffix(_STUB) for name in found]


def with_target(text: str, target: str | None) -> str:
    """An instruction as screens show it."""
    if target is None:
        return text
    address = _ADDRESS.search(text)
    return text[: address.start()] + target if address else f"{text} → {target}"


def _reached(graph: Graph, rows: Ints) -> list[str | None]:
    """The function that each called most, and how many others it did."""
    if not len(rows):
        return []
    code, branches, calls = graph.profile.facts.code, graph.branches, graph.recorded[2]
    keys = [branches.key(block) for block in code.instruction_block[rows].tolist()]
    functions = graph.block_function[code.instruction_block[rows]]
    near = (calls.call_block >= 0) & np.isin(graph.block_function[calls.call_block], functions)
    near &= ~code.is_stand_in[calls.callee_block] & ~code.is_stand_in[calls.call_block]
    reached: defaultdict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    names = code.names(calls.callee_block[near])
    columns = calls.call_block[near].tolist(), names, calls.calls[near].tolist()
    for block, name, count in zip(*columns, strict=True):
        reached[branches.key(block)][name] += count

    def said(callees: Counter[str]) -> str | None:
        more = f" and {len(callees) - 1} more" * (len(callees) > 1)
        return callees.most_common(1)[0][0] + more if callees else None

    return [said(reached[key]) for key in keys]
