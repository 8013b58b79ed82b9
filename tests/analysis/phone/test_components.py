"""Each component against sums worked out here, in mA x s."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx
from support.phones import BIG, LITTLE, command, complaint, noted

SPEEDS = ("--speeds", "0=300,600,1200", "--speeds", "1=600,1200,2000")


def mas(result, component):
    return result["totals"][f"{component}_mah"] * 3600


@pytest.mark.parametrize("form", [1, 2, 3, 4])
def test_every_component_in_every_form(price, form):
    result = price(
        "a,cpu,0,10,600,50,0",
        "a,cpu,10,12,900,100,0",
        "a,cpu,20,25,1200,20,1",
        "a,gpu,0,4,266,80",
        "a,display,0,25,,40",
        "a,wifi,0,25,,,,on",
        "a,wifi,3,5,,50",
        "a,bluetooth,0,3,,100,,active",
        "a,radio,0,10,,,,on",
        "a,radio,10,11,,,,scan",
        form=form,
        options=SPEEDS if form == 4 else (),
    )
    expected = {
        "cpu": 5 * 50 + 2 * (50 + 140) / 2 + 1 * (140 if form == 1 else 200),
        "gpu": 4 * (5.0 * 80 + 298.36) / 3.8,
        "display": 25 * (70 + 0.4 * 250),
        "wifi": 25 * 3 + 1 * 120,
        "bluetooth": 3 * 40,
        "radio": 10 * 6 + 30,
        "idle": 17 * (4 + 6),
    }
    if form >= 3:
        expected["cpu"] += 8 * 11 + 7 * 2 + 1 * 7
    assert {name: mas(result, name) for name in expected} == approx(expected)
    (row,) = result["rows"]
    total = sum(expected.values())
    assert (row["name"], row["seconds"]) == ("a", 25)
    assert row["total_mah"] == approx(total / 3600)
    assert row["joules"] == approx(total / 1000 * 3.8)
    assert row["battery_share"] == approx(total / 3600 / 2500)


CPU_ROWS = st.tuples(
    st.sampled_from("ab"),
    st.integers(0, 12),
    st.integers(0, 6),
    st.integers(0, 1),
    st.sampled_from([600, 1200]),
    st.integers(0, 100),
)


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(CPU_ROWS, min_size=1, max_size=12))
def test_overlapping_cores_equal_a_sum_second_by_second(price, rows):
    lines = [f"{t},cpu,{s},{s + n},{mhz},{busy},{c}" for t, s, n, c, mhz, busy in rows]
    for row in price(*lines, form=3)["rows"]:
        cpu = idle = 0
        for second in range(20):
            now = [r[3:] for r in rows if r[0] == row["name"] and r[1] <= second < r[1] + r[2]]
            loads = [sum(busy for c, _, busy in now if c == n) / 100 for n in (0, 1)]
            cpu += sum((LITTLE, BIG)[c][mhz] * busy / 100 for c, mhz, busy in now)
            cpu += 2 * min(loads[0], 1) + 7 * min(loads[1], 1) + 11 * min(sum(loads), 1)
            idle += 10 * bool(now)
        assert (row["cpu_mah"] * 3600, (row["idle_mah"] or 0) * 3600) == approx((cpu, idle))


def test_a_row_with_no_cluster_goes_to_the_first_that_is_fast_enough(price):
    result = price("a,cpu,0,1,1200,100", "a,cpu,1,2,2000,100", "a,cpu,2,3,2500,100", form=2)
    assert mas(result, "cpu") == approx(140 + 500 + 500)
    assert noted(result, "600 to 2000 MHz", "2500 MHz")


def test_a_cluster_that_the_phone_lacks_is_left_out(price):
    result = price("a,cpu,0,1,600,100,0", "a,cpu,0,1,600,100,5", form=2)
    assert mas(result, "cpu") == approx(50)
    assert noted(result, "no cluster 5")


def test_form_4_takes_its_frequencies_from_activity_that_names_every_step(price):
    rows = ["a,cpu,0,1,2000,100,policy4", "a,cpu,0,1,600,0,4", "a,cpu,0,1,1200,0,4"]
    assert mas(price(*rows, form=4), "cpu") == approx(500 + 7 + 11)
    unknown = price(rows[0], form=4)
    assert unknown["totals"]["cpu_mah"] is None
    assert noted(unknown, "--speeds 1=")


def test_one_clusters_charge_does_not_pass_for_the_cpus(price):
    rows = ["a,cpu,0,1,600,100,0", "a,cpu,0,1,2000,100,1", "b,cpu,0,1,600,100,0"]
    both, little = price(*rows, form=4, options=SPEEDS[:2])["rows"]
    assert both["cpu_mah"] is None and little["cpu_mah"] * 3600 == approx(50 + 2 + 11)


def test_the_governor_keeps_its_step_between_thresholds(price):
    lines = {160: (5.6, 138.99), 266: (5.0, 298.36), 350: (6.2, 355.17), 440: (9.87, 153.1)}
    walk = [(70, 160), (71, 266), (62, 266), (90, 266), (91, 440), (90, 440), (85, 350)]
    walk += [(90, 350), (84, 266), (61, 160), (100, 440)]
    rows = [f"a,gpu,{at},{at + 1},,{load}" for at, (load, _) in enumerate(walk)]
    result = price(*reversed(rows), "b,gpu,0,1,,65", "b,gpu,1,2,350,50", "b,gpu,2,3,,86")

    def expected(walk):
        return sum(lines[mhz][0] * load + lines[mhz][1] for load, mhz in walk) / 3.8 / 3600

    assert [row["gpu_mah"] for row in result["rows"]] == approx(
        [expected(walk), expected([(65, 160), (50, 350), (86, 350)])]
    )
    assert noted(result, "no unit", "percent") and noted(result, "governor")


def test_a_vendors_gpu_table_comes_before_the_mali(price):
    result = price("a,gpu,0,2,600,50", changes={"gpu.speeds": [260, 600], "gpu.active": [16, 340]})
    assert mas(result, "gpu") == approx(340)
    assert not noted(result, "Mali")


def test_controllers_and_the_modem_element_stand_in_for_the_old_keys(price):
    changes = dict.fromkeys(["wifi.on", "wifi.active", "radio.active", "screen.on", "screen.full"])
    changes |= {"wifi.controller.rx": 100, "wifi.controller.tx": 300, "wifi.controller.idle": 1}
    changes |= {"screen.on.display0": 50, "screen.full.display0": 200}
    modem = (
        '<modem><sleep>2</sleep><active rat="DEFAULT"><receive>110</receive>'
        '<transmit level="0">200</transmit><transmit level="1">300</transmit></active></modem>'
    )
    rows = ["a,wifi,0,1", "a,wifi,1,2,,,,on", "a,wifi,2,4,,,,tx", "a,radio,0,1", "a,screen,0,1,,50"]
    result = price(*rows, form=3, changes=changes, more=modem)
    assert [mas(result, c) for c in ("wifi", "radio", "display")] == approx([801, 180, 150])


def test_a_dark_screen_is_zero_and_an_unlogged_one_is_no_data(price):
    result = price("off,display,0,5,,,,off", "dim,display,0,5,,,,ambient", "none,wifi,0,5")
    assert [row["display_mah"] for row in result["rows"]] == [0, approx(45 / 3600), None]
    assert result["totals"]["cpu_mah"] is None


def test_a_missing_current_costs_only_its_component(arguments, price):
    rows, changes = ["a,wifi,0,5", "a,display,0,1,,0"], {"wifi.active": 0, "battery.capacity": None}
    result = price(*rows, changes=changes)
    assert [result["totals"][key] for key in ("wifi_mah", "battery_share")] == [None, None]
    assert mas(result, "total") == approx(70)
    assert noted(result, "left out", "wifi.active")
    table = command(*arguments(*rows, changes=changes))[1].splitlines()
    assert table[1].count("no data") == 7 and "19.4 µAh" in table[1]


def test_the_voltage_scales_joules_of_currents_and_the_charge_of_watts(price):
    result = price("a,display,0,1,,0", "a,gpu,0,1,160,0", options=("--voltage", "4V"))
    assert result["totals"]["joules"] == approx(0.070 * 4 + 0.13899)


def test_the_timeline_lays_tests_end_to_end_and_keeps_every_joule(price):
    rows = ["a,display,100,104,,0", "a,wifi,100.5,103", "b,wifi,7,8"]
    result = price(*rows, options=("--timeline", 5))
    assert [row["seconds"] for row in result["rows"]] == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert [row["display_watts"] for row in result["rows"]] == approx([0.266] * 4 + [0])
    assert [row["wifi_watts"] for row in result["rows"]] == approx([0.228, 0.456, 0.456, 0, 0.456])


def test_overlapping_screens_are_noted(price):
    assert noted(price("a,display,0,2,,0", "a,display,1,3,,0"), "overlap")
    assert not noted(price("a,display,0,2,,0", "a,display,2,3,,0", "b,display,0,3,,0"), "overlap")


def test_a_tests_name_stays_text(arguments):
    words = arguments("=1+1,wifi,0,1", "\x1b[2Jb,wifi,0,1")
    names = [row[0] for row in csv.reader(io.StringIO(command(*words, "--format", "csv")[1]))]
    assert names[1] == "'=1+1"
    assert "\x1b" not in names[2] + command(*words)[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--speeds", "0=1,2"], "3 steps, not 2"),
        (["--speeds", "3=1,2,3"], "no cluster 3"),
        (["--voltage", "3800"], "write it like 3.85"),
        (["--cluster", "0"], "about a RUN"),
        (["-o", "x.csv"], "power collect"),
        (["--timeline", "0"], "between 1 and"),
    ],
)
def test_wrong_options(arguments, options, cause):
    assert cause in complaint(*arguments(), *options)


def test_utilization_that_looks_like_a_share_is_noted(price):
    assert noted(price("a,cpu,0,1,600,0.5", "a,wifi,0,1"), "read as percent")
    assert not noted(price("a,cpu,0,1,600,0.5", "a,cpu,1,2,600,50"), "read as percent")


def test_a_narrow_table_keeps_every_component_that_drew_something(arguments, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    rows = ["a,display,0,1,,0", "a,wifi,0,5", "a,gpu,0,1,160,0"]
    headings = command(*arguments(*rows))[1].splitlines()[0].lower().split()
    assert {"display", "wi-fi", "gpu"} <= set(headings) and "bluetooth" not in headings
