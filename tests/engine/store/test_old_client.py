"""The oldest DuckDB that docs/sql.md promises reads every view as `blockwatt sql` does."""

import json
import subprocess
import sys

import pytest
from support import blockwatt_json, build, record
from support.needs import old_duckdb

from blockwatt.sample_runs import DEMO

GUEST = '#include <stdio.h>\nint main() { return fgetc(fopen("/etc/passwd", "r")) < 0; }'
CLIENT = """
import duckdb, json, sys
assert duckdb.__version__ == "1.0.0"
path, how = sys.argv[1:]
client = duckdb.connect(path, read_only=True) if how == "open" else duckdb.connect()
if how == "attach":
    client.execute(f"ATTACH '{path}' AS other (READ_ONLY); USE other")
views = client.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()
parts = (f"SELECT '{name}' AS view, to_json(v)::TEXT AS row FROM {name} v" for name, in views)
query = " UNION ALL ".join(parts)
print(json.dumps([query, client.execute(query).fetchall()]))
"""


def by_view(pairs):
    """Rows in an order that the last digits of a sum do not decide."""
    views = {}
    for view, text in pairs:
        views.setdefault(view, []).append(json.loads(text))
    for rows in views.values():
        rows.sort(key=lambda row: str([v for v in row.values() if not isinstance(v, float)]))
    return views


@pytest.mark.parametrize("how", ["open", "attach"])
def test_every_view_reads_the_same(how, tmp_path):
    env = {"PYTHONPATH": str(old_duckdb())}
    if how == "open":
        run, filled = record(tmp_path / "run.duckdb", [DEMO, "1"]), {"run", "functions"}
    else:
        guest = build(GUEST, "x86_64")
        options = ["--heap", "--strict", "all", "--span", "main"]
        run = record(tmp_path / "run.duckdb", [guest], *options)
        filled = {"allocations", "allocation_sizes", "heap", "violations", "spans"}
    command = [sys.executable, "-P", "-c", CLIENT, run.path, how]
    query, pairs = json.loads(subprocess.check_output(command, env=env))
    ours = by_view(row.values() for row in blockwatt_json("sql", run.path, query)["rows"])
    theirs = by_view(pairs)
    assert theirs.keys() == ours.keys() >= filled
    for view, rows in ours.items():
        for old, new in zip(theirs[view], rows, strict=True):
            assert old == {
                name: pytest.approx(value, rel=1e-9, abs=0) if isinstance(value, float) else value
                for name, value in new.items()
            }, view
