"""Tables, JSON and CSV."""

import csv
import io
import json

from blockwatt.cli.printer import print_result

HOSTILE = ["\x1b[2J\x9b", '=1+"2",3', " @x", "two\nlines", "\r=1", "[bold]"]


def test_json_keeps_every_value_and_is_strict(capsys):
    rows = [[text, 2**64 - 1, float("nan")] for text in HOSTILE]
    print_result("json", ["a", "a", "a_1"], rows, {"joules": float("inf")}, ["note"])
    text = capsys.readouterr().out
    assert text.isascii() and "\x1b" not in text
    assert json.loads(text) == {
        "totals": {"joules": None},
        "rows": [{"a": text, "a_2": 2**64 - 1, "a_1": None} for text in HOSTILE],
        "notes": ["note"],
    }


def test_json_with_no_rows_has_all_three_parts(capsys):
    print_result("json", ["a"], [])
    assert json.loads(capsys.readouterr().out) == {"totals": {}, "rows": [], "notes": []}


def test_csv_holds_no_formula_or_escape_and_numbers_stay_numbers(capsys):
    print_result("csv", ["=name", "n"], [[text, -0.1] for text in HOSTILE], notes=["a note"])
    out, err = capsys.readouterr()
    header, *rows = csv.reader(io.StringIO(out))
    assert header == ["'=name", "n"]
    shown = ["\\x1b[2J\\x9b", '\'=1+"2",3', "' @x", "two\nlines", "\\r=1", "[bold]"]
    assert rows == [[text, "-0.1"] for text in shown]
    assert err == "blockwatt: note: a note\n"


def test_a_table_lines_up_and_shows_control_characters(capsys):
    rows = [["日本", 5, None], ["a\x1b\n", 12345678.9, 16]]
    print_result("table", ["name", "cycles", "pc"], rows, {"cycles": 0.5}, formats={"pc": hex})
    assert capsys.readouterr().out.splitlines() == [
        "name       cycles    pc",
        "日本            5",
        "a\\x1b\\n  12345679  0x10",
        "",
        "cycles  0.5",
    ]
