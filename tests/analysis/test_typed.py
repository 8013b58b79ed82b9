"""Typed figures under the pipeline model, on the known run with misses."""

import re
import shutil

import pytest
from pytest import approx
from support import known_run
from support.cli import blockwatt as command
from support.known_run import expected, figures, only
from support.missing_run import EVENTS
from support.runs import write_run

import blockwatt
from blockwatt.analysis.reports.blocks import disassembly
from blockwatt.analysis.reports.breakdown import breakdown
from blockwatt.analysis.reports.mix import categories
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.session import Session
from blockwatt.costs.models import model as interface
from blockwatt.costs.models.registry import MODELS

GROUPINGS = {
    "create": lambda s: (s.create_category("mine"), s.move(["mul (ARM)", "ldr (ARM)"], "mine")),
    "move": lambda s: s.move_mnemonics(["add", "beq"], "divide"),
    "uncategorize": lambda s: s.move(["mul (ARM)"], "undefined"),
    "categorize": lambda s: s.move(["undecodable (ARM)"], "load"),
    "rename": lambda s: s.rename_category("load", "fetch"),
    "delete": lambda s: s.delete_category("load"),
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("typed") / "run.duckdb", EVENTS, model="pipeline")


@pytest.fixture
def run_path(recorded, tmp_path):
    return shutil.copy(recorded, tmp_path / "run.duckdb")


def close(value):
    return approx(value, rel=1e-12, abs=0)


def executed(category, **scope):
    return expected(figures("cortex-a9"), where=only(category=category, **scope))["instructions"]


def rows_of(session, scope=Scope(), **options):  # noqa: B008
    return {row["name"]: row for row in session.report("category", scope, **options).rows}


def totals_of(session, **options):
    totals = session.report("process", **options).totals
    return totals["cycles"], totals["joules"]


@pytest.mark.parametrize("model", ["pipeline", "category"])
@pytest.mark.parametrize("scope", [{}, {"pid": 10}, {"pid": 20}, {"window": 2}], ids=str)
def test_a_typed_category_costs_just_that_and_changes_no_other(session, model, scope):
    session.set_model(model)
    before = rows_of(session, Scope(**scope))
    session.set_category("load", "1000", "50 mW")
    report = session.report("category", Scope(**scope))
    after, cycles = rows_of(session, Scope(**scope)), 1000 * executed("load", **scope)
    load = after.pop("load")
    assert (load["cycles"], load["joules"]) == (cycles, close(cycles / 1e9 * 0.05))
    for key in ("cycles", "joules"):
        assert sum(row[key] for row in report.rows) == close(report.totals[key])
        assert {name: row[key] for name, row in after.items()} == close(
            {name: row[key] for name, row in before.items() if name != "load"}
        )


def test_misses_and_mispredictions_come_on_top_in_rows_of_their_own(session, a9):
    session.set_category("conditional branch", "3", "1 W")
    rows, parts = (
        rows_of(session),
        {part.name: part for part in breakdown(session.question()).parts},
    )
    each = parts["mispredictions"].cost.cycles / 100
    # Out of order, work that was already under way hides some of the refill.
    assert 0.5 <= each / a9["penalties"]["misprediction_cycles"] <= 1
    assert rows["conditional branch"]["cycles"] == parts["typed"].cost.cycles == 3 * 7000
    assert rows["conditional branch"]["penalty_cycles"] == approx(100 * each)
    assert rows["[mispredictions]"]["cycles"] == approx(100 * each)
    assert rows["[misses]"]["joules"] == close(parts["misses"].cost.joules)
    by_form = session.report("instruction")
    assert sum(row["joules"] for row in by_form.rows) == close(by_form.totals["joules"])


def test_a_typed_instruction_shows_its_cost_in_any_block_and_batch(session, monkeypatch):
    monkeypatch.setattr(interface, "ROWS_AT_ONCE", 3)
    session.set_category("integer", "10", "2 W")
    assert rows_of(session)["integer"]["cycles"] == 10 * executed("integer")
    lines = disassembly(session.question(), 2).instructions
    assert lines[0].causes["typed"] == approx(10 * lines[0].cost.instructions)
    assert sum(line.cost.joules for line in lines) == close(
        disassembly(session.question(), 2).block.cost.joules
    )


