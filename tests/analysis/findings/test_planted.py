"""A program whose faults are in inlined functions and in calls of a stripped C library."""

import re
from pathlib import Path

from support import build, debian_root, record
from support.tui import viewing

SOURCE = Path(__file__).with_name("guests") / "logstat.c"


async def test_the_tui_leads_to_each_fault_by_name_and_line(tmp_path):
    program = build(SOURCE, "aarch64", ("-O2", "-g"))
    made = record(tmp_path / "run.duckdb", [program], "--sysroot", debian_root("aarch64"))
    marks = (re.search(r"fault: (\w+)", text) for text in SOURCE.read_text().splitlines())
    faults = {mark[1]: line for line, mark in enumerate(marks, 1) if mark}
    assert len(faults) == 4
    async with viewing(made.path) as user:
        for function, line in faults.items():
            await user.open("Findings")
            await user.press("/", *function, "enter")
            assert re.search(rf" {function} +logstat\.c:{line} ", user.text)
            await user.press("enter")
            assert re.search(rf"\n *{line} ", user.text)
            assert f"of {function}" in user.text
            await user.press("escape", "escape")
