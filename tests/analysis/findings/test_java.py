"""Planted faults under HotSpot."""

import pytest
from support import REPOSITORY, build_java, debian_root, record
from support.tui import viewing

import blockwatt

FLAGS = "-XX:+UseSerialGC -Xmx16m"
CHECKSUM, TOTAL_AREA = "int Shapes.checksum(int)", "int Shapes.totalArea(Shapes$Shape[])"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root, classes = (
        debian_root("aarch64"),
        build_java(REPOSITORY / "sample_runs/findings/Shapes.java"),
    )
    argv = [root / "usr/bin/java", *FLAGS.split(), "-cp", classes, "Shapes"]
    made = record(tmp_path_factory.mktemp("java") / "run.duckdb", argv, sysroot=root)
    assert made.status == 0, made.stderr
    with blockwatt.open(made.path) as opened:
        yield opened


def test_findings_name_the_methods(run):
    found = {(row["rule"], row["function"]) for row in run.findings(top=5).rows}
    assert {("hot-allocation", CHECKSUM), ("polymorphic-call", TOTAL_AREA)} <= found


def test_a_virtual_call_has_the_methods_as_its_targets(run):
    rows = [row for row in run.report("indirect").rows if row["function"] == TOTAL_AREA]
    targets = {row["name"] for row in rows if row["shape"] == "many"}
    assert targets == {
        f"int Shapes${kind}.area()" for kind in ("Square", "Triangle", "Disc", "Strip")
    }
    # The interpreter makes the first of the 1,000 x 2,000 calls.
    assert 1_500_000 < sum(row["calls"] for row in rows if row["name"] in targets) <= 2_000_000


def test_callers_share_out_the_allocator_and_the_collector(run):
    layers = {row["name"]: row["joules"] for row in run.report("layer").rows}
    report = run.report("allocator")

    # HotSpot interprets a method's first 100 calls, whose 500 rounds each call the allocator.
    assert report.rows[0]["name"] == CHECKSUM
    assert 50_000 < report.rows[0]["calls"] < 100_000
    assert "Interpreter" not in {row["name"] for row in report.rows}
    for column, layer in (("allocator", "allocator"), ("collector", "garbage collector")):
        assert sum(row[f"{column}_joules"] for row in report.rows) == pytest.approx(layers[layer])
    assert "inline is not seen" in report.notes[0]


async def test_the_heap_pane_has_the_methods(run):
    async with viewing(run.path) as user:
        await user.open("Heap")
        assert user.row(CHECKSUM).startswith(CHECKSUM)
