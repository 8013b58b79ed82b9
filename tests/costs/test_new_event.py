"""A row of the registry is all that storage, prices, reports and views need for a new event."""

import json
import subprocess
import sys

import duckdb
import pytest
from support import REPOSITORY
from support.missing_run import EVENTS
from support.runs import write_run

#: Adds the row before anything else is imported. An L2 hit's figure stands in for one of its own.
WITH_A_ROW = """
import sys
import blockwatt.base.events as registry

row = 'Event("walks", "walk", 5, "walks", "tlb", "walking", "access", "penalties.l2_cycles"),'
with open(registry.__file__) as source:
    exec(source.read().replace("\\n)\\nEVENTS_BY", f"{row})\\nEVENTS_BY"), vars(registry))
"""
COMMAND = "import runpy; runpy.run_module('blockwatt', run_name='__main__')"
RECORD = """
from pathlib import Path
from support.missing_run import EVENTS, SHAPES
from support.runs import simulated, write_run

counted = [event for event in EVENTS if not hasattr(event, "errors")]
rows = [(20, 2, [unit.event for unit in SHAPES.units].index("walks"), 77, 0, 0, 0)]
write_run(Path(sys.argv[1]), [*counted, simulated(SHAPES, events=rows)], model="pipeline")
"""


def with_a_row(code, *arguments):
    command = [sys.executable, "-c", WITH_A_ROW + code, *map(str, arguments)]
    return subprocess.check_output(command, cwd=REPOSITORY / "tests", text=True)


def report(run, by):
    pricing = ("--set", "penalties.l2_cycles=30")
    return json.loads(with_a_row(COMMAND, "report", run, "--by", by, "--format", "json", *pricing))


def in_the_view(run):
    query = "SELECT walks FROM run"
    return with_a_row(COMMAND, "sql", run, query, "--format", "csv").splitlines()[1].strip('"')


def test_it_is_stored_reported_and_priced(tmp_path):
    run = tmp_path / "run.duckdb"
    with_a_row(RECORD, run)
    assert {row["pid"]: row["walks"] for row in report(run, "process")["rows"]} == {10: 0, 20: 77}
    parts = {row["name"]: row["cycles"] for row in report(run, "part")["rows"]}
    assert parts["walking"] == pytest.approx(77 * 30)
    assert in_the_view(run) == "77"


def test_it_is_unknown_in_a_run_from_before(tmp_path):
    run = write_run(tmp_path / "run.duckdb", EVENTS, model="pipeline")
    # A row in the file itself would change the checksum that stored prices rest on.
    with duckdb.connect(run) as connection:
        connection.execute("UPDATE _raw.pricing SET checksum = checksum + 1")
    found = report(run, "process")
    assert (found["totals"]["walks"], found["totals"]["mispredictions"]) == (None, 100)
    assert "The run did not count walks, so its prices leave them out." in found["notes"]
    assert in_the_view(run) == ""
