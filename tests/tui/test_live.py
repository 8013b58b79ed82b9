"""The app on real guests, while they run."""

import re
import signal
import threading

import pytest
from support.cli import blockwatt, blockwatt_json, record
from support.compile import build
from support.tui import viewing
from textual.events import Key

from blockwatt.analysis.session.session import Session
from blockwatt.engine.live.background import start
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions
from blockwatt.sample_runs import DEMO, DEMO_RUN

SHOUT = """
#include <ctype.h>
#include <stdio.h>
int main(void) {
    for (int c; (c = getchar()) != EOF;) putchar(toupper(c));
    return 5;
}
"""
CRASH = """
__attribute__((noinline)) int stumble(volatile int *p) { return *p; }
int main(int argc, char **argv) { return stumble((int *)argv[argc]); }
"""


@pytest.fixture
def launch(tmp_path):
    recordings = []

    def launch(*argv, **options):
        guest = GuestOptions(argv=tuple(map(str, argv or (DEMO, 600))), **options)
        recordings.append(start(Request(guest, output=str(tmp_path / "run.duckdb"))))
        return recordings[-1].wait_until_ready()

    yield launch
    for recording in recordings:
        recording.cancel()


def status(run):
    with Session(str(run)) as session:
        return session.status()


async def test_t_switches_tracing_and_each_window_is_offered(launch):
    async with viewing(launch(tracing=False)) as user:
        assert "○ tracing off" in user.lines[0]
        assert re.search(r"Press t[\s\S]*switch it on", user.text)
        await user.press("t")
        await user.sees(r"● tracing on[\s\S]*█")
        await user.press("t")
        await user.sees("○ tracing off")
        untraced = user.app.overview.status.instructions
        await user.until(lambda: user.app.overview.status.instructions > untraced)
        await user.press("t")
        await user.sees("w window")
        await user.press("w")
        assert "Window 2" in user.text


async def test_presses_of_t_that_pile_up_are_not_played_out_one_by_one(launch, monkeypatch):
    sent, go, control = [], threading.Event(), Session.control

    def slowly(session, action):
        sent.append(action)
        go.wait(60)
        control(session, action)

    monkeypatch.setattr(Session, "control", slowly)
    async with viewing(launch()) as user:
        for _ in range(41):
            user.app.post_message(Key("t", "t"))
        user.app.post_message(Key("q", "q"))
        await user.until(lambda: "still running" in user.text)
        go.set()
        await user.sees("○ tracing off")
        await user.until(lambda: user.app.settled)
    assert (len(sent) <= 2, sent[-1]) == (True, "trace-off")


async def test_space_pauses_and_an_edit_reaches_other_readers(launch):
    run = launch()
    async with viewing(run) as user:
        await user.sees("fft 600")
        await user.press("space")
        await user.sees("paused")
        before = blockwatt_json("report", run)["totals"]
        await user.press("f", *"2 GHz", "enter")
        after = blockwatt_json("report", run)["totals"]
        assert after["instructions"] == before["instructions"]
        assert before["cycles"] / before["seconds"] == pytest.approx(1e9)
        assert after["cycles"] / after["seconds"] == pytest.approx(2e9)
        await user.press("space")
        await user.until(lambda: user.app.overview.totals.instructions > after["instructions"])


async def test_quitting_asks_and_can_be_refused_or_detach_or_stop(launch):
    run = launch()
    async with viewing(run) as user:
        await user.press("ctrl+c")
        assert "Stop" in user.cursor
        await user.press("escape")
        assert "Detach" not in user.text
        await user.press("q", "d")
        await user.until(lambda: not user.app.is_running)
    assert status(run).live
    async with viewing(run) as user:
        await user.press("q", "s")
        await user.until(lambda: not user.app.is_running)
    assert status(run).state == "stopped"


async def test_the_view_follows_a_run_that_is_stopped_from_outside(launch):
    run = launch()
    async with viewing(run) as user:
        await user.sees("fft 600")
        assert blockwatt("ctl", run, "stop").returncode == 0
        await user.sees("stopped.*\n(.*\n)* The run has ended")
        assert "Space" not in user.text
        await user.press("2", "enter")
        assert user.cursor.startswith("0x")


async def test_typing_reaches_the_guest_and_not_the_app(launch):
    async with viewing(launch(build(SHOUT, "arm"))) as user:
        await user.press("8", "i", *"q1 tx", "backspace", "enter")
        await user.sees("\n q1 t\n Q1 T\n")
        await user.press("ctrl+d")
        await user.sees("exited 5")


async def test_ctrl_c_while_typing_interrupts_the_guest(launch):
    async with viewing(launch(build(SHOUT, "arm"))) as user:
        await user.press("8", "i", "a", "enter")
        await user.sees("\n A\n")
        await user.press("ctrl+c")
        await user.until(lambda: not user.app.overview.status.live)
        assert user.app.overview.status.exit_status == 128 + signal.SIGINT


async def test_a_real_crash_shows_its_signal_and_function(tmp_path):
    run = record(tmp_path / "run.duckdb", [build(CRASH, "aarch64")]).path
    async with viewing(run) as user:
        assert re.search(r"crashed: SIGSEGV at 0x\w+ in stumble", user.lines[3])


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_the_shipped_run_lists_all_its_workers_at_once(size):
    async with viewing(DEMO_RUN, size) as user:
        for worker in ("fft", "sor", "rsa", "serialize", "sort"):
            assert re.search(rf"^ +\d+ .*\b{worker} 3 +exited ", user.text, re.MULTILINE)
