"""The instruction counts in Leiva Hércules's thesis (UFRGS, 2016), priced as a study's cells."""

import pytest
from support.runs import count_rows, write_run

from blockwatt.analysis.study.file import read_study
from blockwatt.analysis.study.job import RUN, Job
from blockwatt.analysis.study.measure import measure
from blockwatt.analysis.study.ratios import Outcome
from blockwatt.engine import protocol as ev
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions

MILLIONS = {
    "Dalvik": {"FFT": 10_936, "SOR": 64_251, "Serial": 69, "RSA": 6_733, "SQLite": 10_144},
    "ART": {"FFT": 2_172, "SOR": 14_079, "Serial": 72, "RSA": 4_396, "SQLite": 9_794},
}
STUDY = """
command = "none"
workloads = ["FFT", "SOR", "Serial", "RSA", "SQLite"]
variants = ["ART", "Dalvik"]
devices = ["cortex-a9", "cortex-a8"]
models = ["flat"]
"""


def measured(cell, questions):
    count = MILLIONS[cell.place.variant][cell.place.workload] * 10**6
    cell.folder.mkdir(parents=True)
    events = [
        ev.Process(10, 1, ("vm",), "running", 0),
        ev.Thread(10, 10, "vm"),
        ev.Image(0, "vm", None),
        ev.Blocks([ev.Block(0, 0, 0, 0, "a32", 1, bytes.fromhex("010080e2"), 0)]),
        ev.Counts(0, 1, count, 0, count_rows((10, 0, count))),
    ]
    write_run(cell.folder / RUN, events)
    return measure(Job(cell.folder, ".", Request(GuestOptions(("vm",))), questions, "", ""))


def test_a_study_repeats_the_arithmetic_of_the_thesis(tmp_path):
    (tmp_path / "s.toml").write_text(STUDY)
    study = read_study(str(tmp_path / "s.toml"), str(tmp_path / "out"))

    outcome = Outcome(study, [measured(cell, study.questions) for cell in study.cells])

    tables = {table.title: table for table in outcome.grids()}
    for title, published in [
        ("Instructions", "2.62"),
        ("CPU time on cortex-a8, flat model", "2.62"),
        ("Energy on cortex-a9, flat model", "2.62"),
        ("CPU time on each device, flat model", "2.58"),
        ("Energy on each device, flat model", "1.88"),
    ]:
        assert tables[title].ratios[0].mean == pytest.approx(float(published), abs=0.005)
        shown = tables[title].table()
        assert [field.text(shown.rows[-2]) for field in shown.fields][::3] == ["mean", published]
