"""Reports, through the public API, against sums worked out from the device files."""

import pytest
from pytest import approx
from support import known_run
from support.known_run import costs_of, expected, figures, only
from support.runs import count_rows, write_run

import blockwatt
from blockwatt import BlockwattError
from blockwatt.engine import protocol as ev

PRICED = ["process", "thread", "block", "category", "instruction", "function", "image", "window"]


def close_to(costs):
    # Joules are tiny, and approx's own absolute tolerance would let anything near them pass.
    return approx(costs, rel=1e-12, abs=0)


@pytest.fixture(scope="module")
def run(original_run):
    with blockwatt.open(original_run) as opened:
        yield opened


@pytest.mark.parametrize("model", ["category", "flat"])
@pytest.mark.parametrize("device", ["cortex-a8", "cortex-a9", "cortex-a53"])
def test_totals_equal_the_sum_over_instructions(run, device, model):
    totals = run.report(device=device, model=model).totals
    assert costs_of(totals) == close_to(expected(figures(device), model))
    assert (totals["device"], totals["model"]) == (device, model)
    assert totals["frequency_hz"] == approx(figures(device)["frequency"])


def test_the_flat_model_follows_the_published_figures(run):
    instructions = 1059 * 3 + 2700 * 2 + 4300 * 3 + 100 * 2
    seconds = instructions * 3.36 / 0.6e9
    joules = seconds * (0.85 + 0.109613) + instructions * 0.01 * 2.61e-9
    totals = run.report(device="cortex-a8", model="flat").totals
    assert list(costs_of(totals).values()) == close_to(
        [instructions, instructions * 3.36, seconds, joules]
    )


@pytest.mark.parametrize("model", ["category", "flat"])
@pytest.mark.parametrize(
    ("by", "columns", "count"),
    [
        ("process", {"pid": "pid"}, 2),
        ("thread", {"tid": "tid", "pid": "pid"}, 3),
        ("block", {"block": "block_id", "pid": "pid"}, 6),
        ("category", {"category": "name"}, 7),
        ("window", {"window": "window"}, 2),
    ],
)
def test_each_row_equals_the_sum_over_its_instructions(run, a9, model, by, columns, count):
    rows = run.report(by, model=model).rows
    assert len(rows) == count
    for row in rows:
        where = only(**{fact: row[column] for fact, column in columns.items()})
        assert costs_of(row) == close_to(expected(a9, model, where=where))


@pytest.mark.parametrize("by", PRICED)
@pytest.mark.parametrize("scope", [{}, {"pid": 20}, {"window": 2}, {"pid": 10, "window": 1}])
def test_rows_add_up_to_the_totals_of_the_selection(run, a9, by, scope):
    report = run.report(by, **scope)
    wanted = expected(a9, where=only(**scope))
    assert costs_of(report.totals) == close_to(wanted)
    assert {key: sum(row[key] for row in report.rows) for key in wanted} == close_to(wanted)
    assert sum(row["share"] for row in report.rows) == approx(1)
    assert all(tuple(row) == report.columns and row["name"] for row in report.rows)


@pytest.mark.parametrize("by", PRICED[:-1])
def test_top_keeps_the_costliest_rows_and_the_whole_totals(run, by):
    whole, top = run.report(by), run.report(by, top=1)
    assert top.rows == [max(whole.rows, key=lambda row: row["joules"])]
    assert top.totals == whole.totals
    assert any(f"1 of {len(whole.rows)} rows" in note for note in top.notes)


def test_a_block_adds_up_its_threads_and_windows_within_a_process(run):
    rows = {(r["pid"], r["name"], r["pc"], r["mode"]): r["count"] for r in run.report("block").rows}
    assert rows == {
        (10, "outer", 0x1000, "a32"): 1050,
        (10, "outer+0x10", 0x1010, "a32"): 700,
        (20, "outer", 0x1000, "a32"): 9,
        (20, "outer+0x10", 0x1010, "a32"): 2000,
        (20, "inner", 0x2000, "thumb"): 4300,
        (20, "<libbare.so>+0x9000", 0x9000, "a32"): 100,
    }


def test_arm_and_thumb_forms_have_a_row_each(run):
    rows = {row["name"]: row for row in run.report("instruction").rows}
    assert (rows["beq (ARM)"]["instructions"], rows["beq (Thumb)"]["instructions"]) == (2700, 4300)
    assert rows["beq (Thumb)"]["category"] == "conditional branch"


def test_code_without_symbols_is_one_function_of_its_image(run):
    rows = {(r["name"], r["image"]): r["instructions"] for r in run.report("function").rows}
    assert rows == {
        ("outer", "program"): 1059 * 3 + 2700 * 2,
        ("inner", "program"): 4300 * 3,
        ("<libbare.so>", "libbare.so"): 200,
    }


def test_system_calls_are_listed_by_process(run):
    rows = run.report("syscall").rows
    assert [(r["name"], r["pid"], r["calls"], r["errors"]) for r in rows] == [
        ("write", 20, 7, 0),
        ("read", 10, 3, 1),
    ]
    assert [row["bytes_read"] for row in run.report("syscall", pid=10).rows] == [4096]


