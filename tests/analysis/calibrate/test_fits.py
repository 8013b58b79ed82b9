"""Readings are made here from known coefficients, which the fits must find again."""

import contextlib
import random

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx
from support import known_run
from support.phones import answer, command, complaint, noted, profile_xml
from support.runs import write_run

from blockwatt.analysis.calibrate.device import calibrate_device
from blockwatt.analysis.calibrate.fit import non_negative
from blockwatt.analysis.calibrate.lines import calibrate_lines
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.catalog import load_device

#: At 1 V.
TRUE = {
    "energy.cycle_j": 2e-10,
    "energy.instruction_j": 1.5e-10,
    "energy.l1_access_j": 3e-10,
    "energy.l2_access_j": 4e-9,
    "energy.dram_access_j": 2e-8,
    "energy.static_power_w": 0.3,
}
VOLTS = {500: 0.8, 1000: 1.0, 2000: 1.3}
COUNTERS = "name,mhz,volts,joules,cycles,instructions,l1_accesses,l2_accesses,dram_accesses"


@pytest.fixture
def table(tmp_path):
    def write(header, rows=(), name="readings.csv"):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def base(table):
    return table('base = "cortex-a9"\n[energy]\nvoltage_v = 1', name="board.toml")


def programs(count, noise, volts=VOLTS):
    draw = random.Random(5)
    for number in range(count):
        cycles = draw.uniform(1e8, 1e10)
        counts = [cycles, *(cycles * draw.uniform(0, most) for most in (2, 0.8, 0.05, 0.02))]
        for mhz, v in volts.items():
            parts = [count * j for count, j in zip(counts, TRUE.values(), strict=False)]
            joules = v * v * sum(parts[:4]) + parts[4] + v * 0.3 * cycles / (mhz * 1e6)
            yield f"p{number}", mhz, v, joules * draw.gauss(1, noise), *counts


def values(result):
    return {row["name"]: row["value"] for row in result["rows"]}


def test_energy_terms_are_recovered_from_noisy_counters(table, base, tmp_path):
    readings, output = table(COUNTERS, programs(60, 0.01)), tmp_path / "fitted.toml"
    result = answer("calibrate", readings, "--device", base, "-o", output)
    assert values(result) == approx(TRUE, rel=0.05, abs=0)
    # The mean size of a normal error is 0.8 of its deviation.
    assert result["totals"]["mean_error"] == approx(0.008, rel=0.2)
    assert result["totals"]["mean_error"] > result["totals"]["fitted_error"]
    device = load_device(output)
    assert {key: device.value(key) for key in TRUE} == values(result)
    assert device.voltages == ((5e8, 0.8), (1e9, 1.0), (2e9, 1.3))
    assert device.name == "board-calibrated"


def test_a_term_fitted_to_a_counter_is_charged_for_that_count(table, base, tmp_path):
    output, run = tmp_path / "fitted.toml", write_run(tmp_path / "run.duckdb", known_run.EVENTS)
    answer("calibrate", table(COUNTERS, programs(9, 0)), "--device", base, "-o", output)
    report = answer("report", run, "--device", output, "--model=pipeline", "--by=term")
    (joules,) = (row["joules"] for row in report["rows"] if row["name"] == "instructions")
    assert joules == approx(report["totals"]["instructions"] * TRUE["energy.instruction_j"])


def test_a_program_is_predicted_without_any_of_its_own_readings(table, base):
    rows = [(r[0], r[1], r[2], r[3] * (2 if r[0] == "p3" else 1), *r[4:]) for r in programs(9, 0)]
    result = answer("calibrate", table(COUNTERS, rows), "--device", base, "--by", "reading")
    assert [row["error"] for row in result["rows"] if row["name"] == "p3"] == approx([-0.5] * 3)


def test_one_operating_point_keeps_the_ratio_of_static_power(table, base):
    result = answer("calibrate", table(COUNTERS, programs(9, 0, {1000: 1})), "--device", base)
    cycle, static = (values(result)[f"energy.{key}"] for key in ("cycle_j", "static_power_w"))
    old = load_device(base)
    assert (cycle * 1e9 + static) == approx(0.5)
    assert static / cycle == approx(
        old.value("energy.static_power_w") / old.value("energy.cycle_j")
    )
    assert noted(result, "One operating point")


