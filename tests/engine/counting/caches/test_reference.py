"""Exact counts against a plain model, on x86-64 guests that make the accesses of a list."""

import struct
from collections import Counter, namedtuple

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.alone import emulate
from support.call_tree import rows

from blockwatt.engine import protocol

BASE, CODE, DATA = 0x400000, 0x400080, 0x500000
DATA_BYTES = 1 << 16
L1I, L1D, L2 = "l1i_misses", "l1d_misses", "l2_misses"
Cache = namedtuple("Cache", "size ways line replacement write", defaults=["lru", "back"])
Predictor = namedtuple(
    "Predictor", "entries history_bits target_entries target_history return_entries"
)


def geometry(**shapes):
    return {event: shape._asdict() for event, shape in shapes.items() if shape}


class PlainCache:
    def __init__(self, shape):
        self.shape = shape = Cache(**shape)
        self.write_back = shape.write == "back"
        self.sets = [[] for _ in range(shape.size // shape.ways // shape.line)]
        self.chance = 1
        self.counts = Counter()

    def access(self, space, address, writes):
        """Whether it missed, and what has to be written to the next level."""
        number = address // self.shape.line
        lines = self.sets[number % len(self.sets)]
        line = next((line for line in lines if line["is"] == (space, number)), None)
        missed, passed = line is None, None
        if writes and not self.write_back:
            passed = space, address
        elif missed:
            if len(lines) == self.shape.ways:
                victim = lines.pop(self.victim())
                if victim["dirty"]:
                    passed = victim["is"][0], victim["is"][1] * self.shape.line
            line = {"is": (space, number), "dirty": False}
            lines.insert(0, line)
        if line:
            line["dirty"] |= writes and self.write_back
            if self.shape.replacement == "lru":
                lines.remove(line)
                lines.insert(0, line)
        self.counts["write_backs"] += passed is not None
        return missed, passed

    def victim(self):
        if self.shape.replacement != "random":
            return -1
        for shift in (13, -17, 5):
            self.chance ^= self.chance << shift if shift > 0 else self.chance >> -shift
            self.chance &= 0xFFFFFFFF
        return self.chance % self.shape.ways


def plain_counts(hierarchy, trace):
    caches = {level: PlainCache(shape) for level, shape in hierarchy.items()}
    second = caches.get(L2)
    for space, address, writes in trace:
        first = caches[L1I if space == "code" else L1D]
        kind = "write_misses" if writes else "read_misses"
        missed, passed = first.access(space, address, writes)
        first.counts[kind] += missed
        if second and missed and (first.write_back or not writes):
            second.counts[kind] += second.access(space, address, False)[0]
        if second and passed:
            second.counts[kind] += second.access(*passed, True)[0] and not first.write_back
    return {level: +cache.counts for level, cache in caches.items()}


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
        st.sampled_from(["lru", "fifo", "random"]),
        st.just("back") if write_back else st.sampled_from(["back", "back", "back", "through"]),
    )


HIERARCHIES = st.lists(
    st.builds(
        geometry, l1i_misses=caches(3, True), l1d_misses=caches(4), l2_misses=st.none() | caches(6)
    ),
    min_size=1,
    max_size=3,
)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(HIERARCHIES, st.randoms(use_true_random=True), st.sampled_from([300, 3000, DATA_BYTES]))
def test_exact_counts_equal_a_plain_models(tmp_path, hierarchies, chance, reach):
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

    units = run.of(protocol.Units)[0].units
    ours = [Counter() for _ in units]
    for _, _, unit, count, writes, _, passed, *_ in rows(
        run, protocol.Simulated, "events", protocol.EVENT_ROW
    ):
        ours[unit] += Counter(read_misses=count - writes, write_misses=writes, write_backs=passed)
    for one in hierarchies:
        ids = {level: units.index((level, one[level], ())) for level in (L1I, L1D)}
        if L2 in one:
            ids[L2] = units.index((L2, one[L2], tuple(ids.values())))
        assert {level: ours[at] for level, at in ids.items()} == plain_counts(one, trace)
    made = rows(run, protocol.Simulated, "accesses", protocol.ACCESS_ROW)
    assert sum(row[3] for row in made) == 3 * sum(writes for _, _, writes in accesses)
    assert sum(row[2] + row[3] for row in made) == 3 * len(accesses)


def mispredictions(tmp_path, code, *predictors):
    write_guest(tmp_path / "guest", bytes.fromhex(code))
    cache = Cache(1024, 2, 64)
    each = [geometry(l1i_misses=cache, l1d_misses=cache, mispredictions=one) for one in predictors]
    run = emulate([tmp_path / "guest"], cache="exact", geometries=tuple(each))
    totals = Counter()
    for _, _, unit, count, *_ in rows(run, protocol.Simulated, "events", protocol.EVENT_ROW):
        totals[unit] += count
    units = run.of(protocol.Units)[0].units
    return [totals[units.index(("mispredictions", one._asdict(), ()))] for one in predictors]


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
