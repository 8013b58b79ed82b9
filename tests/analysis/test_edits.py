"""Edits re-price a run, and a saved run keeps them in a file beside it."""

import shutil

import pytest
from pytest import approx
from support import known_run
from support.known_run import costs_of, expected, figures, only
from support.runs import write_run

import blockwatt
from blockwatt import BlockwattError
from blockwatt.analysis.reports.blocks import BLOCKS, disassembly
from blockwatt.analysis.reports.mix import categories, forms
from blockwatt.analysis.session.session import Session
from blockwatt.engine.options import GuestOptions

EDITS = {
    "device": lambda s: s.set_device("cortex-a8"),
    "model": lambda s: s.set_model("flat"),
    "frequency": lambda s: s.set_frequency("1.5 GHz"),
    "board": lambda s: s.set_device("exynos-5422"),
    "move": lambda s: s.move(["beq (Thumb)"], "divide"),
    "move all forms": lambda s: s.move_mnemonics(["beq", "ldr"], "undefined"),
    "create": lambda s: s.create_category("mine", "3", "113 mW"),
    "rename": lambda s: s.rename_category("load", "fetch"),
    "delete": lambda s: s.delete_category("load"),
    "figures": lambda s: s.set_category("load", "9", "2 W"),
    "default": lambda s: s.set_category("undefined", cycles="9"),
}


def picture(session):
    return (
        session.overview().totals,
        categories(session.question()),
        session.answer(BLOCKS),
        session.timeline(),
    )


def files_beside(run_path):
    return sorted(path.name for path in run_path.parent.iterdir() if path != run_path)


def cycles_of(path):
    with blockwatt.open(path) as run:
        report = run.report()
    return report.totals["cycles"], "\n".join(report.notes)


def test_a_new_category_prices_the_forms_moved_into_it(session, a9):
    others = expected(a9, where=lambda category, **_: category != "conditional branch")
    session.create_category("taken", "3", "113 mW")
    session.move_mnemonics(["beq"], "taken")
    totals = session.overview().totals
    assert totals.cycles == approx(others["cycles"] + 7000 * 3)
    assert totals.joules == approx(others["joules"] + 7000 * 3e-9 * 0.113)


def test_a_boards_cores_clocks_and_categories_are_kept_and_saved(session, run_path, tmp_path):
    session.set_device("exynos-5422")
    session.set_model("flat")
    session.set_category("load", "9")
    session.set_frequency("little=500 MHz")
    assert session.set_cores("a7") == "Priced at 500 MHz on cores 0-3."
    session.save_device(str(tmp_path / "mine.toml"))
    with blockwatt.open(run_path) as run:
        kept, saved = (run.report(device=path).totals for path in (None, tmp_path / "mine.toml"))
    assert (kept, kept["device"]) == (saved, "exynos-5422 (edited)")
    assert kept["seconds"] == approx(kept["cycles"] / 500e6)
    session.undo()
    assert session.status().clocks == "500 MHz + 2 GHz"


def test_moving_a_thumb_form_leaves_the_arm_form(session):
    session.move(["beq (Thumb)"], "divide")
    assert [form.category for form in forms(session.question(text="beq"))] == [
        "divide",
        "conditional branch",
    ]


def test_an_edit_reaches_every_pane_and_the_sql_views(session, a9):
    picture(session), disassembly(session.question(), 0), session.sql("FROM run")
    session.set_category("load", "9", "2 W")
    a9["categories"]["load"] = {"cycles": 9, "power_w": 2}
    wanted = expected(a9)
    plot = session.timeline(columns=1)
    assert costs_of(session.overview().totals) == approx(wanted)
    assert sum(each.watts[0] for each in plot.series) * plot.end_seconds == approx(wanted["joules"])
    assert session.answer(BLOCKS).rows[0].cost.joules == approx(
        expected(a9, where=only(block=2))["joules"]
    )
    assert disassembly(session.question(), 0).instructions[2].each.cycles == 9
    assert session.sql("SELECT joules FROM run").rows[0][0] == approx(wanted["joules"])


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_comes_back_on_the_next_open_and_undo_removes_it(session, run_path, edit):
    recorded, before = run_path.read_bytes(), picture(session)
    edit(session)
    assert picture(session) != before
    with Session(run_path) as again:
        assert picture(again) == picture(session)
        assert any("run.device.toml" in note for note in again.overview().notes)
    session.undo()
    assert picture(session) == before
    assert files_beside(run_path) == []
    assert run_path.read_bytes() == recorded


