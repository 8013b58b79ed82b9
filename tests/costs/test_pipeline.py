"""The pipeline model on small cores of its own, where each figure can be worked out on paper."""

import random
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pytest
from support.toy_core import (
    IN_ORDER,
    MODES,
    OUT_OF_ORDER,
    TOY,
    assemble,
    core_cycles,
    facts_of,
    loop,
    price_run,
)

from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import bundled_devices
from blockwatt.costs.devices.device_file import from_toml
from blockwatt.costs.isa.decode import decode
from blockwatt.costs.models.facts import Edges, UnitFacts
from blockwatt.costs.models.pipeline import traces
from blockwatt.costs.models.pipeline.flow import Block, flow_of
from blockwatt.costs.models.registry import MODELS


def once(priced):
    """By form, for one execution of each block."""
    counts = np.ones(priced.mix.block_count)
    return priced.form_charges(counts, priced.met(counts))


@pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER], ids=["in order", "out of order"])
@pytest.mark.parametrize(
    ("mode", "body", "cycles"),
    [
        # Width: four instructions, two at a time.
        ("a64", "add x0, x0, #1; add x1, x1, #1; add x2, x2, #1", 2),
        # A port: three loads through one.
        ("a64", "ldr x0, [x9]; ldr x1, [x9, #8]; ldr x2, [x9, #16]", 3),
        ("a64", "mul w0, w8, w9; mul w1, w8, w9", 4),
        # Latency carried round the loop, and through a register's other name.
        ("a64", "ldr x0, [x0]", 3),
        ("a64", "mul w0, w0, w1; add x0, x0, #1", 6),
        # An accumulator is needed late, so the multiplier's interval is the limit.
        ("a64", "madd w0, w1, w2, w0", 2),
        # Through memory: a load, an add, and a store that takes 2 to forward.
        ("a64", "ldr x0, [sp, #8]; add x0, x0, #1; str x0, [sp, #8]", 6),
        ("x86_64", "add qword ptr [rdi], 1", 6),
        ("x86_64", "imul eax, ebx; add al, 1", 6),
        # Zeroing breaks the chain.
        ("x86_64", "imul eax, ebx; xor ecx, ecx; mov eax, ecx", 2),
        # A conditional move keeps the old value, so it waits for it.
        ("a32", "mul r0, r0, r1; moveq r0, r2", 6),
    ],
)
def test_a_loop_takes_as_long_as_its_tightest_limit(device, mode, body, cycles):
    assert loop(device, body, mode) == pytest.approx(cycles)


def test_only_an_out_of_order_core_overlaps_one_round_with_the_next():
    body = "ldr x0, [x9]; mul w1, w0, w0; str w1, [x8]"
    assert loop(IN_ORDER, body) == 3 + 5 + 1
    assert loop(OUT_OF_ORDER, body) == 2


def test_a_small_window_limits_the_overlap():
    small = edits.apply_settings(IN_ORDER, ["pipeline.window=4"])
    assert loop(small, "ldr x0, [x9]; mul w1, w0, w0; str w1, [x8]") == pytest.approx(5.5, abs=2.5)


def test_a_moving_pointer_carries_nothing_through_memory():
    body = "ldr x0, [x1]; add x0, x0, #1; str x0, [x1]; add x1, x1, #8"
    assert loop(OUT_OF_ORDER, body) == pytest.approx(2.5)


def test_a_taken_branch_delays_fetch():
    slow = edits.apply_settings(
        IN_ORDER, ["pipeline.fetch_bytes=8", "pipeline.taken branch cycles=2"]
    )
    assert loop(slow, "add x0, x0, #1") == 1 + 2


#: Three rounds in four go 0, 1, 2 and multiply twice; the fourth skips block 1.
DIAMOND = ["mul w0, w0, w1; cbz x5, #0x100c", "mul w0, w0, w1", "add x2, x2, #1; b #0x1000"]


@pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER], ids=["in order", "out of order"])
@pytest.mark.parametrize("sampled_by", [None, 1, 0.25], ids=["static", "exact", "sampled"])
def test_a_dependency_is_carried_round_each_way_through_a_loop(device, sampled_by):
    edges = None
    if sampled_by:
        counts = np.array([3000, 1000, 3000, 4000]) * sampled_by
        edges = Edges(np.array([0, 0, 1, 2]), np.array([1, 2, 2, 0]), counts.astype(int))
    facts = facts_of(DIAMOND, [4000, 3000, 4000], edges=edges)
    assert core_cycles(device, facts) @ facts.counts == pytest.approx(7000 * 5)


def test_sampled_edges_are_fitted_to_the_exact_counts():
    # The sample saw the short way round as often as the long one.
    edges = Edges(np.array([0, 0, 1, 2]), np.array([1, 2, 2, 0]), np.array([50, 50, 70, 90]))
    counted = {"mispredictions": np.zeros(3)}
    unit = UnitFacts("mispredictions", IN_ORDER.geometry["mispredictions"], (), 1, lambda: counted)
    facts = facts_of(DIAMOND, [4000, 3000, 4000], edges=edges, units=[unit])
    flow = flow_of(facts, {n: Block("", (), 0, 0, 0, int(facts.counts[n])) for n in range(3)})
    assert flow[0] == pytest.approx({1: 3000, 2: 1000}, rel=0.01)


