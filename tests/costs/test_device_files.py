import pickle
import re
from pathlib import Path

import pytest

from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import write_text
from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import bundled_devices, default_device, load_device
from blockwatt.costs.devices.category_xml import from_xml, import_xml, to_xml
from blockwatt.costs.devices.device import Sourced
from blockwatt.costs.devices.device_file import from_toml, to_toml
from blockwatt.costs.devices.figures import DEFAULTS
from blockwatt.costs.isa import TABLES

A9 = load_device("cortex-a9")
BASE = 'base = "cortex-a9"\n'
ODD_NAME = '[b]<é> "x" & a.b=c\\'
MODES = {"arm": "a32", "aarch64": "a64", "mipsel": "mips32", "i386": "x86", "x86_64": "x86_64"}
SAVED_AS = [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("cp1252", "\r")]


@pytest.fixture
def edited():
    device = edits.create_category(edits.set_frequency(A9, 733e6), ODD_NAME)
    device = edits.set_power(edits.set_cycles(device, ODD_NAME, 1 / 3), ODD_NAME, 0.113)
    device = edits.move_forms(device, ["beq (ARM)", "pop pc (Thumb)"], ODD_NAME)
    device = edits.move_mnemonic(edits.rename_category(device, "load", "store2"), "add.d", "store")
    device = edits.create_category(edits.delete_category(device, "float"), "float")
    return edits.move_forms(device, ["mul (ARM)"], "undefined")


def load(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return load_device(tmp_path / "mine.toml")


@pytest.mark.parametrize("device", bundled_devices(), ids=lambda device: device.name)
def test_a_bundled_device_sources_every_figure_and_prices_every_class(device):
    given = [figure for figure in device.figures() if figure.value != DEFAULTS.get(figure.key)]
    assert [figure.key for figure in given if not figure.source] == []
    classes = {rule.result for isa in device.isas for rule in TABLES[MODES[isa]].classes}
    assert classes <= {name for category in device.categories for name in category.classes}


def test_each_isa_has_a_default_device():
    names = [default_device(isa).name for isa in MODES]
    assert names == ["cortex-a9", "cortex-a53", "mips-24k", "atom-bonnell", "atom-bonnell"]


def test_a_device_that_cannot_run_the_isa_is_refused_by_name():
    with pytest.raises(BlockwattError, match=r"cortex-a8 runs arm, not aarch64; choose .*a53"):
        load_device("Cortex-A8", "aarch64")


def test_features_are_given_per_isa():
    features = load_device("cortex-a53").features_for("aarch64")
    assert features == {"fp", "asimd", "aes", "pmull", "sha1", "sha2", "crc32"}


def test_an_edited_device_survives_a_file_and_a_pickle(edited, tmp_path):
    write_text(tmp_path / "a.toml", to_toml(edited))
    assert load_device(tmp_path / "a.toml") == pickle.loads(pickle.dumps(edited)) == edited
    assert hash(from_toml(to_toml(edited))) == hash(edited)


def test_a_short_file_changes_only_what_it_names(tmp_path):
    device = load(tmp_path, BASE + 'frequency = "2 GHz"\n[Categories.Load]\npower_w = "113 mW"')
    assert device.name == "mine"
    assert (device.value("flat.cpi"), device.value("flat.core_power_w")) == (2.17, 2.4)
    assert (device.category("load").cycles, device.category("load").power_w) == (None, 0.113)


def test_a_new_category_takes_classes_from_the_base(tmp_path):
    device = load(tmp_path, BASE + '[categories.memory]\ncycles = 4\nclasses = ["load", "store"]')
    assert device.category_of("ldr (ARM)") == device.category_of("str (Thumb)") == "memory"


def test_a_file_with_only_flat_figures_uses_them_as_the_default(tmp_path):
    device = load(tmp_path, 'isas = "arm"\nfrequency = 1e8\nflat = {cpi = 3, core_power_w = 0.2}')
    assert device.class_cost("load") == {"cycles": Sourced(3), "power_w": Sourced(0.2)}
    assert device.features == {"vfp", "vfpv3"}


@pytest.mark.parametrize(("encoding", "line_end"), SAVED_AS)
def test_files_read_the_same_however_they_were_saved(edited, tmp_path, encoding, line_end):
    for name, text in (("toml", to_toml(edited)), ("xml", to_xml(edited))):
        text = text.replace("UTF-8", encoding.removesuffix("-sig"))
        (tmp_path / name).write_bytes(f"\n{text}".replace("\n", line_end).encode(encoding))
    assert load_device(tmp_path / "toml") == edited
    assert import_xml(edits.set_frequency(A9, 733e6), tmp_path / "xml") == edited


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "isas: is missing"),
        ("[[", "is not a device file in TOML"),
        ('isas = ["arm"]', "frequency: is missing"),
        ('isas = ["sparc"]', "isas: unknown ISA 'sparc'"),
        ("format = 3\nnew_key = 1", "format: this Blockwatt reads up to version 2"),
        ('base = "z80"', "base: unknown device 'z80'"),
        (BASE + "frequncy = 1e9", "frequncy: unknown key 'frequncy'; did you mean frequency?"),
        (BASE + '"a\\nb" = 1', "unknown key"),
        (BASE + "name = 3", "name: expected text"),
        (BASE + "flat = 3", "flat: expected a table"),
        (BASE + 'features = ["sse2"]', "features: unknown feature 'sse2'"),
        (BASE + "flat.cpi = nan", "flat.cpi: nan is not between"),
        (BASE + "flat.cpi = inf", "flat.cpi: inf is not between"),
        (BASE + "flat.cpi = 0", "flat.cpi: 0 is not between"),
        (BASE + "flat.cpi = true", "flat.cpi: expected a number"),
        (BASE + "flat.cpi = 1\nflat.CPI = 2", "flat.CPI: is given twice"),
        (BASE + 'flat.cpi = { source = "me" }', "flat.cpi: has no value"),
        (BASE + "memory.access_share = 2", "memory.access_share: 2 is not between 0 and 1"),
        (BASE + "categories.load.power_w = -1", "categories.load.power_w: -1 is not between"),
        (BASE + "categories.lod.power_w = 1", "categories.lod: a new category needs cycles"),
        (BASE + "undefined.cycles = {value = 1, stock = 0}", "undefined.cycles.stock: 0 is not"),
        (BASE + "classes.lod.cycles = 1", "classes.lod: unknown key 'lod'; did you mean load?"),
        (BASE + "categories.undefined.cycles = 1", "write the default cost as [undefined]"),
        (BASE + 'assignments.add = "lod"', "assignments.add: device mine has no category 'lod'"),
        (BASE + 'assignments.add.d = "load"', "with a dot in quotes"),
        pytest.param("#" * 2**20 + "\n", "limit of 1 MiB", id="too large"),
    ],
)
def test_a_wrong_device_file_gets_one_line_with_file_key_and_cause(tmp_path, text, message):
    with pytest.raises(BlockwattError, match=re.escape(message)) as caught:
        load(tmp_path, text)
    assert "mine.toml" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_failed_save_keeps_the_old_file(edited, tmp_path, monkeypatch):
    def disk_full(_descriptor):
        raise OSError(28, "No space left on device")

    write_text(tmp_path / "a.toml", to_toml(A9))
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(BlockwattError, match=r"a\.toml: No space left"):
        write_text(tmp_path / "a.toml", to_toml(edited))
    assert [load_device(path) for path in tmp_path.iterdir()] == [A9]


