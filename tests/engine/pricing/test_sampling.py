"""Threads of a sampled run, of which the samples saw more or less."""

import numpy as np
from pytest import approx

from blockwatt.engine.pricing.sampling import Coverage
from blockwatt.engine.store.read.simulation import Executions

#: Three threads run two blocks a million times each. Only the first block touches memory.
ROWS = Executions(np.repeat([0, 1, 2], 2), np.tile([0, 1], 3), np.full(6, 10**6), *np.ones((2, 3)))


def evened(seen, counted):
    accesses = np.repeat(seen, 2) * np.tile([10**6, 0], 3)
    coverage = Coverage(ROWS, accesses, np.full(2, 3 * 10**6))
    return coverage.evened(np.repeat(counted, 2)).tolist()


def test_equal_threads_get_equal_counts_however_they_were_sampled():
    assert evened([2.25, 0.75, 0], [900, 300, 0]) == approx([400] * 6)


def test_threads_that_were_seen_alike_keep_their_own_counts():
    assert evened([1, 1, 1], [900, 300, 0]) == approx([900, 900, 300, 300, 0, 0])
