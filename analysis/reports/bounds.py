"""`report --explain`: what bounds one loop or block, as a table of its instructions."""

from posixpath import basename
from typing import Any

import numpy as np

from blockwatt.analysis.loops.bounds import Limit
from blockwatt.analysis.loops.explain import Explained, Step, explain_block, explain_loop
from blockwatt.analysis.loops.loops import loops_of
from blockwatt.analysis.reports.kind import Answer, Kind
from blockwatt.analysis.reports.loops import ranked
from blockwatt.analysis.reports.report import tabulate
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.source.targets import with_target
from blockwatt.analysis.table.model import ADDRESS, AMOUNT, FLAG, ID, NAME, PATH, TEXT, Field, Table
from blockwatt.base.arrays import Ints
from blockwatt.base.errors import BlockwattError

MARK = "◆"
LEGEND = f"{MARK} marks the chain. Chain, width, port and fetch hold side by side; the rest adds."


def _figure(name: str, heading: str, priority: int) -> Field:
    def label(step: Step) -> str:
        value = getattr(step, name)
        return f"{value:.2f}" if value >= 0.005 else ""

    return Field(name, AMOUNT, heading, priority, label=label)


def _source(step: Step) -> str:
    return f"{basename(step.file)}:{step.line}" if step.file else ""


#: Of a `Step`.
STEPS = (
    Field("pc", ADDRESS, "PC", 4),
    Field("file", PATH, "source", 2, label=_source),
    Field("line", ID, priority=None),
    Field("in_chain", FLAG, " ", label=lambda step: MARK * step.in_chain),
    Field("instruction", NAME, of="text", label=lambda s: with_target(s.text, s.target)),
    Field("target", NAME, priority=None),
    _figure("executions", "runs", 5),
    _figure("cycles", "", 0),
    _figure("chain_cycles", "chain", 1),
    _figure("port_cycles", "port", 3),
    _figure("memory_cycles", "memory", 1),
    _figure("misprediction_cycles", "mispred", 1),
)
#: Of a `Limit`.
_LIMITS = (
    Field("label", TEXT, "limit"),
    Field("cycles", AMOUNT, label=lambda limit: limit.figure),
    Field("detail", NAME, " "),
)


def _explained(q: Question, by: str, which: str) -> Explained:
    """The costliest that `which` names: as a report does, by 0xADDRESS, or a loop by FILE:LINE."""
    if by == "block":
        ran = np.flatnonzero(q.selection.block_counts * q.profile.facts.code.instructions)
        blocks = ran[np.argsort(-q.profile.block_totals(q.selection).joules[ran], kind="stable")]
        return explain_block(q, int(blocks[_first(q, by, which, blocks)]))
    if by != "loop":
        raise BlockwattError(f"only a loop or a block can be explained, not a {by}")
    loops = loops_of(q)
    order = ranked(loops)
    file, _, line = which.rpartition(":")
    if file and line.isdecimal():
        places = loops.places(order)
        there = [f"/{p.file}".endswith(f"/{file}") and p.line == int(line) for p in places]
        order = order[np.array(there, np.bool_)]
        loop = order[_first(q, by, which, loops.block[order], named=True)]
    else:
        loop = order[_first(q, by, which, loops.block[order])]
    return explain_loop(q, int(loops.block[loop]), int(loops.nest.depth[loop]))


def _first(q: Question, by: str, which: str, blocks: Ints, *, named: bool = False) -> int:
    """A whole name goes before a function's, and that before a part of one."""
    code = q.profile.facts.code
    found = np.flatnonzero(code.matching(which)[blocks] | named)
    if not len(found):
        what = f"no {by} {which!r} ran; see `report --by {by}`" if which else f"no {by} ran"
        raise BlockwattError(what)
    names = code.names(blocks[found])
    addresses = map(hex, code.pc[blocks[found]].tolist())
    fits = [
        (which in (name, address) and "0x" in which, name.partition("+0x")[0] == which)
        for name, address in zip(names, addresses, strict=True)
    ]
    return int(found[fits.index(max(fits))])


def explanation(by: str, which: str, _: Kind[Any], q: Question) -> Table:
    """In place of `tabulate`."""
    found = _explained(q, by, which)
    bounds = found.bounds
    totals = {
        "explained": f"{by} {found.name}",
        "iterations" if by == "loop" else "count": found.times,
        "core": found.core,
        "verdict": found.verdict,
        "cycles_each": bounds.cycles,
        "core_cycles_each": bounds.core_cycles,
        "bound": bounds.bound[0],
        "gain_share": bounds.gain_share,
        "gain_cycles": bounds.gain * found.times,
        "limits": [vars(limit) for limit in bounds.limits],
    }
    answer = Answer(found.steps, loops_of(q).notes() * (by == "loop"), totals)
    return tabulate(Kind(lambda _: answer, STEPS), q)


def summary(table: Table) -> tuple[list[str], Table]:
    """What stands above an explanation's instructions: some lines, and the limits."""
    totals = table.totals
    name = "count" if "count" in totals else "iterations"
    lines = [
        f"{totals['explained']} on {totals['core']}, {name} {totals[name]:,}",
        totals["verdict"],
    ]
    return lines, Table(_LIMITS, [Limit(**limit) for limit in totals["limits"]])
