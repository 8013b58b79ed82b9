"""An interpreter's work as that of the functions that it ran, in every kind of answer."""

import json
import re
from pathlib import Path

import pytest
from support import debian_root, record
from support.consumers import callgrind_annotate
from support.runs import calls, contexts, count_rows, packed, write_run
from support.tui import process, viewing

import blockwatt
from blockwatt.analysis.exports.formats import export
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.engine import layouts
from blockwatt.engine import protocol as ev

GUEST = Path(__file__).parent / "guests/planted.py"
LOOP, HELPER, LIBRARY, F, G, F_LINE_3 = range(6)


def line_of(text):
    return next(n for n, line in enumerate(GUEST.read_text().split("\n"), 1) if text in line)


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """`loop` runs f, which calls g and a library. All four use the interpreter's `helper`."""
    add = bytes.fromhex("010080e2")
    native = [(LOOP, 0, 0x1000), (HELPER, 0, 0x2000), (LIBRARY, 1, 0x3000)]
    interpreted = [(F, 1, 0, b"f"), (G, 7, 0, b"g"), (F_LINE_3, 1, 3, b"f")]
    tree = [(None, LOOP), (0, HELPER), (0, F), (2, HELPER), (3, LIBRARY), (4, HELPER), (2, G)]
    tree.append((6, HELPER))
    ran = [(LOOP, 1), (HELPER, 2), (LOOP, 100), (HELPER, 20), (LIBRARY, 400), (HELPER, 8)]
    ran += [(LOOP, 1000), (HELPER, 3000)]
    call_blocks = [LOOP, LOOP, LOOP, F_LINE_3, LIBRARY, F_LINE_3, LOOP]
    totals = [(2, LOOP, 1101), (2, HELPER, 3030), (2, LIBRARY, 400)]
    events = [
        *(ev.Image(n, name, None) for n, name in enumerate(["/bin/vm", "/lib/z.so", "/src/a.py"])),
        ev.JitSymbols(0, [(0x1000, 4, "loop"), (0x2000, 4, "helper")]),
        ev.JitSymbols(1, [(0x3000, 4, "library")]),
        ev.Interpreter(0, 0, 0x3000),
        ev.Blocks(
            [ev.Block(n, image, pc, pc, "a32", 1, add, 0) for n, image, pc in native]
            + [
                ev.Block(n, 2, first, line, "interpreted", 0, name + b"\0/src/a.py", 0)
                for n, first, line, name in interpreted
            ]
        ),
        process(2, "/bin/vm", exit_code=0),
        ev.Thread(2, 2, "vm"),
        ev.Counts(0, 1, 4531, 0, count_rows(*totals)),
        contexts(*((n, *node) for n, node in enumerate(tree))),
        calls(
            counts=[(2, n, *each) for n, each in enumerate(ran)],
            calls=[(2, tree[n][0], at, tree[n][1], n, n) for n, at in enumerate(call_blocks, 1)],
        ),
        ev.Lines(1, packed(layouts.LINE_ROW, [(2, F, 2, 90), (2, F, 3, 30)])),
    ]
    return write_run(tmp_path_factory.mktemp("scripted") / "run.duckdb", events)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    argv = ["/usr/bin/python3.11", "-I", "-S", "-B", GUEST, folder / "out"]
    options = ["--heap", "--span", "hot", "--span", f"all=<module> ({GUEST.name}:1)"]
    run = record(folder / "run.duckdb", argv, *options, sysroot=debian_root("aarch64"))
    assert run.status == 0, run.stderr
    with blockwatt.open(run.path) as opened:
        yield opened


def figures(rows):
    return {r["name"]: (r["instructions"], r["inclusive_instructions"], r["calls"]) for r in rows}


def test_a_function_has_what_the_interpreter_did_for_it_but_not_for_a_library(scripted):
    expected = {
        "loop": (1, 4531, 0),
        "helper": (2 + 8, 2 + 8, 1 + 5),
        "f": (100 + 20, 4528, 2),
        "library": (400, 408, 4),
        "g": (1000 + 3000, 4000, 6),
    }
    with blockwatt.open(scripted) as run:
        assert figures(run.report("function").rows) == expected
        assert figures(run.sql("FROM functions")) == expected
        edges = {(row["caller"], row["name"]): row["calls"] for row in run.report("call").rows}
    assert edges == {
        ("loop", "helper"): 1,
        ("loop", "f"): 2,
        ("f", "library"): 4,
        ("library", "helper"): 5,
        ("f", "g"): 6,
    }


def test_the_native_view_keeps_the_interpreters_functions(scripted):
    with blockwatt.open(scripted, native=True) as run:
        rows = figures(run.report("function").rows)
    assert (rows["loop"][0], rows["helper"]) == (1101, (3030, 3430, 1 + 3 + 5 + 7))
    assert (rows["f"], rows["g"]) == ((0, 4528, 2), (0, 4000, 6))


