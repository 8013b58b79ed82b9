"""Real guests whose elapsed time is known by arithmetic, and their prices across clusters."""

import json
from pathlib import Path

import pytest
from pytest import approx
from support import build, busybox_root, known_run
from support.phones import answer, profile_xml
from support.runs import write_run

import blockwatt
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.cli.main import main

GUEST = Path(__file__).with_name("guests") / "parallel.c"
#: Elapsed over CPU time on n cores, with n threads.
SHAPES = {
    "independent": lambda n: 1 / n,
    "queue": lambda n: 1 / n,
    "half": lambda n: (1 + 1 / n) / 2,
    "lock": lambda n: 1,
    "chain": lambda n: 1,
    "crowd": lambda n: 1 / n,
    "contended": lambda n: max(1 / 2, 1 / n),
    "barrier": lambda n: 2 / (n + 1),
    "producer": lambda n: max(2 / 3, 1 / n),
    "forks": lambda n: (1 + 1 / n) / 2,
    "openmp": lambda n: 1 / n,
}
IN_WINDOWS = {"trace_from": ["begins"], "trace_until": ["ends"], "cache": "off", "calls": False}
FIGURES = ("instructions", "cycles", "seconds", "joules")


@pytest.fixture(scope="module")
def guest():
    return build(GUEST, "aarch64", ("-O2", "-static", "-fopenmp"))


def ratios(run, **pricing):
    rows = run.report("window", top=0, **pricing).rows
    return [(row["end_seconds"] - row["start_seconds"]) / row["seconds"] for row in rows]


@pytest.mark.parametrize("cores", [2, 4, 8])
def test_each_shape_takes_its_known_time(guest, cores):
    with blockwatt.record([guest, str(cores), *SHAPES, "spin"], cpus=cores, **IN_WINDOWS) as run:
        # Each hand-over of the contended lock waits for the kernel to wake a thread.
        known = {
            name: approx(ratio(cores), rel=0.1 if name == "contended" else 0.05)
            for name, ratio in SHAPES.items()
        }
        assert dict(zip(SHAPES, ratios(run)[:-1], strict=True)) == known
        assert ratios(run, cpus=1) == approx([1] * (len(SHAPES) + 1), rel=0.01)
        # Spinning is CPU time too, so this one is held against the work under the lock.
        # A spin that ends within one turn of the recording is not seen.
        spun = run.report("function", window=len(SHAPES) + 1)
        (locked,) = (row["seconds"] for row in spun.rows if row["name"] == "compute")
        assert spun.totals["elapsed_seconds"] == approx(locked, rel=0.15)
        assert not any("told of" in note for note in run.report("window").notes)


def test_a_run_of_one_core_spreads_over_four(guest):
    shapes = ["independent", "queue", "half", "chain", "crowd", "barrier", "producer", "forks"]
    with blockwatt.record([guest, "4", *shapes], **IN_WINDOWS) as run:
        assert ratios(run) == approx([1] * len(shapes))
        found = dict(zip(shapes, ratios(run, device="raspberry-pi-5"), strict=True))
        assert found == approx({name: SHAPES[name](4) for name in shapes}, rel=0.05)
        notes = run.report("window", device="raspberry-pi-5").notes
        assert any("told of 1 core, and raspberry-pi-5 has 4" in note for note in notes)


@pytest.mark.parametrize("cores", [1, 2, 4, 8])
def test_a_shell_pipeline_overlaps_its_stages(guest, cores):
    stage = f"{guest} 1 stage"
    command = ["/bin/busybox", "sh", "-c", f"{stage} </dev/zero|{stage}|{stage}|{stage} >/dev/null"]
    with blockwatt.record(command, sysroot=busybox_root("aarch64"), cpus=cores, cache="off") as run:
        totals = run.report("process").totals
    # The last of 96 records leaves the fourth stage after 99 steps.
    known = max(99 / (4 * 96), 1 / cores)
    assert totals["elapsed_seconds"] / totals["seconds"] == approx(known, rel=0.05)


def test_a_run_without_waits_stays_serial_and_says_so(tmp_path):
    with blockwatt.open(write_run(tmp_path / "run.duckdb", known_run.EVENTS)) as run:
        one, four = (run.report("process", cpus=count) for count in (1, 4))
    assert four.totals["elapsed_seconds"] == one.totals["elapsed_seconds"] > one.totals["seconds"]
    assert [any("one after another" in n for n in each.notes) for each in (one, four)] == [0, 1]


