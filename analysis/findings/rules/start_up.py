"""The work of the loader, and of static initializers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from posixpath import basename

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, greatest
from blockwatt.base import units
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.engine.pricing.forest import ROOT
from blockwatt.engine.symbols.loaders import is_libc_too, is_loader

#: The functions of glibc, musl and Bionic that call a program's initializers, and then `main`.
_STARTERS = ("__libc_start_main", "__libc_start_main_impl", "__libc_init")
#: Between those and the initializers.
_RUNNERS = ("__libc_csu_init", "call_init", "__libc_start_init", "libc_start_init", "call_array")
#: Under these, the loader runs destructors.
_FINISHERS = ("exit", "dlclose")
#: Instructions in a call of the loader that looks a symbol up.
_LEAST_LOAD = 300
_NO_INITIALIZER = re.compile(r"main|exit|<.*")
_LOADER_ADVICE = "Link fewer libraries or statically, hide symbols, or start less often."
_ADVICE = "Compute it at build time, or on first use."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    graph = subject.graph
    costs, function = graph.tree.inclusive, graph.frames.function
    loading, initializers = _under_loader(graph, graph.frames.forest.children(ROOT))
    for node in _starters(graph):
        initializers += _initializers_under(graph, node)
    early = graph.tree.self_costs.instructions[loading].sum()
    later, more = _under_loader(graph, _later_loads(graph, loading))
    loading, initializers = loading + later, initializers + more
    if loading:
        worst = function[loading[np.argmax(graph.tree.self_costs.cycles[loading])]]
        cost = graph.tree.self_costs.at(np.array(loading + _kernel_under(graph, loading))).total()
        evidence = (
            f"the loader runs {units.count(cost.instructions)} instructions, "
            f"{early / max(cost.instructions, 1):.0%} of them before main"
        )
        yield _lead(subject, worst, cost.cycles, cost.joules, evidence, _LOADER_ADVICE)
    nodes_of: defaultdict[int, list[int]] = defaultdict(list)
    for node in initializers:
        nodes_of[function[node]].append(node)
    for initializer, nodes in nodes_of.items():
        cost = costs.at(np.array(nodes)).total()
        evidence = f"it runs {units.count(cost.instructions)} instructions as its image is loaded"
        yield _lead(subject, initializer, cost.cycles, cost.joules, evidence, _ADVICE)


def _lead(
    subject: Subject, function: int, cycles: float, joules: float, evidence: str, advice: str
) -> Lead:
    place = greatest(
        subject.branches.instruction_costs.cycles, subject.instruction_function == function
    )
    ran = subject.instruction_function[place] == function
    return Lead(function, place if ran else None, cycles, joules, evidence, advice)


def _under_loader(graph: Graph, starts: Iterable[int]) -> tuple[list[int], list[int]]:
    """The loader's nodes from these on, and those of the libraries' that it calls."""
    frames = graph.frames

    def image(node: int) -> str:
        return graph.image_names[frames.function[node]]

    # The loader may go on by way of the C library, as to catch errors.
    passed = [node for node in starts if is_loader(image(node))]
    called: list[int] = []
    for node in passed:
        for child in frames.forest.children(node):
            if ".so" not in basename(image(child)) and not is_loader(image(child)):
                continue
            if not _leads_to_main(graph, child):
                (passed if frames.is_system(frames.function[child]) else called).append(child)
    return [node for node in passed if is_loader(image(node))], called


def _kernel_under(graph: Graph, nodes: list[int]) -> list[int]:
    """What the kernel did for these nodes themselves."""
    found, waiting = [], nodes.copy()
    for node in waiting:
        for child in graph.frames.forest.children(node):
            if graph.image_names[graph.frames.function[child]] == KERNEL:
                found.append(child)
                waiting.append(child)
    return found


def _later_loads(graph: Graph, early: list[int]) -> list[int]:
    """The ways into the loader for `dlopen` and lazy binding, and not for its little services."""
    tree, images = graph.tree, graph.image_names
    inside = np.array([is_loader(image) and not is_libc_too(image) for image in images], np.bool_)
    inside = inside[tree.function]
    inside[early] = False
    heavy = tree.inclusive.instructions >= _LEAST_LOAD * np.maximum(graph.frames.arrivals, 1)
    finishing = np.array([name in _FINISHERS for name in graph.names], np.bool_)[tree.function]
    entries = graph.frames.outermost(inside | finishing) & inside & heavy
    return [*map(int, np.flatnonzero(entries))]


def _leads_to_main(graph: Graph, node: int) -> bool:
    return any(
        graph.frames.name(n) in _STARTERS for n in [node, *graph.frames.forest.children(node)]
    )


def _starters(graph: Graph) -> list[int]:
    wanted = [function for function, name in enumerate(graph.names) if name in _STARTERS]
    return [*map(int, np.flatnonzero(np.isin(graph.tree.function, wanted)))]


def _initializers_under(graph: Graph, node: int) -> Iterator[int]:
    """Code without a name may be `main`, and is left out."""
    frames = graph.frames
    for child in frames.forest.children(node):
        name = frames.name(child)
        if name in _RUNNERS:
            yield from _initializers_under(graph, child)
        elif not (_NO_INITIALIZER.fullmatch(name) or frames.is_system(frames.function[child])):
            yield child


RULE = Rule(_find, at_stake(0.1), ("calls",), of_whole=True)
