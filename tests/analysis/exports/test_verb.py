"""`blockwatt export`: tables, options, and where the file goes."""

import csv
import gzip
import json
import os
import shutil

import duckdb
import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from support import awkward_run as run
from support import known_run
from support.consumers import callgrind_annotate, graphviz, pprof, speedscope_schema
from support.known_run import expected, figures, only
from support.runs import write_run

from blockwatt.analysis.exports.catalog import FORMATS
from blockwatt.analysis.exports.formats import render
from blockwatt.analysis.exports.measures import whole_by
from blockwatt.analysis.reports.kinds import KINDS
from blockwatt.analysis.run.snapshots import EVERYTHING, Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.cli.main import main


@pytest.fixture
def refusal(capsys):
    def attempt(*words):
        assert main(["export", *map(str, words)]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return attempt


def test_csv_has_no_formula_and_no_escape_code(export, awkward):
    with export(awkward, "csv").open(newline="") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert sum(name in rows for name in run.AWKWARD) == len(run.AWKWARD) - 3
    assert rows["'" + run.AWKWARD[0]]["calls"] == "100"
    assert {"two\nfn=lines\\r", "\\x1b[31mred\\x1b]0;title\\x07\\x9b"} < set(rows)


@pytest.mark.parametrize("by", ["function", "process", "block"])
def test_parquet_holds_the_report_exactly(export, awkward, by):
    path = export(awkward, "parquet", "--by", by)
    with Viewer(awkward) as viewer:
        report = viewer.report(by)
    table = duckdb.read_parquet(str(path))
    assert [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()] == report.rows
    query = "SELECT decode(value) FROM parquet_kv_metadata(?) WHERE key = 'blockwatt'"
    about = json.loads(duckdb.execute(query, [str(path)]).fetchall()[0][0])
    assert about["totals"]["instructions"] == sum(run.INSTRUCTIONS)
    assert about["command"] == list(run.ARGV)


def test_parquet_has_the_same_types_with_no_rows(awkward, tmp_path):
    def types(viewer, by, scope):
        (tmp_path / "rows").write_bytes(render(viewer, "parquet", scope, by=by).data)
        table = duckdb.read_parquet(str(tmp_path / "rows"))
        return dict(zip(table.columns, map(str, table.types), strict=True))

    with Viewer(awkward) as viewer:
        for by in KINDS:
            assert types(viewer, by, Scope(10, 2)) == types(viewer, by, Scope())


def test_selection_and_pricing_apply(export, plain):
    options = "--pid 20 --window 1 --device cortex-a8 --model flat --set flat.cpi=2 --metric energy"
    a8 = figures("cortex-a8")
    a8["flat"]["cpi"] = 2
    joules = expected(a8, "flat", where=only(pid=20, window=1))["joules"]
    name, weight = export(plain, "folded", *options.split()).read_text().split()
    assert (name, int(weight)) == ("inner", approx(joules * 1e12, abs=1))


def test_one_image_alone(export, awkward):
    wanted = run.INSTRUCTIONS[run.LIBRARY_INIT] + run.INSTRUCTIONS[run.STRIPPED]
    option = ("--only-image", "libz.so.1")
    lines = export(awkward, "folded", "--metric", "instructions", *option).read_text().splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == wanted
    events = json.loads(export(awkward, "chrome", *option).read_text())["traceEvents"]
    assert sum(e["args"]["instructions"] for e in events if e.get("cat") == "cpu") == wanted
    callgrind = export(awkward, "callgrind", "--metric", "instructions", *option).read_text()
    assert f"\ntotals: {wanted} " in callgrind


def in_every_format(path, scope=EVERYTHING):
    with Viewer(path) as viewer:
        found = {format: render(viewer, format, scope).data for format in FORMATS}
    return found | {"pprof": gzip.decompress(found["pprof"])}


def test_a_live_run_exports_as_it_will_when_saved(tmp_path):
    with known_run.SteppedRun(tmp_path / "live.duckdb") as live:
        live.commit(*run.events())
        while_live = in_every_format(live.path)
        live.finish()
    for format, saved in in_every_format(live.path).items():
        if format in ("callgrind", "pprof", "chrome", "parquet"):
            assert b"The run is live" in while_live[format]
            assert b"The run is live" not in saved
        else:
            assert while_live[format] == saved


def test_an_empty_run_or_selection_gives_a_file_that_is_read(awkward, tmp_path):
    empty = write_run(tmp_path / "empty.duckdb", [])
    for found in (in_every_format(empty), in_every_format(awkward, Scope(10, 2))):
        for format, data in found.items():
            (tmp_path / format).write_bytes(data)
        (totals,) = callgrind_annotate(tmp_path / "callgrind").values()
        assert not any(totals.values())
        assert "Samples:" in pprof(tmp_path / "pprof", "-raw")
        assert "objects" not in graphviz(found["dot"].decode())
        jsonschema.validate(json.loads(found["speedscope"]), speedscope_schema())
        assert all(e["ph"] != "C" for e in json.loads(found["chrome"])["traceEvents"])
        assert found["folded"] == b""
        assert found["csv"].count(b"\n") == 1
        assert b"T:" not in found["simpoint"]


def test_no_control_character_reaches_a_terminal(awkward, capsysbinary):
    found = in_every_format(awkward)
    for format in (name for name in FORMATS if not FORMATS[name].binary):
        assert found[format].decode().replace("\n", "").isprintable()
    assert main(["export", str(awkward), "--format=dot", "-o", "-"]) == 0
    assert capsysbinary.readouterr().out == found["dot"]


def test_a_file_is_replaced_only_when_forced(refusal, awkward, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = tmp_path / "odd.folded"
    mine.write_text("mine")
    assert "odd.folded exists; choose another name, or give --force" in refusal(
        awkward, "--format=folded"
    )
    assert "no PID 7" in refusal(awkward, "--format=folded", "--force", "--pid=7")
    assert mine.read_text() == "mine"
    assert main(["export", str(awkward), "--format=folded", "--force"]) == 0
    assert mine.read_text().startswith("main ")
    assert os.listdir() == ["odd.folded"]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_run_is_never_written_over(refusal, awkward, tmp_path, link):
    path = shutil.copy(awkward, tmp_path / "run.duckdb")
    assert "the run itself" in refusal(path, "--format=csv", "--force", "-o", path)
    link(path, tmp_path / "other")
    main(["export", str(path), "--format=csv", "--force", "-o", str(tmp_path / "other")])
    assert path.read_bytes() == awkward.read_bytes()


def test_a_named_pipe_is_written_to(awkward, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert main(["export", str(awkward), "--format=folded", "-o", str(pipe)]) == 0
        assert reader.read().startswith(b"main ")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--format svg", "invalid choice"),
        ("--format folded --by block", "--by is not for folded, only for csv, parquet"),
        ("--format csv --by colour", "'colour'"),
        ("--format dot --top -1", "not -1"),
        ("--format simpoint --interval 1.5", "--interval: 1.5 is not a whole number"),
        ("--format pprof --device mips-24k", "mips-24k"),
        ("--format csv -o .", "is a folder"),
        ("--format csv -o missing/rows.csv", "cannot write missing/rows.csv"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(
    refusal, awkward, tmp_path, monkeypatch, options, cause
):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal(awkward, *options.split())
    assert not os.listdir()


@settings(max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.floats(0, 1e12) | st.floats(0, 1))))
def test_rounding_loses_nothing_in_any_group(rows):
    groups, values = np.array(rows).reshape(-1, 2).T
    rounded = whole_by(groups, values)
    assert (rounded >= 0).all()
    for chosen in (groups >= 0, *(groups == group for group in range(4))):
        assert rounded[chosen].sum() == approx(values[chosen].sum(), abs=1.01, rel=0)
