"""Which instruction a toy core's cycles are charged to. Each figure can be worked out on paper."""

from itertools import zip_longest

import numpy as np
import pytest
from pytest import approx
from support.toy_core import IN_ORDER, OUT_OF_ORDER, facts_of, price_run

from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.costs.devices import edits
from blockwatt.costs.models.causes import NO_ROW, Sites, merged
from blockwatt.costs.models.facts import UnitFacts
from blockwatt.costs.models.model import Asked
from blockwatt.costs.models.pipeline.memory import sites
from blockwatt.costs.models.rates import mean_rates

ROUNDS = 1000
BOTH = pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER], ids=["in order", "out of order"])


def blamed(device, facts, counted=None, functions=None, model="pipeline"):
    """By instruction, its cycles in one round by cause. Every block must keep its cost."""
    priced, mix, counts = price_run(device, model, facts), facts.mix, facts.counts
    rows = np.arange(len(mix.block_index))
    at = sites.of(facts, mean_rates(device, facts)[0], counts, counted)
    functions = np.array(functions or [0] * len(counts))
    asked = Asked(counts, priced.met(counts), counts > 0, rows, functions, at)
    found = merged(priced.blamed(asked), mix.block_index)
    for each, whole in zip(found.prices, priced.mean.blocks, strict=True):
        assert np.bincount(found.block, each) == approx(whole * counts, rel=1e-9, abs=0)
    assert sum(found.causes.values()) == approx(found.prices.cycles)
    by_row = {cause: np.bincount(found.row, n) / ROUNDS for cause, n in found.causes.items()}
    return [
        {cause: round(n[row], 2) for cause, n in by_row.items() if n[row] > 0.005} for row in rows
    ]


def loop(device, *blocks, mode="a64", **more):
    """With no misses."""
    facts = facts_of(blocks, [ROUNDS] * len(blocks), mode, units=units(device, len(blocks)))
    return blamed(device, facts, **more)


def units(device, blocks=1, **totals):
    """Each total, with its details, is the first block's."""

    def unit(event, fed_by=()):
        named = zip_longest(EVENTS_BY_NAME[event].counters, totals.get(event, ()), fillvalue=0)
        counters = {name: np.array([count] + [0] * (blocks - 1)) for name, count in named}
        return UnitFacts(event, device.geometry[event], fed_by, 0, lambda: counters)

    return [
        unit("l1i_misses"),
        unit("l1d_misses"),
        unit("l2_misses", (0, 1)),
        unit("mispredictions"),
    ]


#: A multiplication whose result is waited for: 5 cycles, of which its slot is a half.
CHAINED = {"issue": 0.5, "dependency": 4.5}


@BOTH
def test_a_chain_has_all_the_cycles_and_work_beneath_it_none(device):
    body = "mul w0, w0, w1; ldr w2, [x9]; add w4, w4, #1; mul w0, w0, w1; add w3, w3, w2; b #0x1000"
    assert loop(device, body) == [CHAINED, {}, {}, CHAINED, {}, {}]


@BOTH
def test_an_instruction_of_several_steps_has_all_of_theirs(device):
    found = loop(device, "inc ecx; add rax, qword ptr [rax]; jmp 0x1000", mode="x86_64")
    assert [sum(each.values()) for each in found] == [0, 4, 0]


@BOTH
def test_a_busy_port_is_charged_to_those_that_hold_it(device):
    found = loop(device, "mul w0, w5, w1; add w4, w4, #1; mul w2, w5, w1; b #0x1000")
    held = {"issue": 0.5, "port": 1.5}
    assert found == [held, {}, held, {}]


@BOTH
def test_with_no_stall_each_instruction_has_its_slot(device):
    body = "add w0, w5, #1; add w1, w5, #1; add w2, w5, #1; b #0x1000"
    assert loop(device, body) == [{"issue": 0.5}] * 4


@BOTH
def test_a_taken_branch_has_the_cycles_that_fetch_loses_even_before_a_delay_slot(device):
    slow = edits.apply_settings(device, ["pipeline.taken_branch_cycles=3"])
    found = loop(slow, "addiu $v0, $v1, 1; b 0x1000; addiu $a0, $v1, 1", mode="mips32")
    assert found == [{}, {"fetch": 3}, {}]


