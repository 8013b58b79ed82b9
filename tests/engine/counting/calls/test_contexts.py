"""The tree of contexts. The expected counts are read off guests/paths.c."""

from collections import Counter
from pathlib import Path

from support import build
from support.alone import emulate
from support.call_tree import CallTree


def test_a_full_tree_still_takes_in_the_paths_that_run_long():
    program = build(Path(__file__).parent / "guests/paths.c", "x86_64", ["-O1", "-no-pie"])
    run = emulate([program], calls=True, max_contexts=2000)
    assert "contexts is full at 2,000" in run.explain()
    tree = CallTree(run, program)
    assert len(tree.paths) < 2100
    assert [sum(tree.callers(name).values()) for name in ("a0", "inner")] == [2048, 10_000]
    executions = Counter()
    for _, context, block, count in tree.counts:
        if tree.names[block] == "inner":
            executions[tree.paths[context][-4:]] += count
    assert executions["main", "outer", "middle", "inner"] > 0.9 * executions.total()