def test_one_typed_figure_leaves_the_other_to_the_model(session):
    own, count = rows_of(session)["multiply"], executed("multiply")
    assert (own["cycles_typed"], own["power_typed"]) == (False, False)
    assert own["cycles_each"] == close(own["cycles"] / count)
    session.set_category("multiply", power="2 W")
    row = rows_of(session)["multiply"]
    assert (row["cycles"], row["joules"]) == close((own["cycles"], own["cycles"] / 1e9 * 2))
    session.set_category("multiply", "10", "model")
    row = rows_of(session)["multiply"]
    assert (row["cycles_typed"], row["power_typed"]) == (True, False)
    assert (row["cycles"], row["joules"]) == close((10 * count, count * 1e-8 * own["power_w"]))
    session.set_category("multiply", "model")
    assert (rows_of(session)["multiply"], session.status().device) == (own, "cortex-a9")


def test_a_typed_figure_that_equals_the_stock_one_is_charged(session, a9):
    stock = a9["categories"]["load"]["cycles"]
    assert rows_of(session)["load"]["cycles"] != stock * executed("load")
    session.set_category("load", str(stock))
    with Session(session.source.path) as again:
        assert rows_of(again)["load"]["cycles"] == stock * executed("load")


@pytest.mark.parametrize("model", ["pipeline", "category"])
def test_a_typed_power_holds_at_a_frequency_set_before_or_after(session, model):
    session.set_model(model)
    session.set_frequency("2 GHz")
    session.set_category("undefined", "10", "2 W")
    assert rows_of(session)["undefined"]["joules"] == close(100 * 10 / 2e9 * 2)
    session.set_frequency("500 MHz")
    assert rows_of(session)["undefined"]["joules"] == close(100 * 10 / 5e8 * 2)
    assert rows_of(session, frequency=1e9)["undefined"]["joules"] == close(100 * 10 / 1e9 * 2)


def test_forms_take_a_typed_cost_on_the_way_in_and_their_own_on_the_way_out(session):
    before = totals_of(session)
    session.create_category("mine", "10", "2 W")
    session.move(["mul (ARM)", "bx lr (ARM)"], "mine")
    assert rows_of(session)["mine"]["cycles"] == 10 * (executed("multiply") + executed("return"))
    session.move(["mul (ARM)", "bx lr (ARM)"], "store")
    assert totals_of(session) == close(before)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("group", GROUPINGS.values(), ids=GROUPINGS)
def test_grouping_alone_changes_no_total(session, group, model):
    before = totals_of(session, model=model)
    group(session)
    with Session(session.source.path) as again:
        assert totals_of(again, model=model) == close(before)


def test_sql_gives_the_reports_rows_live_and_saved(tmp_path):
    def agree(session):
        rows = session.report("category").rows
        columns = [name for name in rows[0] if name != "share"]
        found = session.sql(f"SELECT {', '.join(columns)} FROM categories ORDER BY joules DESC")
        assert list(found.rows) == [approx(tuple(map(row.get, columns))) for row in rows]
        return session.sql("SELECT cycles, device FROM categories WHERE name = 'it''s'").rows

    wanted = ((9 * executed("load"), "cortex-a9 (edited)"),)
    with known_run.SteppedRun(tmp_path / "live.duckdb", "pipeline") as live:
        live.commit(*EVENTS)
        with Session(live.path) as session:
            assert agree(session) == ()
            session.rename_category("load", "it's")
            session.set_category("it's", "9")
            assert agree(session) == wanted
        live.finish()
    with Session(live.path) as saved:
        assert agree(saved) == wanted