@BOTH
def test_a_wait_in_another_block_goes_to_the_instruction_that_was_waited_for(device):
    blocks = "mul w0, w2, w1; b #0x1008", "add w4, w4, #1; b #0x1010", "add w2, w0, #1; b #0x1000"
    found = loop(device, *blocks)
    assert found == [CHAINED, {}, {}, {}, {"issue": 0.5, "dependency": 0.5}, {}]


def test_no_cycles_move_from_one_function_to_another():
    blocks = "mul w0, w2, w1; b #0x1008", "add w2, w0, #1; b #0x1000"
    own = price_run(IN_ORDER, "pipeline", facts_of(blocks, [ROUNDS] * 2)).mean.cycle_parts
    cycles = [sum(each.values()) for each in loop(IN_ORDER, *blocks, functions=[0, 1])]
    assert [sum(cycles[:2]), sum(cycles[2:])] == approx(own["issue"] + own["stalls"], abs=0.02)
    assert cycles[2] > 4


def missing(device, body, row, **totals):
    """The instruction at `row` has all the misses. None stands for a run that does not say."""
    facts = facts_of([body], [ROUNDS], units=units(device, **totals))
    counters = {name: each for unit in facts.units for name, each in unit.counters().items()}
    counted = None if row is None else Sites(np.array([0]), np.array([row]), counters)
    return blamed(device, facts, counted)


TWO_LOADS = (
    "ldr w2, [x8, x5]; add w3, w3, w2; ldr w2, [x9, x5]; add w3, w3, w2; add x5, x5, x6; b #0x1000"
)


@pytest.mark.parametrize("row", [0, 2])
def test_a_miss_is_charged_to_the_load_that_the_run_counted_it_for(row):
    found = missing(IN_ORDER, TWO_LOADS, row, l1d_misses=[ROUNDS], l2_misses=[ROUNDS // 2])
    assert [each.get("miss", 0) for each in found] == [(20 + 50) * (n == row) for n in range(6)]


def test_a_run_that_knows_only_the_block_has_the_likeliest_load():
    body = "ldr w2, [sp, #8]; ldr x0, [x0]; cbnz x0, #0x1000"
    stack, chase, _ = missing(IN_ORDER, body, None, l1d_misses=[ROUNDS])
    assert (stack.get("miss", 0), chase["miss"]) == approx((0, 20), abs=0.05)


def test_a_missed_fetch_falls_evenly_and_a_misprediction_on_the_branch():
    totals = {"l1i_misses": [300], "l2_misses": [60], "mispredictions": [500]}
    found = missing(IN_ORDER, TWO_LOADS, NO_ROW, **totals)
    assert [each["fetch"] for each in found] == [(0.3 * 20 + 0.06 * 100) / 6] * 6
    assert [each.get("misprediction", 0) for each in found] == [0, 0, 0, 0, 0, 5]


def test_work_that_is_done_during_a_miss_is_the_misses_time():
    body = "ldr x0, [x0]; mul w2, w2, w1; mul w2, w2, w1; cbnz x0, #0x1000"
    totals = {"l1d_misses": [ROUNDS], "l2_misses": [ROUNDS]}
    load, *rest = missing(OUT_OF_ORDER, body, 0, **totals)
    # A round takes 3 + 20 + 100 cycles. It would take 10 with no miss, 7 of them beyond the load's.
    assert load == {"miss": 113, "overlap": 7}
    assert sum(sum(each.values()) for each in rest) == approx(3)


@BOTH
def test_a_typed_instruction_has_its_typed_cycles_and_no_others(device):
    typed = edits.set_cycles(device, "multiply", 7)
    product, *rest = loop(typed, "mul w0, w0, w1; add w4, w4, #1; b #0x1000")
    assert product == {"typed": 7}
    assert all("typed" not in each for each in rest)


@pytest.mark.parametrize(("model", "cycles"), [("flat", [2, 2, 2]), ("category", [4, 2, 1])])
def test_under_a_fixed_model_each_instruction_costs_what_its_form_does(model, cycles):
    found = loop(IN_ORDER, "mul w0, w0, w1; ldr w2, [x9]; b #0x1000", model=model)
    assert found == [{"issue": each} for each in cycles]
