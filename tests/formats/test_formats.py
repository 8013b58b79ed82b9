"""Files that a released version saved. They are never made again: every later version reads them.

1/run.duckdb.gz is guest.c on AArch64, recorded with --heap --span fib --strict disk-write.
"""

import gzip
import json
from pathlib import Path

import pytest

import blockwatt
from blockwatt.costs.catalog import load_device
from blockwatt.costs.category_xml import import_xml

KEPT = Path(__file__).with_name("1")
#: As qemu-user counted them.
INSTRUCTIONS = 8046


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "run.duckdb"
    path.write_bytes(gzip.decompress((KEPT / "run.duckdb.gz").read_bytes()))
    with blockwatt.open(path) as opened:
        yield opened


def test_every_view_keeps_its_columns_and_rows(run):
    for view, shape in json.loads((KEPT / "views.json").read_text()).items():
        columns = ", ".join(f'"{column}"' for column in shape["columns"].split())
        assert len(run.sql(f"SELECT {columns} FROM {view}")) == shape["rows"] > 0, view


def test_the_run_says_what_its_guest_did(run):
    assert run.exit_status == 3
    calls = {row["name"]: row["calls"] for row in run.report("function").rows}
    # fib(10) makes 2 x fib(11) - 1 calls.
    assert (calls["fib"], calls["malloc"], calls["free"]) == (3 * (2 * 89 - 1), 4, 3)
    assert run.report().totals["instructions"] == INSTRUCTIONS
    assert run.sql("SELECT sum(bytes) AS n FROM allocations") == [{"n": 3 * 32 + 100}]
    assert run.sql("SELECT count(*) AS n FROM spans WHERE name = 'fib'") == [{"n": 3}]


def test_a_device_file_and_a_categorization_keep_their_edits(run):
    device = load_device(KEPT / "device.toml")
    imported = import_xml(load_device("cortex-a53"), KEPT / "categories.xml")
    for one in (device, imported):
        assert one.category_of("ret (AArch64)") == "mine"
        assert (one.category("mine").cycles, one.category("mine").power_w) == (3, 0.113)
    flat = run.report(device=str(KEPT / "device.toml"), model="flat")
    assert flat.totals["cycles"] == pytest.approx(1.5 * INSTRUCTIONS)