@pytest.mark.parametrize("typed", ["", "categories.load = {cycles = 9, power_w = 2}"])
def test_a_device_fitted_to_recorded_runs_prices_another_as_the_meter_would(table, tmp_path, typed):
    terms = "\n".join(f"{key} = {value}" for key, value in TRUE.items())
    truth = table(f'base = "cortex-a9"\n{terms}\n{typed}', name="truth.toml")
    own = table(f'base = "cortex-a9"\n{typed}', name="own.toml") if typed else "cortex-a9"
    draw, rows = random.Random(1), []
    for number in range(6):
        counts = [(10, block, draw.randrange(1, 10**6)) for block in known_run.BLOCKS]
        events = [*known_run.CAST, known_run.blocks(*known_run.BLOCKS)]
        events.append(known_run.counts(0, 1, 0, counts))
        run = write_run(tmp_path / f"{number}.duckdb", events, own)
        for mhz in (500, 1000):
            pricing = "--model", "pipeline", "--frequency", f"{mhz}MHz"
            totals = answer("report", run, "--device", truth, *pricing)["totals"]
            rows.append((run.name, mhz, totals["joules"] / totals["seconds"]))
    output = tmp_path / "fitted.toml"
    result = answer("calibrate", table("run,frequency_mhz,watts", rows[:-2]), "-o", output)
    assert result["totals"]["mean_error"] < 1e-3
    priced = answer("report", run, "--device", output, *pricing)["totals"]
    assert priced["joules"] == approx(totals["joules"], rel=1e-3)
    fitted = answer("devices", output)
    assert fitted["totals"]["validation"] == "not validated"
    assert sum(row["typed"] for row in fitted["rows"]) == 2 * bool(typed)
    missing = table("run,joules", [("0.duckdb", 1), ("gone.duckdb", 1)])
    assert "line 3: run is 'gone.duckdb'" in complaint("calibrate", missing)


def test_fitted_gpu_and_display_models_price_activity(table, tmp_path):
    draw = random.Random(2)
    loads = [[draw.uniform(0, 100) for _ in range(3)] for _ in range(120)]
    lines = {200: (100, 4), 400: (300, 9)}
    noisy = {
        "gpu": (
            "frequency_mhz,utilization,milliwatts",
            [
                (f, u, b + a * u + draw.gauss(0, 5))
                for f, (b, a) in lines.items()
                for u, *_ in loads
            ],
            [0.1, 0.004, 0.3, 0.009],
        ),
        "gpu-counters": (
            "utilization,vertex,pixel,milliwatts",
            [(u, v, p, 150 + 2 * u + v + 3 * p + draw.gauss(0, 5)) for u, v, p in loads],
            [0.15, 0.002, 0.001, 0.003],
        ),
        "display": (
            "brightness,seconds,joules",
            [(b, 10, 10 * (0.25 + 0.008 * b + draw.gauss(0, 0.005))) for b, *_ in loads],
            [0.25, 0.008],
        ),
    }
    words = ["power", "--profile", table(profile_xml(1), name="profile.xml")]
    for kind, (header, rows, expected) in noisy.items():
        output = tmp_path / f"{kind}.toml"
        result = answer("calibrate", table(header, rows), "--fit", kind, "-o", output)
        assert [row["value"] for row in result["rows"]] == approx(expected, rel=0.04)
        assert result["totals"]["mean_error_watts"] == approx(0.004, rel=0.2)
        words += ["--calibration", output]
    activity = table(
        "test,component,start_s,end_s,frequency_mhz,utilization,vertex,pixel\n"
        "line,gpu,0,1,400,50\nbetween,gpu,0,1,300,50\nloads,gpu,0,1,,50,20,10\nlit,display,0,1,,50"
    )
    joules = [row["joules"] for row in answer(*words, "--activity", activity)["rows"]]
    assert joules == approx([0.75, 0.525, 0.3, 0.65], rel=0.01)


