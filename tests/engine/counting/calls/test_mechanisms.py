"""The expected counts are read off guests/mechanisms.cc."""

from collections import Counter
from pathlib import Path

import pytest
from support import ISAS, build
from support.alone import emulate
from support.call_tree import CallTree

SOURCE = Path(__file__).parent / "guests/mechanisms.cc"
LIBC = "libc.so.6"
#: fib(15) makes 2 x fib(16) - 1 calls.
FIB_CALLS = 2 * 987 - 1
CALLERS = {
    "tail_a": {"main": 3},
    "tail_b": {"tail_a": 3},
    "tail_c": {"tail_b": 3, "tail_indirect": 4},
    "fib": {"main": 1, "fib": FIB_CALLS - 1},
    "conditional": {"main": 3},
    "early_return": {"main": 4},
    "dispatch": {"main": 8},
    "compare": {LIBC: 2},
    "dive": {"main": 3, "dive": 12},
    "thrower": {"guarded": 3},
    "on_segv": {"toucher": 3},
    "toucher": {"main": 3},
    "in_child": {"forker": 2},
    "in_thread": {LIBC: 2},
    "leaf": {
        "tail_c": 7,
        "even": 2,
        "conditional": 15,
        "guarded": 3,
        "on_usr1": 4,
        "toucher": 3,
        "in_child": 2,
        "in_thread": 2,
    },
}
ROUNDS = 3 + 4 + 5 + 6 + 1 + 2 + 3 + 4 + 8 + 2 + 3 + 3 + 4 + 2 + 3 + 2 + 2


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize(("level", "time_slice"), [("-O0", 10**6), ("-O2", 10**6), ("-O2", 997)])
def test_calls_are_exact(isa, level, time_slice):
    program = build(SOURCE, isa, [level, "-no-pie", "-pthread", "-Wl,-z,lazy"])
    run = emulate([program], calls=True, time_slice=time_slice)
    assert run.status == 0, run.explain()
    tree = CallTree(run, program)

    assert {function: tree.callers(function) for function in CALLERS} == CALLERS
    # i386 makes its system calls from a function of the loader.
    interrupted = "ld-linux.so.2" if isa == "i386" else LIBC
    assert (tree.callers("on_usr1"), tree.callers("on_usr2")) == (
        {interrupted: 4},
        {interrupted: 2},
    )
    assert tree.paths_to("settled") == {("main", "settled"): ROUNDS}
    assert tree.paths_to("in_child") == {("main", "forker", "in_child"): 2}
    assert tree.paths_to("leaf")["main", "tail_a", "tail_b", "tail_c", "leaf"] == 3
    assert sum(tree.callers("even").values()) == 1002
    assert tree.callers("odd")["even"] == 1000
    # Through the PLT, the first time by way of the resolver.
    assert tree.calls["tail_library", LIBC] == 5

    by_block = Counter()
    for tid, _, block_id, count in tree.counts:
        by_block[tid, block_id] += count
    assert +by_block == +run.counts
