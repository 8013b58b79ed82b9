"""Runs that outlive a login: `record --detach`, `ps`, hang-ups and limits."""

import json
import os
import pty
import signal
import subprocess

import pytest
from support import BLOCKWATT, blockwatt, build

from blockwatt.analysis.session.session import Session
from blockwatt.cli.main import main
from blockwatt.engine.live.source import open_source

#: Copies its input, then prints for ever, and fails if a write does.
CHATTY = """
#include <stdio.h>
int main(void) {
    for (int c; (c = getchar()) != EOF;) putchar(c);
    for (;;) {
        for (volatile int i = 0; i < 100000; i++);
        if (puts("tick") < 0 || fflush(stdout)) return 9;
    }
}
"""


@pytest.fixture
def ps(capsys):
    def listed():
        assert main(["ps", "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)["rows"]

    return listed


def ask(path, query):
    with open_source(path) as source:
        return list(source.rows(query).rows)


def test_a_detached_run_keeps_its_files_is_listed_and_can_be_stopped(path, until, ps, capsys):
    log, guest = path.with_name("log"), build(CHATTY, "arm")
    command = [*BLOCKWATT, "record", "--detach", "-o", path, "--timeout", "5m", "--", guest]
    with log.open("wb") as file:
        # This would wait for ever if the run kept the pipe of standard error open.
        started = subprocess.run(command, input=b"piped\n", stdout=file, stderr=subprocess.PIPE)
    assert (started.returncode, f"blockwatt open {path}" in started.stderr.decode()) == (0, True)
    with open_source(path) as source:
        try:
            (row,) = until(lambda: [row for row in ps() if row["instructions"]])
            assert (row["run"], row["command"], row["tracing"]) == (str(path), str(guest), True)
            assert os.getsid(row["recorder_pid"]) != os.getsid(0)
            assert main(["ps"]) == 0
            assert f"{row['recorder_pid']}  running" in capsys.readouterr().out
        finally:
            source.control("stop")
    assert log.read_text().startswith("piped\ntick\n")
    assert ps() == []


def test_a_detached_run_that_cannot_start_says_why(path):
    result = blockwatt("record", "--detach", "-o", path, "--", path.with_name("none"))
    assert (result.returncode, result.stderr.count(b"\n")) == (125, 1)
    assert os.listdir(path.parent) == []


def test_a_closed_terminal_does_not_end_a_run(path, until):
    ours, theirs = pty.openpty()
    command = [*BLOCKWATT, "record", "-o", path, "--", build(CHATTY, "arm")]
    process = subprocess.Popen(command, preexec_fn=lambda: os.login_tty(theirs))
    try:
        os.close(theirs)
        os.write(ours, b"\4")
        until(lambda: b"tick" in os.read(ours, 4096))
        until(path.exists)
        os.close(ours)
        with open_source(path) as source:
            revision = source.status().revision
            until(lambda: source.status().revision > revision + 2 or not source.live)
            assert source.status().state == "running"
    finally:
        process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert ask(path, "SELECT state FROM run") == [["stopped"]]


def test_a_killed_recorder_keeps_its_edits_and_leaves_the_list(
    live, path, until, ps, runtime_folder
):
    process, source = live()
    until(lambda: source.status().instructions)
    assert [row["recorder_pid"] for row in ps()] == [process.pid]
    with Session(path) as session:
        session.set_model("category")
        session.set_category("multiply", "50")
        process.kill()
    process.wait()
    assert (ps(), os.listdir(runtime_folder)) == ([], [])
    with Session(path) as session:
        report = session.report("category")
        assert any("cut short" in note for note in report.notes)
        assert {r["name"]: r["cycles"] / r["instructions"] for r in report.rows}["multiply"] == 50
        assert session.sql("SELECT cycles FROM run").rows == ((report.totals["cycles"],),)


def test_the_time_limit_ends_a_run_in_order(scripted, path):
    result = scripted("start loop exit=0", "-o", path, "--timeout", "300ms")
    assert (result.returncode, "time limit of 0.3 s" in result.stderr) == (124, True)
    assert ask(path, "SELECT state, exit_status, kind FROM run, notes") == [["limit", 124, "limit"]]


def test_the_limit_of_instructions_ends_a_run_in_order(path):
    result = blockwatt("record", "-o", path, "--max-instructions", "3M", "--", build(CHATTY, "arm"))
    ((state, instructions),) = ask(path, "SELECT state, instructions FROM run")
    assert (result.returncode, state) == (124, "limit")
    assert 3_000_000 <= instructions < 3_001_000


@pytest.mark.parametrize("value", ["0", "-1", "soon", "1 week", "nan", "inf"])
def test_a_wrong_time_limit_is_refused(capsys, value):
    assert main(["record", f"--timeout={value}", "--", "guest"]) == 125
    assert "write it like 90, 2.5s" in capsys.readouterr().err


def test_a_runtime_folder_that_cannot_be_used_is_named(scripted, path, monkeypatch):
    monkeypatch.setenv("BLOCKWATT_RUNTIME_DIR", str(path.parent / "missing"))
    result = scripted("start exit=0", "-o", path)
    assert (result.returncode, "BLOCKWATT_RUNTIME_DIR" in result.stderr) == (125, True)
    assert os.listdir(path.parent) == []
