"""Elapsed energy as users meet it: in reports, views, plots, comparisons and the gate."""

import json
import os
import threading
import time

import pytest
from pytest import approx
from support import build, known_run
from support.known_run import expected, only
from support.phones import profile_xml
from support.runs import count_rows, write_run

import blockwatt
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.cli.main import main
from blockwatt.engine import protocol as ev

#: Of cortex-a9, from its file.
STATIC_W = 0.06
SERVER = """
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
volatile long sum = 1;
__attribute__((noinline)) void seen(void) { sum++; }
__attribute__((noinline)) void unseen(void) { sum++; }
static void add(int n) { while (n--) sum += n; }
static void *worker(void *unused) {
    add(200000);
    return unused;
}
int main(void) {
    pthread_t thread;
    add(100000);
    for (int i = 0; i < 1200; i++) syscall(SYS_getppid);
    seen();
    add(20000);
    usleep(6200000);
    unseen();
    pthread_create(&thread, 0, worker, 0);
    add(200000);
    return pthread_join(thread, 0);
}
"""


def close_to(value):
    return approx(value, rel=1e-9, abs=0)


@pytest.fixture(scope="module")
def known(original_run):
    with blockwatt.open(original_run) as run:
        yield run


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Recorded whole, and with only its middle traced."""
    folder = tmp_path_factory.mktemp("server")
    program = build(SERVER, "aarch64", ("-O2", "-static", "-pthread"))
    window = {"trace_from": "seen", "trace_until": "unseen"}
    with (
        blockwatt.record([program], folder / "whole.duckdb", spans="usleep") as whole,
        blockwatt.record([program], folder / "part.duckdb", **window) as part,
    ):
        yield whole, part


def scripted(path, *epochs):
    """Each epoch has its window, idle time and rows of the known run's thread, block and count."""
    events = [*known_run.CAST, known_run.blocks(*known_run.BLOCKS)]
    for number, (window, idle_ns, rows) in enumerate(epochs):
        instructions = sum(n * len(known_run.BLOCKS[block][3]) for _, block, n in rows)
        traced = count_rows(*rows) if window else b""
        events.append(ev.Counts(number, window, instructions, idle_ns, traced))
    return write_run(path, events)


def test_the_headline_is_the_code_with_idle_and_untraced_energy(known, a9):
    code = expected(a9)
    untraced = known_run.UNTRACED * code["joules"] / code["instructions"]
    report = known.report("term")
    wanted = {"idle_joules": 7e-6 * STATIC_W, "untraced_joules": untraced}
    wanted["elapsed_joules"] = wanted["cores_joules"] = code["joules"] + sum(wanted.values())
    (viewed,) = known.sql("FROM run")
    for totals in (report.totals, viewed):
        assert {key: totals[key] for key in wanted} == close_to(wanted)
        assert totals["mean_watts"] * totals["elapsed_seconds"] == close_to(wanted["cores_joules"])
        assert totals["energy_covers"] == "cores"
    assert {row["name"]: row["elapsed_joules"] for row in report.rows} == close_to(
        {"instructions": code["joules"], "untraced": untraced, "idle cores": 7e-6 * STATIC_W}
    )
    assert sum(row["share"] for row in report.rows) == approx(1)


def test_a_window_has_its_own_idle_energy(known, a9):
    wanted = [expected(a9, where=only(window=n))["joules"] for n in (1, 2)]
    wanted[0] += 5e-6 * STATIC_W
    selected = [known.report(window=n).totals for n in (1, 2)]
    for rows in (known.report("window").rows, known.sql("FROM windows"), selected):
        assert [row["elapsed_joules"] for row in rows] == close_to(wanted)


def test_a_process_or_an_image_has_only_its_code(known):
    for report in (known.report(pid=20), known.report(only_image="libbare.so")):
        totals = report.totals
        assert (totals["elapsed_joules"], totals["idle_joules"]) == (totals["joules"], 0)
        assert totals["energy_covers"] == "code"
        assert any("In the same time, the cores used" in note for note in report.notes)


@pytest.mark.parametrize(("device", "cpi"), [("cortex-a9", 1.25), ("cortex-a76", 0.625)])
def test_with_nothing_traced_a_core_fills_two_fifths_of_its_slots(tmp_path, device, cpi):
    with blockwatt.open(scripted(tmp_path / "run", (None, 0, [(10, 1, 500_000)]))) as run:
        report = run.report(device=device, model="pipeline", frequency="1 GHz")
    assert report.totals["elapsed_seconds"] == approx(cpi * 1e-3)
    assert 0.1 < report.totals["mean_watts"] < 2
    assert any("too few were traced" in note for note in report.notes)


