"""Which figures of a device file or a categorization count as typed."""

import re

import pytest
from support import REPOSITORY

from blockwatt.costs.devices import edits
from blockwatt.costs.devices.bundled import bundled_text
from blockwatt.costs.devices.catalog import bundled_devices, load_device
from blockwatt.costs.devices.category_xml import from_xml, to_xml
from blockwatt.costs.devices.device_file import from_toml, to_toml
from blockwatt.costs.models.registry import model_named

A53 = load_device("cortex-a53")
FORMS = ["mul (AArch64)", "add (AArch64)"]
SAVED_TOML, SAVED_XML = (
    (REPOSITORY / "tests/formats/1" / name).read_text()
    for name in ("device.toml", "categories.xml")
)


def typed(device):
    return {figure.key: figure.value for figure in device.figures() if figure.typed}


def with_ten_cycles(text):
    """As someone does who changes the number and nothing else."""
    pattern = r'(categories\.multiply\].*?cycles = \{ value = |"multiply" cycles=")[\d.]+'
    changed, count = re.subn(pattern, r"\g<1>10", text, count=1, flags=re.DOTALL)
    assert count
    return changed


@pytest.mark.parametrize("device", bundled_devices(), ids=lambda device: device.name)
def test_an_unedited_copy_dump_or_export_is_the_stock_device(device):
    exported = from_xml(device, to_xml(device).encode())
    for again in (from_toml(bundled_text(device.name)), from_toml(to_toml(device)), exported):
        assert (again, again.name, again.validation) == (device, device.name, device.validation)


@pytest.mark.parametrize(
    "load",
    [
        lambda: from_toml(with_ten_cycles(to_toml(A53))),
        lambda: from_toml(with_ten_cycles(bundled_text("cortex-a53"))),
        lambda: from_xml(A53, with_ten_cycles(to_xml(A53)).encode()),
        lambda: from_toml('base = "cortex-a53"\ncategories.multiply.cycles = 10', "", "cortex-a53"),
    ],
)
def test_a_number_changed_by_hand_is_typed(load):
    device = load()
    assert typed(device) == {"categories.multiply.cycles": 10}
    assert (device.name, device.validation) == ("cortex-a53 (edited)", "")
    assert device.class_costs == A53.class_costs
    assert device.category("multiply").typed["cycles"].source.text == ""


def test_a_number_changed_by_hand_in_an_earlier_versions_files_is_typed():
    wanted = {"multiply.cycles": 10, "mine.cycles": 3, "mine.power_w": 0.113}
    for device in (
        from_toml(with_ten_cycles(SAVED_TOML)),
        from_xml(load_device("cortex-a72"), with_ten_cycles(SAVED_XML).encode()),
    ):
        assert typed(device) == {f"categories.{key}": value for key, value in wanted.items()}


def test_a_category_that_an_earlier_version_created_with_no_figures_has_none():
    text = SAVED_TOML.replace("cycles = 3\npower_w = 0.113", "cycles = 2.17\npower_w = 0.63")
    assert typed(from_toml(text)) == {}


def test_power_that_an_earlier_version_scaled_is_still_stock():
    def halved(found):
        return f'power_w="{float(found[1]) / 2}"'

    text = re.sub(r'power_w="([\d.]+)"', halved, SAVED_XML).replace("1440000000.0", "720 MHz")
    text = re.sub(r'(figure="power_w"[^<]*)<', r"\1 (scaled with the frequency)<", text)
    assert list(typed(from_xml(A53, text.encode()))) == [
        "categories.mine.cycles",
        "categories.mine.power_w",
    ]


def test_a_renamed_copy_keeps_the_validation_only_until_it_is_changed():
    text = to_toml(A53).replace('name = "cortex-a53"', 'name = "mine"')
    assert from_toml(text).validation == A53.validation
    changed = from_toml(with_ten_cycles(text))
    assert (changed.name, changed.validation) == ("mine", "")


def test_a_users_device_is_marked_once_it_is_edited_and_stays_so_in_a_file():
    mine = from_toml('base = "cortex-a53"\nname = "mine"\nvalidation = "3% on my bench"')
    assert edits.set_frequency(mine, 1e9).name == "mine"
    edited = edits.apply_settings(mine, ["l1d.size=64K"])
    for device in (edited, from_toml(to_toml(edited))):
        assert (device.name, device.validation) == ("mine (edited)", "")


@pytest.mark.parametrize("model", ["pipeline", "category"])
@pytest.mark.parametrize("timings", ["", "timings.multiply.latency = 3"])
def test_a_file_with_no_base_is_charged_as_typed_whatever_its_source(model, timings):
    device = from_toml(f"""
        isas = ["aarch64"]
        frequency = "2 GHz"
        flat = {{ cpi = 2, core_power_w = 1 }}
        undefined = {{ cycles = 7, power_w = 0.5 }}
        categories.multiply.cycles = {{ value = 10, basis = "measured", source = "my bench" }}
        categories.multiply.power_w = "2 W"
        {timings}
    """)
    prices = model_named(model).price_forms(edits.set_frequency(device, 1e9), FORMS)
    assert prices.cycles.tolist() == [10, 7]
    assert prices.joules == pytest.approx([20e-9, 3.5e-9], rel=1e-12, abs=0)


def test_a_category_with_no_figures_can_be_written_in_either_kind_of_file():
    toml = from_toml('base = "cortex-a53"\n[categories.mine]\n[assignments]\nmul = "mine"')
    mine = b'<category name="mine"><instruction name="mul"/></category>'
    xml = b"<categorization>" + mine + b"</categorization>"
    for device in (toml, from_xml(A53, xml)):
        assert (device.category_of(FORMS[0]), typed(device)) == ("mine", {})


def test_a_device_with_every_category_deleted_stays_so():
    device = A53
    for category in A53.categories:
        device = edits.delete_category(device, category.name)
    assert from_toml(to_toml(device)) == device
