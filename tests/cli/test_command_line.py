"""Verbs, flags and mistakes."""

import argparse
import importlib.metadata
import json
import subprocess

import pytest
from support import BLOCKWATT, blockwatt
from support.runs import write_run

from blockwatt.cli.main import VERBS, main
from blockwatt.cli.recording import add_recording_arguments, request_from


def request(*words):
    parser = argparse.ArgumentParser()
    add_recording_arguments(parser)
    return request_from(parser.parse_args(words))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("cli") / "run.duckdb", [])


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"blockwatt {importlib.metadata.version('blockwatt')}\n"


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help(verb, capsys):
    with pytest.raises(SystemExit) as end:
        main([verb, "--help"])
    assert end.value.code == 0
    assert f"usage: blockwatt {verb}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("recrod", 2, "did you mean 'record'"),
        ("ctl run.duckdb dance", 2, "trace-on"),
        ("ctl none.duckdb pause", 2, "No such file"),
        ("sql run.duckdb", 2, "QUERY"),
        ("record", 125, "name the program"),
        ("record --", 125, "name the program"),
        ("record --forc -- x", 125, "--forc"),
        ("record --cpus 0 -- x", 125, "--cpus"),
        ("record --cpus 1.5 -- x", 125, "--cpus"),
        ("record --clock-rate nan -- x", 125, "--clock-rate"),
        ("record --clock-rate 1e99 -- x", 125, "--clock-rate"),
        ("record --memory-limit 512 -- x", 125, "512M"),
        ("record --task-limit=-1 -- x", 125, "--task-limit"),
        ("record --time-slice 1,5M -- x", 125, "--time-slice"),
        ("record --env HOME -- x", 125, "NAME=VALUE"),
        ("record --sysroot /no/such -- x", 125, "no folder"),
        ("record --frequency fast -- x", 125, "1.2GHz"),
    ],
)
def test_a_mistake_gets_one_line(line, status, cause, capsys):
    assert main(line.split()) == status
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err


def test_the_guests_arguments_are_its_own():
    own = ("sh", "-o", "x", "--", "--help", "")
    assert request("--", *own).guest.argv == own
    assert request("--force", *own).guest.argv == own


def test_numbers_are_read_as_people_write_them():
    words = "--clock-rate=1.5GHz --memory-limit=1.5GiB --time-slice=10,000 --task-limit=1e3"
    guest = request(*words.split(), "x").guest
    assert (guest.clock_rate, guest.memory_limit_bytes) == (1_500_000_000, 3 << 29)
    assert (guest.time_slice, guest.task_limit) == (10_000, 1000)


def test_the_environment_is_inherited_only_on_request_and_env_wins(monkeypatch):
    monkeypatch.setenv("ONE", "shell")
    monkeypatch.setenv("TWO", "shell")
    assert request("--env", "ONE=a=b", "--env", "E=", "x").guest.env == {"ONE": "a=b", "E": ""}
    env = request("--env", "ONE=flag", "--inherit-env", "x").guest.env
    assert (env["ONE"], env["TWO"]) == ("flag", "shell")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_query_is_read_from_a_file_as_editors_save_it(run, encoding):
    query = "-- mine\r\n\r\nselect 'é' as a, sum(2) as n from RUN;\r\n".encode(encoding)
    result = blockwatt("sql", run, "-", "--format", "json", stdin=query)
    assert json.loads(result.stdout) == {"totals": {}, "rows": [{"a": "é", "n": 2}], "notes": []}


def test_a_reader_that_leaves_early_causes_no_traceback(run):
    command = [*BLOCKWATT, "sql", run, "FROM range(1000000000000)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"range"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
