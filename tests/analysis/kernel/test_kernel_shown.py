"""[kernel] shows in every report, view, export and pane, and the rows add up."""

import gzip
import json

import pytest
from support import REPOSITORY, build, record
from support.cli import blockwatt as command
from support.consumers import callgrind_annotate, pprof_top
from support.tui import viewing

import blockwatt
from blockwatt.analysis.exports.catalog import FORMATS
from blockwatt.cli.main import main

KERNEL = "[kernel]"


@pytest.fixture(scope="module")
def kernel(run):
    """Its totals, from the counts alone."""
    query = f"""
        SELECT sum(c.cycles) AS cycles, sum(c.joules) AS joules, sum(c.instructions) AS instructions
        FROM counts c JOIN blocks USING (block_id) WHERE image = '{KERNEL}'"""
    (totals,) = run.sql(query)
    assert totals["instructions"] == 0
    assert totals["cycles"] > run.report().totals["cycles"] / 2
    return totals


@pytest.mark.parametrize(
    "by", ["block", "function", "image", "category", "instruction", "part", "term", "line", "layer"]
)
def test_a_report_has_it_and_adds_up(run, kernel, by):
    report = run.report(by)
    own = sum(row["joules"] for row in report.rows if row["name"].startswith(KERNEL))
    assert own == pytest.approx(kernel["joules"])
    assert sum(row["joules"] for row in report.rows) == pytest.approx(report.totals["joules"])
    assert any(note.startswith(f"{KERNEL} is estimated") for note in report.notes)


@pytest.mark.parametrize("by", ["process", "thread", "window"])
def test_the_rows_of_those_that_it_works_for_add_up(run, by):
    report = run.report(by)
    assert sum(row["cycles"] for row in report.rows) == pytest.approx(report.totals["cycles"])


def test_a_span_holds_the_calls_made_in_it(run):
    (span,) = run.report("span").rows
    getpid = next(row for row in run.report("syscall").rows if row["name"] == "getpid")
    assert span["cycles"] == pytest.approx(getpid["cycles"], rel=0.1)


def test_a_system_call_costs_what_was_done_in_it(run):
    functions = {row["name"]: row["inclusive_cycles"] for row in run.report("function").rows}
    by_report = {(row["pid"], row["name"]): row["cycles"] for row in run.report("syscall").rows}
    assert by_report[100, "pread64"] == pytest.approx(functions[f"{KERNEL} pread64"])
    by_view = {(row["pid"], row["name"]): row["cycles"] for row in run.sql("FROM syscalls")}
    assert by_view == pytest.approx(by_report)


def test_the_views_agree_with_the_reports(run, kernel):
    (category,) = run.sql(f"SELECT joules FROM categories WHERE name = '{KERNEL}'")
    assert category["joules"] == pytest.approx(kernel["joules"])
    names = {row["name"] for row in run.sql(f"FROM blocks WHERE image = '{KERNEL}'")}
    assert names == {row["name"] for row in run.report("block", only_image=KERNEL).rows}
    wanted = "ask_pid", "getpid", f"{KERNEL} write", f"{KERNEL} bytes stored"
    by_view, by_report = (
        {row["name"]: row["inclusive_cycles"] for row in rows if row["name"] in wanted}
        for rows in (run.sql("FROM functions"), run.report("function").rows)
    )
    assert len(by_view) == len(wanted)
    assert by_view == pytest.approx(by_report)


def test_an_image_filter_takes_it_or_leaves_it(run, kernel):
    alone, without = (run.report("function", only_image=name) for name in (KERNEL, "guest"))
    assert alone.totals["cycles"] == pytest.approx(kernel["cycles"])
    assert {row["image"] for row in alone.rows} == {KERNEL}
    assert KERNEL not in {row["image"] for row in without.rows}


def test_it_is_no_target_of_an_indirect_call(run):
    assert {row["image"] for row in run.report("indirect").rows}.isdisjoint({KERNEL})


