"""The call graph in Graphviz's language."""

from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.compare.names import without_folder
from blockwatt.analysis.compare.text import NOUNS, amount
from blockwatt.analysis.exports.subject import Subject
from blockwatt.analysis.run.profile import share
from blockwatt.base import units
from blockwatt.base.arrays import smallest
from blockwatt.base.text import printable

#: More than this is hard to read, and thousands take Graphviz minutes.
USUAL_FUNCTIONS = 60
_LONGEST_LINE = 100


def write(subject: Subject) -> Iterator[str]:
    graph, metric, top = subject.graph, subject.options.metric, subject.options.top
    own, inclusive = (getattr(costs, metric) for costs in (graph.self_costs, graph.inclusive))
    total = getattr(graph.total, metric)
    shown = graph.ran[
        smallest(-inclusive[graph.ran], USUAL_FUNCTIONS if top is None else top or None)
    ]

    def figure(value: float) -> str:
        return f"{amount(value, metric)} ({units.percent(share(value, total))})"

    title = _label(subject.command, subject.pricing, f"{NOUNS[metric]}: {amount(total, metric)}")
    yield f"digraph calls {{\n  graph [label={title}, labelloc=t, fontname=Helvetica];\n"
    yield '  node [shape=box, style="filled,rounded", fontname=Helvetica];\n'
    yield "  edge [fontname=Helvetica, fontsize=11];\n"
    for function in shown.tolist():
        lines = [graph.names[function], without_folder(graph.home(function))]
        lines.append(f"self {figure(own[function])}")
        data = f'self="{own[function]}"'
        if graph.has_calls:
            calls = graph.calls[function]
            lines += [f"inclusive {figure(inclusive[function])}", _calls(calls)]
            data += f', inclusive="{inclusive[function]}", calls={calls}'
        colour = f"0.06 {0.8 * share(own[function], total) ** 0.5:.3f} 1"
        yield f'  f{function} [label={_label(*lines)}, fillcolor="{colour}", {data}];\n'
    if len(rest := np.setdiff1d(graph.ran, shown)):
        subject.notes.insert(
            0, f"These are {len(shown)} of {len(graph.ran):,} functions; one box holds the rest."
        )
        label = _label(f"{len(rest):,} more", f"self {figure(own[rest].sum())}")
        yield f'  rest [label={label}, style=dashed, self="{own[rest].sum()}"];\n'
    edges = graph.call_tree.edges
    for edge in np.flatnonzero(np.isin(edges.caller, shown) & np.isin(edges.callee, shown)):
        calls, cost = edges.calls[edge], getattr(edges.costs, metric)[edge]
        yield (
            f"  f{edges.caller[edge]} -> f{edges.callee[edge]} "
            f"[label={_label(figure(cost) if cost else '', _calls(calls))}, "
            f"penwidth={1 + 4 * share(cost, total):.2f}, style={'solid' if calls else 'dashed'}, "
            f'inclusive="{cost}", calls={calls}];\n'
        )
    yield "}\n"


def _calls(count: int) -> str:
    return f"{count:,} call{'s' if count > 1 else ''}" if count else ""


def _label(*lines: str) -> str:
    return '"' + "\\n".join(_line(printable(line)) for line in lines if line) + '"'


def _line(text: str) -> str:
    if len(text) > _LONGEST_LINE:
        text = f"{text[: _LONGEST_LINE - 1]}…"
    # Graphviz expands \N and the like, and HTML's entities, even in a plain label.
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
