"""What misses cost on a small core, where each figure can be worked out on paper.

It is two wide and runs at 1 GHz. A load takes 3 cycles, L2 20 more, and memory 100 more again.
"""

import random

import numpy as np
import pytest
from support.toy_core import IN_ORDER, OUT_OF_ORDER, facts_of, price_run

from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.costs.devices import edits
from blockwatt.costs.models.facts import Edges, UnitFacts

ROUNDS = 10_000
BACK = {"a64": "b #0x1000", "a32": "b #0x1000", "x86_64": "jmp 0x1000", "mips32": "b 0x1000; nop"}
#: An address from registers alone, and a load from it.
SCATTERED = "eor x1, x1, x5; ldr x2, [x9, x1]"


def changed(device, *settings, overlap=8):
    return edits.apply_settings(device, [f"penalties.overlap={overlap}", *settings])


def to_memory(misses=1, **details):
    """Counters of lines that miss every cache."""
    each = {"": misses} | {f".{name}": count for name, count in details.items()}
    return {f"{c}_misses{name}": n for c in ("l1d", "l2", "l3") for name, n in each.items()}


def counted(device, met):
    def unit(event, shape):
        names = EVENTS_BY_NAME[event].counters
        counters = {name: np.array([ROUNDS * one.get(name, 0) for one in met]) for name in names}
        return UnitFacts(event, shape, (), 0.0, lambda: counters)

    return [unit(event, shape) for event, shape in device.geometry.items()]


def priced(device, body, *met, mode="a64"):
    """A loop of blocks that " | " separates. `met` are each block's counters, in one round."""
    blocks = f"{body}; {BACK[mode]}".split(" | ")
    units = counted(device, [*met, *[{}] * (len(blocks) - len(met))])
    facts = facts_of(blocks, [ROUNDS] * len(blocks), mode, units=units)
    return price_run(device, "pipeline", facts).mean


def waited(*arguments, **options):
    return priced(*arguments, **options).cycle_parts["misses"].sum()


def a_round(*arguments, **options):
    return priced(*arguments, **options).blocks.cycles.sum()


def filler(count):
    return "; ".join(f"add x{10 + n % 8}, x20, #1" for n in range(count))


CHASES = {
    "plain": ("a64", "ldr x0, [x0]"),
    "arithmetic": ("a64", "ldr w0, [x9, x0]; mul w0, w0, w3; and w0, w0, w4"),
    "blocks": ("a64", "ldr x1, [x0]; cbz x1, #0x2000 | mov x0, x1"),
    "a field first": ("a64", "ldr x1, [x0, #8]; cbz x1, #0x2000 | ldr x0, [x0]"),
    "a hotter block": ("a64", "ldr x1, [x0, #8]; cbz x1, #0x2000 | ldr x0, [x0]; mov x2, x3"),
    "a field after": ("a64", "ldr x1, [x0]; ldr x2, [x0, #8]; mov x0, x1"),
    "a constant": ("a64", "ldr x9, [x8]; ldr x0, [x9, x0]"),
    "the stack": ("a64", "ldr x0, [sp, #8]; ldr x0, [x0]; str x0, [sp, #8]"),
    "a cursor": ("a64", "ldr x0, [x8, #8]; ldr x0, [x0]; str x0, [x8, #8]"),
    "a saved register": ("a32", "ldr r4, [r4]; push {r4, r5}; mov r4, #0; pop {r4, r5}"),
    "x86": ("x86_64", "add rax, qword ptr [rdi + rax*8]"),
    "mips": ("mips32", "lw $v0, 4($v0)"),
}


@pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER], ids=["in order", "out of order"])
@pytest.mark.parametrize(("mode", "body"), CHASES.values(), ids=CHASES)
def test_a_chase_of_pointers_waits_for_each_miss(device, mode, body):
    assert waited(changed(device), body, to_memory(), mode=mode) == pytest.approx(120, rel=0.03)


@pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER], ids=["in order", "out of order"])
@pytest.mark.parametrize(("chains", "overlap", "turns"), [(2, 8, 1), (4, 8, 1), (4, 2, 2)])
def test_separate_chains_overlap_as_far_as_there_are_buffers(device, chains, overlap, turns):
    body = "; ".join(f"ldr x{n}, [x{n}]" for n in range(chains))
    cycles = waited(changed(device, overlap=overlap), body, to_memory(chains))
    assert cycles == pytest.approx(turns * 120, rel=0.03)


@pytest.mark.parametrize(("length", "overlap", "at_once"), [(4, 8, 8), (4, 99, 16), (32, 99, 2)])
def test_independent_misses_overlap_within_the_window(length, overlap, at_once):
    body, device = f"{SCATTERED}; {filler(length - 3)}", changed(OUT_OF_ORDER, overlap=overlap)
    assert a_round(device, body, to_memory()) == pytest.approx(120 / at_once)


def test_a_miss_that_needs_another_overlaps_only_with_other_rounds():
    body = f"{SCATTERED}; cbz x5, #0x2000 | ldr x3, [x2]; {filler(27)}"
    # Two rounds fit in the window, and each waits twice.
    cycles = a_round(changed(OUT_OF_ORDER), body, to_memory(), to_memory())
    assert cycles == pytest.approx(2 * 120 / 2, rel=0.05)


