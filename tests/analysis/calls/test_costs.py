"""Costs and calls of random programs, against sums kept beside a plain stack as they ran."""

import random
from collections import Counter

import pytest
from support.runs import count_rows, packed, write_run

from blockwatt.analysis.calls import flame as flames
from blockwatt.analysis.reports.functions import FUNCTIONS, IMAGES, neighbours
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.engine import layouts
from blockwatt.engine import protocol as ev

NAMES = ["main", "a::f(int)", "a::f(char) const", "g", "h", "i", "stub", "never"]
STUB = NAMES.index("stub")
ADD = bytes.fromhex("010080e0")


def size(block):
    """Function n has the blocks 2n and 2n + 1, and either may be its entry."""
    return block + 1


class Machine:
    """Builds contexts as the schema describes them, and tallies the truth for each thread."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.contexts, self.counts, self.calls, self.truth = {}, Counter(), Counter(), Counter()

    def context(self, parent, block):
        return self.contexts.setdefault((parent, block), len(self.contexts))

    def run(self, tid, steps):
        # A frame is a function, the contexts from its root down, and which of them are repeats.
        stack = [(0, [(self.context(ev.NO_ID, 0), 0, False)])]
        for _ in range(steps):
            function, path = stack[-1]
            leaf = STUB if self.chance.random() < 0.1 else function
            block = 2 * leaf + self.chance.randrange(2)
            self.counts[tid, path[-1][0], block] += 1
            self.truth[tid, "self", leaf] += size(block)
            for running in {leaf, *(frame[0] for frame in stack)}:
                self.truth[tid, "inclusive", running] += size(block)
            functions = [*(frame[0] for frame in stack), leaf]
            for running in set(functions) - {0}:
                caller = functions[functions.index(running) - 1]
                self.truth[tid, "edge", (caller, running)] += size(block)
            if self.chance.random() < 0.5:
                stack.append(self.call(tid, function, path))
            elif len(stack) > 1:
                stack.pop()

    def call(self, tid, caller, path):
        callee = self.chance.randrange(1, STUB)
        entry = 2 * callee + (self.chance.random() < 0.2)
        repeat = any(block == entry for _, block, _ in path)
        above = path[:-1] if repeat and path[-1][2] else path
        context = self.context(above[-1][0], entry)
        self.calls[tid, path[-1][0], 2 * caller, entry, context] += 1
        self.truth[tid, "calls", (caller, callee)] += 1
        return callee, [*above, (context, entry, repeat)]

    def events(self, *, calls=True, unsent=()):
        blocks = [
            ev.Block(n, 0, 0x1000 * n, 0x1000 * n, "a32", size(n), ADD * size(n), 0)
            for n in range(2 * len(NAMES))
        ]
        rows = [(tid, block, count) for (tid, _, block), count in self.counts.items()] + [*unsent]
        yield ev.Image(0, "/bin/guest", None)
        yield ev.JitSymbols(0, [(0x2000 * n, 0x2000, name) for n, name in enumerate(NAMES)])
        yield ev.Blocks(blocks)
        for pid in (100, 200):
            yield ev.Process(pid, 1, ("guest",), "running", 0)
            yield ev.Thread(pid, pid, "guest")
        yield ev.Counts(0, 1, sum(size(block) * n for _, block, n in rows), 0, count_rows(*rows))
        if calls:
            yield ev.Contexts(
                packed(layouts.CONTEXT_ROW, [(i, *k) for k, i in self.contexts.items()])
            )
            yield ev.Calls(
                1,
                packed(layouts.CONTEXT_COUNT_ROW, [(*key, n) for key, n in self.counts.items()]),
                packed(layouts.CALL_ROW, [(*key, n) for key, n in self.calls.items()]),
            )

    def expected(self, what, pid=None):
        sums = Counter()
        for (tid, kind, key), value in self.truth.items():
            if kind == what and pid in (None, tid):
                sums[tuple(NAMES[k] for k in key) if isinstance(key, tuple) else NAMES[key]] += (
                    value
                )
        return sums


@pytest.fixture(scope="module")
def machine():
    made = Machine(7)
    for tid, steps in [(100, 300), (200, 40)] * 8:
        made.run(tid, steps)
    return made


@pytest.fixture(scope="module")
def run(machine, tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("run") / "run.duckdb", machine.events())


@pytest.mark.parametrize("pid", [None, 100, 200])
def test_recursion_counts_once_in_functions_and_in_their_callers(machine, run, analyse, pid):
    opened = analyse(run, Scope(pid))
    graph = opened.graph
    rows = opened.answer(FUNCTIONS).rows
    assert {r.name: r.cost.instructions for r in rows} == machine.expected("self", pid)
    assert {r.name: r.inclusive.instructions for r in rows} == machine.expected("inclusive", pid)
    assert sum(row.share for row in rows) == pytest.approx(1)
    calls, costs = Counter(), Counter()
    for row in rows:
        callers = neighbours(graph, row.function_id).callers
        assert row.calls == sum(caller.calls for caller in callers)
        if row.name != "main":
            assert sum(c.cost.joules for c in callers) == pytest.approx(row.inclusive.joules)
        for callee in neighbours(graph, row.function_id).callees:
            calls[row.name, callee.name] = callee.calls
            costs[row.name, callee.name] = callee.cost.instructions
            assert callee.recursive or callee.name != row.name
    assert +calls == machine.expected("calls", pid)
    assert +costs == machine.expected("edge", pid)


def flame(graph, root=(), min_share=0):
    return flames.frames(graph, "joules", root, min_share)


def test_sites_add_up_to_edges(run, analyse):
    graph = analyse(run).graph
    edges, sites = graph.call_tree.edges, graph.call_tree.sites
    assert len(sites.calls) > len(edges.calls)
    for n, ends in enumerate(zip(edges.caller, edges.callee, strict=True)):
        same = (sites.caller == ends[0]) & (sites.callee == ends[1])
        assert sites.calls[same].sum() == edges.calls[n]
        assert sites.costs.joules[same].sum() == pytest.approx(edges.costs.joules[n])


def test_a_frame_is_its_own_cost_and_its_childrens(run, analyse, monkeypatch):
    graph = analyse(run).graph
    frames = [flame(graph)]
    for frame in frames:
        below = [child.inclusive.instructions for child in frame.children]
        assert frame.inclusive.instructions == frame.cost.instructions + sum(below)
        assert len({frame.name, *(child.name for child in frame.children)}) == len(below) + 1
        frames += frame.children
    assert frames[0].inclusive.instructions == graph.total.instructions
    deep = frames[len(frames) // 2]
    assert flame(graph, deep.path) == deep
    assert flame(graph, (*deep.path, graph.names.index("main"))) == deep
    assert flame(graph, min_share=0.9).children[0].children == ()
    monkeypatch.setattr(flames, "_DEEPEST", 1)
    assert flame(graph).children[0].children == ()


def test_a_run_without_calls_has_a_flat_profile(machine, tmp_path, analyse):
    opened = analyse(write_run(tmp_path / "r.duckdb", machine.events(calls=False)))
    graph = opened.graph
    rows = opened.answer(FUNCTIONS, order="calls").rows
    assert {row.name: row.cost.instructions for row in rows} == machine.expected("self")
    assert {(r.inclusive, r.calls) for r in rows} == {(None, None)}
    assert [frame.name for frame in flame(graph).children] == [row.name for row in rows]
    assert neighbours(graph, rows[0].function_id).callers == []
    assert opened.answer(IMAGES).rows[0].inclusive is None
    assert "no calls" in graph.notes()[0]


def test_executions_whose_context_has_not_arrived_are_roots(machine, tmp_path, analyse):
    block = 2 * NAMES.index("g")
    path = write_run(tmp_path / "r.duckdb", machine.events(unsent=[(100, block, 1000)]))
    graph = analyse(path).graph
    roots = {frame.name: frame.inclusive.instructions for frame in flame(graph).children}
    assert roots == {"main": machine.expected("inclusive")["main"], "g": 1000 * size(block)}


def test_functions_are_filtered_and_sorted(run, analyse):
    opened = analyse(run)
    last = opened.answer(FUNCTIONS, order="name").rows[-1]
    found = opened.answer(FUNCTIONS, order="name", limit=1, keep=last.function_id)
    assert ([row.name for row in found.rows], found.matched) == (["a::f(char) const", "stub"], 7)
    assert opened.answer(FUNCTIONS, text="A::F").matched == 2