def test_the_interpreter_can_be_shown_alone_but_a_source_file_cannot(scripted):
    with blockwatt.open(scripted) as run:
        rows = figures(run.report("function", only_image="vm").rows)
        with pytest.raises(blockwatt.BlockwattError, match=r"'a\.py' is interpreted"):
            run.report("function", only_image="a.py")
    assert {name: own for name, (own, _, _) in rows.items()} == {
        "loop": 1,
        "helper": 10,
        "f": 120,
        "g": 4000,
    }


def test_lines_share_a_functions_cost_and_have_that_of_their_calls(scripted):
    with blockwatt.open(scripted) as run:
        rows = [row for row in run.report("line").rows if row["file"]]
    lines = {row["line"]: (row["instructions"], row["inclusive_instructions"]) for row in rows}
    assert lines == {2: (90, None), 3: (30, 30 + 408 + 4000), 7: (4000, None)}


def test_the_hot_function_comes_first_and_all_sums_to_the_total(planted):
    functions, lines = planted.report("function"), planted.report("line")
    first = [functions.rows[0][key] for key in ("name", "file", "line", "calls")]
    assert first == ["hot", str(GUEST), line_of("def hot"), 2]
    assert lines.rows[0]["name"] == f"{GUEST}:{line_of('total +=')}"
    for report in (functions, lines):
        for figure in ("instructions", "cycles", "joules", "l1d_misses"):
            whole = sum(row[figure] for row in report.rows)
            assert whole == pytest.approx(report.totals[figure], rel=1e-9)


def test_sql_and_spans_agree_with_the_report(planted):
    reported, viewed = planted.report("function").rows, planted.sql("FROM functions")
    spans = {row["name"]: row for row in planted.report("span").rows}
    (counted,) = planted.sql(
        "SELECT sum(instructions) n FROM interpreted_lines WHERE function='hot'"
    )

    def rows(found):
        exact = ("name", "image", "instructions", "inclusive_instructions", "calls")
        return sorted(([row[key] for key in exact], row["cycles"]) for row in found)

    for (ours, cycles), (theirs, expected) in zip(rows(viewed), rows(reported), strict=True):
        assert (ours, cycles) == (theirs, pytest.approx(expected, abs=1e-3))
    hot = reported[0]
    assert (spans["hot"]["count"], spans["all"]["count"]) == (2, 1)
    assert spans["hot"]["instructions"] == hot["inclusive_instructions"]
    assert counted["n"] == pytest.approx(hot["instructions"], rel=1e-3)


def test_libraries_the_heap_and_writes_are_laid_at_pythons_door(planted):
    lines = {row["line"]: row for row in planted.report("line").rows if row["file"] == str(GUEST)}
    (zlib,) = (row for row in planted.report("image").rows if "/libz.so" in row["name"])
    site, findings = planted.report("heap").rows[0], planted.findings().rows
    packing = lines[line_of("zlib.compress")]
    assert packing["instructions"] < zlib["instructions"] / 10
    assert packing["inclusive_instructions"] > zlib["instructions"] * 0.9
    assert (site["name"], site["count"]) == (f"hoard:{line_of('bytearray(')}", 1)
    assert [row["function"] for row in findings if row["rule"] == "small-io"] == ["chatter"]


def test_exports_have_the_function_with_its_file_and_line(planted, tmp_path):
    with Viewer(planted.path) as viewer:
        hot = viewer.report("function", top=1).rows[0]
        for name in ("folded", "callgrind", "speedscope"):
            export(viewer, name, str(tmp_path / name), metric="instructions")
    label = f"hot ({GUEST.name}:{hot['line']})"
    ends = f";<module> ({GUEST.name}:1);main ({GUEST.name}:{line_of('def main')});{label} "
    assert f"{ends}{hot['instructions']}\n" in (tmp_path / "folded").read_text()
    frames = json.loads((tmp_path / "speedscope").read_text())["shared"]["frames"]
    assert {"name": label, "file": str(GUEST), "line": hot["line"]} in frames
    rows = callgrind_annotate(tmp_path / "callgrind", "--auto=no")
    assert [n["Ir"] for name, n in rows.items() if label in name] == [hot["instructions"]]


async def test_the_tui_opens_on_the_hot_function_and_switches_to_native_functions(planted):
    async with viewing(planted.path) as user:
        await user.open("Flame graph")
        assert user.row("of its own").endswith(f"2 calls · {GUEST.name}:{line_of('def hot')}")
        await user.open("Functions")
        assert user.cursor.startswith("hot ")
        await user.press("a")
        assert re.match(rf"{line_of('total +=')} .* total \+= i", user.cursor)
        assert "Disassembly" not in user.text
        await user.press("escape", "V", "g")
        assert re.match("_PyEval_EvalFrameDefault|<python3.11>", user.cursor)
