"""Threads of a sampled run, of which the samples saw more or less."""

import numpy as np
from pytest import approx

from blockwatt.engine.pricing.sampling import Evening
from blockwatt.engine.store.read.simulation import Executions

#: Three threads run two blocks a million times each. Only the first block touches memory.
ROWS = Executions(np.repeat([0, 1, 2], 2), np.tile([0, 1], 3), np.full(6, 10**6), *np.ones((2, 3)))


def evened(seen, counted, sampled=(True, True, True)):
    accesses = np.repeat(seen, 2) * np.tile([10**6, 0], 3)
    evening, counts = Evening(ROWS, accesses, np.array(sampled)), np.repeat(counted, 2) * 1.0
    counts[evening.places] = evening.evened(counts[evening.places])
    return counts.tolist()


def test_equal_threads_get_equal_counts_however_they_were_sampled():
    assert evened([2.25, 0.75, 0], [900, 300, 0]) == approx([400] * 6)


def test_threads_that_were_seen_alike_keep_their_own_counts():
    assert evened([1, 1, 1], [900, 300, 0]) == approx([900, 900, 300, 300, 0, 0])


def test_a_thread_that_was_simulated_in_full_keeps_its_counts():
    found = evened([1, 3, 0], [50, 900, 0], sampled=(False, True, True))
    assert found == approx([50, 50, 450, 450, 450, 450])
