"""AArch64's hints, barriers and system registers; SP's alignment; and what no device has."""

import random

import numpy as np

from instructions.arm.operands import SIGNAL_WEIGHT, TAGS, addresses
from instructions.arm.space import A64
from instructions.forms import MEMORY, Encoding, Form, Mask

MENDS = {
    "a64-misaligned-sp": ("aarch64", "access at a misaligned sp"),
    "a64-tagged-exclusives": ("aarch64", "ldxr and stxr under two tags"),
    "a64-cache-maintenance": ("aarch64", "cache maintenance"),
    "a64-random": ("aarch64", "mrs rndr"),
}

_MRS, _MSR, _DC_ZVA = 0xD5200000, 0xD5000000, 0xD50B7420
#: What differs by core: the ID registers, CTR_EL0 and DCZID_EL0; and the counter and its rate.
_OWN_VALUES = {*range(0xC000, 0xC010), *range(0xC020, 0xC040), 0xD801, 0xD807, 0xDF00, 0xDF02}
#: Linux lets programs read the ID registers of AArch32 too, and qemu-user does not.
_LINUX_ONLY = set(range(0xC010, 0xC020))
#: A later Cortex-A76 has this defence against speculation, which no device offers.
_SSBS = {0xDA16, *(0x1A01 | n << 3 for n in range(16))}
#: Unicorn runs these: cfinv, xaflag, axflag, sb and dc cvadp.
_LATER = {0x0200, 0x0201, 0x0202, 0x1987, 0x5BE9}


def _point(cases, draw):
    cases["x"][:, 3] = addresses(draw, len(cases)).astype(np.uint64) | draw.choice(TAGS, len(cases))


def _point_at_memory(cases, draw):
    cases["x"][:, 3] = (MEMORY + draw.below(512, len(cases))).astype(np.uint64)


def _encodings(direction, numbers, register=3, setup=None):
    return [Encoding(A64.code(direction | number << 5 | register), setup) for number in numbers]


def _system_forms():
    """A register's number is op0, op1, CRn, CRm and op2. Only op1 = 3 is meant for programs."""
    rng = random.Random(0)
    special = _OWN_VALUES | _LINUX_ONLY | _SSBS | _LATER | {_DC_ZVA >> 5 & 0xFFFF}
    for_programs = [n for n in range(1 << 16) if n >> 11 & 7 == 3]
    numbers = sorted({*for_programs, *rng.sample(range(1 << 16), 1500)} - special)
    few = SIGNAL_WEIGHT
    yield Form("hint", _encodings(_MSR, range(0x1900, 0x1980), 31), weight=1 / 8)
    plain = [n for n in numbers if n < 0x4000 and not 0x1900 <= n < 0x1980]
    yield Form("barrier or msr #", _encodings(_MSR, plain, 31), weight=few)
    yield Form(
        "sys",
        _encodings(_MSR, [n for n in numbers if n >> 14 == 1], 3, _point_at_memory),
        weight=few,
    )
    yield Form("dc zva", [Encoding(A64.code(_DC_ZVA | 3), _point)], weight=8)
    yield Form("msr", _encodings(_MSR, [n for n in numbers if n >> 15]), weight=few)
    yield Form(
        "mrs or sysl", _encodings(_MRS, [n for n in numbers if n & ~1 != 0xD920]), weight=few
    )
    for name, number in (("nzcv", 0xDA10), ("fpcr", 0xDA20), ("fpsr", 0xDA21), ("tpidr", 0xDE82)):
        write, read = (A64.code(word | number << 5) for word in (_MSR | 3, _MRS | 4))
        yield Form(f"msr and mrs {name}", [Encoding(write + read), Encoding(read)], weight=4)
    own = Mask(
        "the value is the core's own", "x", lambda before, *_: [np.arange(32) == 3] * len(before)
    )
    yield Form("mrs of an identity", _encodings(_MRS, sorted(_OWN_VALUES)), masks=[own], weight=few)
    yield Form("mrs rndr", _encodings(_MRS, (0xD920, 0xD921)), weight=few)
    ssbs = [
        *_encodings(_MRS, [0xDA16]),
        *_encodings(_MSR, [0xDA16]),
        *_encodings(_MSR, [0x1A01], 31),
    ]
    yield Form("ssbs", ssbs, weight=few, refused=True)
    scalable = [rng.getrandbits(32) & ~0x1E000000 | rng.choice((0, 0x4000000)) for _ in range(500)]
    yield Form("sve and sme", [Encoding(A64.code(word)) for word in scalable], weight=few)


def _misaligned_sp():
    """qemu-user does not check SP, so it runs a load-exclusive, which faults in the same way."""

    def misalign(cases, draw):
        cases["x"][:, 31] = MEMORY + 256 + draw.choice([1, 4, 8, 8], len(cases))

    faulting = A64.code(0xC87F07E0)  # ldxp x0, x1, [sp]
    # ldr x0; strb w0; stp x0, x1; ld1 {v0.16b}; ldr q0; ldadd x0, x1; ldr x0 with an index
    accesses = (0xF94003E0, 0x390003E0, 0xA90007E0, 0x4C4073E0, 0x3DC003E0, 0xF82003E1, 0xF87F6BE0)
    encodings = [Encoding(A64.code(word), misalign, reference_code=faulting) for word in accesses]
    yield Form("access at a misaligned sp", encodings, weight=1 / 8)


def _tags_and_lines():
    # ldxr x0, [x3]; eor x3, x3, #1 << 57; stxr w1, x2, [x3]
    code = b"".join(map(A64.code, (0xC85F7C60, 0xD2470063, 0xC8017C62)))
    yield Form("ldxr and stxr under two tags", [Encoding(code)], _point)
    # qemu-user skips ic ivau, dc cvac, cvau and civac. They fault as ldrb wzr does.
    words = [0xD50B7023 | operation << 8 for operation in (5, 10, 11, 14)]
    encodings = [Encoding(A64.code(word), reference_code=A64.code(0x3940007F)) for word in words]
    yield Form("cache maintenance", encodings, _point)


def forms(target):
    if target.cpu == "cortex-a76":
        yield from _system_forms()
        yield from _misaligned_sp()
        yield from _tags_and_lines()
    else:
        yield Form("cfinv, xaflag, axflag or sb", _encodings(_MSR, sorted(_LATER)[:-1], 31))
        yield Form("dc cvadp", _encodings(_MSR, [0x5BE9], 3, _point_at_memory))
