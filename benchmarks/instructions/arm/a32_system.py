"""What the decoder does not find of A32 and Thumb, and what takes several instructions to show."""

import itertools
import random

from instructions.arm.operands import SIGNAL_WEIGHT, addresses, fill_vectors, landings
from instructions.arm.space import A32, T16, T32, explore
from instructions.forms import CODE, Encoding, Form, Mask

MENDS = {
    "a32-byte-order": ("arm", "msr cpsr_x"),
    "a32-short-vectors": ("arm", "short vectors of one operand"),
}

#: vmsr fpscr, r2; and with r3.
_WRITE_R2, _WRITE_R3 = 0xEEE12A10, 0xEEE13A10
#: Values of the core's own: the debug unit's identity and addresses, and the thread pointer.
_OWN_VALUES = {0xEE103E10, 0xEE113E10, 0xEE123E10, 0xEE1D3F70}
#: qemu-user lets programs reach MIDR, MPIDR, REVIDR and the debugger's channel. Linux does not.
_KERNELS = {0xEE103F10, 0xEE103FB0, 0xEE103FD0, 0xEE003E15, 0xEE103E15}
#: The counter and its rate, which only some kernels let programs read.
_TIMER = {0xEE1E3F10, 0xEC543F1E}
_R3_AND_R4 = [number in (3, 4) for number in range(16)]


def _code(space, *words):
    return b"".join(map(space.code, words))


def _coprocessors(space):
    """mrc and mcr with r3, and mrrc and mcrr with r3 and r4, of the system's coprocessors."""
    rng, few = random.Random(0), SIGNAL_WEIGHT
    numbers = itertools.product((14, 15), (0, 1), range(16), range(16), range(8))
    words = {0xEE003010 | p << 8 | r << 20 | n << 16 | m | op << 5 for p, r, n, m, op in numbers}
    words |= {0xEE003E10 | rng.getrandbits(32) & 0xFF01EF for _ in range(500)}
    words |= {
        0xEC443E00 | bits << 12 & 0x100000 | bits & 0xFF | bits >> 1 & 0x100 for bits in range(1024)
    }
    own = {word for word in words if word in _OWN_VALUES or word & ~3 == 0xEC543E00}
    encodings = [Encoding(space.code(word)) for word in sorted(words - own - _TIMER - _KERNELS)]
    yield Form("system register", encodings, weight=few)
    encodings = [Encoding(space.code(word)) for word in sorted(_KERNELS)]
    yield Form("system register of the kernel", encodings, weight=few, refused=True)
    masks = [
        Mask("the value is the core's own", "r", lambda before, *_: [_R3_AND_R4] * len(before))
    ]
    encodings = [Encoding(space.code(word)) for word in sorted(own)]
    yield Form("system register of an identity", encodings, masks=masks, weight=few)
    yield Form("thread register", [Encoding(_code(space, 0xEE0D3F50, 0xEE1D4F50))])


def _byte_order(space):
    """Some loads and stores with the order set, between a setend or msr and one that undoes it."""
    thumb = space is T32
    big, little = (
        (_code(T16, 0xB658), _code(T16, 0xB650))
        if thumb
        else (_code(A32, 0xF1010200), _code(A32, 0xF1010000))
    )
    # ldr, ldrh, strh and ldrd at r2; vldr d1, and vld1.16 of two registers
    words = (0xF8D20000, 0xF8B20000, 0xF8A20000, 0xE9D20100, 0xED921B00, 0xF9220A4F)
    if not thumb:
        words = (0xE5920000, 0xE1D200B0, 0xE1C200B0, 0xE1C200D0, 0xED921B00, 0xF4220A4F)
    # msr cpsr_x, r3; in A32 also with #0x200
    writes = [space.code(word) for word in ([0xF3838200] if thumb else [0xE122F003, 0xE322FC02])]
    for name, starts in (("setend", [big]), ("msr cpsr_x", writes)):
        encodings = [
            Encoding(start + space.code(word) + little) for start in starts for word in words
        ]
        yield Form(name, encodings, _point_r2, weight=1 / 2)


def _point_r2(cases, draw):
    cases["r"][:, 2] = addresses(draw, len(cases), 4, faults=False)


def _exclusives(space):
    """ldrex r4 and strex r1, r6 at r2, of each size; also with clrex or another address between."""
    if space is T32:
        loads = (0xE8524F00, 0xE8D24F4F, 0xE8D24F5F, 0xE8D2457F, 0xE8D24FEF)
        stores = (0xE8426100, 0xE8C26F41, 0xE8C26F51, 0xE8C26771, 0xE8C26FE1)
        between = (0xF3BF8F2F, 0xF1020220)
    else:
        loads = (0xE1924F9F, 0xE1D24F9F, 0xE1F24F9F, 0xE1B24F9F, 0xE1924E9F)
        stores = (0xE1821F96, 0xE1C21F96, 0xE1E21F96, 0xE1A21F96, 0xE1821E96)
        between = (0xF57FF01F, 0xE2822020)

    def point(cases, draw):
        cases["r"][:, 2] = addresses(draw, len(cases))

    pairs = list(zip(loads, stores, strict=True))
    encodings = [Encoding(_code(space, *pair)) for pair in pairs]
    encodings += [Encoding(_code(space, a, word, b)) for a, b in pairs for word in between]
    yield Form("ldrex and strex", encodings, point, weight=2)
    if space is A32:
        # Linux emulates them, and so gives SIGSEGV where the address is misaligned.
        swaps = [0xE1020091 | byte << 22 | to << 12 for byte in (0, 1) for to in (0, 1)]
        yield Form("swp", [Encoding(A32.code(word)) for word in swaps], _point_r2)


