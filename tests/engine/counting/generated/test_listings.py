"""Generated code keeps the name that its runtime listed it by."""

import re
import struct
from pathlib import Path

import pytest
from support import build, known_run, record
from support.runs import write_run

import blockwatt
from blockwatt.engine import protocol as ev
from blockwatt.engine.counting.generated.listings import JitDump, PerfMap

SOURCE = Path(__file__).with_name("listed.c")
CALLS = {
    name: int(calls) for name, calls in re.findall(r'"([a-z][^"]* (\d+))"', SOURCE.read_text())
}
SPANNED = "before, same bytes 13"


@pytest.fixture(scope="module", params=["x86_64", "aarch64"])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("listed")
    argv, options = [build(SOURCE, request.param)], ["--cache=off", "--span", SPANNED]
    made = record(folder / "run.duckdb", argv, *options, cwd=folder)
    assert made.status == 0, made.stderr
    with blockwatt.open(made.path) as opened:
        yield opened


def test_each_routine_has_its_own_instructions_and_calls(run):
    rows = [row for row in run.report("function", top=0).rows if row["name"] in CALLS]
    found = {row["name"]: (row["instructions"], row["calls"]) for row in rows}
    assert found == {name: (2 * calls, calls) for name, calls in CALLS.items() if calls}
    assert run.sql("SELECT instructions FROM functions WHERE name = '<[anon]>'") == [
        {"instructions": 200}
    ]


def test_a_span_takes_a_listed_name(run):
    assert [(row["name"], row["count"]) for row in run.report("span").rows] == [(SPANNED, 13)]


def test_a_jitdumps_lines_follow_code_that_moves(run):
    rows = [row for row in run.report("line", top=0).rows if row["file"] == "made.src"]
    found = {row["line"]: (row["function"], row["instructions"]) for row in rows}
    assert found == {7: ("moved 62", 62), 9: ("moved 62", 62)}


def test_a_perf_map_is_read_in_whole_lines(tmp_path):
    path = tmp_path / "map"
    listing = PerfMap(str(path))
    path.write_bytes(b"nonsense\n0 0 empty\nffffffffffffffff 8 beyond\n0x10 0x8 a \xff\r\n20 4 ha")
    assert [one.symbol for one in listing.read_more()] == [("a \\xff", 0x10, 8)]
    path.write_bytes(path.read_bytes() + b"lf\n")
    assert [one.symbol for one in listing.read_more()] == [("half", 0x20, 4)]


def dumped(kind, body):
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


@pytest.mark.parametrize("written", [b"/a b.js", b"\x10\0\0\xf3\0\0\7"], ids=["sound", "Node 20"])
def test_lines_of_v8_are_shifted_back_and_survive_damaged_records(tmp_path, written):
    rows = b"".join(
        struct.pack("<Qii", at, n, 1) + written + b"\0" for at, n in [(0x1040, 3), (0x1048, 4)]
    )
    data = b"".join(
        [
            struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0xDEADBEEF, 100, 0, 0),
            *(dumped(kind, b"cut") for kind in range(5)),
            dumped(1, bytes(48)),
            dumped(2, struct.pack("<QQ", 0x1000, 2) + rows),
            dumped(0, struct.pack("<5Q", 0, 0, 0x1000, 16, 1) + b"JS:*f /a b.js:3:1\0" + bytes(16)),
        ]
    )
    path = tmp_path / "dump"
    listing = JitDump(str(path))
    path.write_bytes(data[:-1])
    assert listing.read_more() == []
    path.write_bytes(data)
    (found,) = listing.read_more()
    assert found.symbol == ("JS:*f /a b.js:3:1", 0x1000, 16)
    assert found.lines == [(0, "/a b.js", 3), (8, "/a b.js", 4)]


@pytest.mark.parametrize(("runtime", "noted"), [("/usr/lib/libnode.so.108", True), ("lua", False)])
def test_a_note_gives_the_flag_for_nameless_code(tmp_path, runtime, noted):
    messages = [
        *known_run.CAST[:2],
        *(ev.Image(n, name, None) for n, name in enumerate(["[anon]", runtime])),
        ev.JitSymbols(0, [(0x2000, 0x100, "named")]),
        known_run.blocks(0, 1, 2),
        known_run.counts(0, 1, 0, [(10, 0, 1), (10, 2, 3)]),
    ]
    with blockwatt.open(write_run(tmp_path / "run.duckdb", messages)) as run:
        notes = [note for note in run.report("function").notes if "--perf-basic-prof" in note]
    assert [note[:5] for note in notes] == ["25.0%"] * noted
