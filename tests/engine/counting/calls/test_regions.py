"""Tracing that starts and stops inside the guest, and spans."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ISAS, REPOSITORY, blockwatt, build
from support.alone import emulate
from support.call_tree import CallTree

from blockwatt.engine import layouts, protocol
from blockwatt.engine.options import SpanRule

HEADER = REPOSITORY / "src/blockwatt/include/blockwatt.h"


def guest(isa):
    source = Path(__file__).parent / "guests/regions.c"
    return build(source, isa, ["-O2", "-static", f"-I{HEADER.parent}"])


def spans_with_leaf_calls(run, program):
    """Each span's name, and how often `leaf` ran in it."""
    names = CallTree(run, program).names
    entry = min((b for b in run.blocks if names[b.block_id] == "leaf"), key=lambda b: b.pc)
    spans = {span.span_id: span for span in run.of(protocol.Span)}

    def calls_in(span):
        parts = [
            c for c in run.of(protocol.Counts) if span.first_epoch <= c.epoch <= span.last_epoch
        ]
        rows = np.frombuffer(b"".join(part.rows for part in parts), layouts.COUNT_ROW)
        return rows["count"][rows["block_id"] == entry.block_id].sum()

    return [(span.name, calls_in(span)) for span in spans.values()]


@pytest.mark.parametrize("isa", ISAS)
def test_a_guest_switches_tracing_in_mid_call_and_names_regions(isa):
    program = guest(isa)
    run = emulate([program, "marks"], calls=True, tracing=False)
    tree = CallTree(run, program)
    paths = tree.paths_to("leaf")
    assert paths == {
        ("main", "outer", "inner", "leaf"): 1,
        ("main", "outer", "leaf"): 1,
        ("main", "work", "leaf"): 3,
    }
    assert spans_with_leaf_calls(run, program) == [("whole", 3), ("part", 1), ("part", 2)]


def test_the_header_does_nothing_on_real_hardware():
    assert subprocess.run([guest("x86_64"), "marks"], check=False).returncode == 0
    assert blockwatt("--header").stdout == HEADER.read_bytes()


@pytest.mark.parametrize("isa", ISAS)
def test_tracing_goes_from_one_function_to_another(isa):
    program = guest(isa)
    whole = emulate([program])
    run = emulate(
        [program], calls=True, tracing=False, trace_from=("work",), trace_until=("tear_down",)
    )
    tree = CallTree(run, program)
    assert tree.callers("leaf") == {"work": 6}
    assert tree.callers("work") == {"main": 3, "work": 3}
    assert {part.window for part in run.of(protocol.Counts)} == {None, 1, 2, 3}
    assert run.of(protocol.Status)[-1].instructions == whole.of(protocol.Status)[-1].instructions


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("calls", [True, False])
def test_spans_cover_a_call_or_reach_to_another_function(isa, calls):
    program = guest(isa)
    rules = SpanRule("w", "work"), SpanRule("s", "set_up", "tear_down"), SpanRule("x", "absent")
    run = emulate([program], calls=calls, spans=rules)
    expected = [("s", 2), ("w", 1), ("s", 3), ("w", 2), ("s", 4), ("w", 3)]
    assert spans_with_leaf_calls(run, program) == expected
    assert run.notes == ["no image that ran has a function called absent"]


def test_deep_recursion_adds_no_contexts():
    program = guest("aarch64")
    shallow, deep = (CallTree(emulate([program, n], calls=True), program) for n in (10, 200_000))
    assert deep.callers("descend") == {"main": 1, "descend": 200_000}
    assert len(deep.paths) == len(shallow.paths)
