"""CSV as people save it gives the clean file's figures, or names the line and the cause."""

import contextlib
import csv
import io
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.phones import answer, complaint

from blockwatt.analysis.phone.activity.csv_log import parse_activity
from blockwatt.base.csv import Column, Sheet
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import decode

HEADER = ["test", "component", "start_s", "end_s", "frequency_mhz", "utilization"]
ROWS = st.tuples(
    st.sampled_from(["scroll", "café", "a, b; c", 'the "big" one', "#1", "1.5"]),
    st.sampled_from(["cpu", "gpu", "wifi"]),
    st.integers(0, 10**7).map(lambda n: n / 1000),
    st.integers(10**4, 10**5).map(float),
    st.integers(1, 30_000).map(lambda n: n / 10),
    st.integers(0, 1000).map(lambda n: n / 10),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    rows=st.lists(ROWS, min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    above=st.sampled_from([[], [["Test results, day 2"], []], [["sep=;"]], [["test"]]]),
    spell=st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]),
    blank=st.sampled_from([[], [[]], [[""] * 6]]),
    order=st.permutations(range(6)),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_way_of_saving_gives_the_same_rows(
    rows, delimiter, mark, newline, encoding, above, spell, blank, order, quoting
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerows([*above, [spell(HEADER[i]) for i in order]])
    for test, component, *numbers in rows:
        cells = [test, spell(component), *(str(n).replace(".", mark) for n in numbers)]
        writer.writerows([*blank, [cells[i] for i in order]])
    activity = parse_activity(decode(text.getvalue().encode(encoding), "a.csv"), "a.csv")
    found = activity.rows
    names = [activity.tests[code] for code in found.test]
    read = zip(
        names, found.start_s, found.end_s, found.frequency_mhz, found.utilization, strict=True
    )
    assert list(read) == [(row[0], *row[2:]) for row in rows]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*',,,\n";.-e \0#', "cpu", "wifi", "1", "50", "inf", "a,gpu,0,1,"]))
)
def test_any_text_is_refused_or_gives_sound_rows(pieces):
    with contextlib.suppress(BlockwattError):
        rows = parse_activity(",".join(HEADER) + "\n" + "".join(pieces), "a.csv").rows
        assert (rows.start_s <= rows.end_s).all() and not (rows.utilization > 100).any()


def numbers(*cells, delimiter=";"):
    text = "\n".join(f'x{delimiter}"{cell}"' for cell in ("n", *cells))
    return Sheet(text, "a.csv", {"n": Column(unit="%")}).numbers("n").tolist()


def test_grouped_digits_follow_the_tables_decimal_mark():
    assert numbers("1.234", "0,5", "1.234,5", "1 234", "1,234") == [1234, 0.5, 1234.5, 1234, 1.234]
    assert numbers("1,234", "0.5", "1,234,567", "1.234") == [1234, 0.5, 1234567, 1.234]
    assert numbers("1,234") == numbers("1.234", delimiter=",") == [1.234]
    assert numbers("50 %", "1E2", "+.5") == [50, 100, 0.5]
    assert all(map(math.isnan, numbers("", "n/a", "-")))


