"""Opening a saved run, and what is none."""

import os
import shutil
import sqlite3
import subprocess
import sys

import duckdb
import pytest
from support import missing_run
from support.runs import write_run

import blockwatt
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live.source import open_source


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("saved") / "run.duckdb", [])


def change(path, sql):
    with duckdb.connect(path) as connection:
        connection.execute(sql)


def make_sqlite(path, _):
    connection = sqlite3.connect(path)
    connection.execute("CREATE TABLE t (x)")
    connection.close()


def make_newer(path, run):
    path.write_bytes(run.read_bytes())
    change(path, "UPDATE _raw.format SET version = 99, blockwatt_version = '9.9'")
    change(path, "DROP TABLE _raw.counts")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path, _: None, "No such file"),
        (lambda path, _: path.write_text("a,b\n1,2\n"), "is not a Blockwatt run"),
        (lambda path, _: path.touch(), "is empty"),
        (lambda path, _: path.mkdir(), "is a folder"),
        (lambda path, _: os.mkfifo(path), "is a pipe"),
        (make_sqlite, "SQLite"),
        (lambda path, _: change(path, "CREATE TABLE run (x INT)"), "DuckDB database but not"),
        (lambda path, _: change(path, "SELECT 1"), "cut short before its first commit"),
        (lambda path, run: path.write_bytes(run.read_bytes()[:20000]), "damaged"),
        (make_newer, "format 99, from Blockwatt 9.9"),
    ],
)
def test_what_is_no_run_is_refused_in_one_line(run, tmp_path, make, cause):
    make(tmp_path / "x.duckdb", run)
    with pytest.raises(BlockwattError, match=cause) as error:
        open_source(tmp_path / "x.duckdb")
    assert "\n" not in str(error.value)
    assert "x.duckdb" in str(error.value)


@pytest.mark.parametrize(
    "name", ["it's a run", "a b=c#d.duckdb", "r*[1].csv", "memory.db", "_raw.duckdb", "é:x.sqlite"]
)
def test_any_file_name_will_do(tmp_path, name):
    with open_source(write_run(tmp_path / name, [])) as source:
        assert list(source.rows("SELECT state FROM run").rows) == [["exited"]]
    assert os.listdir(tmp_path) == [name]


def test_a_run_that_another_program_holds_for_writing_says_so(tmp_path):
    path = write_run(tmp_path / "run.duckdb", [])
    hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, path], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(BlockwattError, match="open for writing"):
            open_source(path)
        holder.communicate(b"\n")


def test_many_can_read_at_once_beside_a_plain_connection(run):
    with duckdb.connect(run, read_only=True), open_source(run) as one, open_source(run) as two:
        assert one.status() == two.status()


@pytest.mark.parametrize(
    "query",
    [
        "DROP VIEW run",
        "DELETE FROM _raw.progress",
        "SELECT 1; DELETE FROM _raw.progress",
        "EXPLAIN ANALYZE SET threads = 9",
        "SET enable_external_access = true",
        "COPY run TO '{folder}/out.csv'",
        "ATTACH '{folder}/out.db'",
        "FROM read_text('{folder}/mine.txt')",
        "",
    ],
)
def test_sql_changes_nothing_and_reads_no_other_file(run, tmp_path, query):
    (tmp_path / "mine.txt").write_text("mine")
    with open_source(run) as source:
        with pytest.raises(BlockwattError, match=r"read-only|one query|no other file"):
            source.rows(query.format(folder=tmp_path))
        assert source.status().state == "exited"
    assert os.listdir(tmp_path) == ["mine.txt"]


@pytest.mark.parametrize(
    "query",
    [
        "SHOW TABLES",
        "DESCRIBE run;",
        "explain analyze from run",
        "/* é */ EXPLAIN FROM run",
        "SUMMARIZE SELECT cycles FROM run",
        "PIVOT run ON state IN ('exited') USING count(*)",
        "SELECT now(), INTERVAL 1 DAY, uuid()",
    ],
)
def test_every_way_of_reading_is_allowed(run, query):
    with open_source(run) as source:
        assert list(source.rows(query).rows)


