"""Inlined functions as rows and frames."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import build, record
from support.inlined import collections, containers, llvm_frames
from support.tui import viewing

import blockwatt
from blockwatt.analysis.calls import splitting
from blockwatt.analysis.exports.formats import render
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.elf import ElfFile

SOURCE = Path(__file__).with_name("guests") / "inlined.c"
MEASURES = ("instructions", "cycles", "seconds", "joules")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    program = build(SOURCE, "x86_64", ("-O2", "-g"))
    return record(tmp_path_factory.mktemp("inlined") / "run.duckdb", [program]).path


@pytest.fixture(scope="module", params=["c++", "rust"])
def real(request, tmp_path_factory):
    program = containers("aarch64", "-static") if request.param == "c++" else collections()
    return program, record(tmp_path_factory.mktemp("inlined") / "run.duckdb", [program]).path


def folded(viewer):
    lines = render(viewer, "folded", metric="instructions").data.decode().splitlines()
    return {tuple(stack.split(";")): int(n) for stack, n in (line.rsplit(" ", 1) for line in lines)}


def test_each_function_has_the_instructions_that_llvm_gives_it(real):
    program, path = real
    with blockwatt.open(path) as run, open(program, "rb") as file:
        ran = run.report("pc", only_image=program.name).rows
        rows = run.report("function", only_image=program.name, inlines=True).rows
        loaded = next(row["pc"] for row in ran if row["name"] == "_start")
        shift = loaded - ElfFile(file).entry
    expected = Counter()
    for row, frames in zip(ran, llvm_frames(program, [r["pc"] - shift for r in ran]), strict=True):
        expected[demangle(frames[0][0]) if frames[1:] else row["function"]] += row["count"]
    found = Counter()
    for row in rows:
        found[row["name"]] += row["instructions"]
    assert +found == +expected
    assert sum(row["inlined"] for row in rows) > 50


def test_every_level_sums_to_the_total(real):
    with blockwatt.open(real[1]) as run:
        for by, inlines in (("line", False), ("line", True), ("function", True)):
            report = run.report(by, inlines=inlines)
            for measure in MEASURES:
                total = sum(row[measure] for row in report.rows)
                assert total == pytest.approx(report.totals[measure], rel=1e-9, abs=0)


@pytest.mark.parametrize("most_extra", [0, 2000])
def test_stacks_without_their_inlined_frames_are_the_plain_ones(real, most_extra, monkeypatch):
    monkeypatch.setattr(splitting, "_MOST_EXTRA", most_extra)
    with Viewer(real[1]) as viewer:
        plain = viewer.graph()
        viewer.set_inlines(True)
        graph = viewer.graph()
        assert sum(folded(viewer).values()) == plain.total.instructions
        for name in ("callgrind", "pprof", "speedscope", "dot", "chrome"):
            assert render(viewer, name).data
    whole = np.flatnonzero(~graph.inlined[: len(plain.names)])
    assert graph.calls[: len(plain.names)].tolist() == plain.calls.tolist()
    assert (
        graph.inclusive.instructions[whole].tolist() == plain.inclusive.instructions[whole].tolist()
    )
    assert graph.inclusive.cycles[whole] == pytest.approx(plain.inclusive.cycles[whole])


def test_a_callee_is_under_the_inlined_functions_that_call_it(small):
    with Viewer(small, inlines=True) as viewer:
        stacks = {
            stack[stack.index("main") :]: n
            for stack, n in folded(viewer).items()
            if "main" in stack
        }
        rows = [row for row in viewer.report("function").rows if row["name"] in ("mix", "burn")]
    (burn,), (mix,) = ([row for row in rows if row["name"] == name] for name in ("burn", "mix"))
    each = burn["instructions"] // 40
    assert stacks["main", "both", "often", "burn"] == 30 * each
    assert stacks["main", "both", "seldom", "burn"] == 10 * each
    assert {("main", "both", "seldom", name) for name in ("rand", "rand@plt")} < set(stacks)
    assert mix["instructions"] == stacks["main", "mix"] + stacks["main", "both", "often", "mix"]
    assert (mix["calls"], mix["inlined"], mix["cycles_per_call"]) == (1, True, None)


def test_a_line_that_calls_an_inlined_function_has_its_inclusive_cost(small):
    with Viewer(small, inlines=True) as viewer:
        graph = viewer.graph()
        for caller, callee in (("main", "both"), ("both", "often")):
            found = viewer.calls.annotate(*viewer.priced(), graph.names.index(caller))
            (line,) = (line for line in found.lines if f"calls {callee}" in line.text)
            # A line's calls are without their stubs.
            stub = graph.self_costs.instructions[graph.names.index("rand@plt")] * (callee == "both")
            whole = graph.inclusive.instructions[graph.names.index(callee)] - stub
            assert line.inclusive.instructions - line.cost.instructions == whole > 1000
            assert [row.pc for row in found.instructions] == sorted(
                r.pc for r in found.instructions
            )


async def test_the_tui_shows_them_until_a_key_folds_them(small):
    async with viewing(small) as user:
        await user.open("Functions")
        await user.press("/", *"often", "enter")
        assert "often (inlined)" in user.text
        await user.press("I")
        assert "often (inlined)" not in user.text
