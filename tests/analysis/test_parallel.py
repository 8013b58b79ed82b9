"""Cores, the critical path and locks, of a guest whose shape is known: reports and panes."""

import re
from pathlib import Path

import pytest
from pytest import approx
from support import build, record
from support.tui import viewing

import blockwatt

GUEST = Path(__file__).parents[1] / "engine/pricing/guests/parallel.c"
SLEEPER = """
#include <pthread.h>
#include <unistd.h>
static volatile int sink;
__attribute__((noipa)) void beside(void) { for (int i = 0; i < 300000; i++) sink++; }
__attribute__((noipa)) void after(void) { for (int i = 0; i < 100000; i++) sink--; }
static void *other(void *unused) { beside(); return 0; }
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, other, 0);
    usleep(50000);
    pthread_join(thread, 0);
    after();
}
"""
FIGURES = ("instructions", "cycles", "seconds", "joules")
#: The windows of the run.
HALF, LOCK = 1, 2


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    guest = build(GUEST, "aarch64", ("-O2", "-g", "-static"))
    path = tmp_path_factory.mktemp("parallel") / "run.duckdb"
    options = ("--device=raspberry-pi-5", "--trace-from=begins", "--trace-until=ends")
    assert record(path, [guest, "4", "half", "lock"], *options).status == 0
    return path


@pytest.fixture(scope="module")
def run(path):
    with blockwatt.open(path) as opened:
        yield opened


@pytest.mark.parametrize(
    "options", [{}, {"window": HALF}, {"device": "rk3588", "cpus": 6}, {"only_image": "[kernel]"}]
)
def test_the_cores_add_up_to_the_totals(run, options):
    report = run.report("core", **options)
    for name in FIGURES:
        assert sum(row[name] for row in report.rows) == approx(report.totals[name], rel=1e-9)
    elapsed = [row["busy_seconds"] + row["idle_seconds"] for row in report.rows]
    assert elapsed == approx([report.totals["elapsed_seconds"]] * len(elapsed))


def test_half_serial_keeps_one_core_at_work_and_the_rest_for_a_fifth(run):
    report = run.report("core", window=HALF)
    assert report.totals["parallelism"] == approx(1 / (1 / 2 + 1 / 8), rel=0.05)
    little = run.report("core", window=HALF, device="rk3588", cores="little").rows
    assert [(row["enabled"], row["seconds"] > 0) for row in little] == [
        *[(True, True)] * 4,
        *[(False, False)] * 4,
    ]


@pytest.mark.parametrize("window", [None, HALF, LOCK])
def test_the_path_fills_the_elapsed_time(run, window):
    shares, steps = (run.report(by, window=window) for by in ("path", "step"))
    elapsed = shares.totals["elapsed_seconds"]
    assert sum(row["path_seconds"] for row in shares.rows) == approx(elapsed)
    lengths = (r["waited_seconds"] + r["end_seconds"] - r["start_seconds"] for r in steps.rows)
    assert sum(lengths) == approx(elapsed)
    assert ("[untraced]" in {row["name"] for row in shares.rows}) == (window is None)


def test_the_path_has_the_serial_work_and_one_threads_share_of_the_rest(run):
    (compute, *_), report = run.report("path", window=HALF).rows, run.report(window=HALF)
    assert compute["name"] == "compute"
    assert compute["instructions"] == approx(report.totals["instructions"] * 5 / 8, rel=0.02)


def test_work_beside_a_longer_sleep_is_off_the_path():
    with blockwatt.record([build(SLEEPER, "aarch64")], cpus=2) as run:
        seconds = {row["name"]: row["path_seconds"] for row in run.report("path").rows}
        own = {row["name"]: row["seconds"] for row in run.report("function").rows}
    assert seconds["[sleeping]"] == approx(0.05, rel=0.01)
    assert seconds["after"] == approx(own["after"], rel=0.02)
    assert "beside" in own.keys() - seconds.keys()


def test_a_lock_is_named_with_the_function_that_waits(run):
    rows = {row["name"]: row for row in run.report("lock").rows}
    assert set(rows) == {"mutex", "[ends of threads]"}
    mutex, elapsed = rows["mutex"], run.report(window=LOCK).totals["elapsed_seconds"]
    assert (mutex["function"], mutex["through"]) == ("all_locked", "pthread_mutex_lock")
    # While one of four holds it, up to three wait: 3/2 on average if each keeps it to its end.
    assert 1.4 * elapsed < mutex["waited_seconds"] < 3 * elapsed
    assert rows["[ends of threads]"]["function"] == "in_threads"


async def test_the_panes_show_each_core_the_path_and_the_locks(path):
    async with viewing(path) as user:
        await user.press("w", "j", "enter")
        await user.open("Cores")
        lanes = [line[14:] for line in user.lines if re.match(r" +\d a76 +[·▁-▇]{40}", line)]
        # The parallel half takes the middle fifth of the time.
        assert [sum(lane[at] != "·" for lane in lanes) for at in (10, 32, 55)] == [1, 4, 1]
        await user.open("Critical path")
        assert "compute" in user.cursor
        await user.press("m")
        assert user.row("start")
        await user.open("Locks")
        assert "all_locked" in user.row("mutex")
        await user.press("escape")
        await user.press(*"/mutex", "enter", "enter")
        assert "all_locked" in user.text
        assert " bl " in user.cursor
