"""Readings with idle time, made here from known figures."""

import pytest
from pytest import approx
from support.phones import answer

from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.power import metering

CYCLE_J, INSTRUCTION_J = 3e-10, 1e-10
#: Cycles and instructions in ten seconds: idle, then from a tenth of a core to two cores at work.
WORK = [(0, 0), (1e9, 2e9), (5e9, 3e9), (1e10, 4e9), (1e10, 2e10), (2e10, 3e10)]
BUSY = [(1e10, count) for count in (4e9, 9e9, 2e10, 3e10)]


@pytest.fixture
def fitted(tmp_path):
    def fit(work, steady_w, *options, supplied=1.0):
        lines = ["seconds,mhz,cycles,instructions,joules"]
        for cycles, instructions in work:
            joules = cycles * CYCLE_J + instructions * INSTRUCTION_J + 10 * steady_w
            lines.append(f"10,1000,{cycles},{instructions},{joules * supplied}")
        (tmp_path / "readings.csv").write_text("\n".join(lines))
        output = tmp_path / "fitted.toml"
        result = answer("calibrate", tmp_path / "readings.csv", "-o", output, "--force", *options)
        return load_device(output), result

    return fit


@pytest.fixture
def base(tmp_path):
    def write(text=""):
        plain = "voltages = [[1e9, 1]]\nenergy.voltage_v = 1\nenergy.static_power_w = 0"
        (tmp_path / "base.toml").write_text(f'base = "cortex-a9"\n{plain}\n{text}')
        return tmp_path / "base.toml"

    return write


@pytest.mark.parametrize(
    ("covers", "key"),
    [("cores", "power.cluster_w"), ("chip", "power.chip_w"), ("board", "power.board_w")],
)
def test_idle_power_goes_to_what_the_meter_saw(fitted, base, covers, key):
    old = base("power.memory_w = 5\npower.supply_loss = 0.5")
    device, result = fitted(WORK, 1.5, "--device", old, "--covers", covers)
    found = [device.value(name) for name in (key, "energy.cycle_j", "energy.instruction_j")]
    assert found == approx([1.5, CYCLE_J, INSTRUCTION_J], rel=1e-6, abs=0)
    assert device.value("power.memory_w") == device.value("power.supply_loss") == 0
    assert result["totals"]["energy_covers"] == covers
    assert metering(device).others == ()


def test_without_idle_readings_the_known_steady_power_is_taken_off(fitted, base):
    old = base("power.board_w = 2\npower.memory_w = 0.5\npower.supply_loss = 0.25")
    device, result = fitted(BUSY, 2.5, "--device", old, supplied=1.25)
    found = [device.value(name) for name in ("power.board_w", "energy.cycle_j")]
    assert found == approx([2, CYCLE_J], rel=1e-6, abs=0)
    assert any("idle power is not fitted" in note for note in result["notes"])


def test_on_a_board_only_the_fastest_cluster_is_fitted(fitted):
    device, result = fitted(WORK, 1.5, "--device", "rk3588")
    little, big = (cluster.core for cluster in device.board)
    bundled = load_device("rk3588").board[0].core
    assert little.value("energy.cycle_j") == bundled.value("energy.cycle_j")
    # At 1 GHz the big cluster has 0.675 V, and its figures hold at 1 V.
    assert big.value("energy.instruction_j") == approx(INSTRUCTION_J / 0.675**2, rel=1e-6, abs=0)
    assert device.value("power.board_w") == approx(1.5)
    assert result["totals"]["mean_error"] == approx(0, abs=1e-6)