@pytest.fixture(scope="module")
def mixed(guest, tmp_path_factory):
    path = tmp_path_factory.mktemp("mixed") / "run.duckdb"
    command = [guest, "8", "pinned", "queue", "crowd"]
    blockwatt.record(command, path, device="rk3588", spans=["on_first", "on_last"]).close()
    return path


def totals_of(rows):
    return {name: sum(row[name] for row in rows) for name in FIGURES}


@pytest.mark.parametrize("model", ["pipeline", "category", "flat"])
def test_all_sums_agree_across_clusters(mixed, model):
    with blockwatt.open(mixed) as run:
        totals = run.report("process", model=model).totals
        whole = {name: totals[name] for name in FIGURES}
        for by in ("thread", "block", "function", "pc", "category", "instruction", "part", "core"):
            assert totals_of(run.report(by, model=model, top=0).rows) == approx(whole), by
        terms = run.report("term", model=model, top=0).rows
        assert sum(row["joules"] for row in terms) == approx(whole["joules"])
        bounds = [run.report("process", model=model, cores=c).totals for c in ("big", "little")]
        assert bounds[0]["seconds"] < whole["seconds"] < bounds[1]["seconds"]


def test_the_views_agree_with_the_reports(mixed):
    with blockwatt.open(mixed) as run:
        totals = run.report("process").totals
        for view in ("run", "threads", "blocks", "categories", "timeline", "schedule", "cores"):
            found = totals_of(run.sql(f"SELECT {', '.join(FIGURES)} FROM {view}"))
            assert found == approx({name: totals[name] for name in FIGURES}), view
        by_thread = "SELECT tid, sum(seconds) AS s, sum(joules) AS j FROM {} GROUP BY 1 ORDER BY 1"
        assert run.sql(by_thread.format("schedule")) == [
            approx(row) for row in run.sql(by_thread.format("threads"))
        ]
        lengths = run.sql(
            "SELECT sum(end_seconds - start_seconds + waited_seconds) AS s FROM critical_path "
            "UNION ALL SELECT busy_seconds + idle_seconds FROM cores"
        )
        assert lengths == [{"s": approx(totals["elapsed_seconds"])}] * 9


def test_callers_and_spans_pay_for_their_own_cluster(mixed, tmp_path):
    def inclusive(**pricing):
        rows = run.report("function", top=0, **pricing).rows
        return {row["name"]: row["inclusive_seconds"] for row in rows}

    with blockwatt.open(mixed) as run:
        known = {
            "on_first": inclusive(cores="little")["on_first"],
            "on_last": inclusive(cores="big")["on_last"],
        }
        viewed = run.sql("SELECT name, inclusive_seconds AS s FROM functions")
        spans = run.report("span", top=0).rows
        for found in (
            inclusive(),
            {row["name"]: row["s"] for row in viewed},
            {row["name"]: row["total_seconds"] for row in spans},
        ):
            assert {name: found[name] for name in known} == approx(known, rel=0.01)
    assert known["on_first"] > 1.2 * known["on_last"]

    trace = tmp_path / "trace.json"
    assert main(["export", str(mixed), "--format", "chrome", "-o", str(trace)]) == 0
    events = json.loads(trace.read_text())["traceEvents"]
    begun = {event["name"]: event for event in events if event["ph"] == "b"}
    assert begun["on_last"]["ts"] - begun["on_first"]["ts"] < known["on_last"] * 1e6 / 10
    for name, cores in (("on_first", {0}), ("on_last", {7})):
        own = [e for e in events if e.get("cat") == "cpu" and e["tid"] == begun[name]["tid"]]
        assert {event["args"]["core"] for event in own if event["name"] == "compute"} == cores


def test_plots_and_a_phone_follow_the_schedule(mixed, tmp_path):
    with Viewer(mixed) as viewer:
        totals, plot = viewer.report("process").totals, viewer.timeline(columns=50)
    assert plot.end_seconds == approx(totals["elapsed_seconds"])
    assert sum(plot.total_watts) * plot.end_seconds / 50 == approx(totals["elapsed_joules"])

    # Its cores draw 500 mA in cluster 1 at 2 GHz or more, and the phone idles at 10 mA.
    (profile := tmp_path / "profile.xml").write_text(profile_xml(2))
    words = "power", mixed, "--profile", profile, "--cluster", 1, "--cores", "big"
    (row,) = answer(*words)["rows"]
    with blockwatt.open(mixed) as run:
        big = run.report("process", cores="big").totals
    assert row["cpu_mah"] * 3600 == approx(500 * big["seconds"])
    assert row["idle_mah"] * 3600 == approx(10 * big["elapsed_seconds"])