def test_xml_round_trips_exactly(edited, tmp_path):
    write_text(tmp_path / "a.xml", to_xml(edited))
    assert import_xml(edits.set_frequency(A9, 733e6), tmp_path / "a.xml") == edited


def test_an_import_leaves_the_rest_of_the_device_alone():
    fast = edits.set_frequency(load_device("cortex-a8"), 2e9)
    assert from_xml(fast, to_xml(A9).encode()) == fast


def category(body="", name="a", cycles="1"):
    return f'<category name="{name}" cycles="{cycles}" power_w="1">{body}</category>'


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "expected <category> elements"),
        ("<category", "is not a categorization in XML"),
        ("<categry/>", "did you mean category?"),
        ('<category cycles="1"/>', "needs name"),
        ('<category name="a" cycles="1" stock_cycles="few"/>', "cycles: cannot read 'few'"),
        (category(cycles="NaN"), "category 'a': cycles: cannot read 'NaN'"),
        (category() * 2, "is taken"),
        (category("beq (ARM)"), "holds text"),
        ("".join(category('<instruction name="b"/>', n) for n in "ab"), "'b' is in 'a' already"),
        ("".join(category('<class name="load"/>', n) for n in "ab"), "'load' is in 'a' already"),
    ],
)
def test_wrong_xml_is_refused_with_its_cause(body, message):
    with pytest.raises(BlockwattError, match=f"^c.xml.*{re.escape(message)}"):
        from_xml(A9, f"<categorization>{body}</categorization>".encode(), "c.xml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><categorization/>', "DOCTYPE is not allowed"),
        ('<categorization format="2" new="1"/>', "reads up to version 1"),
        ("<device/>", "expected <categorization>"),
    ],
)
def test_other_kinds_of_xml_are_refused(text, message):
    with pytest.raises(BlockwattError, match=message):
        from_xml(A9, text.encode())


def test_the_manuals_examples_load(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/costs.md").read_text()
    toml, xml = (re.search(f"```{kind}\n(.*?)```", manual, re.S)[1] for kind in ("toml", "xml"))
    for device in (load(tmp_path, toml), from_xml(A9, xml.encode())):
        found = device.category(device.category_of("beq (Thumb)"))
        assert (found.cycles, found.power_w) == (3, 0.113)