def test_edges_close_a_loop_that_an_indirect_branch_hides():
    blocks, counts = ["mul w0, w0, w1; br x3", "mul w0, w0, w1; br x4"], [1000, 1000]
    edges = Edges(np.array([0, 1]), np.array([1, 0]), np.array(counts))
    assert core_cycles(OUT_OF_ORDER, facts_of(blocks, counts, edges=edges)).sum() == 10
    assert core_cycles(OUT_OF_ORDER, facts_of(blocks, counts)).sum() < 10


def test_a_loop_runs_through_a_call_without_edges():
    blocks = ["bl #0x100c", "mul w0, w0, w1; b #0x1000", "mul w0, w0, w1; ret"]
    assert core_cycles(OUT_OF_ORDER, facts_of(blocks, [1000] * 3)).sum() == pytest.approx(10)


def test_a_mips_branch_is_found_before_its_delay_slot():
    facts = facts_of(["lw $v0, ($v0); bnez $a0, 0x1000; addiu $a0, $a0, -1"], [1000], "mips32")
    assert core_cycles(OUT_OF_ORDER, facts)[0] == 3


@pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER], ids=["in order", "out of order"])
def test_typed_cycles_replace_the_schedule_of_their_instructions(device):
    def cycles(device):
        facts = facts_of(["mul w0, w0, w1; mul w2, w2, w1; b #0x1000"], [1000])
        return once(price_run(device, "pipeline", facts)).total.cycles.tolist()

    branch, _ = own = cycles(device)
    assert sum(own) == pytest.approx(5)
    for typed in (0.001, 4, 1e9):
        assert cycles(edits.set_cycles(device, "multiply", typed)) == [branch, 2 * typed]
    assert cycles(edits.move_forms(device, ["mul (AArch64)"], "load")) == own


@pytest.mark.parametrize("device", bundled_devices(), ids=lambda device: device.name)
def test_typed_cycles_are_charged_even_where_nothing_waits_for_the_instruction(device):
    mode = MODES[device.isas[0]]
    text = {"thumb": "add r0, r1, r2", "mips32": "addu $v0, $a0, $a1", "x86": "add eax, ebx"}[mode]
    slow = edits.set_cycles(device, "integer", 20)
    assert price_run(slow, "pipeline", facts_of([text], [10], mode)).mean.blocks.cycles[0] == 20


def test_a_device_with_no_timings_adds_up_its_classes():
    priced = price_run(replace(IN_ORDER, timings={}), "pipeline", facts_of(DIAMOND, [4, 3, 4]))
    assert (priced.mean.cycle_parts["issue"] + priced.mean.cycle_parts["stalls"]).tolist() == [
        5,
        4,
        2,
    ]
    assert "no [timings]" in " ".join(priced.notes)


def test_cold_blocks_are_estimated_and_a_note_says_so(monkeypatch):
    monkeypatch.setattr(traces, "MAX_BLOCKS", 1)
    facts = facts_of(["ldr x0, [x0]; b #0x1000", "add x0, x0, #1; ret"], [900, 100])
    priced = price_run(IN_ORDER, "pipeline", facts)
    assert "The others, 10.0% of instructions" in " ".join(priced.notes)
    assert priced.mean.blocks.cycles[1] >= 1


def simulated(device=IN_ORDER, error=0.0):
    """A chase of 1,000 loads: 100 miss L1D, 40 of them in a stream, as do 20 stores; 10 miss L2."""

    def unit(event, fed_by, *counts, error=error):
        named = zip_longest(EVENTS_BY_NAME[event].counters, counts, fillvalue=0)
        counters = {name: np.array([count]) for name, count in named}
        return UnitFacts(event, device.geometry[event], fed_by, error, lambda: counters)

    units = [
        unit("l1i_misses", (), 5, 0, 0, 0),
        unit("l1d_misses", (), 120, 20, 40, 15),
        unit("l2_misses", (0, 1), 10, 0, 0, 2),
        unit("mispredictions", (), 30, error=0.0),
    ]
    more = {"units": units, "accesses": np.array([1000])}
    return facts_of(["ldr x0, [x0]; cbnz x0, #0x1000"], [1000], **more)


def totals(parts):
    return {name: 1000 * each[0] for name, each in parts.items()}


