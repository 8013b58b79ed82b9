"""`blockwatt compare`, as it is typed."""

import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx
from support import awkward_run, build, debian_root, known_run, record, tool
from support.known_run import expected, figures, only
from support.runs import count_rows, write_run

from blockwatt.analysis.session.session import Session
from blockwatt.cli.main import main
from blockwatt.engine import protocol as ev

WORK = Path(__file__).parents[1] / "exports/guests/work.c"
ADD = bytes.fromhex("010080e0")


@pytest.fixture
def compare(capsys):
    def run(*words, status=0):
        found = main(["compare", *map(str, words)])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return json.loads(printed.out) if "--format=json" in words else printed

    return run


def written(path, functions, end=("exited", 0)):
    """A run of the program `path.stem`, with so many instructions in each function."""
    rows = count_rows(*((1, n, count) for n, count in enumerate(functions.values())))
    events = [
        ev.Process(1, 0, (path.stem,), "running", 0),
        ev.Thread(1, 1, path.stem),
        ev.Image(0, f"/bin/{path.stem}", None),
        ev.JitSymbols(0, [(16 * n, 16, name) for n, name in enumerate(functions)]),
        ev.Blocks(
            [ev.Block(n, 0, 16 * n, 16 * n, "a32", 1, ADD, 0) for n in range(len(functions))]
        ),
        ev.Counts(0, 1, sum(functions.values()), 0, rows),
        ev.Finished(*end),
    ]
    return write_run(path, events, model="flat")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    functions = {"same": 500, "grew": 100, "grew.cold": 100, "shrank": 250, "gone": 50}
    return written(tmp_path_factory.mktemp("old") / "old.duckdb", functions)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    """2% more in all."""
    functions = {"added": 20, "shrank.isra.0": 100, "grew": 400, "same": 500}
    return written(tmp_path_factory.mktemp("new") / "new.duckdb", functions)


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    path = tmp_path_factory.mktemp("known") / "run.duckdb"
    return write_run(path, known_run.EVENTS, model="category")


def test_rows_have_ratios_and_differences_largest_first(compare, old, new):
    found = compare(old, new, "--metric=instructions", "--format=json")
    keys = ("name", "a_instructions", "b_instructions", "ratio", "difference")
    assert [tuple(row[key] for key in keys) for row in found["rows"]] == [
        ("grew", 200, 400, 2, 200),
        ("shrank", 250, 100, 0.4, -150),
        ("gone", 50, 0, 0, -50),
        ("added", 0, 20, None, 20),
        ("same", 500, 500, 1, 0),
    ]
    assert [found["totals"][key] for key in keys[1:]] == [1000, 1020, 1.02, 20]
    assert found["totals"]["b_joules"] == approx(1020 * awkward_run.EACH["joules"])


def test_the_table_and_csv_say_the_same(compare, old, new):
    lines = compare(old, new, "--metric=instructions", "--top=4").out.splitlines()
    assert lines[0].startswith("A  old.duckdb: cortex-a9 at 1 GHz, flat model")
    assert [" ".join(line.split()) for line in lines[4:]] == [
        "200 400 +200 2.00x old / new grew",
        "250 100 -150 -60.0% old / new shrank",
        "50 - -50 gone old gone",
        "- 20 +20 new new added",
        "1.00 k 1.02 k +20 +2.0% total",
    ]
    printed = compare(old, new, "--by=process", "--format=csv").out
    (row,) = csv.DictReader(io.StringIO(printed))
    assert (row["name"], float(row["ratio"])) == ("old / new", approx(1.02))


@pytest.mark.parametrize(
    ("metric", "limit", "status"),
    [
        ("energy", "1.99%", 1),
        ("joules", "2%", 0),
        ("seconds", "2%", 0),
        ("instructions", "2%", 0),
        ("cycles", " 2.5 %", 0),
        ("cycles", "0", 1),
    ],
)
def test_the_gate_fails_above_its_limit_alone(compare, old, new, metric, limit, status):
    printed = compare(old, new, "--fail-above", limit, "--metric", metric, status=status)
    assert ("regression: B (new.duckdb)" in printed.err) == bool(status)
    assert "total" in printed.out


