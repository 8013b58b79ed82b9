"""Tables, JSON and CSV."""

import csv
import io
import json
from dataclasses import replace

import pytest

from blockwatt.analysis.table.model import ADDRESS, COUNT, NAME, Field, Table, by_place
from blockwatt.cli.printer import print_table

HOSTILE = ["\x1b[2J\x9b", '=1+"2",3', " @x", "two\nlines", "\r=1", "[bold]"]


def test_json_keeps_every_value_and_is_strict(capsys):
    rows = [[text, 2**64 - 1, float("nan")] for text in HOSTILE]
    print_table(
        "json", Table(by_place(["a", "a", "a_1"]), rows, {"joules": float("inf")}, ["note"])
    )
    text = capsys.readouterr().out
    assert text.isascii() and "\x1b" not in text
    assert json.loads(text) == {
        "totals": {"joules": None},
        "rows": [{"a": text, "a_2": 2**64 - 1, "a_1": None} for text in HOSTILE],
        "notes": ["note"],
    }


def test_json_with_no_rows_has_all_three_parts(capsys):
    print_table("json", Table(by_place("a"), []))
    assert json.loads(capsys.readouterr().out) == {"totals": {}, "rows": [], "notes": []}


def test_csv_holds_no_formula_or_escape_and_numbers_stay_numbers(capsys):
    rows = [[text, -0.1] for text in HOSTILE]
    print_table("csv", Table(by_place(["=name", "n"]), rows, notes=["a note"]))
    out, err = capsys.readouterr()
    header, *rows = csv.reader(io.StringIO(out))
    assert header == ["'=name", "n"]
    shown = ["\\x1b[2J\\x9b", '\'=1+"2",3', "' @x", "two\nlines", "\\r=1", "[bold]"]
    assert rows == [[text, "-0.1"] for text in shown]
    assert err == "blockwatt: note: a note\n"


def test_a_table_lines_up_and_shows_control_characters(capsys):
    rows = [["日本", 5, None], ["a\x1b\n", 12345678.9, 16]]
    fields = [*by_place(["name", "cycles"]), Field("pc", ADDRESS, of=lambda row: row[2])]
    print_table("table", Table(fields, rows), {"cycles": "0.5"})
    assert capsys.readouterr().out.splitlines() == [
        "name       cycles    pc",
        "日本            5",
        "a\\x1b\\n  12345679  0x10",
        "              0.5",
    ]


@pytest.mark.parametrize(
    ("width", "lines"),
    [
        (60, ["   a     b     c  name", "1111  2222  3333  日本語の関数の名前+0x10"]),
        (36, ["   a     c  name", "1111  3333  日本語の関数の名前+0x10"]),
        (21, ["   a  name", "1111  日本語の …+0x10"]),
    ],
)
def test_columns_give_way_by_priority_before_a_name_is_cut(capsys, monkeypatch, width, lines):
    digits = replace(COUNT, show=str)
    fields = [
        Field(name, digits, priority=priority, of=lambda _, value=value: value)
        for name, priority, value in (("a", 0, 1111), ("b", 2, 2222), ("c", 1, 3333))
    ]
    fields += [Field("filed", COUNT, priority=None, of=len), Field("name", NAME, of=str)]
    monkeypatch.setenv("COLUMNS", str(width))
    print_table("table", Table(fields, ["日本語の関数の名前+0x10"]))
    assert capsys.readouterr().out.splitlines() == lines