def test_small_writes_have_the_kernels_cost_at_stake(run):
    (found,) = (row for row in run.findings().rows if row["rule"] == "small-io")
    (writer,) = (row for row in run.report("function").rows if row["name"] == "write_bytes")
    assert found["function"] == "write_bytes"
    assert "estimated" in found["evidence"]
    assert found["cycles"] == pytest.approx(writer["inclusive_cycles"], rel=0.01)


def exported(recorded, name, folder):
    path = folder / name
    assert main(["export", str(recorded.path), "--format", name, "-o", str(path)]) == 0
    return path


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"simpoint", "parquet"}))
def test_an_export_names_it(recorded, name, tmp_path):
    data = exported(recorded, name, tmp_path).read_bytes()
    assert f"{KERNEL} file write".encode() in (gzip.decompress(data) if name == "pprof" else data)


def test_exports_have_its_cost_under_the_caller(run, recorded, tmp_path):
    total = run.report().totals["cycles"]
    cycles = next(r["cycles"] for r in run.report("syscall").rows if r["name"] == "pread64")
    lines = exported(recorded, "folded", tmp_path).read_text().splitlines()
    stacks = {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}
    assert sum(stacks.values()) == pytest.approx(total, abs=2)
    below = [n for stack, n in stacks.items() if "read_back" in stack and "] pread64" in stack]
    assert sum(below) == pytest.approx(cycles, abs=3)
    profiles = json.loads(exported(recorded, "speedscope", tmp_path).read_text())["profiles"]
    assert next(p for p in profiles if p["name"] == "cycles")["endValue"] == pytest.approx(total)
    rows = callgrind_annotate(exported(recorded, "callgrind", tmp_path), "--inclusive=yes")
    (row,) = (row for name, row in rows.items() if f"{KERNEL} pread64" in name)
    assert (row["Cycles"], row["Ir"]) == (pytest.approx(cycles, abs=3), 0)
    top = pprof_top(exported(recorded, "pprof", tmp_path), "cycles")
    assert top[f"{KERNEL} pread64"][1] == pytest.approx(cycles, abs=3)


def test_an_older_run_says_that_it_lacks_it(recorded, tmp_path):
    old = tmp_path / "old.duckdb"
    old.write_bytes(gzip.decompress((REPOSITORY / "tests/formats/3/run.duckdb.gz").read_bytes()))
    with blockwatt.open(old) as run:
        report = run.report("image")
    assert KERNEL not in {row["name"] for row in report.rows}
    assert any(f"did not count {KERNEL}" in note for note in report.notes)
    compared = command("compare", old, recorded.path, "--by", "image")
    assert f"Only some runs have {KERNEL}" in (compared.stdout + compared.stderr).decode()


async def test_the_panes_show_it(recorded):
    async with viewing(recorded.path, (160, 50)) as user:
        for pane in (
            "Functions",
            "Flame graph",
            "Images",
            "Lines",
            "Layers",
            "Breakdown",
            "Blocks",
        ):
            await user.open(pane)
            assert KERNEL in user.text, pane
        await user.press("enter")
        assert user.row("; estimated: a write to the page")
        await user.press("c")
        await user.sees("no instructions to categorize")
        await user.press("a")
        await user.sees("No kernel runs")


def test_a_run_of_nothing_but_the_kernel_opens(tmp_path):
    source = ".globl _start\n.data\n_start: .word 0\n"
    program = build(source, "aarch64", ("-nostdlib", "-static", "-Wl,-z,noexecstack"), name="z.S")
    crashed = record(tmp_path / "run.duckdb", [program])
    with blockwatt.open(crashed.path) as run:
        report = run.report("function")
        assert f"{KERNEL} trap" in {row["name"] for row in report.rows}
        assert report.totals["instructions"] == 0
        assert not (run.report("indirect").rows or run.findings().rows)
    assert b"trap" in exported(crashed, "callgrind", tmp_path).read_bytes()
