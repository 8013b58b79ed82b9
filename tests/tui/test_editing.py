"""Edits to prices. The scripted run has 2.2 M integer instructions at 0.75 cycles, 1.2 M
conditional branches at 1.55, 200 k multiplies at 3 and 1,000 undefined at 2.17: 4.11 M cycles."""

import pytest
from support.tui import scripted_run, viewing

from blockwatt.analysis.reports.mix import forms
from blockwatt.analysis.session.session import Session


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return scripted_run(tmp_path / "run.duckdb")


def members(run, category):
    with Session(str(run)) as session:
        return {form.form for form in forms(session.question()) if form.category == category}


async def test_new_cycles_reprice_every_pane_until_undone(run):
    async with viewing(run) as user:
        await user.press("5", "C", "2", "enter")
        assert "6.86 M cycles" in user.lines[2]
        await user.press("2")
        assert user.cursor.startswith("2 0 0x1004 spin+0x4 5.55")
        await user.press("u")
        assert "4.11 M cycles" in user.lines[2]
        assert user.cursor.startswith("2 0 0x1004 spin+0x4 3.05")


async def test_the_default_is_edited_on_the_undefined_row(run):
    async with viewing(run) as user:
        await user.press("5", "j", "j", "j", "C", *"1000", "enter", "P", *"500 mW", "enter")
        assert user.cursor.startswith("undefined 1000 500 mW 1 1.00 M 500 µJ")


async def test_a_refused_answer_stays_to_be_mended(run):
    async with viewing(run) as user:
        await user.press("f")
        await user.answer("2 GHzz")
        assert "cortex-a9 1 GHz" in user.lines[0]
        assert user.lines[-2].strip() == "2 GHzz"
        await user.press("backspace", "enter")
        assert "cortex-a9 2 GHz" in user.lines[0]
        # 4.11 M cycles for 3.6 M instructions, and 2 M more of those untraced.
        assert "3.20 ms" in user.lines[2]


async def test_device_and_model_are_picked_from_a_menu(run):
    async with viewing(run) as user:
        await user.press("d", "k", "enter", "d", "f", "enter")
        assert "cortex-a8 600 MHz · flat" in user.lines[0]
        # 3,601,000 instructions x 3.36.
        assert "12.1 M cycles" in user.lines[2]
        await user.press("5")
        assert "the flat model ignores them" in user.text


async def test_marked_forms_move_together_into_a_new_category(run):
    async with viewing(run) as user:
        await user.press("5", "l", "x", "l", "x", "c", "n", *"mine [1]", "enter")
        assert "marked" not in user.text
        assert "Every executed instruction has a" in user.text
    assert members(run, "mine [1]") == {"undecodable (ARM)", "add (ARM)"}


async def test_all_forms_of_a_mnemonic_move_in_one_step(run):
    async with viewing(run) as user:
        await user.press("5", "enter", "m", "a", "enter")
    assert members(run, "atomic") == {"add (ARM)", "add (Thumb)"}


async def test_all_matches_move_in_one_step_whatever_their_categories(run):
    async with viewing(run) as user:
        await user.press("5", "/", *"thumb", "enter", "a", "a", "enter")
    assert members(run, "atomic") == {"add (Thumb)", "mul (Thumb)", "bne (Thumb)"}


async def test_an_instruction_is_categorized_from_its_block(run):
    async with viewing(run) as user:
        await user.press("2", "enter", "G", "c", "a", "enter")
        assert user.cursor.startswith("0x100c bne spin+0x4 atomic issue 1.55 ")


async def test_a_category_is_created_renamed_and_deleted(run):
    async with viewing(run) as user:
        await user.press("5", "n", *"first", "enter")
        assert user.cursor.startswith("first")
        await user.press("r", *"second", "enter")
        assert user.cursor.startswith("second")
        await user.press("g", "D")
        assert user.row("undefined ~").split()[4] == "4"
    assert "sub (ARM)" in members(run, "undefined")


@pytest.mark.parametrize(("kind", "name"), [("d", "run-device.toml"), ("x", "run-categories.xml")])
async def test_categories_come_back_from_a_file(run, kind, name):
    async with viewing(run) as user:
        await user.press("5", "C", "2", "enter", "e", kind, "enter", "u")
        assert "4.11 M cycles" in user.lines[2]
        await user.press("o", kind, *name, "enter")
        assert "6.86 M cycles" in user.lines[2]


async def test_a_bad_file_is_a_message_and_edits_stay(run, tmp_path):
    (tmp_path / "bad.xml").write_text("<categories")
    async with viewing(run) as user:
        await user.press("5", "C", "2", "enter", "o", "x", *"bad.xml", "enter")
        assert user.lines[-2].strip() == "bad.xml"
        await user.press("escape", "e", "d", *"nowhere/x.toml", "enter")
        assert user.lines[-2].strip() == "nowhere/x.toml"
        assert "6.86 M cycles" in user.lines[2]


async def test_a_fault_in_the_session_is_a_message_too(run):
    class Faulty(Session):
        def output(self):
            raise KeyError("oops")

    async with viewing(lambda: Faulty(str(run)), faulty=True) as user:
        await user.press("8")
        assert "internal error" in user.text
        await user.press("2")
        assert "spin" in user.cursor
