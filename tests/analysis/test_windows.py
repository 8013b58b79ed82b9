"""Short windows, spans and threads late in a run, against a whole and exact one.

benchmarks/windows.py and benchmarks/errors.py do the same at length.
"""

from contextlib import ExitStack

import pytest
from pytest import approx
from support import build
from support.requests import recorded, requests

import blockwatt
from blockwatt.analysis.compare.comparison import Side, compare
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer

#: In L1; in L3, from before the trail's latest visits; learned branches, from before a long loop;
#: code that the other work shares, where it never misses; and in L2 until the other work writes.
SHAPES = ["1q0.4", "322", "bq2", "ss0.4", "2w1"]
LEAD, COUNT = 16, 2
DEVICES = ["cortex-a53", "raspberry-pi-5"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, opened = tmp_path_factory.mktemp("windows"), {}
    with ExitStack() as stack:

        def run(marks, cache="sampled"):
            if (marks, cache) not in opened:
                new = recorded(folder, "aarch64", marks, LEAD, COUNT, SHAPES, cache=cache)
                opened[marks, cache] = stack.enter_context(new)
            return opened[marks, cache]

        yield run


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("marks", ["windows", "spans"])
def test_each_request_costs_what_it_does_in_a_whole_exact_run(runs, marks, device):
    rows = requests(runs(marks), marks, device)
    exact = requests(runs("spans", "exact"), "spans", device)
    assert len(rows) == len(SHAPES) * COUNT
    for row, true in zip(rows, exact, strict=True):
        assert true["sampling_error"] == 0 < row["sampling_error"] < 0.05
        assert row["cycles"] == approx(true["cycles"], rel=0.03)
        assert row["cycles"] == approx(true["cycles"], rel=3 * row["sampling_error"])


def test_a_window_has_the_misses_that_its_data_must_have(runs):
    in_l1, _, in_l3, *_ = requests(runs("windows"), "windows", "raspberry-pi-5")
    # 24K fit its L1. 1M fit neither that nor its L2, so each of 25,000 steps goes to the L3.
    assert in_l1["l1d_misses"] < 10
    assert in_l3["l2_misses"] == approx(25_000, rel=0.01)
    assert in_l3["l3_misses"] < 10


def test_spans_take_their_costs_from_the_rest_of_their_thread(runs):
    (run,) = runs("spans").sql("SELECT cycles, (SELECT sum(cycles) FROM timeline) AS sum FROM run")
    assert run["sum"] == approx(run["cycles"])


def test_a_short_thread_that_begins_late_is_simulated_in_full(runs):
    rows, alone = (requests(runs(marks), marks) for marks in ("threads", "windows"))
    assert len(rows) == len(SHAPES) * COUNT
    # The thread has a start and an end of its own, too.
    for row, request in zip(rows, alone, strict=True):
        for event in ("l1d_misses", "mispredictions", "dtlb_misses"):
            assert row[event] == approx(request[event], rel=0.02, abs=150)


def test_each_selection_has_its_own_error(runs):
    first, third = (runs("windows").report(window=window) for window in (1, 3))
    assert "after a replay" in third.notes[-1]
    assert 0 < third.totals["l1d_misses_error"] < 0.02
    assert first.totals["sampling_error"] != third.totals["sampling_error"]
    assert third.totals["sampling_error"] == approx(
        requests(runs("windows"), "windows")[2]["sampling_error"]
    )


def test_the_errors_of_a_sampled_run_cover_its_changes(runs):
    ours, exact = (runs("spans", cache).report().totals for cache in ("sampled", "exact"))
    for name, error in [("cycles", "sampling"), *((f"{n}_misses",) * 2 for n in ("l1d", "l2"))]:
        assert 0 < ours[f"{error}_error"] < 0.3
        assert exact[name] == approx(ours[name], rel=3 * ours[f"{error}_error"])
    assert runs("spans").sql("SELECT sampling_error FROM run") == [
        {"sampling_error": approx(ours["sampling_error"])}
    ]


def test_what_is_exact_says_so(runs):
    report = runs("spans", "exact").report(window=1)
    assert report.totals["sampling_error"] == report.totals["l1d_misses_error"] == 0
    assert report.notes[-1] == "Caches and branches of this selection were simulated exactly."


def test_a_comparison_has_the_error_of_each_side(runs):
    with Viewer(runs("windows").path) as windows, Viewer(runs("spans").path) as spans:
        found = compare([Side(windows, Scope(window=n)) for n in (1, 3)])
        errors = [row["sampling_error"] for row in requests(runs("windows"), "windows")]
        assert [side.sampling_error for side in found.sides] == approx(errors[0:3:2])
        with Viewer(runs("spans", "exact").path) as exact:
            assert "within its sampling error" in " ".join(
                compare([Side(exact), Side(spans)]).notes
            )


MOVING = """
    #define _GNU_SOURCE
    #include <sched.h>
    static volatile unsigned data[1 << 18];
    __attribute__((noinline)) void walk(unsigned mask) {
        for (unsigned i = 0, line = 0; i < 5000; i++) line = (line + 1237 + data[line * 16]) & mask;
    }
    int main(void) {
        for (int turn = 0; turn < 4; turn++) {
            cpu_set_t cpus = {{turn % 2 ? 1 : 128}};
            sched_setaffinity(0, sizeof cpus, &cpus);
            walk(turn % 2 ? 16383 : 63);
        }
    }"""


def test_the_spans_of_a_thread_that_changes_cluster_add_up(tmp_path):
    command = [str(build(MOVING, "aarch64"))]
    with blockwatt.record(command, tmp_path / "run.duckdb", device="rk3588", spans="walk") as run:
        (sums,) = run.sql("SELECT joules, (SELECT sum(joules) FROM timeline) AS cells FROM run")
        assert sums["cells"] == approx(sums["joules"])
        assert [row["sampling_error"] for row in run.report("instance").rows] == [None] * 4
