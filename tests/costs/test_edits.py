import math

import pytest

from blockwatt.base import quantities
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import choose_device, load_device

A9 = load_device("cortex-a9")


def test_moving_a_form_leaves_the_other_mode_and_the_old_device_alone():
    moved = edits.move_forms(A9, ["BEQ  (thumb)"], "load")
    assert moved.category_of("beq (Thumb)") == "load"
    assert moved.category_of("beq (ARM)") == A9.category_of("beq (Thumb)") == "conditional branch"


def test_moving_a_mnemonic_takes_all_its_forms_and_a_later_move_wins():
    device = edits.move_mnemonic(edits.move_forms(A9, ["add (ARM)"], "load"), "add", "store")
    forms = ["add (ARM)", "add shifted (Thumb)", "addw (Thumb)"]
    assert [device.category_of(form) for form in forms] == ["store", "store", "integer"]
    assert edits.move_forms(device, forms[:1], "undefined").category_of(forms[0]) == "undefined"


def test_a_renamed_category_keeps_its_members_and_cost():
    moved = edits.move_forms(edits.set_cycles(A9, "load", 7), ["add (ARM)"], "load")
    device = edits.rename_category(moved, "load", "Reads")
    assert device.category_of("add (ARM)") == device.category_of("ldr (ARM)") == "Reads"
    assert device.category("reads").cycles == 7
    assert edits.rename_category(device, "Reads", "READS").category_of("ldr (ARM)") == "READS"


def test_members_of_a_deleted_category_stay_undefined_if_its_name_returns():
    device = edits.delete_category(edits.move_forms(A9, ["add (ARM)"], "load"), "load")
    device = edits.create_category(device, "load")
    assert device.category_of("add (ARM)") == device.category_of("ldr (ARM)") == "undefined"


def test_a_name_may_hold_joined_letters():
    name = "\N{WOMAN}\N{ZERO WIDTH JOINER}\N{PERSONAL COMPUTER}"
    assert edits.create_category(A9, name).categories[-1].name == name


def test_costs_and_the_default_can_be_set():
    device = edits.set_power(edits.set_cycles(A9, "undefined", 9), "load", 0.113)
    assert (device.undefined.cycles, device.category("load").power_w) == (9, 0.113)


def test_a_changed_figure_no_longer_claims_its_source():
    device = edits.set_frequency(edits.set_cycles(A9, "load", 4), 2e9)
    basis = {figure.key: figure.basis for figure in device.figures()}
    assert basis["categories.load.cycles"] == basis["frequency"] == "assumed"
    assert (basis["flat.core_power_w"], basis["flat.cpi"]) == ("derived", "measured")


def test_a_frequency_there_and_back_restores_every_value():
    device = edits.set_frequency(edits.set_frequency(A9, 733e6), 1e9)
    for before, after in zip(A9.figures(), device.figures(), strict=True):
        assert before.value == after.value or math.isclose(before.value, after.value, rel_tol=1e-13)
    assert device.scaled_from_hz is None


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (edits.create_category, ["Load"], "taken"),
        (edits.create_category, ["undefined"], "taken"),
        (edits.create_category, [" "], "empty"),
        (edits.create_category, ["a\x1b[31m"], "control characters"),
        (edits.create_category, ["x" * 65], "at most 64"),
        (edits.rename_category, ["load", "store"], "taken"),
        (edits.rename_category, ["undefined", "x"], "cannot be renamed"),
        (edits.delete_category, ["undefined"], "cannot be deleted"),
        (edits.move_forms, [["add (ARM)"], "lod"], "no category 'lod'"),
        (edits.move_forms, [["add (Z80)"], "load"], "not an instruction form"),
        (edits.set_cycles, ["load", 0], "cycles: 0 is not between"),
        (edits.set_power, ["load", float("nan")], "power: nan"),
        (edits.apply_settings, [["flat.cpi"]], "KEY=VALUE"),
        (edits.apply_settings, [["cpi=2"]], "did you mean 'flat.cpi'"),
        (edits.apply_settings, [["flat.cpi=-1"]], "flat.cpi=-1.*not between"),
    ],
)
def test_a_bad_edit_is_refused(edit, arguments, message):
    with pytest.raises(BlockwattError, match=message):
        edit(A9, *arguments)


def test_settings_override_figures_and_a_given_power_is_not_scaled():
    settings = ["flat.core_power_w=3 W", "categories.conditional_branch.cycles=3", "frequency=2GHz"]
    device = choose_device(None, "arm", settings)
    assert (device.value("flat.core_power_w"), device.frequency_hz) == (3, 2e9)
    assert device.class_cost("undefined")["power_w"].value == 2.4
    assert device.category("conditional branch").cycles == 3


@pytest.mark.parametrize(
    ("text", "hertz"),
    [("1.2GHz", 1.2e9), ("600 MHz", 6e8), ("1e9", 1e9), (" 800mhz ", 8e8), ("1.1\xa0G", 1.1e9)],
)
def test_frequencies_are_read_as_people_type_them(text, hertz):
    assert quantities.parse_frequency(text) == hertz


@pytest.mark.parametrize(
    "text", ["", "fast", "1.2", "1,2 GHz", "0", "-1GHz", "inf", "1e999", "3 W"]
)
def test_a_doubtful_frequency_is_refused(text):
    with pytest.raises(BlockwattError, match=r"like 1\.2GHz"):
        quantities.parse_frequency(text)
