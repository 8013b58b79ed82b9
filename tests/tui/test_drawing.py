import math
import re
import subprocess
import sys

import pytest

from blockwatt.analysis.table.model import COUNT, NAME, Field, by_place
from blockwatt.tui.widgets import plot, terminal, text
from blockwatt.tui.widgets.looks import Looks, detect
from blockwatt.tui.widgets.table import TableBox


def test_the_cursor_stays_on_its_row_as_rows_overtake_each_other():
    table = TableBox("Rows", by_place(["name", "count"], COUNT), lambda row: row[0], sort="count")
    table.set_rows([("a", 3), ("b", 2), ("c", 1)])
    table.move(1)
    table.set_rows([("a", 3), ("b", 2), ("c", 9), ("d", 8)])
    assert (table.current, table.cursor) == (("b", 2), 3)


@pytest.mark.parametrize(
    ("width", "titles"),
    [(70, "Name Kept Next First"), (45, "Name Kept Next"), (36, "Name Kept"), (20, "Name Kept")],
)
def test_columns_give_way_by_priority_before_the_name_is_crowded(width, titles):
    priorities = {"kept": 0, "next": 1, "first": 2, "never": None}
    figures = [Field(name, COUNT, priority=n, of=len) for name, n in priorities.items()]
    table = TableBox("Rows", [*figures, Field("name", NAME, of=str)], str)
    table.set_rows(["x" * 40])
    assert "".join(part.text for part in table.draw(width, 5)[1]).split() == titles.split()


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (b"\x1b[1;32mok\x1b[m\r", "ok"),
        (b"abc\b \bd", "abd"),
        (b"a long line\r\x1b[Kshort", "short"),
        (b"$ lx\x1b[1Ds\x1b[J\x1b[6n", "$ ls"),
        (b"\x1b]52;c;QQ==\x07a\tb", "a       b"),
        (b"\x1b\x9b\xc2\x9b\xe2\x80\xae", r"\x1b\x9b\x9b\u202e"),
        ("größe 表".encode(), "größe 表"),
    ],
)
def test_output_settles_into_inert_text(written, shown):
    assert terminal.settled(written) == shown


def test_wide_characters_are_cut_by_cells():
    assert text.fit("表表表", 4) == "表 …"


def test_a_long_symbol_is_cut_before_its_offset():
    assert text.shortened("<busybox>+0xaef7c", 14) == "<busy…+0xaef7c"
    assert text.shortened("main+0x4", 14) == "main+0x4"


def test_layers_are_stacked_to_an_eighth_of_a_cell():
    assert plot.pile([(1.5, 1), (0.75, 2)]) == [("█", 1, None), ("▄", 1, 2), ("▂", 2, None)]


@pytest.mark.parametrize("watts", [math.nan, math.inf, 0.0, -1.0])
def test_a_plot_of_unusable_figures_is_empty_and_does_not_abort(watts):
    stack = plot.Stack((plot.Layer("a", 1, (watts,) * 4),), 0, watts)
    lines = ["".join(part.text for part in line) for line in plot.plot(stack, 40, 8)]
    assert [line[8:-1].strip() for line in lines[1:6]] == [""] * 5


def test_layers_differ_by_their_characters_where_colours_cannot_be_had():
    stack = plot.Stack((plot.Layer("a", 1, (1.0,)), plot.Layer("b", 2, (3.0,))), 0, 1)
    lines = ["".join(part.text for part in line) for line in plot.plot(stack, 40, 11, True)]
    assert "".join(line[20] for line in lines[1:9]) == "======##"


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, Looks()),
        ({"LANG": "de_DE.UTF-8", "COLORFGBG": "15;0"}, Looks()),
        ({"LANG": "C"}, Looks(ascii=True)),
        ({"LANG": "en_US.utf8", "LC_ALL": "POSIX"}, Looks(ascii=True)),
        ({"LANG": "C", "LC_CTYPE": "UTF-8", "COLORFGBG": "0;default;15"}, Looks(light=True)),
    ],
)
def test_the_environment_tells_what_the_terminal_can_show(environment, expected):
    assert detect(environment) == expected


def test_a_copy_is_passed_through_gnu_screen_in_pieces():
    direct = terminal.clipboard_request("é" * 100, {})
    assert direct == "\x1b]52;c;" + "w6nDqcOp" * 33 + "w6k=\a"
    pieces = re.findall(r"\x1bP(.*?)\x1b\\", terminal.clipboard_request("é" * 100, {"STY": "1"}))
    assert ("".join(pieces), len(pieces)) == (direct, 4)


def test_the_first_frame_waits_for_no_slow_import():
    code = """if True:
        import sys
        from blockwatt.tui.shell.launch import BlockwattApp
        BlockwattApp(None)
        print(*{"numpy", "duckdb", "plotext"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
