"""A run's CPU time and traffic at a phone's currents."""

import pytest
from pytest import approx
from support import known_run
from support.phones import answer, command, complaint, noted, profile_xml
from support.runs import write_run

from blockwatt.analysis.phone.phone import Phone, PowerRequest
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.engine import protocol as ev

TRAFFIC = ev.Syscalls([ev.SyscallTotal(20, "sendto", 1, 0, 0, 5000, 5000)])
#: Of one core at the Cortex-A9's 1 GHz, by form. Form 4 has no frequencies: its top step.
CORE_MA = {1: 110, 2: 110, 3: 110 + 2 + 11, 4: 140 + 2 + 11}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("power") / "run.duckdb"
    return write_run(path, [*known_run.EVENTS, TRAFFIC], model="category")


def cpu_seconds(**where):
    figures = known_run.figures("cortex-a9")
    return known_run.expected(figures, where=known_run.only(**where))["seconds"]


@pytest.mark.parametrize("form", CORE_MA)
def test_a_run_is_its_cpu_time_its_idle_time_and_its_traffic(run, save, form):
    result = answer("power", run, "--profile", save("profile.xml", profile_xml(form)))
    (row,) = result["rows"]
    assert row["cpu_mah"] * 3600 == approx(cpu_seconds() * CORE_MA[form])
    assert row["idle_mah"] * 3600 == approx((cpu_seconds() + 5e-6) * 10)
    assert row["wifi_mah"] * 3600 == approx(5000 * 8 / 20e6 * 120)
    assert (row["name"], row["display_mah"]) == ("guest", None)
    assert noted(result, "20.0 Mbit/s") and noted(result, "tracing was off")


def test_a_run_joins_the_test_of_its_name_on_the_chosen_cluster(run, arguments):
    words = *arguments("video,display,0,2,,0", form=2), run
    assert [row["name"] for row in answer(*words)["rows"]] == ["video", "guest"]
    (row,) = answer(*words, "--test", "video", "--cluster", 1, "--frequency", "2GHz")["rows"]
    assert (row["cpu_mah"], row["display_mah"]) == approx((cpu_seconds() * 250 / 3600, 140 / 3600))


def test_a_scope_narrows_the_run_but_not_the_files(run, arguments):
    _, _, profile, _, activity = arguments("guest,cpu,5,6,300,1e-3")
    phone = Phone(PowerRequest(profile, (activity,)))
    with Viewer(run) as viewer:
        for scope, where in ((Scope(pid=10), {"pid": 10}), (Scope(window=2), {"window": 2})):
            totals = phone.report(viewer, scope).totals
            assert totals.cpu_mah * 3600 == approx(cpu_seconds(**where) * 110 + 20e-5)
            assert totals.wifi_mah is None
    assert phone.report().totals.cpu_mah * 3600 == approx(20e-5)


@pytest.mark.parametrize("model", ["flat", "category", "pipeline"])
def test_report_keeps_each_models_time_and_takes_the_phones_current(run, save, model):
    words = "report", run, "--by", "block", "--model", model, "--frequency", "600MHz"
    plain, priced = answer(*words), answer(*words, "--power-profile", save("p.xml", profile_xml(3)))
    assert priced["totals"]["seconds"] == approx(plain["totals"]["seconds"])
    for row in (priced["totals"], *priced["rows"]):
        assert row["mah"] == approx(row["seconds"] * 63 / 3600)
        assert row["joules"] == approx(row["seconds"] * 0.063 * 3.8)
    assert noted(priced, "63 mA")


def test_report_shows_the_charge_and_needs_currents(run, save):
    words = "report", run, "--power-profile"
    assert "Ah of the phone's battery" in command(*words, save("p.xml", profile_xml(1)))[1]
    assert "no currents for the CPU" in complaint(*words, save("p.xml", "<device/>"))
