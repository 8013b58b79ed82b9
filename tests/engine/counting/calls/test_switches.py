"""The expected paths are read off guests/switches.cc and guests/goroutines.go."""

from pathlib import Path
from struct import iter_unpack

import pytest
from support import ISAS, build
from support.alone import emulate
from support.call_tree import CallTree
from support.compile import build_go

from blockwatt.engine import protocol
from blockwatt.engine.options import SpanRule

GUESTS = Path(__file__).parent / "guests"
CALLS = {
    "main/in_main": 10,
    "main/consumer/in_consumer": 12,
    "producer/in_producer": 10,
    "producer/in_caught": 2,
    "left/in_left": 4000,
    "right/in_right": 4000,
    "main/jumps/call_on/called/in_called": 1,
    "jumper/in_jumper": 4,
    "carved/in_carved": 4,
    "copied_a/in_copied_a": 4,
    "copied_b/in_copied_b": 4,
    "moved/in_moved": 3,
    "traveller/journey/in_travel": 3,
    "main/travels/in_child": 1,
    "preempted/in_preempted": 3,
    "main/large/in_large": 5,
}
GO_CALLS = {
    "main.left/main.inLeft": 20,
    "main.right/main.inRight": 20,
    "main.spin/main.inSpin": 1,
    "main.recovers/main.inRecovered": 1,
}


def switches(isa, level="-O2"):
    flags = [level, "-no-pie", "-pthread", "-std=c++20", "-U_FORTIFY_SOURCE", "-w"]
    return build(GUESTS / "switches.cc", isa, flags)


def calls_like(tree, expected):
    return {
        "/".join(path): count
        for name in expected
        for path, count in tree.paths_to(name.rpartition("/")[2]).items()
    }


@pytest.mark.parametrize("isa", ISAS)
def test_calls_follow_switches_of_stack(isa):
    program = switches(isa, "-O0" if isa == "aarch64" else "-O2")
    run = emulate([program], calls=True, time_slice=997)
    assert run.status == 0, run.explain()
    tree = CallTree(run, program)
    assert calls_like(tree, CALLS) == CALLS
    assert sum(tree.callers("left").values()) == 2000
    [(path, count)] = tree.paths_to("in_stackless").items()
    assert (path[:2], count) == (("main", "stackless"), 3)


def test_a_span_lasts_through_switches():
    program = switches("x86_64")
    rules = tuple(SpanRule(name, name) for name in ("producer", "journey", "jumper"))
    run = emulate([program], calls=True, spans=rules)
    names = CallTree(run, program).names
    spans = {span.span_id: span for span in run.of(protocol.Span)}.values()
    first_blocks = {}
    for block in sorted(run.blocks, key=lambda block: block.pc):
        first_blocks.setdefault(names[block.block_id], block.block_id)

    def calls_within(span, function):
        counts = run.of(protocol.Counts)
        rows = b"".join(c.rows for c in counts if span.first_epoch <= c.epoch <= span.last_epoch)
        return sum(n for _, at, n in iter_unpack("<IIq", rows) if at == first_blocks[function])

    marks = "in_producer", "in_travel", "in_jumper", "in_main"
    found = [(s.name, s.whole_process, *(calls_within(s, mark) for mark in marks)) for s in spans]
    assert found == [
        ("producer", False, 5, 0, 0, 0),
        ("producer", False, 5, 0, 0, 0),
        # It never returns, and so lasts as long as its thread.
        ("jumper", False, 0, 3, 4, 8),
        # It ends in another thread. The child's call lies in these epochs too.
        ("journey", True, 0, 3, 0, 0),
    ]


@pytest.mark.parametrize("isa", ["x86_64", "aarch64"])
def test_calls_follow_goroutines(isa):
    program = build_go(GUESTS / "goroutines.go", isa)
    run = emulate([program], calls=True, cpus=2)
    assert run.status == 0, run.explain()
    tree = CallTree(run, program)
    assert calls_like(tree, GO_CALLS) == GO_CALLS
    # The runtime did what the guest is meant to make it do.
    assert tree.callers("runtime.asyncPreempt")["main.spin"]
    assert tree.callers("runtime.copystack")["runtime.shrinkstack"] >= 40
