"""Exact counts against a plain model, on x86-64 guests that make the accesses of a list."""

import random
import struct

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support.alone import emulate
from support.call_tree import rows
from support.simulated import L1D, L1I, Cache, Predictor, counted, geometry, plain_counts

from blockwatt.engine import layouts, protocol

BASE, CODE, DATA = 0x400000, 0x400080, 0x500000
DATA_BYTES = 1 << 16


def write_guest(path, code):
    code += bytes.fromhex("b83c000000 31ff 0f05")  # exit(0)
    header = b"\x7fELF\2\1\1".ljust(16, b"\0")
    header += struct.pack("<HHIQQQI6H", 2, 62, 1, CODE + 64, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    size = CODE + 64 - BASE + len(code)
    header += struct.pack("<II6Q", 1, 5, 0, BASE, BASE, size, size, 4096)
    header += struct.pack("<II6Q", 1, 6, 0, DATA, DATA, 0, DATA_BYTES + 8, 4096)
    path.write_bytes(header.ljust(CODE + 64 - BASE, b"\0") + code)
    path.chmod(0o755)


def guest_and_trace(path, accesses, rounds, granule):
    """Each access is a block of its own, in a loop."""
    code, blocks = b"", []

    def add(block, *data):
        nonlocal code
        blocks.append([("code", CODE + 64 + len(code), len(block), False), *data])
        code += block

    add(b"\xb9" + struct.pack("<I", rounds) + b"\xeb\x00")  # mov ecx, rounds; jmp
    start = len(code)
    for offset, size, writes in accesses:
        opcode = bytes([0x88 + 2 * (not writes)] if size == 1 else [0x48, 0x89 + 2 * (not writes)])
        move = opcode + b"\x04\x25" + struct.pack("<I", DATA + offset)
        add(move + b"\xeb\x00", ("data", DATA + offset, size, writes))
    add(b"\xff\xc9\x0f\x85" + struct.pack("<i", start - len(code) - 8))  # dec ecx; jnz
    write_guest(path, code)
    whole = [blocks[0], *blocks[1:] * rounds, [("code", CODE + 64 + len(code), 9, False)]]
    return [
        (space, part * granule[space], writes)
        for block in whole
        for space, address, size, writes in block
        for part in range(address // granule[space], (address + size - 1) // granule[space] + 1)
    ]


def caches(most_sets, write_back=None):
    return st.builds(
        lambda sets, ways, line, *rest: Cache(ways * line << sets, ways, line, *rest),
        st.integers(0, most_sets),
        st.sampled_from([1, 2, 3, 4, 6, 8]),
        st.sampled_from([16, 32, 64, 128]),
        st.sampled_from(["lru"] * 6 + ["fifo", "random"]),
        st.just("back") if write_back else st.sampled_from(["back", "back", "back", "through"]),
    )


def hierarchy(code, data, second, third):
    if second and third:
        third = third._replace(size=third.size // third.line * second.line, line=second.line)
    return geometry(l1i_misses=code, l1d_misses=data, l2_misses=second, l3_misses=second and third)


HIERARCHIES = st.lists(
    st.builds(hierarchy, caches(3, True), caches(4), st.none() | caches(5), st.none() | caches(6)),
    min_size=1,
    max_size=3,
)


# Shrinking a failure would take minutes.
@settings(
    max_examples=30,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
@given(HIERARCHIES, st.randoms(use_true_random=True), st.sampled_from([300, 3000, DATA_BYTES]))
def test_exact_counts_equal_a_plain_models(tmp_path, hierarchies, chance, reach):
    compare_with_plain_models(tmp_path, hierarchies, chance, reach)


def test_third_levels_behind_one_second_each_write_back_their_own_lines(tmp_path):
    code, data, second = Cache(64, 4, 16), Cache(1024, 4, 128, write="through"), Cache(16, 1, 16)
    both = [hierarchy(code, data, second, third) for third in (Cache(32, 2, 16), Cache(16, 1, 16))]
    compare_with_plain_models(tmp_path, both, random.Random(3), 300)


def compare_with_plain_models(tmp_path, hierarchies, chance, reach):
    # Few enough to stay on one page of code, where QEMU splits no block.
    accesses, offset = [], 0
    for _ in range(350):
        offset = chance.choice([offset, offset + chance.randrange(80), chance.randrange(reach)])
        accesses.append((offset % reach, chance.choice([1, 8]), chance.random() < 0.4))
    granule = {
        "code": min(one[L1I]["line"] for one in hierarchies),
        "data": min(one[L1D]["line"] for one in hierarchies),
    }
    trace = guest_and_trace(tmp_path / "guest", accesses, 3, granule)
    run = emulate([tmp_path / "guest"], cache="exact", geometries=tuple(hierarchies))
    assert run.status == 0, run.explain()

    for one in hierarchies:
        expected = plain_counts(one, trace)
        if one is hierarchies[0] or any(
            {"fifo", "random", "through"} & {*s.values()} for s in one.values()
        ):
            levels, details = one, ("count", "writes", "write_backs")
            ours = counted(run, one)
        else:
            # These come from stacks, which count a write-back as soon as the line is dirty.
            levels, details = (L1I, L1D), ("count", "writes")
            ours = counted(run, {level: one[level] for level in levels})
            dirty = ours[L1D]["write_backs"] - expected[L1D]["write_backs"]
            assert 0 <= dirty <= one[L1D]["size"] // one[L1D]["line"]
        for level in levels:
            assert [ours[level][n] for n in details] == [expected[level][n] for n in details], level
    made = rows(run, protocol.Simulated, "accesses", layouts.ACCESS_ROW)
    assert sum(row[3] for row in made) == 3 * sum(writes for _, _, writes in accesses)
    assert sum(row[2] + row[3] for row in made) == 3 * len(accesses)


def mispredictions(tmp_path, code, *predictors):
    write_guest(tmp_path / "guest", bytes.fromhex(code))
    cache = Cache(1024, 2, 64)
    each = [geometry(l1i_misses=cache, l1d_misses=cache, mispredictions=one) for one in predictors]
    run = emulate([tmp_path / "guest"], cache="exact", geometries=tuple(each))
    return [counted(run, one)["mispredictions"]["count"] for one in each]


def test_history_learns_a_pattern_that_a_lone_counter_cannot(tmp_path):
    # mov ecx, 3000; 1: test cl, 3; jz 2f; nop; 2: dec ecx; jnz 1b
    code = "b9b80b0000 f6c103 7401 90 ffc9 75f6"
    lone, gshare = mispredictions(
        tmp_path, code, Predictor(4096, 0, 0, 0, 0), Predictor(4096, 10, 0, 0, 0)
    )
    # One round in four, and the loop's first and last. The first round also unsettles the counter.
    assert lone == 750 + 2 + 1
    assert gshare < 30


def test_returns_are_predicted_as_deep_as_the_return_stack(tmp_path):
    # Eight calls, each to the next and followed by a return; the outermost then jumps to the end.
    code = "e802000000 eb2b" + "e801000000 c3" * 7 + "c3"
    shapes = [Predictor(16, 0, 0, 0, entries) for entries in (8, 5, 0)]
    assert mispredictions(tmp_path, code, *shapes) == [0, 3, 8]


def test_targets_are_predicted_from_those_before(tmp_path):
    # mov ecx, 1000; 1: lea rax, [2f]; mov edx, ecx; and edx, 1; add rax, rdx; jmp rax
    # 2: nop; dec ecx; jnz 1b
    code = "b9e8030000 488d050a000000 89ca 83e201 4801d0 ffe0 90 ffc9 75ea"
    latest, by_path = mispredictions(
        tmp_path, code, Predictor(16, 0, 64, 0, 0), Predictor(16, 0, 64, 1, 0)
    )
    assert (latest, by_path) == (1000 + 2, 3 + 2)


GSHARE, TAGE = Predictor(16384, 14, 512, 2, 16), Predictor(2048, 64, 1024, 0, 16, "tage")


def test_tage_learns_where_a_long_loop_ends_and_forgets_beyond_its_history(tmp_path):
    def loops(rounds):
        # mov ecx, 1000; 1: mov dl, rounds; 2: dec dl; jnz 2b; dec ecx; jnz 1b
        return mispredictions(
            tmp_path, f"b9e8030000 b2{rounds:02x} feca 75fc ffc9 75f6", GSHARE, TAGE
        )

    gshare, tage = loops(50)
    assert gshare == pytest.approx(1000, abs=40)
    assert tage < 20
    assert loops(100) == pytest.approx([1000, 1000], abs=40)


def test_tage_learns_a_long_cycle_of_targets(tmp_path):
    # One round in 8 goes to the other target, and two targets of history cannot count them.
    # mov ecx, 16000; 1: lea rax, [2f]; xor edx, edx; test cl, 7; sete dl; add rax, rdx; jmp rax
    # 2: nop; dec ecx; jnz 1b
    code = "b9803e0000 488d050d000000 31d2 f6c107 0f94c2 4801d0 ffe0 90 ffc9 75e7"
    gshare, tage = mispredictions(tmp_path, code, GSHARE, TAGE)
    assert gshare >= 16000 / 8
    assert tage < 20


def test_no_predictor_learns_a_random_branch(tmp_path):
    # mov ecx, 20000; 1: imul eax, eax, 1664525; add eax, 1013904223; js 2f; nop; 2: dec ecx; jnz 1b
    code = "b9204e0000 69c00d661900 055ff36e3c 7801 90 ffc9 75ee"
    assert mispredictions(tmp_path, code, GSHARE, TAGE) == pytest.approx([10000] * 2, rel=0.03)
