"""Files that a released version saved. They are never made again: every later version reads them.

1/run.duckdb.gz is guest.c on AArch64, recorded with --heap --span fib --strict disk-write.
"""

import gzip
import json
from pathlib import Path

import pytest

import blockwatt
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.category_xml import import_xml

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


def test_only_the_users_figures_count_as_typed(run):
    device = load_device(KEPT / "device.toml")
    imported = import_xml(load_device("cortex-a53"), KEPT / "categories.xml")
    for one in (device, imported):
        assert [each.name for each in (*one.categories, one.undefined) if each.typed] == ["mine"]
        assert (one.name, one.validation) == ("cortex-a53 (edited)", "")
    rows = {row["name"]: row for row in run.report("category", device=KEPT / "device.toml").rows}
    returns = run.sql("SELECT sum(count) AS n FROM instructions WHERE form = 'ret (AArch64)'")[0][
        "n"
    ]
    assert rows["mine"]["cycles"] == 3 * returns > 0
    assert rows["mine"]["joules"] == pytest.approx(3 * returns / 1.44e9 * 0.113, rel=1e-12, abs=0)


def test_the_runs_own_device_is_the_stock_one_and_sql_equals_the_report(run):
    report = run.report("category")
    assert not any(row["cycles_typed"] or row["power_typed"] for row in report.rows)
    # It keeps the figures of its day. Those of the classes have not changed since.
    own, bundled = (run.report(model="category", device=name) for name in (None, "cortex-a53"))
    assert own.totals["cycles"] == pytest.approx(bundled.totals["cycles"])
    found = run.sql("SELECT name, cycles, joules, device FROM categories ORDER BY joules DESC")
    assert found == [
        {key: pytest.approx(row[key], rel=1e-9, abs=0) for key in ("cycles", "joules")}
        | {"name": row["name"], "device": "cortex-a53"}
        for row in report.rows
    ]
