"""The pipeline model on a run: who pays for misses, and that every way of asking agrees."""

import shutil

import pytest
from pytest import approx
from support import known_run
from support.known_run import costs_of
from support.missing_run import (
    A9,
    EVENTS,
    MET,
    SHAPES,
)
from support.runs import simulated, write_run

from blockwatt.analysis.reports.blocks import BLOCKS
from blockwatt.analysis.reports.breakdown import FREQUENCIES, breakdown
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.session import Session
from blockwatt.base.errors import BlockwattError
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.engine import protocol as ev
from blockwatt.engine.store.write import sums

MISSES = "l1i_misses, l1d_misses, l2_misses, mispredictions"


def misses(l1i, l1d, l2, wrong):
    counted = {"l1i_misses": l1i, "l1d_misses": l1d, "l2_misses": l2, "mispredictions": wrong}
    return dict.fromkeys(EVENTS_BY_NAME) | dict.fromkeys(A9.geometry, 0) | counted


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("misses") / "run.duckdb", EVENTS, model="pipeline")


@pytest.fixture
def session(recorded, tmp_path):
    with Session(shutil.copy(recorded, tmp_path)) as opened:
        yield opened


def misses_of(row):
    return [row[name] for name in MISSES.split(", ")]


def test_misses_are_those_of_the_devices_geometry_in_each_process_block_and_function(session):
    def by(kind, *keys, **options):
        rows = session.report(kind, **options).rows
        return {tuple(row[key] for key in keys): misses_of(row) for row in rows}

    assert by("process", "pid") == {(10,): [0, 0, 0, 100], (20,): [5, 49, 4, 0]}
    assert by("thread", "tid")[21,] == [5, 0, 0, 0]
    assert by("window", "window") == {(1,): [5, 40, 0, 100], (2,): [0, 9, 4, 0]}
    assert [by("block", "pid", "block_id")[pid, 0][1] for pid in (10, 20)] == [0, 9]
    assert by("function", "name")["outer",] == [0, 9, 4, 100]
    assert by("image", "name") == {("program",): [5, 49, 4, 100], ("libbare.so",): [0, 0, 0, 0]}
    assert by("process", "pid", device="cortex-a8")[20,][1] == 7
    assert session.overview(Scope(pid=20, window=2)).misses == misses(0, 9, 4, 0)
    assert session.answer(BLOCKS, order="mispredictions").rows[0].key == (10, 1)
    totals = session.report("process").totals
    assert (totals["l1d_misses_error"], totals["l2_misses_error"]) == approx((2 / 49, 2 / 4))


def test_two_images_of_one_name_each_have_their_own_misses(tmp_path):
    twin = ev.Image(1, "program", "/elsewhere/program")
    events = [twin if isinstance(e, ev.Image) and e.image_id == 1 else e for e in EVENTS]
    with Session(write_run(tmp_path / "run.duckdb", events, model="pipeline")) as session:
        rows = session.report("image").rows
    assert [(row["name"], misses_of(row)) for row in rows] == [
        ("program", [5, 49, 4, 100]),
        ("program", [0, 0, 0, 0]),
    ]


def test_a_process_pays_for_its_own_misses_and_no_others(session, tmp_path):
    quiet = write_run(
        tmp_path / "quiet.duckdb", [*EVENTS[:-4], simulated(SHAPES, 2)], model="pipeline"
    )
    with Session(quiet) as without:
        before = {row["pid"]: row["cycles"] for row in without.report("process").rows}
    after = {row["pid"]: row["cycles"] for row in session.report("process").rows}
    assert after[10] == approx(before[10])
    assert after[20] > before[20] + 9
    parts = {
        each.pid: {p.name: p.cost.cycles for p in each.parts}
        for each in breakdown(session.question()).processes
    }
    assert parts[10]["misses"] == 0
    assert parts[10]["mispredictions"] >= 50 * A9.value("penalties.misprediction_cycles")
    assert parts[20]["mispredictions"] == 0


@pytest.mark.parametrize(
    "scope", [Scope(), Scope(pid=20), Scope(window=2), Scope(images=("prog*",))]
)
def test_every_kind_of_report_adds_up_to_the_same_totals(session, scope):
    totals = session.report("process", scope).totals
    for by in [
        "process",
        "thread",
        "block",
        "category",
        "instruction",
        "function",
        "line",
        "pc",
        "image",
        "window",
        "part",
    ]:
        rows = [costs_of(row) for row in session.report(by, scope).rows]
        assert {key: sum(row[key] for row in rows) for key in rows[0]} == approx(
            costs_of(totals)
        ), by
    assert sum(row["joules"] for row in session.report("term", scope).rows) == approx(
        totals["joules"]
    )
    plot = session.timeline(scope, columns=50)
    column_seconds = (plot.end_seconds - plot.start_seconds) / 50
    assert sum(plot.total_watts) * column_seconds == approx(totals["elapsed_joules"])


