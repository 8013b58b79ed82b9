"""A recorded C++ guest: its names, lines and source, and symbols that are added later."""

import codecs
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import debian_root, record, tool

from blockwatt.analysis.calls.flame import frames
from blockwatt.analysis.reports.blocks import BLOCKS
from blockwatt.analysis.reports.functions import FUNCTIONS, IMAGES, neighbours
from blockwatt.analysis.reports.lines import LINES
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store.types import Pricing

GUESTS = Path(__file__).with_name("guests")
TEXT = (GUESTS / "sums.cc").read_text()
AREA = "geo::Square::area(long) const"
TOTAL = "long geo::total<long>(geo::Shape const&, long)"
PRODUCT_LINE = TEXT[: TEXT.index("1000 times")].count("\n") + 1


def run_tool(name, *arguments, **options):
    command = [tool(f"arm-linux-gnueabihf-{name}"), *arguments]
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with the run of a stripped guest. Its sources are not where they were built."""
    tool("arm-linux-gnueabihf-g++")
    folder = tmp_path_factory.mktemp("sums")
    for name in ("whole", "other", "debug", "bin"):
        (folder / name).mkdir()
    shutil.copytree(GUESTS, folder / "src")
    for name, level in (("whole", "-O0"), ("other", "-O1")):
        run_tool(
            "gcc",
            "-g",
            level,
            "-fno-rtti",
            "-fno-exceptions",
            "src/sums.cc",
            "-o",
            f"{name}/sums",
            cwd=folder,
        )
    run_tool("objcopy", "--only-keep-debug", "whole/sums", "debug/sums.debug", cwd=folder)
    run_tool("strip", "whole/sums", "-o", "bin/sums", cwd=folder)
    (folder / "src").rename(folder / "moved")
    for name, options in (("bare", ()), ("named", ("-L", folder / "whole"))):
        argv = [folder / "bin/sums"]
        run = record(folder / f"{name}.duckdb", argv, *options, sysroot=debian_root("arm"))
        assert run.stdout == b"%d\n" % sum(2 * side * side for side in range(1000))
    (folder / "bin/sums").unlink()
    return folder


def own(run, *scope):
    rows = run.answer(FUNCTIONS, *scope).rows
    return {r.name: (r.calls, r.cost) for r in rows if r.image.endswith("/sums")}


def test_a_folder_names_a_run_later_as_it_would_have_at_first(made, analyse):
    before = (made / "bare.duckdb").read_bytes()
    bare, named = (own(analyse(made / f"{name}.duckdb")) for name in ("bare", "named"))
    assert {name for name in bare if "plt" not in name} == {"<sums>"}
    assert (named[AREA][0], named[TOTAL][0], named["main"][0], named["printf@plt"][0]) == (
        1000,
        1,
        1,
        0,
    )
    for folder in ("whole", "debug"):
        later = analyse(made / "bare.duckdb", folders=[made / folder])
        assert own(later) == named
        assert re.search(r"name \d+ more blocks", later.notes[0])
    assert (made / "bare.duckdb").read_bytes() == before


def test_another_build_is_refused_and_changes_nothing(made):
    with Viewer(made / "bare.duckdb") as viewer:
        before = viewer.answer(FUNCTIONS)
        with pytest.raises(BlockwattError, match="other/sums is of another build"):
            viewer.add_symbols([made / "other"])
        assert "No image" in viewer.add_symbols([made / "moved"])[0]
        assert viewer.answer(FUNCTIONS) == before
        viewer.add_symbols([made / "debug"])
        assert AREA in own(viewer)
        assert viewer.answer(BLOCKS, text="Square::area").rows[0].count == 1000


@pytest.mark.parametrize("edited", [False, True])
def test_sql_has_the_inclusive_costs_of_added_symbols(made, edited):
    query = """
        SELECT name, inclusive_instructions, inclusive_cycles FROM functions
        WHERE contains(name, 'geo::') OR name = 'main' ORDER BY name"""
    found = []
    for name in ("named", "bare"):
        with Viewer(made / f"{name}.duckdb") as viewer:
            viewer.sql(query)
            if edited:
                viewer.source.set_pricing(Pricing(viewer.source.pricing().device_toml, "flat"))
            for _ in range(2):
                viewer.add_symbols([made / "debug"])
                rows = viewer.sql(query).rows
            found.append(rows)
    assert {"main", AREA} <= {name for name, *_ in found[0]}
    assert list(found[1]) == [pytest.approx(row) for row in found[0]]


def test_lines_sum_to_the_total_and_count_what_objdump_lists(made, analyse):
    run = analyse(made / "named.duckdb", folders=[made / "debug"])
    lines = run.answer(LINES)
    assert sum(row.cost.instructions for row in lines.rows) == run.graph.total.instructions
    assert sum(row.share for row in lines.rows) == pytest.approx(1)
    listing = run_tool("objdump", "-dl", made / "whole/sums")
    for place, function in ((f"sums.cc:{PRODUCT_LINE}", AREA), ("twice.h:2", TOTAL)):
        code = "".join(re.findall(rf"/{place}(?: \(disc.*)?\n((?: +\w+:\t.*\n)+)", listing))
        (row,) = [row for row in lines.rows if f"{row.file}:{row.line}" == f"{made}/src/{place}"]
        assert (row.function, row.cost.instructions) == (function, 1000 * code.count("\n"))
    assert "libc.so.6" in lines.notes[0]


def annotated(run, name=AREA):
    return run.calls.annotate(*run.at, run.graph.names.index(name))


def test_source_stands_beside_the_instructions(made, analyse):
    run = analyse(made / "bare.duckdb", folders=[made / "debug", made / "moved"])
    found = annotated(run, TOTAL)
    assert list(dict.fromkeys(Path(line.file).name for line in found.lines)) == [
        "sums.cc",
        "twice.h",
    ]
    assert found.lines[0].text == TEXT.split("\n")[found.lines[0].line - 1]
    assert found.lines[0].cost is None
    total = own(run)[TOTAL][1]
    for rows in (found.instructions, [line for line in found.lines if line.cost]):
        assert sum(row.cost.instructions for row in rows) == total.instructions
        assert sum(row.cost.joules for row in rows) == pytest.approx(total.joules)
    pcs = [instruction.pc for instruction in found.instructions]
    assert pcs == sorted(set(pcs))
    assert {instruction.count for instruction in found.instructions} == {1, 1000, 1001}
    assert found.notes == ()


def test_calls_name_their_callees_through_the_plt_and_through_pointers(made, analyse):
    run = analyse(made / "named.duckdb", folders=[made / "debug"])

    def calls(function):
        rows = annotated(run, function).instructions
        return {row.target: row for row in rows if re.match(r"blx? ", row.text)}

    assert {"printf", TOTAL} <= set(calls("main"))
    virtual = calls(TOTAL)[AREA]
    assert re.fullmatch(r"blx r\d", virtual.text)
    assert virtual.inclusive.instructions == 1000 + own(run)[AREA][1].instructions


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").rstrip().encode(),
        TEXT.replace("Prints", "Pr\xefnts\f").replace("        ", "\t").encode("latin-1"),
    ],
    ids=["windows", "mac", "latin-1"],
)
def test_source_reads_alike_however_it_was_saved(made, analyse, tmp_path, saved):
    (tmp_path / "sums.cc").write_bytes(saved)
    found = annotated(analyse(made / "bare.duckdb", folders=[made / "debug", tmp_path]))
    assert [line.text for line in found.lines] == TEXT.split("\n")[7:16]
    assert "may have changed" in found.notes[0]


def test_what_is_missing_leaves_the_rest_and_a_note(made, analyse, tmp_path):
    gone = annotated(analyse(made / "named.duckdb"))
    assert (gone.lines, gone.instructions[0].count) == ((), 1000)
    assert "changed or gone" in gone.notes[0]
    os.mkfifo(tmp_path / "sums.cc")
    unread = annotated(analyse(made / "named.duckdb", folders=[made / "debug", tmp_path]))
    assert (PRODUCT_LINE, None) in [(line.line, line.text) for line in unread.lines]
    assert "Cannot read" in unread.notes[0]


def test_the_image_gives_lines_only_while_it_is_the_same_build(made, analyse):
    try:
        for build, has_lines in (("other", False), ("whole", True)):
            shutil.copy(made / build / "sums", made / "bin/sums")
            assert bool(annotated(analyse(made / "named.duckdb")).lines) == has_lines
    finally:
        (made / "bin/sums").unlink()


def test_only_lines_open_files_that_the_run_names(made):
    script = """
import sys
from blockwatt.analysis.calls.flame import frames
from blockwatt.analysis.session.viewer import Viewer
sys.addaudithook(lambda name, args: name == "open" and "libc.so" in str(args[0]) and print(name))
viewer = Viewer(sys.argv[1])
viewer.report("function"), viewer.report("image")
frames(viewer.graph(), "joules", (), 0)
print("lines")
viewer.report("line")
"""
    output = subprocess.check_output([sys.executable, "-P", "-c", script, made / "named.duckdb"])
    assert output.startswith(b"lines\nopen")


def test_with_one_image_its_callers_are_only_the_way_to_it(made):
    with Viewer(made / "named.duckdb") as viewer:
        scope = Scope(images=("sums",))
        graph = viewer.graph(scope)
        assert own(viewer, scope) == own(viewer)
        assert len(viewer.answer(FUNCTIONS, scope).rows) == len(own(viewer))
        (image,) = viewer.answer(IMAGES, scope).rows
        assert image.cost.instructions == frames(graph, "joules", (), 0).inclusive.instructions
        assert "libc" in neighbours(graph, graph.names.index("main")).callers[0].image