def test_cycles_and_joules_by_part():
    priced = price_run(OUT_OF_ORDER, "pipeline", simulated())
    # The stores drain behind the loads.
    misses = (5 + 100) * 20 + 10 * 100
    cycles = {"issue": 1000, "stalls": 2000, "misses": misses, "mispredictions": 30 * (10 + 1)}
    assert totals(priced.mean.cycle_parts) == pytest.approx(cycles)
    total = sum(cycles.values())
    joules = {
        "cycles": total * 100e-12,
        "static": total * 1e-9 * 0.1,
        "instructions": 3000 * 10e-12,
    }
    joules |= {"l1": 1000 * 20e-12, "l2": 140 * 300e-12, "l3": 0, "dram": 12 * 4e-9}
    assert totals(priced.mean.energy_parts) == pytest.approx(joules, rel=1e-9, abs=0)
    assert priced.notes == []


def test_prefetching_hides_misses_of_a_chase_and_overlap_does_not():
    device = edits.apply_settings(IN_ORDER, ["penalties.prefetched_share=1", "penalties.overlap=2"])
    misses = totals(price_run(device, "pipeline", simulated()).mean.cycle_parts)["misses"]
    assert misses == pytest.approx((5 + 60) * 20 + 10 * 100)


def test_memory_takes_as_long_at_any_clock_and_energy_follows_the_voltage():
    slow, fast = (
        price_run(edits.set_frequency(OUT_OF_ORDER, hz), "pipeline", simulated())
        for hz in (1e9, 2e9)
    )
    assert 1000 * fast.mean.blocks.seconds[0] == pytest.approx(5430 / 2e9 + 10 * 100e-9)
    ratios = {
        part: fast.mean.energy_parts[part][0] / each[0]
        for part, each in slow.mean.energy_parts.items()
        if each[0]
    }
    assert [ratios[part] for part in ("instructions", "l2", "dram")] == pytest.approx(
        [2.25, 2.25, 1]
    )


def test_a_class_s_power_scales_the_energy_of_its_instructions():
    device = from_toml(TOY.replace("load = { cycles = 2 }", "load = { cycles = 2, power_w = 3 }"))
    priced = price_run(device, "pipeline", simulated())
    assert priced.mean.energy_parts["instructions"][0] * 1e12 == pytest.approx((2 * 3 + 1) * 10)


def test_misses_go_to_loads_and_mispredictions_to_branches():
    device = OUT_OF_ORDER
    plain = ["penalties.l2_cycles=0", "penalties.memory_ns=0", "penalties.misprediction_cycles=0"]
    priced, base = (
        price_run(each, "pipeline", simulated())
        for each in (device, edits.apply_settings(device, plain))
    )
    rows = once(priced)
    assert rows.own.cycles.tolist() == pytest.approx(once(base).own.cycles.tolist())
    assert rows.penalty.cycles.tolist() == pytest.approx([0.33, 3.1])
    joules = rows.total.joules.sum()
    assert joules == pytest.approx(priced.mean.blocks.joules[0], rel=1e-9, abs=0)


def test_each_row_pays_for_its_own_events():
    priced = price_run(OUT_OF_ORDER, "pipeline", simulated())
    rows = priced.rows(
        np.array([0, 0]), np.array([500, 500]), {"mispredictions": np.array([30, 0])}
    )
    assert rows.blocks.cycles.tolist() == pytest.approx([3050 + 330, 3050])


def test_notes_say_what_is_nearest_or_assumed():
    def notes(device, facts):
        return price_run(device, "pipeline", facts).notes

    larger = edits.apply_settings(IN_ORDER, ["l1d.size=64K"])
    assert "L1D misses are those of the nearest" in notes(larger, simulated())[0]
    misses, mispredictions = notes(IN_ORDER, facts_of(DIAMOND, [4, 3, 4]))
    assert "are assumed to miss L1" in misses
    assert "mispredictions are assumed" in mispredictions


def test_without_an_l2_every_miss_goes_to_memory():
    priced = price_run(edits.apply_settings(IN_ORDER, ["l2.size=0"]), "pipeline", simulated())
    assert totals(priced.mean.cycle_parts)["misses"] == pytest.approx(105 * 100)


@pytest.mark.parametrize("model", MODELS)
def test_an_empty_run_has_no_prices(model):
    priced = price_run(IN_ORDER, model, assemble([], [], np.zeros(0, int)))
    assert len(priced.mean.blocks.cycles) == len(once(priced).own.joules) == 0


@pytest.mark.parametrize(("isa", "mode"), [*MODES.items(), ("arm", "a32")])
def test_any_bytes_get_a_positive_price_on_every_device(isa, mode):
    chance = random.Random(mode)
    blocks = [decode(mode, chance.randbytes(24), 0x1000) for _ in range(300)]
    forms = [one.form for block in blocks for one in block]
    lines = [[one.text for one in block] for block in blocks]
    facts = assemble(lines, forms, [chance.randrange(1, 1000) for _ in blocks])
    for device in bundled_devices(isa):
        priced = price_run(device, "pipeline", facts)
        assert (priced.mean.blocks.cycles > 0).all() and np.isfinite(
            priced.mean.blocks.joules
        ).all()
        assert all((part >= 0).all() for part in priced.mean.cycle_parts.values())
