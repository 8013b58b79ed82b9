"""`blockwatt report` and `blockwatt devices`, as they are typed."""

import csv
import io
import json

import pytest
from pytest import approx
from support import known_run
from support.known_run import costs_of, expected, figures, only
from support.runs import write_run

from blockwatt.analysis.session.session import Session
from blockwatt.cli import report as verb
from blockwatt.cli.main import main
from blockwatt.engine import protocol as ev


@pytest.fixture
def say(capsys):
    def run(*words, status=0):
        found = main(list(map(str, words)))
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


def test_json_has_totals_rows_and_notes_for_the_options_given(say, original_run):
    options = "--by thread --pid 20 --window 1 --device cortex-a8 --model flat --set flat.cpi=2"
    found = json.loads(say("report", original_run, *options.split(), "--format", "json").out)
    a8 = figures("cortex-a8")
    a8["flat"]["cpi"] = 2
    assert list(found) == ["totals", "rows", "notes"]
    assert costs_of(found["totals"]) == approx(expected(a8, "flat", where=only(pid=20, window=1)))
    assert [(row["name"], row["cycles"]) for row in found["rows"]] == [
        ("worker", 24000),
        ("helper", 1800),
    ]


def test_csv_holds_the_rows_alone(say, original_run):
    printed = say("report", original_run, "--by", "block", "--top", 2, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(printed.out)))
    assert [(row["name"], row["count"]) for row in rows] == [("inner", "4300"), ("outer", "1050")]
    assert "2 of 6 rows" in printed.err


def test_the_table_has_units_and_a_total(say, original_run):
    lines = say("report", original_run, "--model", "flat").out.splitlines()
    # 21,677 instructions at 2.17 cycles, 1 GHz and 1.31 W.
    assert lines[1].startswith("cortex-a9 at 1 GHz, flat model")
    assert " ".join(lines[-1].split()) == "62.2 µJ 47.0 µs 47.0 k 21.7 k total"
    assert " ".join(lines[-2].split()).endswith(" 10 1 running shell -c 'work hard'")


@pytest.mark.parametrize("by", verb.KINDS)
def test_long_and_hostile_names_stay_text_within_80_columns(say, tmp_path, monkeypatch, by):
    name = "\x1b[2J[bold]" + "long::" * 40
    events = [ev.Image(0, name, None) if e == known_run.CAST[5] else e for e in known_run.EVENTS]
    events += [
        ev.Process(20, 10, (name,), "running", 0),
        ev.Thread(21, 20, name),
        ev.JitSymbols(1, [(0x9000, 8, name)]),
    ]
    monkeypatch.setenv("COLUMNS", "80")
    printed = say("report", write_run(tmp_path / "r.duckdb", events), "--by", by).out
    assert "\x1b" not in printed
    assert max(map(len, printed.splitlines())) <= 80


def test_report_and_sql_follow_the_edits_beside_a_run(say, run_path):
    with Session(run_path) as session:
        session.set_device("cortex-a8")
    for words in (["report", run_path], ["sql", run_path, "SELECT device FROM run"]):
        printed = say(*words)
        assert "cortex-a8" in printed.out
        assert "run.device.toml" in printed.err


def test_a_missing_pid_is_one_line_and_status_2(say, original_run):
    printed = say("report", original_run, "--pid", 7, status=2)
    assert printed == ("", "blockwatt: the run has no PID 7; it has 10 (shell), 20 (worker)\n")


def test_devices_are_listed_with_their_isas(say):
    rows = {row["name"]: row for row in json.loads(say("devices", "--format", "json").out)["rows"]}
    assert rows["cortex-a8"]["frequency_hz"] == 600e6
    assert rows["cortex-a53"]["isas"] == ["arm", "aarch64"]
    assert rows["cortex-a53"]["default_for"] == ["aarch64"]
    assert all(name in say("devices").out for name in rows)


def test_a_device_is_shown_with_its_sources(say):
    text = " ".join(say("devices", "cortex-a8").out.split())
    assert "flat.cpi 3.36 measured [1]" in text
    assert "memory.static_power_w 109.613 mW" in text
    assert "[1] Blem, Menon and Sankaralingam" in text


def test_a_device_printed_as_toml_prices_like_the_bundled_one(say, original_run, tmp_path):
    mine = tmp_path / "mine.toml"
    mine.write_text(say("devices", "cortex-a8", "--format", "toml").out)
    found = json.loads(say("report", original_run, "--device", mine, "--format", "json").out)
    assert costs_of(found["totals"]) == approx(expected(figures("cortex-a8")))
