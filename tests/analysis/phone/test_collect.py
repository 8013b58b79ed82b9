"""`power collect` against a stand-in for adb. Every test names it with --adb."""

import csv
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from support import BLOCKWATT
from support.phones import answer, command, complaint, profile_xml

#: In mA: the cores, their clusters, and the overhead of running.
CPU_MA = 0.6 * (20 + 50) / 2 + 0.1 * 500 + 0.6 * 2 + 0.1 * 7 + 0.7 * 11


@pytest.fixture
def collecting(save, tmp_path):
    def make(faults=""):
        source = Path(__file__).with_name("stand_in_adb.py").read_text()
        adb = save("adb", f"#!{sys.executable} -IS\n{source}")
        adb.chmod(0o755)
        save("faults", faults)
        return "power", "collect", "--adb", adb, "-o", tmp_path / "out.csv", "--interval", "10ms"

    return make


@pytest.fixture
def currents(save, tmp_path):
    """The collected file's length in seconds, and each component's mean mA."""

    def price():
        profile = save("profile.xml", profile_xml(4))
        (row,) = answer("power", "--profile", profile, "--activity", tmp_path / "out.csv")["rows"]
        charges = {key[:-4]: mah for key, mah in row.items() if key.endswith("_mah") and mah}
        charges = {name: mah for name, mah in charges.items() if name not in ("total", "idle")}
        return row["seconds"], {name: mah * 3600 / row["seconds"] for name, mah in charges.items()}

    return price


def test_what_is_collected_prices_as_the_phone_behaved(collecting, currents, tmp_path):
    status, _, err = command(*collecting(), "--duration", 2, "--serial", "phone1", "--test", "a,b")
    assert status == 0 and "note" not in err
    gpu, wifi = (5.6 * 50 + 138.99) / 3.8, 0.5 * 3 + 0.15 * 120
    expected = {"cpu": CPU_MA, "gpu": gpu, "display": 120, "wifi": wifi, "radio": 45}
    assert currents() == (2, approx(expected))
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    loads = {(r["test"], r["vertex"], r["pixel"]) for r in rows if r["component"] == "gpu"}
    assert loads == {("a,b", "25.0", "12.5")}


@pytest.mark.parametrize(
    ("fault", "note", "lost"),
    [
        ("no-root", "No GPU data", {"gpu"}),
        ("no-mali", "No GPU data", {"gpu"}),
        ("no-stat", "No CPU data", {"cpu"}),
        ("charging", "while it charges", {"wifi", "radio"}),
    ],
)
def test_a_fault_costs_only_its_components(collecting, currents, fault, note, lost):
    status, _, err = command(*collecting(fault), "--duration", 1)
    assert status == 0 and note in err
    assert set(currents()[1]) == {"cpu", "gpu", "display", "wifi", "radio"} - lost


def test_a_pulled_cable_costs_only_the_remainder(collecting, currents):
    status, _, err = command(*collecting("pulled"), "--duration", 60)
    assert status == 0 and "lost after 2.0 s (error: no devices" in err
    seconds, ma = currents()
    assert (seconds, ma["cpu"], ma["display"], ma["radio"]) == approx((2, CPU_MA, 120, 45))


def test_ctrl_c_ends_it_in_order(collecting, currents, tmp_path):
    with subprocess.Popen([*BLOCKWATT, *collecting()], stderr=subprocess.PIPE, text=True) as child:
        assert "collecting" in child.stderr.readline()
        while "display" not in (tmp_path / "out.csv").read_text():
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.05)
        child.send_signal(signal.SIGINT)
        assert child.wait() == 0
    assert currents()[1]["cpu"] == approx(CPU_MA)


def test_no_phone_and_no_adb_leave_an_old_file_alone(collecting, save, tmp_path):
    old = save("out.csv", "old")
    assert "--force" in complaint(*collecting())
    assert "no devices/emulators found" in complaint(*collecting("absent"), "--force")
    assert "install it" in complaint(*collecting(), "--force", "--adb", tmp_path / "missing")
    assert old.read_text() == "old"


def test_an_old_file_stays_until_the_collection_has_ended(collecting, save, currents, tmp_path):
    old = save("out.csv", "old")
    old.chmod(0o640)
    command = [*BLOCKWATT, *collecting(), "--force"]
    for number in (signal.SIGKILL, signal.SIGINT):
        earlier = set(tmp_path.glob("out.csv*")) - {old}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
            assert "collecting" in child.stderr.readline()
            while not any("display" in p.read_text() for p in {*tmp_path.glob("out.*")} - earlier):
                with pytest.raises(subprocess.TimeoutExpired):
                    child.wait(0.05)
            during = old.read_text()
            child.send_signal(number)
        assert during == "old"
    assert currents()[1]["cpu"] == approx(CPU_MA) and old.stat().st_mode & 0o777 == 0o640


def test_it_does_not_write_over_adb(collecting, tmp_path):
    assert "one of the inputs" in complaint(*collecting(), "--force", "-o", tmp_path / "adb")
