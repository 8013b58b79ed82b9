"""callgrind_annotate and gprof2dot read the callgrind export."""

import re

from pytest import approx
from support import awkward_run as run
from support.consumers import callgrind_annotate, gprof2dot, graphviz

from blockwatt.analysis.reports.lines import LINES
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.text import printable

EVENTS = {"Ir": ("instructions", 1), "Cycles": ("cycles", 1), "ns": ("seconds", 1e9)}
EVENTS["pJ"] = ("joules", 1e12)
MISSES = ("I1m", "D1m", "LLm", "Bm")


def in_units(costs):
    return approx({event: costs[key] * scale for event, (key, scale) in EVENTS.items()}, abs=1)


def costs(rows, function):
    """Over all the files that the function has lines in."""
    found = [row for name, row in rows.items() if re.search(rf":{function}( \[.*\])?$", name)]
    assert found, function
    return {event: sum(row[event] for row in found) for event in EVENTS}


def test_totals_and_functions_match_the_report(export, real, reported):
    rows = callgrind_annotate(export(real, "callgrind"), "--auto=no")
    totals = rows.pop("PROGRAM TOTALS")
    assert {event: totals[event] for event in EVENTS} == in_units(reported.totals)
    assert {event: sum(row[event] for row in rows.values()) for event in totals} == totals
    for row in reported.rows:
        if row["name"] in ("main", "fib", "scatter", "rand"):
            assert costs(rows, row["name"]) == in_units(row)


def test_misses_of_a_real_run_match_the_report(export, real):
    totals = callgrind_annotate(export(real, "callgrind"), "--auto=no")["PROGRAM TOTALS"]
    with Viewer(real) as viewer:
        misses = viewer.overview().misses
    assert misses["l1d_misses"] > 1000
    wanted = [misses[n] or 0 for n in ("l1i_misses", "l1d_misses", "l2_misses", "mispredictions")]
    assert [totals.get(event, 0) for event in MISSES] == wanted


def test_costs_and_calls_are_on_their_lines(export, real, line_of):
    path = export(real, "callgrind")
    rows = callgrind_annotate(path)
    with Viewer(real) as viewer:
        lines = viewer.answer(LINES).rows
    for text, file, line in [
        ("table[x >> 16] += x;", "work.c", line_of("table[x >> 16]")),
        ("return (x ^ x >> 7) * 2654435761u + 1;", "mix.h", 3),
    ]:
        (ours,) = (row for row in lines if row.line == line and row.file.endswith(file))
        assert rows[text]["Ir"] == ours.cost.instructions >= 6 * 20000
    order = [re.sub(r"=> .*:", "=> ", name) for name in rows]
    assert order[order.index("scatter(rand());") + 1 :][:3].count("=> scatter (5x)") == 1
    assert order[order.index("int result = fib(15);") + 1] == "=> fib (1x)"
    # fib(15) makes 2 * F(16) - 1 calls in all.
    assert "=> fib (1,972x)" in order


def test_inclusive_costs_match_the_report(export, real, reported):
    rows = callgrind_annotate(export(real, "callgrind"), "--auto=no", "--inclusive=yes")
    for row in reported.rows:
        if row["name"] in ("main", "fib", "rand") or row["name"].startswith("<l"):
            assert costs(rows, row["name"])["Ir"] == approx(row["inclusive_instructions"], abs=5)


def test_gprof2dot_finds_the_calls_and_shares(export, real, reported):
    source = gprof2dot(export(real, "callgrind", "--metric", "energy"), "--show-samples")
    nodes = {node["name"]: node["lines"] for node in graphviz(source)["objects"]}
    shares = {row["name"]: row["share"] for row in reported.rows}
    for name, calls in [("fib", 1973), ("scatter", 6), ("main", 1)]:
        assert f"{calls}\N{MULTIPLICATION SIGN}" in nodes[name]
        assert f"({shares[name]:.2%})" in nodes[name]


def test_every_name_stays_text_and_keeps_its_cost(export, awkward):
    rows = callgrind_annotate(export(awkward, "callgrind"))
    labels = ["main", "walk", "init@plt", "init in libz.so.1", "init in odd", "<libz.so.1>"]
    labels += map(printable, run.AWKWARD)
    images = ["/bin/odd", "/lib/libz.so.1"]
    assert rows.pop("PROGRAM TOTALS")["Ir"] == sum(run.INSTRUCTIONS)
    assert len(rows) == len(labels)
    for block, label in enumerate(labels):
        row = rows[f"???:{label} [{images[run.BLOCKS[block][0]]}]"]
        wanted = {metric: each * run.INSTRUCTIONS[block] for metric, each in run.EACH.items()}
        assert {event: row[event] for event in EVENTS} == in_units(wanted)
        assert tuple(row[event] for event in MISSES) == run.MISSES.get(block, (0, 0, 0, 0))


def test_callers_include_the_misses_of_their_callees(export, awkward):
    rows = callgrind_annotate(export(awkward, "callgrind", "--pid", 10), "--inclusive=yes")
    main = rows["???:main [/bin/odd]"]
    assert main == approx(rows["PROGRAM TOTALS"], abs=len(run.BLOCKS) / 2)
    assert [main[event] for event in MISSES] == [3, 45, 12, 18]
    assert rows["???:walk [/bin/odd]"]["Ir"] == run.INSTRUCTIONS[run.WALK]


def test_gprof2dot_reads_every_name(export, awkward):
    source = gprof2dot(export(awkward, "callgrind"))
    assert len(graphviz(source)["objects"]) == len(run.BLOCKS)