def test_each_frequency_of_the_sweep_equals_pricing_at_it(session):
    rows = session.answer(FREQUENCIES, Scope(pid=20)).rows
    assert [row.frequency_hz for row in rows if row.current] == [A9.frequency_hz]
    for row in (rows[0], rows[-1]):
        totals = session.report("process", Scope(pid=20), frequency=row.frequency_hz).totals
        assert (row.cost.seconds, row.cost.joules) == approx((totals["seconds"], totals["joules"]))
    # Main memory is no faster at a higher clock.
    assert rows[-1].cost.cycles > rows[0].cost.cycles


@pytest.mark.parametrize("edit", [None, "cortex-a8"])
def test_the_views_equal_the_reports(session, edit):
    if edit:
        session.set_device(edit)
    costs = f"instructions, cycles, seconds, joules, {MISSES}"
    inclusive = "calls, inclusive_instructions, inclusive_cycles, inclusive_joules"
    for by, view, columns in [
        ("process", "processes", f"pid, {costs}"),
        ("thread", "threads", f"tid, {costs}"),
        ("function", "functions", f"name, {inclusive}, {costs}"),
        ("window", "windows", "cycles, joules, start_seconds"),
    ]:
        found = session.report(by)
        reported = sorted(tuple(row[key] for key in columns.split(", ")) for row in found.rows)
        viewed = session.sql(f"SELECT {columns} FROM {view} ORDER BY ALL").rows
        assert viewed == tuple(map(approx, reported)), by


def test_stored_prices_are_those_that_the_model_gives(session):
    profile, _ = session.priced()
    stored = profile.rows
    assert "prices" not in vars(profile)
    fresh = type(profile)(profile.facts, profile.device, profile.model)
    assert (stored.cycles, stored.joules) == (approx(fresh.rows.cycles), approx(fresh.rows.joules))
    assert profile.model_notes == fresh.model_notes


def test_functions_have_their_calls_and_inclusive_costs(session):
    rows = {row["name"]: row for row in session.report("function").rows}
    found = {name: (row["calls"], row["inclusive_instructions"]) for name, row in rows.items()}
    assert found == {"outer": (0, 21677), "inner": (43, 4300 * 3 + 200), "<libbare.so>": (100, 200)}
    assert rows["inner"]["instructions_per_call"] == 300
    assert rows["outer"]["cycles_per_call"] is None
    edges = [("inner", "<libbare.so>", 100), ("outer", "inner", 43)]
    assert (
        sorted((r["caller"], r["name"], r["calls"]) for r in session.report("call").rows) == edges
    )
    by_sql = session.sql("SELECT caller, callee, sum(count) FROM calls GROUP BY ALL ORDER BY ALL")
    assert list(by_sql.rows) == edges


def test_a_span_costs_what_its_thread_or_process_ran_in_it(session):
    rows = {row["name"]: (row["count"], row["instructions"]) for row in session.report("span").rows}
    assert rows == {"work": (2, 4000 * 3 + 9 * 3 + 100 * 2), "pause": (1, 4300 * 3)}


def test_a_run_without_caches_or_calls_has_nulls_not_zeros(original_run):
    with Session(original_run) as session:
        row = session.report("function").rows[0]
        assert [*misses_of(row), row["calls"], row["inclusive_cycles"]] == [None] * 6
        query = f"SELECT DISTINCT {MISSES}, calls, inclusive_cycles FROM functions"
        assert session.sql(query).rows == ((None,) * 6,)


@pytest.mark.parametrize("name", ["libbare", "libbare.so", "lib*", "<libbare.so>"])
def test_one_image_alone(session, name):
    report = session.report("process", Scope(images=(name,)))
    assert {row["pid"]: row["instructions"] for row in report.rows} == {10: 0, 20: 200}
    assert report.totals["elapsed_seconds"] == session.timeline().end_seconds
    assert any("Only code in" in note for note in report.notes)


def test_the_image_given_when_recording_is_the_default(tmp_path):
    path = write_run(tmp_path / "run.duckdb", known_run.EVENTS, only_images=("libbare",))
    for given, instructions in [((), 200), (("*",), 21677), (("program",), 21477)]:
        with Session(path, only_images=given) as session:
            assert session.overview().totals.instructions == instructions
    with pytest.raises(BlockwattError, match=r"no image 'libb'; it has program, libbare\.so"):
        Session(path, only_images=["libb"])


def test_a_live_viewer_follows_misses_through_a_summing(tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "LOOSE_ROWS", 5)
    with known_run.SteppedRun(tmp_path / "live.duckdb", "pipeline") as live:
        live.commit(SHAPES, *known_run.EVENTS)
        with Session(live.path) as session:
            for step in range(1, 7):
                live.commit(*MET)
                session.refresh(sparing=False)
                assert session.overview().misses == misses(
                    5 * step, 49 * step, 4 * step, 100 * step
                )
            assert session.facts.status.sums_revision > 0
            cycles = [(row.cost.cycles,) for row in session.overview().processes]
            assert session.sql("SELECT cycles FROM processes").rows == tuple(map(approx, cycles))
