"""Misses, the breakdown, frequencies, comparisons and the battery, on `calling_run`."""

import re

import pytest
from support.tui import calling_run, scripted_run, viewing

from blockwatt.analysis.session.session import Session

PROFILE = """<device name="Android">
  <item name="screen.on">100</item> <item name="screen.full">200</item>
  <array name="cpu.speeds"><value>1000000</value></array>
  <array name="cpu.active"><value>360</value></array>
  <item name="battery.capacity">2000</item>
</device>"""
ACTIVITY = "test,component,start_s,end_s,frequency_mhz,utilization\nvideo,display,0,360,,50\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return calling_run(tmp_path / "run.duckdb", model="pipeline")


async def test_misses_are_shown_by_process_block_and_function_with_their_error(run):
    async with viewing(run) as user:
        await user.press("m")
        assert " 11 750 90 33 " in user.cursor
        assert "L1D ±2.0%" in user.row("L1D")
        for pane in "23":
            await user.press(pane, "m")
            assert re.search(r"leaf .*0 750 90 0 ", user.cursor)
            assert "L1D ±2.0%" in user.row("L1D")
            while "▼Mispred" not in user.text:
                await user.press("s")
            assert re.search(r"main .*0 0 0 33 ", user.cursor)


async def test_a_run_without_misses_says_so(tmp_path):
    async with viewing(scripted_run(tmp_path / "run.duckdb")) as user:
        await user.press("m")
        assert "The run holds no misses" in user.text


async def test_the_parts_of_the_breakdown_make_a_whole_that_an_edit_changes(run):
    def shares():
        """Of cycles, and of joules."""
        rows = (user.row(f"■ {part}") for part in ("issue", "stalls", "misses", "mispredictions"))
        return list(zip(*(map(float, re.findall(r"([\d.]+)%", row)) for row in rows), strict=True))

    async with viewing(run) as user:
        await user.open("Breakdown")
        cycles, joules = shares()
        assert (sum(cycles), sum(joules)) == pytest.approx((100, 100), abs=0.3)
        before = user.row("■ misses").split()[:4]
        await user.press("5", "P", *"5 W", "enter", "4")
        typed = [float(share) for share in re.findall(r"([\d.]+)%", user.row("■ typed"))]
        assert [sum(each) for each in shares()] == pytest.approx([100 - t for t in typed], abs=0.3)
        assert typed[1] > typed[0]
        assert user.row("■ misses").split()[:4] == before


async def test_a_frequency_is_picked_from_the_plot(run):
    async with viewing(run) as user:
        await user.open("Frequency")
        assert user.cursor.startswith("1.00 GHz")
        assert "in use" in user.cursor
        await user.press("g")
        clock, unit, *_ = user.cursor.split()
        seconds = re.search(r"\S+ .s", user.cursor)[0]
        await user.press("enter")
        assert f"{float(clock):g} {unit}" in user.lines[0]
        assert seconds in user.lines[2]


@pytest.mark.parametrize("cycles", ["", "90"])
async def test_every_device_is_compared_and_one_is_taken_up(run, cycles):
    with Session(run) as session:
        session.set_category("integer", cycles)
        devices = [device.name for device in session.devices()]
    async with viewing(run, (120, 90)) as user:
        await user.press("6")
        await user.until(lambda: "pricing" not in user.text.lower())
        assert all(user.row(name) for name in devices)
        await user.press("o", *"/cortex-a15", "enter", "j")
        clock, joules = (re.search(rf"\S+ .{unit}", user.cursor)[0] for unit in ("Hz", "J"))
        await user.press("b")
        assert len(re.findall(r"J\b", user.row("leaf"))) == 3
        await user.press("escape", "enter")
        assert f"cortex-a15{' (edited)' * bool(cycles)} {clock}" in user.lines[0]
        assert user.lines[2].startswith(f" {joules}")


async def test_a_deadline_marks_the_devices_that_miss_it(run):
    async with viewing(run, (100, 90)) as user:
        await user.press("6", "n")
        await user.answer("soon")
        assert "cannot read 'soon'" in user.text
        await user.press(*["backspace"] * 4)
        await user.answer("1ms")
        await user.sees("Least energy within 1.00 ms")
        # 1,000,000 instructions at 600 MHz, two at a time at most, take 0.83 ms and their stalls.
        assert "too slow" in user.row("cortex-a8")
        assert "too slow" not in user.row("cortex-x1")


async def test_two_runs_are_compared_on_one_device(run, tmp_path):
    calling_run(tmp_path / "old.duckdb", leaf=(200, 200))
    async with viewing(run) as user:
        await user.press("d", "c", "enter", "d", "f", "enter")
        await user.open("Runs")
        await user.press("o", "enter")
        await user.press("m", "m", "m")
        assert user.cursor == "leaf 400 k 600 k +200 k +50.0%"
        assert user.row("run.duckdb").count("+25.0%") == 3
        await user.press("b", "b", "b")
        assert user.cursor.startswith("libleaf.so 400 k 600 k")


async def test_edits_price_the_baseline_too(run, tmp_path):
    calling_run(tmp_path / "old.duckdb", model="pipeline")
    async with viewing(run) as user:
        await user.press("5", "C", *"90", "enter")
        await user.open("Runs")
        await user.press("o", "enter")
        assert user.row("run.duckdb").split()[1:4] == user.row("old.duckdb ").split()[1:4]
        assert not re.search("[+-][1-9]", user.row("run.duckdb"))


async def test_a_wrong_baseline_is_a_message(run, tmp_path):
    (tmp_path / "notes.txt").write_text("no run")
    async with viewing(run) as user:
        await user.open("Runs")
        await user.press("o", *"notes.txt", "enter")
        assert "notes.txt" in user.lines[-3]
        assert user.lines[-2].strip() == "notes.txt"


async def test_a_phone_and_its_activity_are_chosen_in_the_app(run, tmp_path):
    (tmp_path / "phone.xml").write_text(PROFILE)
    (tmp_path / "log.csv").write_text(ACTIVITY)
    async with viewing(run) as user:
        await user.open("Battery")
        await user.press("o", *"ph", "tab", "enter")
        assert "no data: GPU, Display" in user.row("─")
        await user.press("a", *"log.csv", "enter")
        # 200 mA for a tenth of an hour, at 3.8 V, of 2,000 mAh.
        assert user.row("video") == "video 20.0 mAh 274 J 1.0% no data 20.0 mAh"
        assert "■ Display" in user.text
        await user.press("n")
        assert "Joules assume a battery of 3.8 V" in user.text