def test_only_a_core_that_runs_out_of_order_hides_a_hit_in_l2():
    body, met = f"{SCATTERED}; add x3, x3, x2; {filler(12)}", {"l1d_misses": 1}
    assert waited(changed(OUT_OF_ORDER), body, met) == 0
    assert waited(changed(IN_ORDER), body, met) == 20


def test_in_order_the_instructions_before_the_first_use_hide_a_little():
    body = f"{SCATTERED}; {filler(12)}; add x3, x3, x2"
    assert waited(changed(IN_ORDER), body, {"l1d_misses": 1}) == 20 - 12 / 2


def test_work_beside_a_chase_hides_no_more_than_its_own_length():
    # The 30 instructions take 15 cycles; the load then takes 23.
    cycles = a_round(changed(OUT_OF_ORDER), f"ldr x0, [x0]; {filler(28)}", {"l1d_misses": 1})
    assert cycles == pytest.approx(23)


@pytest.mark.parametrize(("tested", "cycles"), [("x2", 20), ("x5", 0)])
def test_a_miss_that_a_mispredicted_branch_waits_for_is_not_hidden(tested, cycles):
    body = f"{SCATTERED}; cbz {tested}, #0x2000 | {filler(12)}"
    assert waited(changed(OUT_OF_ORDER), body, {"l1d_misses": 1, "mispredictions": 1}) == cycles


@pytest.mark.parametrize(
    ("mode", "body"),
    [
        ("a64", "prfm pldl1keep, [x1, #0x100]; ldr x2, [x1], #0x40; add x3, x3, x2"),
        ("a32", "pld [r1, #0x100]; ldr r2, [r1], #0x40; add r3, r3, r2"),
        ("mips32", "pref 0, 0x100($a0); lw $v0, ($a0); addu $a0, $a0, $a1; addu $v1, $v1, $v0"),
        ("x86_64", "prefetcht0 byte ptr [rsi + 0x100]; add rax, qword ptr [rsi]; add rsi, 0x40"),
    ],
)
def test_prefetch_instructions_keep_four_lines_in_flight(mode, body):
    assert a_round(IN_ORDER, body, to_memory(), mode=mode) == pytest.approx(120 / 4)
    assert waited(IN_ORDER, body.partition("; ")[2], to_memory(), mode=mode) >= 119


def test_a_prefetch_does_not_help_a_chase():
    body = "ldr x0, [x0]; prfm pldl1keep, [x0]"
    assert a_round(changed(OUT_OF_ORDER), body, to_memory()) == pytest.approx(3 + 120)


LINE_IN = "; ".join(f"ldp x2, x3, [x1, #{n}]" for n in range(0, 64, 16)) + "; add x1, x1, #0x40"
LINE_OUT = "; ".join(f"stp x6, x7, [x0, #{n}]" for n in range(0, 64, 16)) + "; add x0, x0, #0x40"
#: A line takes 32 ns to read and 16 to write.
STREAMS = ("penalties.prefetched_share=1", "bandwidth.read=2 GB/s", "bandwidth.write=4 GB/s")
FILLED = to_memory(writes=1, whole_lines=1, write_backs=1)


@pytest.mark.parametrize("device", [IN_ORDER, OUT_OF_ORDER], ids=["in order", "out of order"])
@pytest.mark.parametrize(
    ("body", "met", "settings", "cycles", "moved"),
    [
        (LINE_IN, to_memory(streamed=1), [], 32, 64),
        (LINE_IN, to_memory(streamed=1), ["bandwidth.shared=1 GB/s"], 64, 64),
        (LINE_IN, to_memory(streamed=1), ["frequency=2 GHz"], 64, 64),
        (LINE_IN, to_memory(strided=1), ["penalties.strided_share=1"], 32, 64),
        (LINE_IN, {"l1d_misses": 1, "l1d_misses.streamed": 1}, ["bandwidth.l2_bytes=8"], 8, 0),
        (LINE_OUT, FILLED, [], 32 + 16, 128),
        (LINE_OUT, FILLED, ["l1d.write=streaming"], 16, 64),
    ],
)
def test_a_stream_goes_at_the_bandwidth(device, body, met, settings, cycles, moved):
    mean = priced(changed(device, *STREAMS, *settings), body, met)
    assert (mean.blocks.cycles[0], mean.memory_bytes[0]) == pytest.approx((cycles, moved))


def test_a_non_temporal_store_reads_nothing_on_any_core():
    body = "; ".join(f"movntdq xmmword ptr [rdi + {n}], xmm0" for n in range(0, 64, 16))
    cycles = a_round(changed(IN_ORDER, *STREAMS), f"{body}; add rdi, 64", FILLED, mode="x86_64")
    assert cycles == pytest.approx(16)


