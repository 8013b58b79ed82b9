"""What bounds planted loops, against hand calculation and llvm-mca."""

import re
from pathlib import Path

import pytest
from support.cli import blockwatt as command
from support.compile import FREESTANDING, build
from support.tui import viewing

import blockwatt
from blockwatt.base.errors import BlockwattError

SOURCE = Path(__file__).with_name("guests") / "kernels.c"
KERNELS = ("chain", "port", "width", "fetch", "memory", "mispredictions")
IN_ORDER, OUT_OF_ORDER = "cortex-a53", "cortex-a57"
#: The figures that the calculations below rest on. The width is 2 in order, and 3 out of order.
FIGURES = {
    "timings.float multiply.latency": 5,
    "pipeline.fetch_bytes": 32,
    "pipeline.taken_branch_cycles": 1,
    "pipeline.far_branch_cycles": 0,
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("bounds") / "run.duckdb"
    blockwatt.record([build(SOURCE, "aarch64", (*FREESTANDING, "-g"))], path).close()
    return path


@pytest.fixture(scope="module")
def run(path):
    with blockwatt.open(path) as run:
        yield run


def explain(run, kernel, device, by="loop"):
    report = run.report(by, explain=kernel, device=device, settings=FIGURES)
    return report, {limit["name"]: limit["cycles"] for limit in report.totals["limits"]}


@pytest.mark.parametrize(("device", "width"), [(IN_ORDER, 2), (OUT_OF_ORDER, 3)])
def test_each_kernel_is_bound_by_what_was_planted(run, device, width):
    rows = {
        row["function"]: row for row in run.report("loop", device=device, settings=FIGURES).rows
    }
    assert [rows[kernel]["bound"] for kernel in KERNELS] == list(KERNELS)
    # The cycles of the bound and of the next limit. A taken branch ends a fetch and loses a cycle.
    expected = {
        "chain": (4 * 5, 8 / width),
        "port": (8, 10 / width),
        "width": (18 / width, 4),
        "fetch": (5 * 2, 5),
    }
    for kernel, (cycles, following) in expected.items():
        row = rows[kernel]
        assert row["cycles_per_iteration"] == pytest.approx(cycles, 0.02), kernel
        assert row["gain_share"] == pytest.approx(1 - following / cycles, abs=0.01), kernel


@pytest.mark.parametrize(
    ("device", "theirs"), [(IN_ORDER, (4.0, 8.0, 9.0, 5.0)), (OUT_OF_ORDER, (2.7, 8.0, 6.0, 5.0))]
)
def test_ports_and_width_allow_what_llvm_mca_says(run, device, theirs):
    """Its "Block RThroughput" for the same instructions, in LLVM 14."""
    each = (explain(run, kernel, device)[1] for kernel in KERNELS[:4])
    ours = [max(limits["port"], limits["width"]) for limits in each]
    assert ours == pytest.approx(theirs, abs=0.05)


@pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER])
@pytest.mark.parametrize("by", ["loop", "block"])
def test_the_chain_is_marked(run, device, by):
    report, limits = explain(run, "chain", device, by)
    assert [row["instruction"][:4] for row in report.rows if row["in_chain"]] == ["fmul"] * 4
    assert limits["chain"] == pytest.approx(20, 0.01)


def test_the_gain_from_memory_is_what_free_misses_would_save(run):
    keys = ("l2_cycles", "memory_ns", "tlb_cycles", "walk_cycles")
    free = {f"penalties.{key}": 0 for key in keys}
    free |= {f"bandwidth.{key}": 0 for key in ("l2_bytes", "read", "write")}
    slow, fast = (
        next(r for r in run.report("loop", settings=each).rows if r["function"] == "memory")
        for each in ({}, free)
    )
    assert slow["gain_cycles"] == pytest.approx(slow["cycles"] - fast["cycles"], 0.01)


def test_the_command_prints_the_screen_of_a_line(path):
    line = next(n for n, text in enumerate(SOURCE.read_text().split("\n"), 1) if "(port," in text)
    text = command("report", path, "--explain", f"kernels.c:{line}").stdout.decode()
    assert "bound by port: at most 3 (37%) to gain." in text
    assert re.search(r"width +5.00 +10 instructions, 2 a cycle", text)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"by": "loop", "explain": "nothing"}, "no loop 'nothing' ran"),
        ({"by": "line", "explain": ""}, "only a loop or a block"),
        ({"by": "block", "explain": "", "model": "flat"}, "Only the pipeline model"),
    ],
)
def test_what_cannot_be_explained_says_why(run, options, reason):
    with pytest.raises(BlockwattError, match=reason):
        run.report(**options)


async def test_the_screen_is_one_key_from_loops_and_blocks(path):
    async with viewing(path) as user:
        await user.open("Loops")
        assert re.match(r"memory\S* kernels.c:\d+ 1 8192 .* memory", user.cursor)
        await user.press("enter")
        assert "an iteration, bound by memory" in user.text
        assert "◆ ldr x0, [x0]" in user.row("ldr")
        await user.press("2", "/", *"memory", "enter", "B")
        assert "a run, bound by memory" in user.text
        await user.press("B")
        assert "8,192 iterations" in user.text