def test_the_gate_passes_what_is_equal_or_better(compare, old, new):
    compare(old, old, "--fail-above=0%")
    compare(new, old, "--fail-above=-1.9%")
    compare(new, old, "--fail-above=-2%", status=1)


def test_a_run_that_did_less_does_not_pass_for_a_better_one(compare, old, tmp_path):
    crashed = written(tmp_path / "crashed.duckdb", {"same": 5}, ("killed", 139))
    assert "exit statuses differ (0, 139)" in compare(old, crashed).err
    assert "'killed'" in compare(old, crashed, "--fail-above=2%", status=2).err
    idle = written(tmp_path / "idle.duckdb", {})
    assert "traced nothing" in compare(old, idle, "--fail-above=2%", status=2).err
    assert "traced nothing" in compare(idle, old, "--fail-above=2%", status=2).err


def test_a_live_run_is_compared_but_not_judged(compare, known, tmp_path):
    with known_run.SteppedRun(tmp_path / "live.duckdb") as live:
        live.commit(*known_run.EVENTS)
        found = compare(known, live.path, "--model=category", "--format=json")
        assert "'running'" in compare(known, live.path, "--fail-above=2%", status=2).err
    assert {row["ratio"] for row in found["rows"]} == {1}
    assert any(note.startswith("B: The run is live") for note in found["notes"])


def test_one_run_on_several_devices(compare, known):
    devices = ["cortex-a8", "cortex-a9", "cortex-a53"]
    options = ["--device", "cortex-a8,cortex-a9", "--device", "cortex-a53", "--by=category"]
    found = compare(known, *options, "--pid=20", "--format=json")
    assert [side["label"] for side in found["totals"]["sides"]] == devices
    for row in found["rows"]:
        where = only(pid=20, category=row["name"])
        a, b, c = (expected(figures(device), where=where)["joules"] for device in devices)
        assert [row[key] for key in ("a_joules", "ratio", "c_ratio", "c_difference")] == approx(
            [a, b / a, c / a, c - a]
        )
    assert len(found["rows"]) == 7


def test_one_run_alone_is_set_on_every_device_of_its_isa(compare, known):
    sides = compare(known, "--format=json")["totals"]["sides"]
    devices = [side["device"] for side in sides]
    assert devices[0] == "cortex-a9"
    assert len(set(devices)) == len(devices)
    assert {"cortex-a8", "cortex-a53"} < set(devices)
    assert {"raspberry-pi-5", "exynos-5422"} < set(devices)
    assert not any(device.startswith(("atom", "mips")) for device in devices)
    assert "cortex-a53 at" in compare(known, "--device=all").out


def test_an_edited_device_is_listed_once_and_its_categories_go_along(compare, known, tmp_path):
    edited = shutil.copy(known, tmp_path)
    with Session(edited) as session:
        session.set_category("integer", cycles="90")
    found = compare(edited, "--by=category", "--format=json")
    stock = compare(known, "--format=json")["totals"]["sides"]
    sides = [side["device"] for side in found["totals"]["sides"]]
    assert sides == [f"{side['device']} (edited)" for side in stock]
    (row,) = (row for row in found["rows"] if row["name"] == "integer")
    assert [row["a_cycles"], row["c_cycles"]] == approx([90 * row["a_instructions"]] * 2)


def test_one_run_against_a_change_of_price_or_another_part(compare, old, known):
    totals = compare(old, "--set=flat.cpi=4.34", "--metric=cycles", "--format=json")["totals"]
    assert (totals["ratio"], totals["sides"][1]["label"]) == (
        approx(2),
        "cortex-a9 (edited) flat.cpi=4.34",
    )
    totals = compare(known, "--window=1", "--window=2", "--format=json")["totals"]
    wanted = [expected(figures("cortex-a9"), where=only(window=n))["joules"] for n in (1, 2)]
    assert [totals["a_joules"], totals["b_joules"]] == approx(wanted)


