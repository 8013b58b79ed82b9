"""Trace events and basic-block vectors."""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise

from pytest import approx
from support import awkward_run as run

from blockwatt.analysis.session.viewer import Viewer
from blockwatt.cli.main import main


def events_of(path):
    by_phase = defaultdict(list)
    for event in json.loads(path.read_bytes())["traceEvents"]:
        by_phase[event["ph"]].append(event)
    return by_phase


def joules_by_pid(counters):
    """The area under each power counter. PID 0 has the total."""
    joules = Counter()
    for pid in {event["pid"] for event in counters}:
        steps = [(e["ts"], e["args"]["watts"]) for e in counters if e["pid"] == pid]
        assert steps == sorted(steps, key=lambda step: step[0])
        assert steps[-1][1] == 0
        joules[pid] = sum(watts * (end - t) * 1e-6 for (t, watts), (end, _) in pairwise(steps))
    return joules


def test_power_adds_up_to_the_energy_of_each_process(export, real):
    events = events_of(export(real, "chrome"))
    with Viewer(real) as viewer:
        report = viewer.report("process")
    wanted = {row["pid"]: row["joules"] for row in report.rows} | {0: report.totals["joules"]}
    assert joules_by_pid(events["C"]) == approx(wanted, rel=0.01)
    assert joules_by_pid(events["C"])[0] == approx(wanted[0])
    slices = sorted((e for e in events["X"] if e["cat"] == "cpu"), key=lambda e: e["ts"])
    assert sum(e["args"]["instructions"] for e in slices) == report.totals["instructions"]
    assert sum(e["dur"] for e in slices) == approx(report.totals["seconds"] * 1e6, abs=0.1)
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(slices))
    assert "scatter" in {e["name"] for e in slices}


def test_the_trace_has_gaps_spans_and_names_where_they_belong(export, awkward):
    events = events_of(export(awkward, "chrome"))
    each_us = run.EACH["seconds"] * 1e6
    second = sum(run.INSTRUCTIONS[block] for block in run.SECOND)
    first = sum(run.INSTRUCTIONS) - second
    resumed = (first + run.UNTRACED) * each_us
    assert {e["name"]: (e["ts"], e["dur"]) for e in events["X"]} == {
        name: approx(times, abs=0.001)
        for name, times in {
            "window 1": (0, first * each_us),
            "tracing off": (first * each_us, run.UNTRACED * each_us),
            "window 2": (resumed, run.IDLE_NS / 1000 + second * each_us),
            "walk": (0, first * each_us),
            "<libz.so.1>": (resumed + run.IDLE_NS / 1000, second * each_us),
        }.items()
    }
    (begin,), (end,) = events["b"], events["e"]
    assert (begin["name"], begin["pid"], begin["args"]["instructions"]) == (run.SPAN, 10, first)
    assert (begin["ts"], end["ts"], end["id"]) == (0, approx(first * each_us), begin["id"])
    assert run.AWKWARD[5] in [event["args"]["name"] for event in events["M"]]


def test_a_trace_of_one_window_has_nothing_of_the_other(export, awkward):
    events = events_of(export(awkward, "chrome", "--window", 2))
    joules = sum(run.INSTRUCTIONS[block] for block in run.SECOND) * run.EACH["joules"]
    # The static power of cortex-a9 and of its memory.
    idle = run.IDLE_NS * 1e-9 * (0.06 + 0.109613)
    assert joules_by_pid(events["C"]) == approx({0: joules + idle, 20: joules})
    assert not events["b"]


def vectors(path):
    found = []
    for line in path.read_text().splitlines():
        if line and not line.startswith("#"):
            assert re.fullmatch(r"T(:[1-9]\d*:[1-9]\d* )+", line)
            found.append({int(b): int(n) for b, n in re.findall(r":(\d+):(\d+)", line)})
    return found


def test_vectors_hold_the_instructions_of_each_block(export, awkward):
    by_block = dict(enumerate(run.INSTRUCTIONS, 1))
    second = {block + 1: by_block.pop(block + 1) for block in run.SECOND}
    assert vectors(export(awkward, "simpoint")) == [by_block, second]
    assert vectors(export(awkward, "simpoint", "--pid", 20)) == [second]
    assert vectors(export(awkward, "simpoint", "--interval", "1M")) == [by_block | second]


def test_intervals_are_as_near_to_their_length_as_epochs_allow(export, real, reported):
    with Viewer(real) as viewer:
        longest = int(viewer.facts.epochs.instructions.max())
    lengths = [sum(v.values()) for v in vectors(export(real, "simpoint", "--interval", "0.5M"))]
    assert sum(lengths) == reported.totals["instructions"]
    assert len(lengths) > 1
    assert lengths[:-1] == approx([500_000] * (len(lengths) - 1), abs=longest)


def test_an_interval_finer_than_the_run_is_refused(awkward, capsys):
    assert main(["export", str(awkward), "--format=simpoint", "--interval=100", "-o", "-"]) == 2
    assert "its longest epoch has 8,082" in capsys.readouterr().err