@pytest.mark.parametrize(
    "edit",
    [
        lambda s: s.set_device("mips-24k"),
        lambda s: s.set_model("exact"),
        lambda s: s.set_frequency("0"),
        lambda s: s.set_category("load", "9", "lots"),
        lambda s: s.create_category("Load"),
        lambda s: s.move([], "load"),
        lambda s: s.move(["beq (ARM)"], "nowhere"),
        lambda s: s.import_xml("missing.xml"),
        lambda s: s.undo(),
    ],
)
def test_a_refused_edit_changes_nothing(session, run_path, edit):
    before = picture(session)
    with pytest.raises(BlockwattError):
        edit(session)
    assert (picture(session), session.status().can_undo) == (before, False)
    assert files_beside(run_path) == []


@pytest.mark.parametrize(
    ("save", "load"),
    [("save_device", "set_device"), ("save_device", "load_device"), ("export_xml", "import_xml")],
)
def test_categories_come_back_from_a_file(session, tmp_path, save, load):
    session.create_category("mine", "3", "113 mW")
    session.move(["ldr (Thumb)"], "mine")
    edited = picture(session)
    getattr(session, save)(str(tmp_path / "kept"))
    session.reset_categories()
    assert picture(session) != edited
    getattr(session, load)(str(tmp_path / "kept"))
    assert picture(session) == edited


def test_an_unrelated_file_keeps_its_name(session, run_path):
    mine = run_path.with_name("run.device.toml")
    mine.write_text('base = "cortex-a53"\n')
    assert "run.device.toml is not used" in cycles_of(run_path)[1]
    session.set_device("cortex-a8")
    assert mine.read_text() == 'base = "cortex-a53"\n'
    cycles, notes = cycles_of(run_path)
    assert cycles == approx(expected(figures("cortex-a8"))["cycles"])
    assert "run.device-2.toml" in notes


def test_edits_to_an_earlier_recording_of_that_name_are_not_used(run_path, a9):
    with Session(run_path) as session:
        session.set_device("cortex-a8")
    run_path.unlink()
    write_run(run_path, known_run.EVENTS, options=GuestOptions(argv=("other",)))
    cycles, notes = cycles_of(run_path)
    assert cycles == approx(expected(a9)["cycles"])
    assert "another recording" in notes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_may_be_saved_again_by_a_windows_editor(session, run_path, encoding):
    session.set_model("flat")
    path = run_path.with_name("run.device.toml")
    path.write_text(path.read_text().replace("2.17", "5"), encoding, newline="\r\n")
    assert session.refresh()
    assert session.overview().totals.cycles == cycles_of(run_path)[0] == 5 * 21677


def test_a_broken_file_is_named_and_kept(session, run_path, a9):
    session.set_model("flat")
    path = run_path.with_name("run.device.toml")
    path.write_text(broken := path.read_text() + "oops\n")
    cycles, notes = cycles_of(run_path)
    assert cycles == approx(expected(a9)["cycles"])
    assert "not used" in notes
    session.set_device("cortex-a8")
    assert path.read_text() == broken
    assert cycles_of(run_path)[0] == approx(3.36 * 21677)


def test_edits_that_cannot_be_written_stay_and_say_so(run_path, tmp_path):
    # Permissions do not stop root, so the folder goes away instead.
    folder = tmp_path / "gone"
    folder.mkdir()
    with Session(shutil.copy(run_path, folder)) as session:
        shutil.rmtree(folder)
        assert "not saved" in session.set_category("load", "9")
        session.refresh()
        assert session.status().unsaved_edits
        assert disassembly(session.question(), 0).instructions[2].each.cycles == 9
        session.save_device(str(tmp_path / "rescued.toml"))
        assert not session.status().unsaved_edits


def test_two_viewers_of_a_saved_run_build_on_each_other(session, run_path, a9):
    with Session(run_path) as other:
        session.set_category("load", "9")
        other.set_category("store", "7")
    a9["categories"]["load"]["cycles"], a9["categories"]["store"]["cycles"] = 9, 7
    assert session.refresh()
    assert session.overview().totals.cycles == approx(expected(a9)["cycles"])