def test_many_sides_fit_a_narrow_screen(compare, known, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = compare(known, "--frequency=1GHz", "--device=all").out.splitlines()
    assert max(map(len, lines)) <= 80


def test_one_image_alone_can_be_judged(compare, tmp_path):
    odd = awkward_run.write(tmp_path / "odd.duckdb")
    options = ["--window=1", "--window=2", "--metric=instructions", "--fail-above=0%"]
    compare(odd, *options)
    totals = compare(odd, *options, "--only-image=libz", "--format=json", status=1)["totals"]
    assert (totals["a_instructions"], totals["b_instructions"]) == (44, 5000)


def test_each_run_takes_the_symbols_of_its_own_build(compare, tmp_path):
    runs, folders = [], []
    for level in ("-O0", "-O2"):
        (folder := tmp_path / level).mkdir()
        full = shutil.copy(build(WORK, "x86_64", (level, "-static", "-Wl,--build-id")), folder)
        stripped = tmp_path / f"bin{level}/work"
        stripped.parent.mkdir()
        subprocess.run([tool("strip"), "-o", stripped, full], check=True)
        runs.append(record(tmp_path / f"run{level}.duckdb", [stripped]).path)
        folders += ["-L", folder]
    names = [row["name"] for row in compare(*runs, "--format=json")["rows"]]
    assert [name for name in names if not name.startswith("[kernel]")] == ["<work>"]
    rows = compare(*runs, *folders, "--format=json")["rows"]
    assert {row["name"] for row in rows if row["ratio"]} > {"fib", "scatter"}


def test_awkward_names_stay_text(compare, old, tmp_path):
    odd = awkward_run.write(tmp_path / "odd\x1b[2J.duckdb")
    names = {row["name"] for row in compare(old, odd, "--format=json")["rows"]}
    assert names > set(awkward_run.AWKWARD)
    for format in ("table", "csv"):
        printed = compare(old, odd, "--format", format, "--fail-above=1%", status=2)
        assert (printed.out + printed.err).replace("\n", "").isprintable()
    assert "'" + awkward_run.AWKWARD[0] in [row[0] for row in csv.reader(io.StringIO(printed.out))]


def test_an_awkward_name_stays_text_in_a_regression(compare, old, new, tmp_path):
    odd = shutil.copy(new, tmp_path / "odd\x1b[2J.duckdb")
    printed = compare(old, odd, "--fail-above=1%", status=1)
    assert "regression: B (odd" in printed.err
    assert (printed.out + printed.err).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--fail-above 0.02", "a percentage such as 2%"),
        ("--fail-above nan%", "a percentage such as 2%"),
        ("--device cortex-a8,cortex-a9,cortex-a53", "3 values for 2 sides"),
        ("--device all", "takes one run"),
        ("--device mips-24k", "old.duckdb: "),
        ("--frequency fast", "'fast'"),
        ("--pid 1 --pid 9", "new.duckdb: the run has no PID 9"),
        ("--top -3", "not -3"),
        ("missing.duckdb", "missing.duckdb"),
    ],
)
def test_mistakes_are_named(compare, old, new, options, cause):
    printed = compare(old, new, *options.split(), status=2)
    assert cause in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_real_builds_match_across_isas(compare, tmp_path):
    runs = []
    for isa, level in [("arm", "-O0"), ("x86_64", "-O2")]:
        program = build(WORK, isa, (level,), name=f"work{level}")
        runs.append(record(tmp_path / f"{isa}.duckdb", [program], sysroot=debian_root(isa)).path)

    def matched(by):
        found = compare(*runs, "--by", by, "--format=json")
        for key in ("a_joules", "b_joules", "difference"):
            assert sum(row[key] for row in found["rows"]) == approx(found["totals"][key])
        return {row["name"] for row in found["rows"] if row["ratio"]}

    assert matched("process") == {"work-O0 / work-O2"}
    assert matched("image") == {
        "work-O0 / work-O2",
        "libc.so.6",
        "[kernel]",
        "ld-linux-armhf.so.3 / ld-linux-x86-64.so.2",
    }
    # Whether x86-64's libc has unnamed code depends on the host's debug packages.
    assert matched("function") > {"main", "fib", "scatter", "rand"}
    assert matched("category") > {"integer", "load", "store"}
