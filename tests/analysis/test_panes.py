"""What a session gives the panes of the TUI."""

import csv

import pytest
from pytest import approx
from support import known_run
from support.known_run import costs_of, expected, only
from support.runs import count_rows, write_run

from blockwatt import BlockwattError
from blockwatt.analysis.reports.blocks import BLOCKS, disassembly
from blockwatt.analysis.reports.mix import categories, forms
from blockwatt.analysis.reports.processes import THREADS
from blockwatt.analysis.reports.syscalls import SYSCALLS
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.session import Session
from blockwatt.base import units
from blockwatt.base.errors import FileInTheWay
from blockwatt.engine import protocol as ev


def keys(blocks):
    return [row.key for row in blocks.rows]


def test_the_overview_keeps_every_process_while_one_is_viewed(session, a9):
    overview = session.overview(Scope(pid=10))
    assert costs_of(overview.totals) == approx(expected(a9, where=only(pid=10)))
    assert [(p.pid, p.name, p.threads) for p in overview.processes] == [
        (10, "shell", 1),
        (20, "worker", 2),
    ]
    assert [window.cost.instructions for window in overview.windows] == [1050 * 3 + 700 * 2, 0]
    assert (overview.status.state, overview.status.live) == ("exited", False)


@pytest.mark.parametrize(
    ("order", "wanted"),
    [
        ("count", [(20, 2), (20, 1), (10, 0), (10, 1), (20, 3), (20, 0)]),
        ("pc", [(10, 0), (20, 0), (10, 1), (20, 1), (20, 2), (20, 3)]),
        ("name", [(20, 2), (20, 3), (10, 0), (20, 0), (10, 1), (20, 1)]),
        ("pid", [(10, 0), (10, 1), (20, 2), (20, 1), (20, 3), (20, 0)]),
    ],
)
def test_blocks_sort_the_same_at_every_limit(session, order, wanted):
    for limit in range(8):
        assert keys(session.answer(BLOCKS, order=order, limit=limit)) == wanted[:limit]


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        (" OUT ", {0, 1}),
        ("libbare", {3}),
        ("0x1004", {0}),
        ("0x10", {0, 1}),
        ("0x00002000", {2}),
        ("outer+", {0, 1}),
        ("outer+0x10", {1}),
        ("<libbare.so>+0x9000", {3}),
        ("[.*", set()),
    ],
)
def test_blocks_are_filtered_by_name_image_or_address(session, text, blocks):
    found = session.answer(BLOCKS, text=text)
    assert {row.block_id for row in found.rows} == blocks
    assert found.matched == len(found.rows)


def test_the_row_under_the_cursor_outlasts_the_limit(session):
    found = session.answer(BLOCKS, order="count", limit=1, keep=(20, 0))
    assert (keys(found), found.matched) == ([(20, 2), (20, 0)], 6)
    assert keys(session.answer(BLOCKS, order="count", limit=1, keep=(20, 2))) == [(20, 2)]


def test_a_disassembly_prices_each_instruction(session, a9):
    found = disassembly(session.question(Scope(pid=10)), 0)
    assert [(i.pc, i.code.hex(), i.text.split()[0], i.category) for i in found.instructions] == [
        (0x1000, "010080e2", "add", "integer"),
        (0x1004, "910200e0", "mul", "multiply"),
        (0x1008, "003091e5", "ldr", "load"),
    ]
    for row in found.instructions:
        assert row.each.cycles == a9["categories"][row.category]["cycles"]
        assert row.cost.cycles == approx(1050 * row.each.cycles)
    assert (found.block.pid, found.block.count) == (10, 1050)
    assert disassembly(session.question(), 0).block.count == 1059


@pytest.mark.parametrize("scope", [{}, {"pid": 20}, {"window": 2}])
@pytest.mark.parametrize("columns", [1, 7, 500])
def test_the_area_under_the_power_plot_is_the_energy(session, a9, scope, columns):
    plot = session.timeline(Scope(**scope), columns=columns)
    width = (plot.end_seconds - plot.start_seconds) / columns
    for series in plot.series:
        joules = expected(a9, where=only(**scope | {"pid": series.pid}))["joules"]
        assert sum(series.watts) * width == approx(joules)
    whole = expected(a9, where=only(**scope))
    # The whole run idles for 7 µs at 60 mW, and its untraced instructions cost the mean.
    beside = (
        0 if scope else 7e-6 * 0.06 + known_run.UNTRACED * whole["joules"] / whole["instructions"]
    )
    assert sum(plot.total_watts) * width == approx(whole["joules"] + beside)


