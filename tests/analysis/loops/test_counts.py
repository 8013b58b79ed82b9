"""Loops' entries and iterations, against the trip counts in the guest's source."""

import functools
import subprocess
from pathlib import Path

import pytest
from support import REPOSITORY, tool
from support.compile import build, cached

import blockwatt

SOURCE = Path(__file__).with_name("guests") / "shapes.cc"
FLAGS = ("-g", "-static", "-pthread", f"-I{REPOSITORY / 'src/blockwatt/include'}")
#: By function: the depth, entries and iterations of each loop.
TRIPS = {
    "counted": [(1, 4, 3 * 100 + 1)],
    "triangle": [(1, 1, 10), (2, 10, sum(range(1, 11)))],
    "box": [(1, 1, 3), (2, 3, 3 * 4), (3, 3 * 4, 3 * 4 * 5)],
    "largest": [(1, 1, 8)],
    "leaving": [(1, 3, len("ab cd.") + len("a b!") + len("abc  "))],
    "measuring": [(1, 1, 17)],
    "switching": [(1, 2, 17 + 7)],
    "threaded": [(1, 2, 17 + 7)],
    "with_cold_part": [(1, 1, 40)],
    "recursive": [(1, 1 + 3 + 9, 3 + 9 + 27)],
    "two_ways_in": [(1, 2, 5 + 7)],
    "is_even": [],
    "is_odd": [],
    "jumping": [(1, 1, 6)],
    "catching": [(1, 2, 4 + 3)],
    "copying": [(1, 1, 7)],
    "lengthy": [(1, 1, 3)],
    "faulting": [(1, 1, 5)],
    "interrupted": [(1, 1, 100_000)],
    "shared": [(1, 4, 1000 + 200 + 30 + 4)],
    # Tracing begins in the third round of the fourth.
    "met_halfway": [(1, 0, 6), (2, 6, 2 + 6 * 5)],
    "main": [],
}
#: Between them: every ISA, Thumb, loops that test first and last, and each way of recording.
BUILDS = {
    "x86_64": ("-O2", {}),
    "aarch64": ("-O2", {"cache": "off", "calls": False}),
    "arm": ("-O2", {"cache": "off"}),
    "mipsel": ("-O2", {"cache": "off", "calls": False}),
    "i386": ("-O0", {"cache": "off"}),
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def record(isa):
        level, options = BUILDS[isa]
        path = tmp_path_factory.mktemp("loops") / "run.duckdb"
        with blockwatt.record([build(SOURCE, isa, (level, *FLAGS))], path, **options) as run:
            assert run.exit_status == 0
        return path

    return record


def loops_of(path, **options):
    with blockwatt.open(path) as run:
        return run.report("loop", **{"model": "flat", **options}).rows


def trips(rows, function):
    own = (row for row in rows if row["function"].removesuffix(".cold") == function)
    return sorted((row["depth"], row["entries"], row["iterations"]) for row in own)


@pytest.mark.parametrize("isa", BUILDS)
def test_counts_are_the_guests_own(recorded, isa):
    rows = loops_of(recorded(isa))
    assert {function: trips(rows, function) for function in TRIPS} == TRIPS


def test_a_process_and_a_window_have_their_own_counts(recorded):
    path = recorded("x86_64")
    with blockwatt.open(path) as run:
        parent, child = sorted(row["pid"] for row in run.report("process").rows)
    assert trips(loops_of(path, pid=child), "shared") == [(1, 1, 30)]
    assert trips(loops_of(path, pid=parent, window=1), "shared") == [(1, 2, 1200)]
    later = loops_of(path, window=2)
    assert (trips(later, "shared"), trips(later, "counted")) == ([(1, 1, 4)], [])


def test_a_loop_has_its_line_its_parent_and_its_callees(recorded):
    with blockwatt.open(recorded("x86_64")) as run:
        report = run.report("loop")
        functions = {row["name"]: row for row in run.report("function").rows}
    lines = SOURCE.read_text().splitlines()
    outer, inner = (
        next(row for row in report.rows if (row["function"], row["depth"]) == ("triangle", depth))
        for depth in (1, 2)
    )
    assert outer["file"].endswith("shapes.cc")
    assert lines[outer["line"] - 1].endswith("// outer")
    assert lines[inner["line"] - 1].endswith("// inner")
    assert (inner["parent_id"], inner["parent"]) == (outer["loop_id"], outer["name"])
    assert outer["nested_instructions"] == outer["instructions"] + inner["instructions"]
    a_call = functions["leaf"]["instructions"] / functions["leaf"]["calls"]
    assert outer["inclusive_instructions"] == outer["nested_instructions"] + 55 * a_call
    assert outer["cycles_per_iteration"] == pytest.approx(outer["inclusive_cycles"] / 10)
    assert sum(row["cycles"] for row in report.rows) < report.totals["cycles"]


def test_stripped_code_has_the_same_loops(recorded, tmp_path):
    program = build(SOURCE, "x86_64", ("-O2", *FLAGS))

    def strip(output):
        subprocess.run([tool("strip"), "-o", output, program], check=True)

    stripped = cached("shapes", [program, "stripped"], strip)
    blockwatt.record([stripped], tmp_path / "run.duckdb", cache="off").close()
    found = {row["pc"]: row for row in loops_of(tmp_path / "run.duckdb")}
    for named in loops_of(recorded("x86_64")):
        if named["function"] in TRIPS:
            ours = found[named["pc"]]
            assert ours["function"] == "<shapes>"
            assert all(ours[field] == named[field] for field in ("depth", "entries", "iterations"))
            if named["function"] in ("triangle", "switching", "with_cold_part"):
                assert ours["inclusive_instructions"] == named["inclusive_instructions"]
                assert ours["inclusive_instructions"] > ours["nested_instructions"]
