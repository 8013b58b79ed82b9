"""Spans whose lengths are known: at a CPI of 1 and 1 GHz, an instruction is a nanosecond."""

import re

import pytest
from support.runs import count_rows, write_run
from support.tui import viewing

from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.engine import protocol as ev

#: Window, thread and instructions, in thousands.
EPOCHS = [
    (None, 10, 900),
    (1, 10, 100),
    (1, 10, 3),
    (1, 10, 50),
    (1, 10, 30),
    (1, 20, 7),
    (1, 10, 6),
    (1, 10, 4),
]
#: The last overlaps the one before it, in another process.
PAUSES = [(10, 2, 2), (10, 4, 5), (10, 7, 7), (20, 5, 6)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    events = [
        *(ev.Process(pid, 1, ("vm",), "running", 0) for pid in (10, 20)),
        *(ev.Thread(pid, pid, "vm") for pid in (10, 20)),
        ev.Image(0, "vm", None),
        ev.Blocks([ev.Block(0, 0, 0, 0, "a32", 1, bytes.fromhex("010080e2"), 0)]),
        *(
            ev.Counts(at, window, n * 1000, 0, count_rows((tid, 0, n * 1000)) if window else b"")
            for at, (window, tid, n) in enumerate(EPOCHS)
        ),
        *(ev.Span(n, "pause", tid, True, *ends) for n, (tid, *ends) in enumerate(PAUSES)),
        ev.Span(4, "[b]own", 10, False, 3, 3),
    ]
    return write_run(tmp_path_factory.mktemp("spans") / "run.duckdb", events, model="flat")


def report(run, by, *fields, pid=None):
    """The notes, and the pauses' fields, with times in microseconds."""
    with Viewer(run) as viewer:
        found = viewer.report(by, Scope(pid), settings=["flat.cpi=1"])
    rows = [row for row in found.rows if row["name"] == "pause"]
    scale = [1e6 if field.endswith("seconds") else 1 for field in fields]
    values = [[round(r[f] * s, 6) for f, s in zip(fields, scale, strict=True)] for r in rows]
    return values, found.notes[0]


def test_totals_and_the_time_left_to_the_application(run):
    fields = [
        "count",
        "total_seconds",
        "median_seconds",
        "p99_seconds",
        "max_seconds",
        "time_share",
    ]
    rows, note = report(run, "span", *fields)
    # 50 of 200 traced microseconds: the 7 that two pauses share count once.
    assert rows == [[4, 57, 4, 37, 37, 0.25]]
    assert "leaves 75.0% of traced time" in note
    assert report(run, "span", "count", "time_share", pid=20)[0] == [[1, 13 / 200]]


def test_each_instance(run):
    rows, _ = report(run, "instance", "pid", "start_seconds", "length_seconds", "instructions")
    assert rows == [
        [10, 1000, 3, 3000],
        [10, 1053, 37, 30_000],
        [10, 1096, 4, 4000],
        [20, 1083, 13, 7000],
    ]


def test_the_histogram_has_its_empty_bins_too(run):
    rows, _ = report(run, "length", "from_seconds", "to_seconds", "count", "total_seconds")
    assert rows == [[2, 5, 2, 7], [5, 10, 0, 0], [10, 20, 1, 13], [20, 50, 1, 37]]


async def test_the_pane_has_totals_a_timeline_a_histogram_and_instances(run):
    async with viewing(run) as user:
        await user.open("Spans")
        assert user.cursor.startswith("[b]own 1 ")
        await user.press("j")
        assert re.match(r"pause 4 124 µs .* 25.0% ", user.cursor)
        assert "leaves 75.0%" in user.text
        # The first half of traced time has no pause.
        floor = next(line for line in user.lines if " 0%┤" in line).partition("┤")[2][:-1]
        assert floor.index(floor.strip()[0]) == len(floor) // 2
        await user.press("m")
        assert re.match(r"5.00 µs 10.0 µs 15.2 µs .*% 2 █", user.row("5.00 µs 10.0 µs"))
        await user.press("enter", "G")
        assert user.cursor.startswith("20 20 pause ")
        await user.press("escape")
        assert user.cursor.startswith("pause 4")
