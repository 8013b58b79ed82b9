"""Ten million multiplies at 10 cycles and 2 W, on cortex-a72 at 1 GHz: 10^8 cycles and 0.2 J."""

import re
import shutil

import duckdb
import pytest
from support import FREESTANDING, build, record
from support.cli import blockwatt, blockwatt_json
from support.tui import viewing

SOURCE = """
    .globl _start
_start:
    ldr x2, =2500000
1:  mul w0, w0, w1
    add x3, x3, #1
    mul w4, w1, w1
    mul w5, w0, w1
    ldr x6, [sp]
    mul w7, w6, w1
    subs x2, x2, #1
    b.ne 1b
    mov x0, #0
    mov x8, #93
    svc #0
"""
TYPED = ["--set=categories.multiply.cycles=10", "--set=categories.multiply.power_w=2W"]
WANTED = {"instructions": 10**7, "cycles": 10**8, "joules": pytest.approx(0.2, rel=1e-12)}
QUERY = f"SELECT {', '.join(WANTED)} FROM categories WHERE cycles_typed"


def recorded(path, *options):
    program = build(SOURCE, "aarch64", FREESTANDING, name="muls.S")
    return record(path, [program], "--device=cortex-a72", *options).path


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("muls") / "run.duckdb")


def typed_rows(*arguments):
    rows = blockwatt_json("report", *arguments, "--by=category")["rows"]
    return [{key: row[key] for key in WANTED} for row in rows if row["cycles_typed"]]


async def test_typed_in_the_tui_it_shows_there_in_the_report_and_through_sql(stock, tmp_path):
    run = shutil.copy(stock, tmp_path)
    async with viewing(run) as user:
        await user.press("5", "enter", "c", "n", *"mine", "enter", "escape", "g")
        assert user.cursor.startswith("mine ~")
        await user.press("C", *"10", "enter", "P", *"2 W", "enter", "f", *"1 GHz", "enter")
        assert user.cursor.startswith("mine 10 2 W 1 100 M 200 mJ 10.0 M")
        assert "cortex-a72 (edited) 1 GHz" in user.lines[0]
        assert "misses" in user.row("On top:")
    assert typed_rows(run) == blockwatt_json("sql", run, QUERY)["rows"] == [WANTED]
    table = " ".join(blockwatt("report", run, "--by=category").stdout.decode().split())
    assert re.search("200 mJ (100 ms )?100 M 10.0 M 10 2 W mine", table)


def test_set_for_a_report_or_in_a_device_file(stock, tmp_path):
    mine = tmp_path / "mine.toml"
    mine.write_text('base = "cortex-a72"\ncategories.multiply = { cycles = 10, power_w = 2 }')
    for options in (TYPED, ["--device", mine]):
        assert typed_rows(stock, "--frequency=1GHz", *options) == [WANTED]


def test_set_for_the_recording_plain_duckdb_sees_it_too(tmp_path):
    run = recorded(tmp_path / "run.duckdb", "--frequency=1GHz", *TYPED)
    with duckdb.connect(run, read_only=True) as connection:
        assert connection.execute(QUERY).fetchall() == [tuple(WANTED.values())]
    assert typed_rows(run) == blockwatt_json("sql", run, QUERY)["rows"] == [WANTED]
