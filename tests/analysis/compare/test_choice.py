"""The table of devices and clocks, and what it marks."""

import json
import re
from types import SimpleNamespace

import pytest
from pytest import approx
from support import build, record

import blockwatt
from blockwatt.analysis.compare import choice
from blockwatt.analysis.compare.limits import Limits, read_limits
from blockwatt.analysis.compare.survey import Point
from blockwatt.analysis.run.snapshots import Elapsed
from blockwatt.base.errors import BlockwattError
from blockwatt.cli.main import main


def point(name, seconds, joules, covers="board", validated=True, metered=True, lacks=()):
    device = SimpleNamespace(name=name, usable=None, cpus=None, frequency_hz=1e9)
    elapsed = Elapsed(seconds, joules, 0, 0, joules, joules / seconds, covers)
    return Point(device, True, elapsed, validated, None, metered, lacks)


POINTS = [
    point("fast", 1, 9),
    point("frugal", 4, 3),
    point("between", 2, 5),
    point("beaten", 3, 6),
    point("guessed", 1.5, 1, metered=False),
    point("unchecked", 3, 2, validated=False),
    point("unable", 0.1, 0.1, lacks=("aes",)),
    point("bare", 0.5, 0.5, "cores"),
]


def marks(*limits):
    found = choice.options(POINTS, Limits(*limits))
    return [(each.name, each.mark or each.objection) for each in found]


def test_neither_a_guess_nor_a_narrower_figure_pushes_a_measured_board_aside():
    assert marks() == [
        ("fast", "best"),
        ("guessed", "unproven"),
        ("between", "best"),
        ("unchecked", ""),
        ("beaten", ""),
        ("frugal", "best"),
        ("bare", "best"),
        ("unable", "lacks aes"),
    ]


def test_a_deadline_asks_for_the_least_energy_and_a_budget_for_the_least_time():
    assert marks(2)[:3] == [("guessed", "unproven"), ("between", "best"), ("fast", "best")]
    assert dict(marks(2))["frugal"] == "too slow"
    assert dict(marks(None, 4))["between"] == "over budget"
    for limits, winner in ((Limits(2), "Least energy .*: between"), (Limits(None, 4), ": frugal")):
        board, cores = choice.verdicts(choice.options(POINTS, limits), limits)
        assert re.search(winner, board)
        assert "bare" in cores
    none = Limits(0.2)
    assert list(choice.verdicts(choice.options(POINTS, none), none)) == [
        "No device does it within 200 ms."
    ]


@pytest.mark.parametrize(
    ("typed", "limits"),
    [
        ("", (None, None)),
        ("2s", (2, None)),
        (" 40 MS ", (0.04, None)),
        ("250 \N{MICRO SIGN}s", (250e-6, None)),
        ("5min", (300, None)),
        ("1e-3s 500mJ", (0.001, 0.5)),
        ("1.5 mWh, 2 s", (2, 5.4)),
        ("2 s and 3 kJ", (2, 3000)),
    ],
)
def test_limits_are_told_apart_by_their_units(typed, limits):
    assert read_limits(typed) == limits


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("2", "a unit"), ("1s 2s", "at most one"), ("1,5s", "cannot read"), ("0J", "not between")],
)
def test_a_wrong_limit_names_its_cause(typed, cause):
    with pytest.raises(BlockwattError, match=cause):
        read_limits(typed)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("choice") / "run.duckdb"
    source = "int main(void) { for (volatile int i = 0; i < 99999; i++) {} }"
    record(path, [build(source, "aarch64")])
    return path


@pytest.fixture
def compare(run, capsys):
    def ask(*words, status=0):
        assert main(["compare", str(run), *words]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--format=json" in words else printed

    return ask


def test_each_row_is_what_a_report_gives_for_that_device(compare, run):
    rows = compare("--by=device", "--device=rk3588,cortex-a53", "--format=json")["rows"]
    names = {"rk3588": None, "rk3588, cores 0-3": "little", "cortex-a53": None}
    assert {row["name"] for row in rows} == set(names)
    assert {row["frequency_hz"] for row in rows if row["name"] == "rk3588"} >= {408e6, 2.4e9}
    with blockwatt.open(run) as opened:
        for row in rows:
            totals = opened.report(
                device=row["device"], cores=names[row["name"]], frequency=row["frequency_hz"]
            ).totals
            for name in ("elapsed_seconds", "elapsed_joules", "cores_joules"):
                assert row[name] == approx(totals[name], rel=1e-9, abs=0)
            assert row["energy_covers"] == totals["energy_covers"]


def test_a_deadline_takes_the_slowest_clock_that_meets_it(compare):
    clocks = [f"--frequency={mhz}MHz" for mhz in (408, 816, 1416)]
    asked = ("--device=cortex-a72", "--set=power.core_idle_share=0", *clocks)
    fast, middle, slow = compare("--by=device", *asked, "--format=json")["rows"]
    found = compare(*asked, f"--deadline={middle['elapsed_seconds'] * 1.01}", "--format=json")
    assert [(row["frequency_hz"], row["fits"]) for row in found["rows"]] == [
        (816e6, True),
        (1416e6, True),
        (408e6, False),
    ]
    assert "at 816 MHz" in found["notes"][0]
    # An edited device has not been held against a real chip.
    assert {row["mark"] for row in (fast, middle, slow)} <= {"unproven", ""}


def test_a_run_alone_shows_every_device_with_what_it_rests_on(compare):
    lines = {line.split()[-1]: line for line in compare().out.splitlines() if line}
    assert re.search(r"board .* metered", lines["raspberry-pi-5"])
    assert re.search(r"cores .* ±\d+% ", lines["cortex-a53"])
    assert "assumed" in lines["graviton2"]
    assert "best" not in lines["graviton2"]


def test_a_device_that_cannot_take_an_option_is_left_out_of_all(compare):
    found = compare("--by=device", "--cpus=8", "--frequency=1GHz", "--format=json")
    names = {row["name"] for row in found["rows"]}
    assert names >= {"rk3588", "cortex-a53 x8", "graviton2, cores 0-7"}
    assert any("Left out" in note and "raspberry-pi-4" in note for note in found["notes"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--deadline=1s --by=function", "a row for each device"),
        ("--budget=1J --fail-above=1%", "no --fail-above"),
        ("--by=device --cpus=1 --cpus=2", "takes --cpus once"),
        ("--by=device --device=raspberry-pi-4 --cpus=8", "has 4 cores"),
    ],
)
def test_what_makes_no_table_is_refused(compare, words, cause):
    assert cause in compare(*words.split(), status=2).err
