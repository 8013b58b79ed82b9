"""Finds the loops that begin with a test that changes nothing. One that fails is no iteration."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.loops.functions import Control
from blockwatt.analysis.loops.nesting import Nest
from blockwatt.analysis.loops.nodes import Ending, Nodes, Texts
from blockwatt.analysis.loops.registers import effect_of
from blockwatt.base.arrays import Ints
from blockwatt.engine.store.read.shapes import NONE

_STACK_POINTER = "sp"


class Conditions(NamedTuple):
    """By loop, the node whose branch decides whether it goes on."""

    node: Ints
    #: Where that test comes first, the node with which the body begins; otherwise NONE.
    body: Ints


class _Test(NamedTuple):
    leads_to: int
    rows: list[int]
    #: If the test calls, some rows of the body. A register that they write may hold the result.
    body: list[int]


def conditions_of(nodes: Nodes, control: Control, nest: Nest, texts: Texts) -> Conditions:
    found = Conditions(nest.head.copy(), np.full(len(nest.head), NONE))
    latches = nest.latches(control)
    firsts, targets = control.successors()
    ending, of_node = control.ending.tolist(), nest.of_node.tolist()
    tests = {}
    for loop, (head, end) in enumerate(zip(nest.head.tolist(), nest.end.tolist(), strict=True)):

        def staying(node: int, within: range = range(loop, end)) -> list[int]:
            return [n for n in targets[firsts[node] : firsts[node + 1]] if of_node[n] in within]

        # One that jumps forwards to the head only skips a part of the body that never ran.
        deciding = [
            latch
            for latch in latches[loop]
            if ending[latch] == Ending.CONDITIONAL and len(staying(latch)) < 2 and head <= latch + 1
        ]
        if deciding or nest.dispatches[loop]:
            found.node[loop] = max(deciding, default=head)
            continue
        path = [head]
        while ending[path[-1]] != Ending.CONDITIONAL and path[-1] not in latches[loop]:
            if len(onward := staying(path[-1])) != 1:
                break
            path += onward
        found.node[loop] = path[-1]
        is_test = ending[path[-1]] == Ending.CONDITIONAL and path[-1] not in latches[loop]
        if is_test and len(onward := staying(path[-1])) == 1:
            calls = any(ending[node] == Ending.CALL for node in path)
            body = {*onward, *latches[loop]} if calls else ()
            rows = ([row for node in part for row in nodes.work_of(node)] for part in (path, body))
            tests[loop] = _Test(onward[0], *rows)

    text = texts([row for test in tests.values() for row in test.rows + test.body])
    for loop, test in tests.items():
        effect = effect_of(nodes.code, text, test.rows)
        ignored = {*effect_of(nodes.code, text, test.body).origins, _STACK_POINTER}
        if not effect.stores and effect.advanced <= ignored:
            found.body[loop] = test.leads_to
    return found
