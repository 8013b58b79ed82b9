"""The heap's tables, against what the guest heap.cc is written to do."""

import re
from collections import Counter

import pytest
from support import REPOSITORY, build, record
from support.tui import viewing

import blockwatt

#: Allocations, their bytes, and how many are left.
SITES = {
    "plain": (1000, 24_000, 0),
    "zeroed": (1, 300, 0),
    "resized": (2, 5010, 0),
    "aligned": (3, 100 + 128 + 77, 0),
    "objects": (2, 54, 0),
    "many": (5000, 5_000_000, 0),
    "wrapper": (1, 77, 1),
}


def recorded(path, *options):
    program = build(
        REPOSITORY / "tests/engine/counting/calls/guests/heap.cc",
        "x86_64",
        ["-O2", "-no-pie", "-w"],
    )
    return blockwatt.open(record(path, [program], *options).path)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with recorded(tmp_path_factory.mktemp("heap") / "run.duckdb", "--heap") as opened:
        yield opened


def by_function(rows):
    sums = {}
    for row in rows:
        name, figures = (
            row["function"].partition("(")[0],
            (row["count"], row["bytes"], row["left_count"]),
        )
        sums[name] = tuple(map(sum, zip(sums.get(name, (0, 0, 0)), figures, strict=True)))
    return {name: figures for name, figures in sums.items() if ".so" not in name}


def test_sites_in_the_report_and_the_view(run):
    assert by_function(run.report("heap").rows) == SITES
    assert by_function(run.sql("FROM allocations")) == SITES


def test_sites_are_the_same_without_calls(tmp_path):
    with recorded(tmp_path / "run.duckdb", "--heap", "--no-calls") as run:
        assert by_function(run.report("heap").rows) == SITES


def test_sizes_levels_and_totals(run):
    totals = run.report("heap").totals
    # libstdc++ keeps a pool for exceptions.
    pool = totals["left_bytes"] - 77
    sizes = [24] * 1000 + [300, 10, 5000, 100, 128, 77, 77, pool] + [1000] * 5000 + [4, 50]
    expected = Counter(1 << (size - 1).bit_length() for size in sizes)

    assert (totals["count"], totals["bytes"]) == (len(sizes), sum(sizes))
    assert (totals["left_count"], totals["peak_bytes"]) == (2, pool + 5_000_000)
    for rows in (run.report("heap-size").rows, run.sql("FROM allocation_sizes")):
        assert {row["up_to_bytes"]: row["count"] for row in rows} == expected
    levels, view = run.report("heap-time").rows, run.sql("FROM heap")
    assert levels[-1]["live_bytes"] == pool + 77
    assert [row["peak_bytes"] for row in levels] == [row["peak_bytes"] for row in view]
    times = [row["elapsed_seconds"] for row in view]
    assert [row["end_seconds"] for row in levels] == pytest.approx(times)


def test_a_run_without_the_flag_says_so(tmp_path):
    with recorded(tmp_path / "run.duckdb") as run:
        report = run.report("heap")
        assert (report.rows, report.totals["peak_bytes"]) == ([], None)
        assert "record with --heap" in report.notes[0]
        assert "leak; record with --heap" in run.findings().notes[0]


async def test_the_pane(run):
    async with viewing(run.path, (100, 30)) as user:
        await user.open("Heap")
        assert re.match(r"many\S* .* 5000 5.00 MB 1.00 kB 5.00 MB 0 0 B", user.cursor)
        assert user.row("Live bytes")
        assert user.row("6,010 allocations")
        await user.press("m")
        assert user.row("up to 1 KiB").startswith("up to 1 KiB 5.00 MB 5000 █")
        await user.press("m", "enter")
        assert user.row("of many")