def _short_vectors(space):
    """FPSCR's length and stride make VFP's arithmetic work on several registers."""

    def fill(cases, draw):
        fill_vectors(cases["d"], draw, ["f32", "f64"])

    def with_length(cases, draw):
        fill(cases, draw)
        cases["fpscr"] |= draw.choice([0x10000, 0x30000, 0x310000], len(cases)).astype("u4")

    def has_one_source(word):
        return word & 0x0FBE0F50 == 0x0EB00B40

    encodings = [
        Encoding(space.code(word))
        for name, words in explore(space).forms.items()
        if name.startswith("v") and name.split()[0].endswith((".f32", ".f64")) and "[" not in name
        for word in list(words)[:8]
        if word >> 24 == 0xEE and not has_one_source(word)
    ]
    yield Form("short vectors", encodings, with_length, weight=1 / 4)

    # qemu-user has the same fault as Unicorn in these, so it is given one element at a time.
    def with_pair(cases, draw):
        fill(cases, draw)
        cases["r"][:, 2], cases["r"][:, 3] = cases["fpscr"] | 0x10000, cases["fpscr"]

    encodings = []
    for operation in (0xEEB00B40, 0xEEB00BC0, 0xEEB10B40, 0xEEB10BC0):
        for to, source in ((4, 8), (7, 13), (12, 12)):
            first, second = (
                operation | (to & 12 | to + n & 3) << 12 | source & 12 | source + n & 3
                for n in (0, 1)
            )
            code = _code(space, _WRITE_R2, first, _WRITE_R3)
            encodings.append(Encoding(code, reference_code=_code(space, first, second, _WRITE_R3)))
    yield Form("short vectors of one operand", encodings, with_pair, weight=1 / 4)


def _widening_halves(space):
    """vfmal and vfmsl, which no device has but Unicorn runs."""
    rng = random.Random(0)
    words = [0xFC200810 | rng.getrandbits(32) & 0xCFF0EF for _ in range(40)]
    words += [0xFE000810 | rng.getrandbits(32) & 0x5FF0EF for _ in range(40)]

    def fill(cases, draw):
        fill_vectors(cases["d"], draw, ["f16", "f32"])

    yield Form("vfmal or vfmsl", [Encoding(space.code(word)) for word in words], fill)


def _it_blocks():
    """Every `it`, before four of adds rN, #1; and each hint, alone and amid a block."""
    additions = _code(T16, 0x3001, 0x3101, 0x3201, 0x3301)
    blocks = [it for it in range(0xBF00, 0xBFE0) if it & 15] + [0xBFE8, 0xBFE4, 0xBFE2, 0xBFE1]
    yield Form("it", [Encoding(T16.code(it) + additions) for it in blocks], weight=1 / 2)
    hints = [T16.code(0xBF00 | number << 4) for number in range(16)]
    starts = (b"", T16.code(0xBF0A))  # itet eq
    yield Form(
        "hint (16 bits)", [Encoding(a + b + additions) for a in starts for b in hints], weight=1 / 4
    )


def _tables(space):
    """Branches by a table that follows them, with its index in r2."""

    def pick(cases, draw):
        cases["r"][:, 2] = draw.below(4, len(cases))
        cases["r"][:, 3] = 128 + draw.below(100, len(cases))

    if space is T32:
        offsets = (0x50, 0x81, 0xC0, 0xFF)
        tbb, tbh = T32.code(0xE8DFF002), T32.code(0xE8DFF012)
        codes = [tbb + bytes(offsets), tbh + _code(T16, *offsets), T16.code(0x449F)]  # add pc, r3
    else:
        # ldr pc, [pc, r2, lsl #2] and add pc, pc, r3, lsl #2
        targets = (CODE + 0x200, CODE + 0x301, CODE - 0x100, CODE - 0x7D)
        codes = [_code(A32, 0xE79FF102, 0, *targets), _code(A32, 0xE08FF103)]
    yield Form("branch by a table", [Encoding(code) for code in codes], pick, weight=1 / 2)


def _misaligned_branch(cases, draw):
    cases["r"][:, 2] = landings(draw, len(cases), 4) + 2


def forms(target):
    space = T32 if target.name == "thumb" else A32
    yield from _coprocessors(space)
    yield from _byte_order(space)
    yield from _exclusives(space)
    yield from _short_vectors(space)
    yield from _widening_halves(space)
    yield from _tables(space)
    branch = T16.code(0x4710) if space is T32 else A32.code(0xE12FFF12)  # bx r2
    yield Form("bx to a misaligned address", [Encoding(branch)], _misaligned_branch, weight=1 / 8)
    if space is T32:
        yield from _it_blocks()
