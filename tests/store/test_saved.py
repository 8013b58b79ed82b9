"""Opening a saved run, and what is none."""

import os
import sqlite3
import subprocess
import sys

import duckdb
import pytest
from support.runs import write_run

from blockwatt.engine.live.source import open_source
from blockwatt.errors import BlockwattError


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
    change(path, "UPDATE _raw.format SET version = 2, blockwatt_version = '9.9'")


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
        (lambda path, run: path.write_bytes(run.read_bytes()[:20000]), "damaged"),
        (make_newer, "format 2, from Blockwatt 9.9"),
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


def test_a_view_in_someone_elses_run_cannot_read_a_file(run, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    (tmp_path / "theirs.duckdb").write_bytes(run.read_bytes())
    view = f"CREATE OR REPLACE VIEW notes AS FROM read_text('{tmp_path}/mine.txt')"
    change(tmp_path / "theirs.duckdb", view)
    source = open_source(tmp_path / "theirs.duckdb")
    with source, pytest.raises(BlockwattError, match="no other file"):
        source.rows("FROM notes")