def test_work_hides_a_stream_but_not_one_that_comes_in_bursts():
    device = changed(OUT_OF_ORDER, *STREAMS)
    assert waited(device, f"{LINE_IN}; {filler(70)}", to_memory(streamed=1)) == 0
    # One line in a hundred is cold, and takes 32 cycles in place of 4.
    cycles = waited(device, LINE_IN, to_memory(0.01, streamed=0.01))
    assert cycles == pytest.approx(0.01 * (32 - 4), rel=0.2)


@pytest.mark.parametrize(("more", "cycles"), [(1, 120 / 2), (137, 70)])
def test_stores_drain_behind_the_work(more, cycles):
    body = f"eor x1, x1, x5; str x2, [x9, x1]; {filler(more)}"
    assert a_round(changed(IN_ORDER), body, to_memory(writes=1)) == pytest.approx(cycles)


TLBS = ("tlb.data_entries=32", "tlb.second_entries=512")
TLBS += ("penalties.tlb_cycles=5", "penalties.walk_cycles=40")
THIRD = ("l3.size=2M", "penalties.l3_cycles=30")


@pytest.mark.parametrize(
    ("met", "cycles"),
    [
        ({"dtlb_misses": 1}, 5),
        ({"l1d_misses": 1, "l2_misses": 1}, 20 + 30),
        (to_memory() | {"dtlb_misses": 1, "tlb_walks": 0.5}, 20 + 30 + 100 + 5 + 40 / 2),
    ],
)
def test_each_level_and_each_tlb_adds_its_own_wait(met, cycles):
    device = changed(OUT_OF_ORDER, *TLBS, *THIRD)
    assert waited(device, "ldr x0, [x0]", met) == pytest.approx(cycles)


@pytest.mark.parametrize(("clock", "cycles"), [("500 MHz", 38), ("1 GHz", 38), ("2 GHz", 64)])
def test_memory_becomes_the_limit_as_the_clock_rises(clock, cycles):
    # The work takes 38 cycles, and the line 32 ns.
    device = changed(OUT_OF_ORDER, *STREAMS, f"frequency={clock}")
    body = f"{LINE_IN}; {filler(70)}"
    assert a_round(device, body, to_memory(streamed=1)) == pytest.approx(cycles)


def test_a_chase_is_read_though_it_is_a_small_share_of_the_instructions():
    device = changed(OUT_OF_ORDER)
    blocks = ["ldr x0, [x0]; b #0x1000", f"{filler(9)}; b #0x1008"]
    facts = facts_of(blocks, [ROUNDS, 1000 * ROUNDS], units=counted(device, [to_memory(), {}]))
    assert price_run(device, "pipeline", facts).mean.cycle_parts["misses"][0] == pytest.approx(120)


def test_a_chase_is_serial_through_a_switch_of_many_ways():
    ways = np.arange(1, 21)
    blocks = ["ldr x1, [x0, #8]; br x1", *["ldr x0, [x0]; b #0x1000"] * len(ways)]
    edges = Edges(np.r_[0 * ways, ways], np.r_[ways, 0 * ways], np.full(2 * len(ways), 500))
    device = changed(OUT_OF_ORDER)
    units = counted(device, [to_memory(), *[{}] * len(ways)])
    facts = facts_of(blocks, [ROUNDS, *[500] * len(ways)], units=units, edges=edges)
    cycles = price_run(device, "pipeline", facts).mean.blocks.cycles
    assert cycles @ facts.counts / ROUNDS == pytest.approx(3 + 120)


def evicted_at_random(lines, visits):
    """The share of the later visits that miss a cache of so many lines."""
    chance, held, places, misses = random.Random(1), [None] * lines, {}, []
    for line in visits:
        misses.append(line not in places)
        if misses[-1]:
            place = len(places) if len(places) < lines else chance.randrange(lines)
            places.pop(held[place], None)
            held[place], places[line] = line, place
    return np.mean(misses[len(misses) // 2 :])


@pytest.mark.parametrize("times", [1.125, 1.375, 2, 3, 8])
@pytest.mark.parametrize("order", ["cyclic", "random"])
def test_a_cache_that_evicts_at_random_keeps_part_of_a_buffer(order, times):
    device = changed(OUT_OF_ORDER, "penalties.eviction=random")
    shape, lines = device.geometry["l2_misses"], round(400 * times)

    def lru(size):
        fitting = size / shape["size"] / times
        return to_memory(float(fitting < 1) if order == "cyclic" else max(1 - fitting, 0))

    def point(size):
        (unit,) = (u for u in counted(device, [lru(size)]) if u.event == "l2_misses")
        return unit._replace(shape=shape | {"size": size, "stack": 1})

    units = counted(device, [lru(shape["size"]) | {"l1d_misses": 1}])
    units += [point(shape["size"] * quarters // 4) for quarters in range(1, 17)]
    facts = facts_of(["ldr x0, [x0]; b #0x1000"], [ROUNDS], units=units)
    cycles = price_run(device, "pipeline", facts).mean.cycle_parts["misses"][0]

    steps = range(40 * lines)
    visits = random.Random(2).choices(range(lines), k=len(steps))
    share = evicted_at_random(400, [n % lines for n in steps] if order == "cyclic" else visits)
    assert cycles == pytest.approx(20 + 100 * share, abs=4)
