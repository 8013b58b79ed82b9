"""Loops of a few rounds, and x86's `rep`, on the small core of `support.toy_core`."""

import numpy as np
import pytest
from support.toy_core import IN_ORDER, OUT_OF_ORDER, core_cycles, facts_of, price_run

from blockwatt.costs.devices import edits
from blockwatt.costs.models.facts import Edges

ENTRIES = 1000


def nest(blocks, rounds, mode="a64"):
    """The second of three blocks goes round so often, each time that the first enters it."""
    counts = ENTRIES * np.array([1, rounds - 1, 1, 1])
    edges = Edges(np.array([0, 1, 1, 2]), np.array([1, 1, 2, 0]), counts)
    return facts_of(blocks, [ENTRIES, ENTRIES * rounds, ENTRIES], mode, edges=edges)


def an_entry(device, facts):
    return core_cycles(device, facts) @ facts.counts / ENTRIES


def products(start, rounds):
    """Each round multiplies the last one's result: 5 cycles later, or else 2 after another."""
    return nest([start, "mul w0, w0, w1; cbnz x5, #0x1004", "b #0x1000"], rounds)


def test_out_of_order_one_entry_of_a_short_loop_overlaps_the_next():
    assert an_entry(OUT_OF_ORDER, products("mov w0, w2", 3)) == pytest.approx(3 * 2, rel=0.05)


def test_a_long_loop_goes_at_its_steady_pace():
    assert an_entry(OUT_OF_ORDER, products("mov w0, w2", 5000)) == pytest.approx(25_000, rel=0.01)


@pytest.mark.parametrize("rounds", [2, 3, 40, 300])
@pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER], ids=["in order", "out of order"])
def test_a_loop_waits_for_what_starts_it(device, rounds):
    assert an_entry(device, products("ldr w0, [x0]", rounds)) == pytest.approx(3 + 5 * rounds, 0.01)


def test_a_short_loop_pays_for_its_last_result():
    # The three loads start a cycle apart. The last takes 3, and the multiplication 5.
    blocks = ["mov w4, #3", "ldr w0, [x9, x1]; cbnz x5, #0x1004", "mul w1, w0, w0; b #0x1000"]
    assert an_entry(OUT_OF_ORDER, nest(blocks, 3)) == pytest.approx(2 + 3 + 5)


STRINGS = ["move_bytes=8", "store_bytes=16", "compare_cycles=3", "scan_cycles=2", "start_cycles=30"]
FAST = edits.apply_settings(IN_ORDER, [f"strings.{figure}" for figure in STRINGS])
NO_START = edits.apply_settings(FAST, ["strings.start_cycles=0"])


def repeated(text, elements, before="mov ecx, edx"):
    facts = nest([before, text, "jmp 0x1000"], elements, "x86_64")
    if before.endswith(text):
        # The block that runs the first element ends where the instruction does.
        facts.pcs[0] = facts.pcs[1] + facts.sizes[1] - facts.sizes[0]
    return facts


@pytest.mark.parametrize(
    ("text", "cycles"),
    [
        ("rep movsb byte ptr [rdi], byte ptr [rsi]", 1 / 8),
        ("rep movsq qword ptr [rdi], qword ptr [rsi]", 1),
        ("rep stosd dword ptr [rdi], eax", 1 / 4),
        ("repe cmpsb byte ptr [rsi], byte ptr [rdi]", 3),
        ("repne scasw ax, word ptr [rdi]", 2),
    ],
)
@pytest.mark.parametrize("falls_in", [False, True], ids=["jumped to", "run into"])
def test_a_rep_instruction_has_a_start_and_a_rate(text, cycles, falls_in):
    before = f"mov ecx, edx; {text}" if falls_in else "mov ecx, edx"
    facts = repeated(text, 400, before)
    assert core_cycles(NO_START, facts)[1] == pytest.approx(cycles)
    assert an_entry(FAST, facts) - an_entry(NO_START, facts) == pytest.approx(30)


def test_bytes_that_move_together_take_the_energy_of_one_move():
    def joules(text, elements):
        terms = price_run(FAST, "pipeline", repeated(text, elements)).mean.energy_parts
        return [1e12 * elements * terms[name][1] for name in ("instructions", "l1")]

    # Each move is two accesses of 20 pJ.
    by_word = joules("rep movsq qword ptr [rdi], qword ptr [rsi]", 100)
    assert joules("rep movsb byte ptr [rdi], byte ptr [rsi]", 800) == pytest.approx(by_word)
    assert by_word[1] == pytest.approx(100 * 2 * 20)
