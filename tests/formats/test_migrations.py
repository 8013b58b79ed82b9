"""Runs of each earlier format open whole, and their files stay as they are.

2/run.duckdb.gz is guest.c on AArch64, recorded with --heap --span fib --strict disk-write
--trace-from fib --trace-until free --keep-output. The later ones have --cpus 2 as well. Their hosts
and paths were replaced afterwards.
"""

import gzip
import os
from pathlib import Path

import duckdb
import pytest
from support import blockwatt_json
from support.tui import viewing

import blockwatt
from blockwatt.analysis.exports.catalog import FORMATS
from blockwatt.analysis.reports.kinds import KINDS
from blockwatt.analysis.session.session import Session
from blockwatt.base.errors import BlockwattError
from blockwatt.cli.main import main
from blockwatt.engine.store import migrations, schema
from blockwatt.engine.store.read.run import recording, used_files
from blockwatt.engine.store.saved import SavedRun
from blockwatt.tui.shell import registry

EARLIER = range(1, schema.FORMAT_VERSION)


def unpacked(version, folder):
    path = folder / "run.duckdb"
    packed = Path(__file__).parent / str(version) / "run.duckdb.gz"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    return path


@pytest.fixture(params=EARLIER)
def path(request, tmp_path):
    path = unpacked(request.param, tmp_path)
    before = path.read_bytes(), path.stat().st_mtime_ns
    yield path
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert [name for name in os.listdir(tmp_path) if ".wal" in name] == []


def test_every_view_counts_what_the_files_own_view_does(path):
    """The file holds the SQL of the version that wrote it. Prices may change with the models."""
    with duckdb.connect(path, read_only=True) as plain, blockwatt.open(path) as run:
        views = [name for (name,) in plain.execute("SHOW TABLES").fetchall()]
        assert {"functions", "timeline", "heap", "violations"} < set(views)
        for view in views:
            columns = plain.execute(f"DESCRIBE {view}").fetchall()
            counted = [f'"{name}"' for name, kind, *_ in columns if "INT" in kind]
            query = f"SELECT count(*), {', '.join(counted or ['0'])} FROM {view}"
            query += " GROUP BY ALL ORDER BY ALL"
            ours = [tuple(row.values()) for row in run.sql(query)]
            assert ours == plain.execute(query).fetchall(), view


def test_every_report_and_export_opens(path):
    with blockwatt.open(path) as run:
        filled = {by for by in KINDS if run.report(by).rows}
    assert filled >= {"block", "function", "window", "span", "violation", "category"}
    for name in FORMATS:
        out = path.with_name(f"export.{name}")
        assert main(["export", str(path), "--format", name, "-o", str(out)]) == 0
        assert out.stat().st_size


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_board_of_today_is_priced_from_the_nearest_units(version, tmp_path):
    with blockwatt.open(unpacked(version, tmp_path)) as run:
        found = run.report("process", device="raspberry-pi-5")
    lacking = ("l3_misses", "itlb_misses", "dtlb_misses", "tlb_walks", "coherence_misses")
    assert [found.totals[name] for name in lacking] == [None] * len(lacking)
    assert found.totals["l2_misses"] > 0
    notes = " ".join(found.notes)
    for said in ("nearest cache", "nearest predictor", "simulated no L3", "simulated no TLBs"):
        assert said in notes


def test_an_edit_reaches_sql(path):
    with Session(str(path)) as session:
        session.set_model("flat")
        session.set_frequency("1 kHz")
        cpi = session.priced()[0].device.value("flat.cpi")
    query = """
        SELECT instructions, seconds, (SELECT sum(seconds) FROM timeline) AS over_time,
            (SELECT max(inclusive_seconds) FROM functions) AS inclusive FROM run"""
    ((instructions, *seconds),) = map(dict.values, blockwatt_json("sql", path, query)["rows"])
    assert seconds == pytest.approx([instructions * cpi / 1000] * 3)


async def test_every_pane_opens(path):
    async with viewing(path) as user:
        for entry in registry.in_order():
            await user.open(entry.name)
            assert "Loading" not in user.text, entry


@pytest.mark.parametrize("version", EARLIER[1:])
def test_a_run_traced_in_part_has_its_windows(version, tmp_path):
    with blockwatt.open(unpacked(version, tmp_path)) as run:
        calls = [run.report("function", window=n).rows for n in (1, 2, 3)]
    # fib(10) makes 2 x fib(11) - 1 calls.
    assert [row["calls"] for rows in calls for row in rows if row["name"] == "fib"] == [177] * 3


def test_what_format_1_did_not_keep_is_unknown(tmp_path):
    run = SavedRun(unpacked(1, tmp_path), "run")
    made, files = run.read(recording()), run.read(used_files())
    run.close()
    assert (made.version, made.model, made.seed, made.steered) == (1, "pipeline", None, None)
    assert made.argv[0] in files


def test_a_migrated_table_has_todays_columns(path):
    run = SavedRun(path, "run")
    for table in schema.FIXED_COLUMNS:
        (found,) = run.snapshot([f"DESCRIBE FROM _raw.{table}"])[1]
        columns = list(zip(found["column_name"], found["column_type"], strict=True))
        wanted = list(schema.column_types(table, schema.FIXED_COLUMNS).items())
        assert columns[: len(wanted)] == wanted, table
    run.close()
    assert list(migrations.STEPS) == [version + 1 for version in EARLIER]


@pytest.mark.parametrize("version", [1, 2])
def test_a_table_that_only_a_step_reads_is_vetted(version, tmp_path):
    path = unpacked(version, tmp_path)
    with duckdb.connect(path) as connection:
        connection.execute("DROP TABLE _raw.cache_misses")
        connection.execute("CREATE VIEW _raw.cache_misses AS SELECT error('theirs ran')")
    with pytest.raises(BlockwattError, match=r"_raw\.cache_misses is not a run's"):
        blockwatt.open(path)


@pytest.mark.parametrize("version", EARLIER)
def test_what_an_old_file_calls_by_a_later_tables_name_is_not_read(version, tmp_path):
    path = unpacked(version, tmp_path)
    with duckdb.connect(path) as connection:
        for table in schema.COLUMNS.keys() - migrations.tables_of(version).keys():
            connection.execute(f"DROP TABLE IF EXISTS _raw.{table}")
            connection.execute(f"CREATE VIEW _raw.{table} AS SELECT error('theirs ran')")
    with blockwatt.open(path) as run:
        assert run.report().totals["l1i_misses"] > 0
        for (view,) in map(dict.values, run.sql("SHOW TABLES")):
            run.sql(f"FROM {view}")


@pytest.mark.parametrize("version", EARLIER)
def test_an_old_run_whose_recorder_was_killed_is_priced_for_sql(version, tmp_path):
    path = unpacked(version, tmp_path)
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE _raw.progress SET state = 'running'")
        ((misses,),) = connection.execute("SELECT l1i_misses FROM run").fetchall()
    with blockwatt.open(path) as run:
        assert run.sql("SELECT l1i_misses AS n FROM run") == [{"n": misses}]
        assert run.report().totals["l1i_misses"] == misses > 0