@pytest.mark.parametrize("kept", ["saved", "live"])
def test_categories_outlast_a_switch_of_device_and_the_viewer(run_path, tmp_path, kept):
    with known_run.SteppedRun(tmp_path / "live.duckdb", "pipeline") as live:
        live.commit(*EVENTS)
        path = live.path if kept == "live" else run_path
        with Session(path) as session:
            session.create_category("mine", "10", "2 W")
            session.move(["mul (ARM)"], "mine")
            session.rename_category("load", "fetch")
            session.set_category("undefined", "9")
            session.delete_category("store")
            before = categories(session.question())
            assert "with your categories" in session.set_device("cortex-a53")
        with Session(path) as session:
            assert rows_of(session)["mine"]["joules"] == close(executed("multiply") * 20 / 1.44e9)
            stock = rows_of(session, device="cortex-a53")
            assert rows_of(session)["fetch"]["cycles"] == close(stock["load"]["cycles"])
            session.set_device("cortex-a9")
            assert categories(session.question()) == before


def test_one_files_categories_do_not_leak_into_the_next(session, tmp_path):
    for name, category in (("one", "load"), ("two", "store")):
        (tmp_path / f"{name}.toml").write_text(
            f'base = "cortex-a8"\ncategories.{category}.cycles = 9'
        )
    session.set_device(str(tmp_path / "one.toml"))
    session.set_category("return", "5")
    session.set_device(str(tmp_path / "two.toml"))
    assert {name for name, row in rows_of(session).items() if row["cycles_typed"]} == {
        "store",
        "return",
    }


def test_an_edited_device_is_marked_everywhere_and_claims_no_validation(session, run_path):
    name, claim = "cortex-a9 (edited)", "median error"
    session.set_frequency("700 MHz")
    assert session.status().device == "cortex-a9"
    assert claim in " ".join(session.overview().notes)
    session.set_category("load", "9")
    assert session.status().device == name
    assert session.sql("SELECT device FROM run UNION SELECT device FROM blocks").rows == ((name,),)
    for verb in (
        ["report", run_path],
        ["findings", run_path],
        ["export", run_path, "--format=callgrind", "-o", "-"],
        ["devices", run_path.with_name("run.device.toml")],
        ["report", run_path, "--device=cortex-a9", "--set=timings.load.latency=9"],
    ):
        result = command(*verb)
        assert name in result.stdout.decode(), verb
        assert claim not in (result.stdout + result.stderr).decode(), verb


@pytest.mark.parametrize(
    ("model", "setting", "ignored"),
    [
        ("pipeline", "flat.core_power_w=3", True),
        ("pipeline", "Memory.access-share=50%", True),
        ("pipeline", "categories.load.cycles=9", False),
        ("pipeline", "penalties.l2_cycles=90", False),
        ("category", "timings.load.latency=9", True),
        ("category", "flat.cpi=9", True),
        ("category", "undefined.power_w=9", False),
        ("flat", "categories.load.cycles=9", True),
        ("flat", "energy.cycle_j=1nJ", True),
        ("flat", "flat.cpi=9", False),
        ("flat", "frequency=2GHz", False),
    ],
)
def test_a_setting_is_said_to_be_ignored_just_when_it_changes_nothing(
    session, run_path, model, setting, ignored
):
    unchanged = totals_of(session, model=model) == totals_of(
        session, model=model, settings=[setting]
    )
    key, value = setting.split("=")
    with blockwatt.open(run_path) as run:
        for ask in (run.report, run.findings):
            notes = " ".join(ask(model=model, settings={key: value}).notes)
            assert (f"The {model} model ignores --set {key}" in notes) == unchanged == ignored
            assert "ignores" not in " ".join(ask(model=model).notes)


@pytest.mark.parametrize(
    "verb", [["report"], ["findings"], ["compare"], ["export", "--format=folded", "-o", "-"]]
)
def test_each_verb_says_that_a_setting_is_ignored(run_path, verb):
    said = command(verb[0], run_path, *verb[1:], "--set=flat.cpi=2.17").stderr.decode()
    assert re.search(r"pipeline model ignores --set flat\.cpi", said)


def test_a_model_chosen_beside_the_run_is_noted_with_any_device(session):
    session.set_model("flat")
    assert "run.device.toml" in session.report("process", device="cortex-a8").notes[0]
