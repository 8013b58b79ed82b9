"""A real program's own functions on x86-64, against Callgrind."""

import platform
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import build, record, tool

from blockwatt.analysis.reports.functions import FUNCTIONS, neighbours

SOURCE = Path(__file__).with_name("guests") / "database.c"
LIBRARIES = [Path(f"/usr/lib/x86_64-linux-gnu/lib{name}.a") for name in ("sqlite3", "z")]
FLAGS = "--compress-strings=no --compress-pos=no --separate-recs=1 --skip-plt=no"


def callgrind(program, folder):
    """The output, and for the program's own code: instructions by function, calls by pair."""
    command = [tool("valgrind"), "-q", "--tool=callgrind", *FLAGS.split()]
    output = subprocess.check_output([*command, f"--callgrind-out-file={folder}/out", program])
    instructions, calls, now = Counter(), Counter(), {}
    lines = iter((folder / "out").read_text().splitlines())
    for line in lines:
        key, is_setting, value = line.partition("=")
        if key == "calls":
            next(lines)
            if now.pop("cob", now["ob"]) == now["ob"] == str(program):
                calls[now["fn"], now["cfn"]] += int(value.split()[0])
        elif is_setting:
            now[key] = value
        elif line[:1].isdigit() and now["ob"] == str(program):
            instructions[now["fn"]] += int(line.split()[1])
    return output, instructions, calls


def test_instructions_and_calls_agree_with_callgrind(tmp_path, analyse):
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 host")
    program = build(SOURCE, "x86_64", ("-O2", *map(tool, map(str, LIBRARIES)), "-lm")).resolve()
    output, instructions, calls = callgrind(program, tmp_path)
    run = record(tmp_path / "run.duckdb", [program])
    assert (run.status, run.stdout) == (0, output)

    opened = analyse(run.path, device="atom-bonnell")
    graph = opened.graph
    rows = [row for row in opened.answer(FUNCTIONS).rows if row.image == str(program)]
    # Callgrind knows no function without a size, such as those of the C runtime, and no stubs.
    own = {row.name for row in rows} & set(instructions)
    ours, our_calls = Counter(), Counter()
    for row in rows:
        ours[row.name] += row.cost.instructions
        for callee in neighbours(graph, row.function_id).callees:
            if callee.image == row.image and {row.name, callee.name} <= own:
                our_calls[row.name, callee.name] += callee.calls
    assert len(own) > 600
    assert sum(ours[name] for name in own) > 0.99 * ours.total()
    assert {name: ours[name] for name in own} == {name: instructions[name] for name in own}
    # A jump back to a function's own first instruction is a loop to us, and a call to Callgrind.
    listing = subprocess.check_output([tool("objdump"), "-d", program], text=True)
    for name, body in re.findall(r"<(\S+)>:\n(.*?)\n\n", listing, re.DOTALL):
        if name in re.findall(r"\tj\w+ +\w+ <(\S+)>", body):
            assert our_calls.pop((name, name), 0) <= calls.pop((name, name), 0)
    assert len(our_calls) > 1500
    assert our_calls == Counter({pair: n for pair, n in calls.items() if set(pair) <= own})
