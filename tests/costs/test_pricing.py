import numpy as np
import pytest

from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.device_file import from_toml
from blockwatt.costs.models.facts import Mix
from blockwatt.costs.models.registry import MODELS, model_named

FORMS = ["add (ARM)", "beq (Thumb)", "undecodable (ARM)"]
# Block 0: 2 + 3 add and a beq. Block 1: nothing. Block 2: two undecodable. Block 3: nothing.
MIX = Mix(FORMS, 4, *np.array([[0, 2, 0, 0], [0, 2, 1, 0], [2, 2, 1, 3]], np.uint32))
DEVICE = from_toml("""
    name = "toy"
    isas = ["arm"]
    frequency = "500 MHz"
    flat = { cpi = 2, core_power_w = 1 }
    undefined = { cycles = 7, power_w = 0.5 }
    categories.integer = { cycles = 1, power_w = "100 mW" }
    categories."conditional branch" = { cycles = 3, power_w = "113 mW" }
""")


def close(values):
    return pytest.approx(values, rel=1e-12, abs=0)


def notes(device, model, executed):
    return "\n".join(model_named(model).notes(device, list(executed), list(executed.values())))


def test_flat_model_gives_the_published_ratios_of_a8_to_a9():
    a8, a9 = (
        model_named("flat").price_blocks(load_device(name), MIX)
        for name in ("cortex-a8", "cortex-a9")
    )
    assert round(a8.seconds.sum() / a9.seconds.sum(), 2) == 2.58
    assert round(a8.joules.sum() / a9.joules.sum(), 2) == 1.88


def test_flat_model_follows_its_formula():
    prices = model_named("flat").price_blocks(load_device("cortex-a8"), MIX)
    seconds = 6 * 3.36 / 0.6e9
    assert prices.cycles == close([6 * 3.36, 0, 2 * 3.36, 0])
    assert prices.seconds[0] == close(seconds)
    assert prices.joules[0] == close(seconds * (0.85 + 0.109613) + 6 * 0.01 * 2.61e-9)


def test_category_model_sums_each_forms_time_at_its_power():
    prices = model_named("category").price_blocks(DEVICE, MIX)
    assert prices.cycles == close([8, 0, 14, 0])
    assert prices.seconds == close([16e-9, 0, 28e-9, 0])
    assert prices.joules == close([10e-9 * 0.1 + 6e-9 * 0.113, 0, 28e-9 * 0.5, 0])


def test_an_edit_reprices():
    moved = edits.move_forms(DEVICE, ["add (ARM)"], "conditional branch")
    assert model_named("category").price_forms(moved, FORMS).cycles == close([3, 3, 7])


def test_twice_the_frequency_halves_time_and_only_memorys_static_energy():
    fast = edits.set_frequency(load_device("cortex-a9"), 2e9)
    prices = model_named("flat").price_forms(fast, FORMS)
    assert prices.seconds[0] == close(1.085e-9)
    assert prices.joules[0] == close(2.17e-9 * 1.2 + 1.085e-9 * 0.109613 + 2.61e-11)
    assert "from 1 GHz to 2 GHz" in notes(fast, "flat", {})


@pytest.mark.parametrize("model", MODELS)
def test_a_run_with_no_blocks_prices_to_nothing(model):
    prices = model_named(model).price_blocks(DEVICE, Mix([], 0, *np.zeros((3, 0), np.int64)))
    assert [(array.size, array.dtype) for array in prices] == [(0, np.float64)] * 3


def test_notes_give_the_shares_that_are_undefined_or_undecodable():
    found = notes(DEVICE, "category", {"add (ARM)": 70, "mul (ARM)": 25, "undecodable (ARM)": 5})
    assert "\n30% of instructions have no category, chiefly mul (ARM)." in found
    assert "\n5% of instructions could not be decoded." in found


def test_notes_give_the_share_that_a_device_could_not_execute():
    executed = {"add (ARM)": 90, "sdiv (Thumb)": 10, "aese vector (ARM)": 0}
    note = notes(load_device("cortex-a9"), "flat", executed)
    assert "10% of instructions, since it lacks idivt." in note
    assert "lacks" not in notes(load_device("cortex-a53"), "flat", executed)


def test_notes_name_assumed_figures():
    assert "Assumed" not in notes(load_device("cortex-a9"), "flat", {})
    assert "flat.core_power_w" in notes(load_device("mips-24k"), "flat", {})
    note = notes(load_device("cortex-a9"), "category", {"add (ARM)": 3, "beq (ARM)": 1})
    assert "cycles for 25% and power for 100%" in note


def test_an_unknown_model_is_refused():
    with pytest.raises(BlockwattError, match="'exact'; choose one of pipeline, category, flat"):
        model_named("exact").price_forms(DEVICE, FORMS)