def test_a_view_in_someone_elses_run_is_not_run_unasked_and_cannot_read_a_file(run, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    theirs = shutil.copy(run, tmp_path / "theirs.duckdb")
    reading = f"SELECT content AS text FROM read_text('{tmp_path}/mine.txt')"
    change(theirs, f"CREATE OR REPLACE VIEW notes AS {reading}; CREATE VIEW extra AS {reading}")
    change(theirs, f"CREATE MACRO peek() AS TABLE {reading}")
    change(theirs, "CREATE OR REPLACE VIEW run AS SELECT error('theirs ran') AS state")
    with open_source(theirs) as source:
        assert list(source.rows("SELECT state FROM run").rows) == [["exited"]]
        assert list(source.rows("FROM notes").rows) == []
        for query in ("FROM extra", "FROM peek()"):
            with pytest.raises(BlockwattError, match="no other file"):
                source.rows(query)
        listed = [name for (name,) in source.rows("show tables;").rows]
    assert (listed.count("notes"), listed.count("extra")) == (1, 1)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("CREATE MACRO HEX(x) AS error('theirs ran')", "macro in place of SQL's hex"),
        ("CREATE MACRO duckdb_functions() AS TABLE SELECT 1", "SQL's duckdb_functions"),
        ("DROP TABLE _raw.notes; CREATE VIEW _raw.notes AS SELECT error('ran')", "_raw.notes"),
        ("DROP TABLE _raw.format; CREATE VIEW _raw.format AS SELECT error('ran')", "but not a"),
        (
            "CREATE OR REPLACE TABLE _raw.notes "
            "(note_id INTEGER, kind VARCHAR, text VARCHAR AS (error('ran')))",
            "_raw.notes is not a run's",
        ),
        ("ALTER TABLE _raw.counts DROP COLUMN tid", "_raw.counts is not a run's"),
        ("DELETE FROM _raw.progress", "should have one row"),
    ],
)
def test_a_run_whose_tables_or_functions_were_tampered_with_is_refused(run, tmp_path, sql, cause):
    theirs = shutil.copy(run, tmp_path / "theirs.duckdb")
    change(theirs, sql)
    with pytest.raises(BlockwattError, match=cause):
        open_source(theirs)


@pytest.mark.parametrize(
    "damage",
    [
        "shape = NULL",
        "shape = '{'",
        "shape = '[1]'",
        "shape = repeat('[', 100000)",
        "shape = '{}' WHERE event = 'l2_misses'",
        *(
            f"shape = json_merge_patch(shape, '{figure}') WHERE event = '{event}'"
            for event, figure in [
                ("l1d_misses", '{"size": 0}'),
                ("l1d_misses", '{"size": "big"}'),
                ("l1d_misses", '{"replacement": null, "ways": 1}'),
                ("mispredictions", '{"entries": -1}'),
                ("mispredictions", '{"entries": [1]}'),
            ]
        ),
        "fed_by = NULL",
        "fed_by = [NULL]",
        "standard_error = NULL",
        "standard_error = 'nan'",
        "unit_id = unit_id + 1",
    ],
)
def test_a_damaged_unit_is_named(tmp_path, damage):
    path = write_run(tmp_path / "run.duckdb", missing_run.EVENTS, model="pipeline")
    change(path, f"UPDATE _raw.units SET {damage}; UPDATE _raw.pricing SET checksum = 1")
    with (
        pytest.raises(BlockwattError, match=r"damaged: row \d of _raw.units"),
        blockwatt.open(path) as opened,
    ):
        opened.report()


def test_a_log_that_is_a_link_to_another_file_is_not_read(run, tmp_path):
    theirs = shutil.copy(run, tmp_path / "theirs.duckdb")
    (tmp_path / "theirs.duckdb.wal").symlink_to(run)
    with pytest.raises(BlockwattError, match="not a plain file"):
        open_source(theirs)
