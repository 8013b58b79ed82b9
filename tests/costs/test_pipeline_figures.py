"""The figures that the pipeline model reads: in files, in `--set`, and for a recording."""

import re

import pytest
from support import REPOSITORY

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import ISAS
from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import bundled_boards, bundled_devices, load_device
from blockwatt.costs.devices.device_file import from_toml, to_toml
from blockwatt.costs.devices.simulated import geometries
from blockwatt.costs.devices.voltages import voltage_at
from blockwatt.costs.models.facts import UnitFacts
from blockwatt.costs.models.matching import match
from blockwatt.engine.counting.plan import plan

A9 = load_device("cortex-a9")


def based(text):
    return from_toml(f'base = "cortex-a9"\n{text}', "mine.toml")


@pytest.mark.parametrize("device", bundled_devices(), ids=lambda device: device.name)
def test_a_bundled_device_survives_a_file_with_nothing_typed(device):
    assert from_toml(to_toml(device)) == device
    assert [figure.key for figure in device.figures() if figure.typed] == []


def test_each_validated_error_is_the_one_in_the_docs():
    page = (REPOSITORY / "docs/accuracy.md").read_text()
    table = page.partition("<!-- devices -->")[2].partition("<!-- end -->")[0]
    found = re.findall(r"(?m)^\| `([\w-]+)` \| (\d+) \| ([\d.]+%)", table)
    devices = [device for device in (*bundled_devices(), *bundled_boards()) if device.validation]
    stated = {device.name: re.findall(r"[\d.]+%?", device.validation)[:2] for device in devices}
    assert stated == {name: [error, count] for name, count, error in found} != {}


@pytest.mark.parametrize("isa", ISAS)
def test_a_recording_simulates_its_own_device_and_every_bundled_one(isa):
    mine = edits.apply_settings(bundled_devices(isa)[0], ["l2.size=8M", "predictor.entries=64"])

    cores = [
        mine,
        *bundled_devices(isa),
        *(each.core for board in bundled_boards(isa) for each in board.board),
    ]
    found = geometries(isa, mine)
    assert found[0] == mine.geometry
    assert {*map(str, found)} == {str(core.geometry) for core in cores}
    for cpus in (1, 4):
        planned = plan(found, cpus)
        units = [UnitFacts(*unit, 0, dict) for unit in planned.units]
        for core in cores:
            blends, notes = match(core, units)
            assert (blends.keys(), notes) == (core.geometry.keys(), [])
        # A new device that adds to these slows every recording down.
        assert len(planned.singles) + len(planned.stacks) <= 24


def test_a_third_level_takes_the_lines_of_a_second():
    with pytest.raises(BlockwattError, match=r"l3\.line: .* have 32 bytes"):
        based('l3.size = "2M"')
    with pytest.raises(BlockwattError, match=r"l3\.size: an L3 needs an L2"):
        based('l3.size = "2M"\nl2.size = 0')


def test_a_cache_is_checked_once_all_its_figures_are_set():
    settings = ["l1d.size=48 KiB", "L1D.Ways=3", "l1d.replacement=FIFO", "l1d.write=through"]
    shape = {"size": 49152, "ways": 3, "line": 32, "replacement": "fifo", "write": "through"}
    assert edits.apply_settings(A9, settings).geometry["l1d_misses"] == shape


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("l1d.size", '"48K"', "power of two of sets; use 32K or 64K"),
        ("l1d.size", "0", "power of two of sets"),
        ("l2.size", '"1024M"', "is not between"),
        ("l1i.line", "48", "48 bytes is not a power of two"),
        ("l1i.line", "8", "not between 16 and 256"),
        ("l2.ways", "64", "not between 1 and 32"),
        ("l2.ways", "2.5", "not a whole number"),
        ("l2.replacement", '"plru"', "expected lru or fifo or random"),
        ("predictor.entries", "1000", "1000 is not a power of two"),
        ("predictor.history_bits", "65", "not between 0 and 64"),
        ("tlb.page", '"12K"', "12288 is not a power of two"),
        ("tlb.data_entries", "4", "4 is too few"),
        ("predictor.return_entries", "nan", "nan"),
        ("bandwidth.read", "12", "not between 1e.06 and 1e.15 B/s; write it like 12 GB/s"),
        ("bandwidth.l2_bytes", "1e-300", "not between 0.01 and"),
        ("pipeline.width", "0", "not between 1 and 16"),
        ("timings.load.latency", "1e6", "not between 0 and 200"),
    ],
)
def test_a_figure_past_its_limits_is_refused_by_name(key, value, message):
    with pytest.raises(BlockwattError, match=f"mine.toml: {key}: .*{message}"):
        based(f"{key} = {value}")
    with pytest.raises(BlockwattError, match=f"--set .*{key}.*{message}"):
        edits.apply_settings(A9, [f"{key}={value.strip(chr(34))}"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timings.lode.latency = 1", "did you mean load"),
        ('timings.load.ports = "a,b"', "timings.load.ports: expected up to 4 groups"),
        ("timings.load = 3", "expected a table"),
        ("voltages = [1, 2]", "voltages: expected pairs"),
        ("voltages = [[1e9, 1], [1e9, 2]]", "voltages: a frequency is given twice"),
    ],
)
def test_a_mistake_in_timings_or_voltages_is_named(text, message):
    with pytest.raises(BlockwattError, match=message):
        based(text)


def test_a_file_changes_one_figure_of_a_timing_and_is_no_longer_validated():
    device = based("timings.load.latency = 9\ncategories.load.cycles = 4")
    assert device.timings["load"] == A9.timings["load"]._replace(latency=9)
    assert (device.category("load").cycles, device.validation) == (4, "")


def test_voltage_is_interpolated_and_constant_beyond_the_ends():
    device = based('voltages = [["2 GHz", "1300 mV"], ["1 GHz", 0.9]]')
    volts = [voltage_at(device, hz) for hz in (1e8, 1e9, 1.25e9, 2e9, 9e9)]
    assert volts == pytest.approx([0.9, 0.9, 1.0, 1.3, 1.3])
