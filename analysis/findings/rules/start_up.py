"""Work before `main`: the loader's, and that of static initializers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename

import numpy as np

from blockwatt.analysis import units
from blockwatt.analysis.calls.forest import ROOT
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake
from blockwatt.engine.symbols.loaders import is_loader

#: The functions of glibc, musl and Bionic that call a program's initializers, and then `main`.
_STARTERS = ("__libc_start_main", "__libc_start_main_impl", "__libc_init")
#: Between those and the initializers.
_RUNNERS = ("__libc_csu_init", "call_init", "__libc_start_init", "libc_start_init", "call_array")
_NO_INITIALIZER = re.compile(r"main|exit|<.*")
_LOADER_ADVICE = "Link fewer libraries or statically, hide symbols, or start less often."
_ADVICE = "Compute it at build time, or on first use."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    graph = subject.graph
    costs, function = graph.tree.inclusive, graph.frames.function
    loading, initializers = _before_main(graph)
    for node in _starters(graph):
        initializers += _initializers_under(graph, node)
    if loading:
        own = graph.tree.self_costs.at(np.array(loading))
        worst, cost = function[loading[np.argmax(own.cycles)]], own.total()
        evidence = f"the loader runs {units.count(cost.instructions)} instructions before main"
        yield _lead(subject, worst, cost.cycles, cost.joules, evidence, _LOADER_ADVICE)
    nodes_of: defaultdict[int, list[int]] = defaultdict(list)
    for node in initializers:
        nodes_of[function[node]].append(node)
    for initializer, nodes in nodes_of.items():
        cost = costs.at(np.array(nodes)).total()
        evidence = f"it runs {units.count(cost.instructions)} instructions before main"
        yield _lead(subject, initializer, cost.cycles, cost.joules, evidence, _ADVICE)


def _lead(
    subject: Subject, function: int, cycles: float, joules: float, evidence: str, advice: str
) -> Lead:
    place = subject.costliest_instruction(subject.instruction_function == function)
    ran = subject.instruction_function[place] == function
    return Lead(function, place if ran else -1, cycles, joules, evidence, advice)


def _before_main(graph: Graph) -> tuple[list[int], list[int]]:
    """The loader's nodes from its start on, and those of the libraries that it calls."""
    frames = graph.frames
    images = [graph.image_names[function] for function in frames.function]
    loading = [node for node in frames.children(ROOT) if is_loader(images[node])]
    called = []
    for node in loading:
        for child in frames.children(node):
            if is_loader(images[child]):
                loading.append(child)
            elif ".so" in basename(images[child]) and not _leads_to_main(graph, child):
                called.append(child)
    return loading, called


def _leads_to_main(graph: Graph, node: int) -> bool:
    return any(graph.frames.name(n) in _STARTERS for n in [node, *graph.frames.children(node)])


def _starters(graph: Graph) -> list[int]:
    wanted = [function for function, name in enumerate(graph.names) if name in _STARTERS]
    return [*map(int, np.flatnonzero(np.isin(graph.tree.function, wanted)))]


def _initializers_under(graph: Graph, node: int) -> Iterator[int]:
    """Code without a name may be `main`, and is left out."""
    frames = graph.frames
    for child in frames.children(node):
        name = frames.name(child)
        if name in _RUNNERS:
            yield from _initializers_under(graph, child)
        elif not (_NO_INITIALIZER.fullmatch(name) or frames.is_system(frames.function[child])):
            yield child


RULE = Rule(_find, at_stake(0.1), ("calls",))