def test_left_out_errors_equal_numpys_own_refits(table):
    x, y = np.array([0, 20, 45, 70, 100]), np.array([0.31, 0.44, 0.71, 0.83, 1.2])
    refits = [np.polyval(np.polyfit(np.delete(x, i), np.delete(y, i), 1), x[i]) for i in range(5)]
    readings = table("brightness,watts", zip(x, y, strict=True))
    result = answer("calibrate", readings, "--fit", "display", "--by", "reading")
    assert [row["predicted"] for row in result["rows"]] == approx(refits)
    mean = np.mean(abs(refits / y - 1))
    assert f"mean_error        {mean:.1%}" in command("calibrate", readings, "--fit", "display")[1]


def test_the_non_negative_fit_meets_the_conditions_of_an_optimum():
    draw = np.random.default_rng(3)
    for _ in range(30):
        columns, target = draw.normal(size=(12, 6)), draw.normal(size=12)
        found = non_negative(columns, target)
        gradient = columns.T @ (columns @ found - target)
        assert (found >= 0).all() and (gradient > -1e-9).all()
        assert found * gradient == approx(np.zeros(6), abs=1e-9)


@pytest.mark.parametrize(
    ("fit", "text", "cause"),
    [
        ("display", "brightness\n1", "no column for the meter"),
        ("display", "brightness,watts", "no readings"),
        ("display", "brightness,watts\n1,1\n255,2", "line 3: brightness is '255'"),
        ("display", "brightness,watts\n1,1\n2,-2", "line 3: watts is '-2'"),
        ("display", "brightness,joules\n1,1", "line 2: joules is '1': expected watts, or"),
        ("gpu", "mhz,utilization,watts\n160,1,1", "at 160 MHz: a fit with one reading left out"),
        ("gpu", "utilization,watts\n5,1\n5,2\n5,3", "utilization must vary"),
        ("cpu", "joules,instructions\n1,1", "needs a column cycles"),
        ("cpu", "joules,cycles,instructions\n1,1e9,5\n1,1e9,", "line 3: instructions is empty"),
        ("cpu", "joules,cycles,volts\n1,1e9,900", "line 2: volts is '900'"),
        ("cpu", "name,joules,cycles\na,1,1e9\na,1,1e9", "two or more of different names"),
        ("cpu", "name,joules,cycles\na,1,1\nb,1,1\nTotal,2,2", "line 4: name is 'Total'"),
        ("cpu", "joules,cycles\n1,1e9", "needs 2 readings"),
        ("cpu", "joules,cycles\n1e9,1\n1e9,1", "check the columns' units"),
    ],
)
def test_readings_that_allow_no_fit(table, fit, text, cause):
    device = ("--device", "cortex-a9") if fit == "cpu" else ()
    assert cause in complaint("calibrate", table(text), "--fit", fit, *device)


def test_no_file_is_lost(table):
    readings, old = table("brightness,watts\n0,1\n1,2\n2,3"), table("old", name="old.toml")
    words = "calibrate", readings, "--fit", "display", "-o"
    assert "--force" in complaint(*words, old)
    assert "one of the inputs" in complaint(*words, readings, "--force")
    assert old.read_text() == "old"
    assert command(*words, old, "--force")[0] == 0 and "[[display]]" in old.read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no model"),
        ("format = 2\nnew = 1", "upgrade"),
        ("[display]\nbase_w = 1", "display.brightness_w_per_percent: is missing"),
        ("[[gpu]]\nbase_w = 1\nutilization_w_per_percent = 0\n" * 2, "its own frequency_mhz"),
    ],
)
def test_a_wrong_calibration_file(table, text, cause):
    profile = table(profile_xml(1), name="profile.xml")
    assert cause in complaint("power", "--profile", profile, "--calibration", table(text))


CELLS = st.sampled_from(["1", "2.5", "40", "100", "1e9"] * 12 + ["", "0", "1e-12", "1e18", "x"])


@settings(
    max_examples=120,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=7), st.booleans())
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_readings_are_refused_or_give_finite_figures(table, rows, is_gpu):
    with contextlib.suppress(BlockwattError):
        if is_gpu:
            result = calibrate_lines(table("utilization,joules,seconds", rows), "gpu")
        else:
            result = calibrate_device(table("cycles,joules,instructions", rows), "cortex-a9")
        assert all(0 <= figure.value < np.inf for figure in result.figures)
        assert np.isfinite(result.totals["mean_error"])