def test_elapsed_time_adds_idle_and_untraced_time(run, a9):
    first, second = (expected(a9, where=only(window=n))["seconds"] for n in (1, 2))
    gap = 2000e-9 + known_run.UNTRACED * (first + second) / expected(a9)["instructions"]
    edges = [0, first + 5000e-9, first + 5000e-9 + gap, first + 5000e-9 + gap + second]
    report = run.report("window")
    found = [row[key] for row in report.rows for key in ("start_seconds", "end_seconds")]
    assert found == close_to(edges)
    assert report.totals["elapsed_seconds"] == close_to(edges[-1])
    assert run.report(window=2).totals["elapsed_seconds"] == close_to(second)


@pytest.mark.parametrize("model", ["category", "flat"])
def test_reports_agree_with_the_sql_views(tmp_path, model):
    with blockwatt.open(write_run(tmp_path / "r.duckdb", known_run.EVENTS, model=model)) as run:
        (viewed,) = run.sql("FROM run")
        totals = {key: value for key, value in run.report().totals.items() if key != "clocks"}
        assert {key: viewed[key] for key in totals} == approx(totals)
        for by, key, query in [
            ("process", "pid", "FROM processes"),
            ("thread", "tid", "FROM threads"),
            ("window", "window", 'SELECT window_id AS "window", * FROM windows'),
        ]:
            rows = {row[key]: costs_of(row) for row in run.report(by).rows}
            assert {row[key]: close_to(costs_of(row)) for row in run.sql(query)} == rows


def test_a_frequency_scales_time_and_leaves_cycles(run, a9):
    totals = run.report(frequency="250 MHz").totals
    assert totals["cycles"] == close_to(expected(a9)["cycles"])
    assert totals["seconds"] == close_to(totals["cycles"] / 250e6)


def test_a_setting_holds_for_one_report(run, a9):
    before = expected(a9)
    a9["categories"]["load"]["cycles"] = 50
    changed = run.report(settings={"categories.load.cycles": 50})
    assert costs_of(changed.totals) == close_to(expected(a9))
    assert costs_of(run.report().totals) == close_to(before)


def test_counts_beyond_a_float_stay_exact(tmp_path):
    count = 2**55 + 1
    rows = ev.Counts(0, 1, 3 * count, 0, count_rows((10, 0, count)))
    path = write_run(tmp_path / "r.duckdb", [*known_run.CAST, known_run.blocks(0), rows])
    with blockwatt.open(path) as run:
        for by in PRICED:
            assert sum(row["instructions"] for row in run.report(by).rows) == 3 * count


def test_notes_say_what_the_figures_rest_on(run):
    notes = "\n".join(run.report().notes)
    assert "kexec_load" in notes
    assert f"Tracing was off for {3000 / (3000 + 21677):.1%}" in notes
    assert f"{100 * 100 / 21677:.3g}% of instructions have no category" in notes
    assert "assumed" in notes


def test_notes_are_of_the_selection(run):
    notes = "\n".join(run.report(window=1).notes)
    assert "Tracing was off" not in notes
    assert "no category" not in notes


def test_a_note_says_what_the_device_could_not_execute(tmp_path):
    sdiv = ev.Blocks([ev.Block(0, 0, 0, 0, "a32", 1, bytes.fromhex("11f210e7"), 0)])
    events = [*known_run.CAST, sdiv, ev.Counts(0, 1, 5, 0, count_rows((10, 0, 5)))]
    with blockwatt.open(write_run(tmp_path / "r.duckdb", events, "cortex-a53")) as run:
        assert not any("could not execute" in note for note in run.report().notes)
        notes = run.report(device="cortex-a9").notes
        assert any("could not execute 100%" in note for note in notes)


@pytest.mark.parametrize("ending", [[], [ev.Failed("the emulator died")]])
def test_a_run_that_was_cut_short_says_so_once(live, ending):
    live.commit(*known_run.EVENTS, *ending)
    live.close()
    with blockwatt.open(live.path) as run:
        assert sum("cut short" in note for note in run.report().notes) == 1
        assert run.exit_status is None


@pytest.mark.parametrize("by", [*PRICED, "syscall"])
def test_a_run_that_was_never_traced_costs_nothing(tmp_path, by):
    events = [*known_run.CAST, known_run.counts(0, None, 0, [])]
    with blockwatt.open(write_run(tmp_path / "r.duckdb", events)) as run:
        report = run.report(by)
    assert set(costs_of(report.totals).values()) == {0}
    assert any("Tracing was off for 100" in note for note in report.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pid": 21}, r"no PID 21; it has 10 \(shell\), 20 \(worker\)"),
        ({"pid": 2**70}, "no PID"),
        ({"window": 0}, "no traced window 0; it has 1, 2"),
        ({"by": "colour"}, "cannot report by 'colour'; choose one of process"),
        ({"top": -1}, "0 for all"),
        ({"model": "exact"}, "unknown model"),
        ({"device": "mips-24k"}, "mips-24k runs mipsel, not arm"),
        ({"frequency": "fast"}, "frequency"),
    ],
)
def test_what_the_run_lacks_is_refused_by_name(run, options, message):
    with pytest.raises(BlockwattError, match=message):
        run.report(**options)
