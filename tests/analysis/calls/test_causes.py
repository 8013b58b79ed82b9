"""A guest with planted faults: each lands on its line, and all the tables add up alike."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from pytest import approx
from support import build, cli, record
from support.tui import viewing

import blockwatt
from blockwatt.analysis.reports.blocks import BLOCKS, disassembly
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.events import EVENTS
from blockwatt.costs.models.causes import CAUSES

TEXT = (Path(__file__).with_name("guests") / "planted.c").read_text()
ROUNDS = 20_000
GUILTY = {
    found[1]: number
    for number, line in enumerate(TEXT.split("\n"), 1)
    if (found := re.search(r"guilty (\w+)", line))
}
MEMORY, CORE = {"miss", "tlb", "bandwidth"}, {"dependency", "port", "issue"}
PLANTED = {
    **dict.fromkeys(("gather", "busy", "chase", "alike", "scatter"), MEMORY),
    **dict.fromkeys(("quotient", "divide", "divider", "apart"), CORE),
    "tosses": {"misprediction"},
}
EVENT_NAMES = [event.name for event in EVENTS]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    @cache
    def run_of(isa):
        guest = build(TEXT, isa, ("-O2", "-g", "-static"))
        return record(tmp_path_factory.mktemp(isa) / "run.duckdb", [guest]).path

    return run_of


def lines_of(report, function):
    return {row["line"]: row for row in report.rows if row["function"] == function}


@pytest.mark.parametrize(
    ("isa", "devices"),
    [("aarch64", ["cortex-a53", "cortex-a76"]), ("x86_64", ["atom-bonnell", "atom-goldmont"])],
)
def test_the_guilty_line_has_four_fifths_of_its_functions_cycles(planted, isa, devices):
    with blockwatt.open(planted(isa)) as run:
        for device in devices:
            report = run.report("line", device=device)
            for function, causes in PLANTED.items():
                lines = lines_of(report, function)
                guilty, cycles = lines[GUILTY[function]], sum(r["cycles"] for r in lines.values())
                assert guilty["cycles"] >= 0.8 * cycles, (device, function)
                assert guilty["cause"] in causes, (device, function)


def test_each_instruction_has_its_own_misses(planted):
    with blockwatt.open(planted("aarch64")) as run:
        rows = run.report("pc").rows
    loads = [r for r in rows if r["function"] == "alike" and r["instruction"].startswith("ldr")]
    # One reads 16 lines, and the other all over 16 MB.
    near, far = sorted(loads, key=lambda row: row["line"])
    assert (near["count"], far["count"], far["line"]) == (ROUNDS, ROUNDS, GUILTY["alike"])
    assert far["l1d_misses"] == approx(ROUNDS, rel=0.05)
    assert near["l1d_misses"] < 0.1 * ROUNDS
    (branch,) = (r for r in rows if r["function"] == "toss" and r["mispredictions"] > 1000)
    assert branch["line"] == GUILTY["toss"]
    assert branch["mispredictions"] == approx(ROUNDS / 2, rel=0.1)
    assert re.fullmatch(r"toss\+0x\w+", branch["target"])
    assert int(branch["instruction"].rpartition("#")[2], 0) - branch["pc"] == int(
        branch["target"][5:], 0
    ) - int(branch["name"][5:], 0)


@pytest.mark.parametrize(
    "pricing",
    [
        {},
        {"device": "rk3588"},
        {"model": "flat"},
        {"model": "category"},
        {"settings": {"categories.load.cycles": 3, "categories.float divide.power_w": 2}},
    ],
    ids=str,
)
def test_instructions_and_lines_add_up_to_their_functions(planted, pricing):
    figures = ["instructions", "cycles", "seconds", "joules", *EVENT_NAMES]

    def sums(rows, name):
        found = Counter()
        for row in rows:
            found.update({(row[name], figure): row[figure] or 0 for figure in figures})
        return {key: value for key, value in found.items() if value}

    with blockwatt.open(planted("aarch64")) as run:
        functions = sums(run.report("function", **pricing).rows, "name")
        for by in ("line", "pc"):
            rows = run.report(by, **pricing).rows
            assert sums(rows, "function") == approx(functions, rel=1e-9, abs=0)
            for row in rows:
                by_cause = [row[f"{cause}_cycles"] for cause in CAUSES]
                assert min(by_cause) >= 0
                assert abs(sum(by_cause) - row["cycles"]) <= 1e-9 * row["cycles"]


def test_a_line_that_calls_has_its_callees_cost_and_a_page_fault_is_no_call(planted):
    with blockwatt.open(planted("aarch64")) as run:
        report = run.report("line")
        functions = {row["name"]: row for row in run.report("function").rows}
    calling = lines_of(report, "main")[TEXT[: TEXT.index("    divider();")].count("\n") + 1]
    called = functions["divider"]["inclusive_cycles"]
    assert calling["inclusive_cycles"] == approx(calling["cycles"] + called)
    assert functions["gather"]["inclusive_cycles"] > functions["gather"]["cycles"]
    assert {row["inclusive_cycles"] for row in lines_of(report, "gather").values()} == {None}


def test_a_blocks_disassembly_adds_up_with_what_it_waited_for(planted):
    with Viewer(planted("aarch64")) as viewer:
        blocks = viewer.answer(BLOCKS, text="apart").rows
        listings = [disassembly(viewer.question(), block.block_id) for block in blocks]
    for block, listing in zip(blocks, listings, strict=True):
        assert sum(row.cost.cycles for row in listing.instructions) == approx(block.cost.cycles)
    rows = [row for listing in listings for row in listing.instructions if row.elsewhere]
    assert max(rows, key=lambda row: row.cost.cycles).text.startswith("fdiv")


def test_callgrind_has_each_lines_own_misses(planted, tmp_path):
    cli.blockwatt("export", planted("aarch64"), "--format", "callgrind", "-o", tmp_path / "out")
    text = (tmp_path / "out").read_text()
    column = re.search(r"\nevents: (.*)", text)[1].split().index("D1m")
    guilty, innocent = (
        int(re.search(rf"\n{line} (.*)", text[text.index(") alike\n") :])[1].split()[column])
        for line in (GUILTY["alike"], GUILTY["alike"] - 1)
    )
    assert guilty == approx(ROUNDS, rel=0.05)
    assert innocent < 0.1 * ROUNDS


async def test_the_source_opens_on_the_guilty_line_and_says_why(planted):
    async with viewing(planted("aarch64")) as user:
        await user.press("3", "/", *"chase", "enter", "a")
        assert re.match(rf"{GUILTY['chase']} .* miss \(\S+ k\) +at = big\[at\];", user.cursor)
        assert re.search(r"\n>.* miss \(\S+ k\) +ldr ", user.text)
        assert re.search(r"\n miss \d\d%.* · misses: \S+ k L1D", user.text)
        await user.press("l", "/", *"b.ne", "enter")
        assert re.search(r"b.ne chase\+0x\w+$", user.cursor)