def test_a_mostly_idle_server_costs_its_static_power(server):
    whole, _ = server
    static_w = known_run.figures("cortex-a53")["energy"]["static_power_w"]
    assert whole.report().totals["idle_joules"] == approx(6.2 * static_w, rel=0.01)
    (span,) = whole.report("span").rows
    assert span["elapsed_joules"] == approx(6.2 * static_w, rel=0.01)
    assert span["joules"] < 1e-3
    # The meter read 2.8 W on an idle one.
    on_board = whole.report(device="raspberry-pi-5").totals
    assert (on_board["mean_watts"], on_board["energy_covers"]) == (approx(2.8, rel=0.03), "board")


@pytest.mark.parametrize("device", ["cortex-a53", "rk3588"])
def test_untraced_code_costs_about_what_it_does_when_traced(server, device):
    whole, part = (run.report(device=device).totals for run in server)
    assert part["instructions"] < whole["instructions"] / 10
    assert part["joules"] + part["untraced_joules"] == approx(whole["joules"], rel=0.15)
    busy = [totals["elapsed_seconds"] - 6.2 for totals in (part, whole)]
    assert busy[0] == approx(busy[1], rel=0.15)


@pytest.mark.parametrize("scope", [Scope(), Scope(window=1)], ids=["run", "window"])
def test_the_plots_area_is_the_headline(server, scope):
    with Viewer(server[1].path) as viewer:
        plot, headline = viewer.timeline(scope, columns=9), viewer.overview(scope).elapsed
    width = (plot.end_seconds - plot.start_seconds) / 9
    assert sum(plot.total_watts) * width == approx(headline.elapsed_joules)
    assert sum(plot.idle_watts) * width == approx(headline.idle_joules)


def test_steady_power_moves_the_best_clock_up(tmp_path):
    def best(**settings):
        rows = run.report("frequency", model="pipeline", settings=settings).rows
        return min(rows, key=lambda row: row["elapsed_joules"])["frequency_hz"]

    with blockwatt.open(scripted(tmp_path / "run", (1, 0, [(10, 0, 1000)]))) as run:
        assert best() < best(**{"power.board_w": 100}) == 1e9


def test_a_phone_draws_its_awake_current_all_the_time(known, tmp_path):
    profile = tmp_path / "power_profile.xml"
    profile.write_text(
        profile_xml(
            1, {"cpu.idle": 20, "cpu.awake": 30, "cpu.speeds": [10**6], "cpu.active": [200]}
        )
    )
    totals = known.report(power_profile=profile, window=1).totals
    wanted = (200 * totals["seconds"] + 50 * (totals["seconds"] + 5e-6)) / 3600
    assert totals["elapsed_mah"] == close_to(wanted)


def test_the_gate_judges_elapsed_energy_and_time(tmp_path, capsys):
    work = [(10, 0, 1000)]
    quick, slow = (scripted(tmp_path / f"{n}", (1, n, work)) for n in (0, 10**6))
    for metric, status in [("joules", 1), ("seconds", 1), ("cycles", 0)]:
        words = ["compare", str(quick), str(slow), "--fail-above=2%", f"--metric={metric}"]
        assert main(words) == status
    assert "energy for the cores" in capsys.readouterr().err
    assert main(["compare", str(quick), str(slow), "--fail-above=2%", "--pid=10"]) == 0


def test_the_gate_leaves_out_a_wait_for_outside_input(tmp_path, capsys):
    source = "#include <unistd.h>\nint main(void) { char c = 0; write(1, &c, 1); read(0, &c, 1); }"

    def record(name, seconds):
        def answer():
            os.read(heard, 1)
            time.sleep(seconds)
            os.write(said, b"x")

        (heard, stdout), (stdin, said) = os.pipe(), os.pipe()
        threading.Thread(target=answer, daemon=True).start()
        with blockwatt.record([build(source, "arm")], name, stdin=stdin, stdout=stdout) as run:
            assert run.report().totals["idle_joules"] > STATIC_W * seconds / 2
        for descriptor in (heard, stdout, stdin, said):
            os.close(descriptor)
        return str(name)

    runs = record(tmp_path / "quick", 0.3), record(tmp_path / "slow", 0.9)
    assert main(["compare", *runs, "--fail-above=2%"]) == 0
    assert "waited for outside input" in "".join(capsys.readouterr())


def test_sides_that_cover_different_things_are_compared_by_their_cores(tmp_path, capsys):
    run = scripted(tmp_path / "run", (1, 10**9, [(10, 0, 1000)]))
    board = tmp_path / "board.toml"
    board.write_text('base = "cortex-a9"\npower.board_w = 3')
    assert main(["compare", str(run), f"--device={board}", "--format=json"]) == 0
    found = json.loads(capsys.readouterr().out)
    totals = found["totals"]
    assert totals["b_elapsed_joules"] == approx(3 + STATIC_W, rel=1e-3)
    assert (totals["headline_covers"], totals["headline_ratio"]) == ("cores", 1)
    assert [side["energy_covers"] for side in totals["sides"]] == ["cores", "board"]
    assert any("3.06 J for B's board" in note for note in found["notes"])