@pytest.mark.parametrize(
    ("cells", "delimiter"), [(["1,234"], ","), (["1.234"], ";"), (["0.5", "0,5", "1,234"], ";")]
)
def test_a_number_with_two_meanings_is_refused(cells, delimiter):
    with pytest.raises(BlockwattError, match=rf"line {len(cells) + 1}: .* 1\.234 or 1234"):
        numbers(*cells, delimiter=delimiter)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,cpu,0,1,600,101", "utilization is '101': expected 0 to 100"),
        ("a,cpu,0,1,600", "utilization is empty"),
        ("a,cpu,2,1,600,5", "end_s is '1': it is before start_s"),
        ("a,cpu,,1,600,5", "start_s is empty"),
        ("a,cpu,0,1e999,600,5", "end_s is '1e999': expected a number"),
        ("a,cpu,0,1_0,600,5", "end_s is '1_0': expected a number"),
        ("a,cpu,0,1,600000,5", "frequency_mhz is '600000': expected MHz"),
        ("a,blutooth,0,1", "component is 'blutooth': did you mean bluetooth?"),
        ("a,bluetooth,0,1,,,,scan", "state is 'scan': the states of bluetooth are"),
        ("a,cpu,0,1,600,5,big", "cluster is 'big'"),
        (",wifi,0,1", "test is empty"),
        ("a,gpu,0,5,1,5,600,5,,,,1", "12 cells under a header of 10"),
        ('"' + "a" * 200_000, "a quotation mark is not closed"),
    ],
    ids=lambda text: text[:24],
)
def test_a_wrong_row_is_named_by_its_line(arguments, row, cause):
    sound = ['"two\nlines",wifi,0,1', "", "# a remark", *["a,wifi,0,1,,,,,,"] * 700]
    assert f"activity.csv, line 706: {cause}" in complaint(*arguments(*sound, row))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,cpu,0,1,600,5", "has no header"),
        ("Title\ntest,component,start_s,utilization", "line 2: the header has no column end_s"),
        (",".join([*HEADER, "Test"]), "gives test twice"),
        (b"PK\x03\x04", "save a workbook as CSV"),
    ],
)
def test_a_wrong_file(arguments, save, content, cause):
    assert cause in complaint(*arguments(), "--activity", save("b.csv", content))


def test_a_file_over_the_limit_is_refused(arguments, save):
    with (path := save("b.csv", "")).open("wb") as file:
        file.truncate(1 << 40)
    assert "limit of 128 MiB" in complaint(*arguments(), "--activity", path)


def test_two_files_joined_by_cat_read_as_one():
    text = "\n".join([",".join(HEADER), "a,wifi,0,1,,"] * 2)
    assert parse_activity(text, "a.csv").rows.end_s.tolist() == [1, 1]


def test_a_test_is_the_same_in_any_case_and_however_its_accents_are_stored(arguments, save):
    more = save("b.csv", f"```\n{','.join(HEADER)}\nother,wifi,0,1\nCAFÉ,wifi,2,3\n```")
    words = arguments("café,wifi,0,1", "Cafe\N{COMBINING ACUTE ACCENT} ,wifi,1,2")
    rows = answer(*words, "--activity", more)["rows"]
    assert [(row["name"], row["seconds"]) for row in rows] == [("café", 3), ("other", 1)]


@pytest.mark.parametrize("sound_rows", [0, 299, 700])
@pytest.mark.parametrize(
    "rows",
    [
        ['a,wifi,0,1,,,"open', "a,wifi,1,2,,,"],
        ['a,wifi,0,1,,,"open', 'a,wifi,1,2,,,"closed"', "a,wifi,2,3,,,"],
        ['a,wifi,0,1,,,"open', 'a,wifi,1,2,,,7"', "a,wifi,2,3,,,"],
        ['"a,wifi,0,1,,,', 'b",wifi,1,2,,,'],
        ['# a remark,"open', "a,wifi,1,2,,,"],
        ['a,wifi,0,1,,"5'],
    ],
)
def test_an_open_quotation_takes_in_no_rows(rows, sound_rows):
    text = "\n".join([",".join([*HEADER, "remark"]), *["a,wifi,0,1,,,"] * sound_rows, *rows])
    with pytest.raises(BlockwattError, match=f"line {sound_rows + 2}: a quotation mark is not"):
        parse_activity(text, "a.csv")


def test_closed_quotations_may_span_lines_and_be_followed_by_spaces():
    rows = ['a,wifi,0,1,,,"first, then\n2 more, with ""quotes"""', '"a" ,wifi,1,2,,,a 7" screen']
    text = "\n".join([",".join([*HEADER, "remark"]), *rows])
    assert parse_activity(text, "a.csv").rows.end_s.tolist() == [1, 2]