def test_power_is_level_while_busy_and_has_a_floor_while_idle(session):
    session.set_model("flat")
    plot = session.timeline(columns=2000)
    each = 2.17e-9
    busy = 1.2 + 0.109613 + 0.01 * 2.61e-9 / each
    idle_from = (1000 * 3 + 700 * 2) * each
    gap_from = idle_from + 5000e-9 + (50 + 4300) * 3 * each
    gap_to = gap_from + 2000e-9 + 3000 * each
    assert list(plot.gaps) == [approx((gap_from, gap_to))]
    for seconds, watts, untraced in [
        (idle_from / 2, busy, False),
        (idle_from + 2500e-9, 0.06 + 0.109613, False),
        (gap_from - 1000e-9, busy, False),
        ((gap_from + gap_to) / 2, busy, True),
        (gap_to + 1000e-9, busy, False),
    ]:
        column = int(seconds / plot.end_seconds * 2000)
        assert (plot.total_watts[column], plot.untraced[column]) == (approx(watts), untraced)


def test_processes_beyond_the_series_share_one(session):
    plot = session.timeline(series=1)
    assert [(series.pid, series.name) for series in plot.series] == [
        (20, "worker"),
        (None, "1 more"),
    ]
    assert plot.total_watts == approx(session.timeline().total_watts)


def test_the_mix_has_every_category_and_the_undefined_forms(session, a9):
    mix = categories(session.question())
    assert {row.name for row in mix.rows} == set(a9["categories"])
    assert (mix.rows[0].name, mix.rows[0].forms) == ("conditional branch", 2)
    assert (mix.undefined.cost.instructions, mix.undefined.instruction_share) == (
        100,
        approx(100 / 21677),
    )
    assert [(f.form, f.cost.instructions) for f in forms(session.question(text="BEQ"))] == [
        ("beq (Thumb)", 4300),
        ("beq (ARM)", 2700),
    ]


def test_output_comes_back_byte_for_byte(session):
    assert session.output() == b"one\n\xfftwo\n"


def test_sql_says_when_it_left_rows_out_and_writes_nothing(session):
    assert session.sql("SELECT pid FROM processes", 1).truncated
    assert not session.sql("SELECT pid FROM processes", 2).truncated
    with pytest.raises(BlockwattError):
        session.sql("DELETE FROM _raw.counts")


def test_every_pane_answers_before_anything_has_run(live):
    with Session(live.path) as session:
        assert (
            session.overview().processes
            == session.answer(THREADS).rows
            == forms(session.question())
            == []
        )
        assert (
            session.answer(BLOCKS, text="0x1", order="name").rows
            == session.answer(SYSCALLS).rows
            == []
        )
        assert session.timeline(columns=3).total_watts == (0, 0, 0)
        assert categories(session.question()).undefined.instruction_share == 0
        assert session.output() == b""


def test_an_export_has_every_row_and_no_formula(tmp_path):
    events = [
        *known_run.CAST,
        ev.Process(10, 1, ('=cmd|"x",\x1b[2J',), "running", 0),
        ev.Thread(10, 10, '=cmd|"x",\x1b[2J'),
        known_run.blocks(0),
        ev.Counts(0, 1, 15, 0, count_rows((10, 0, 5))),
    ]
    with Session(write_run(tmp_path / "r.duckdb", events)) as session:
        session.export_csv(str(tmp_path / "out.csv"), "process")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = [(row["name"], row["instructions"]) for row in csv.DictReader(file)]
    assert rows == [("""'=cmd|"x",\\x1b[2J""", "15"), ("worker", "0")]


def test_an_export_replaces_a_file_only_when_told_and_never_the_run(session, run_path):
    target = run_path.with_name("mine.csv")
    target.write_text("precious")
    for export in (session.save_device, session.export_xml):
        with pytest.raises(FileInTheWay):
            export(str(target))
        with pytest.raises(BlockwattError, match="the run itself"):
            export(str(run_path), replace=True)
    assert target.read_text() == "precious"
    session.export_csv(str(target), "timeline", replace=True)
    assert target.read_text().startswith("elapsed_seconds,untraced,watts,pid_20_watts,pid_10_watts")


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0 J"), (999.7, "1.00 kJ"), (0.0352, "35.2 mJ"), (1.2e-6, "1.20 µJ"), (812e6, "812 MJ")],
)
def test_figures_have_three_digits_and_a_prefix(value, text):
    assert units.si(value, "J") == text
