"""Loads and stores: aligned, misaligned and faulting."""

import itertools
import random

from instructions.forms import MEMORY, NO_ACCESS, READ_ONLY, UNMAPPED, Encoding
from instructions.mips import linux
from instructions.mips.encoding import (
    COP1,
    COP1X,
    NOP,
    OTHER_SPARE,
    REGIMM,
    REGISTERS,
    SPARE,
    SPECIAL,
    SPECIAL3,
    code,
    decode,
    immediate_type,
    register_type,
)

MENDS = {
    "mips-misaligned": ("mipsel", "lw misaligned|sdc1 misaligned"),
    "mips-store-conditional": ("mipsel", "sc misaligned"),
}

_LB, _LH, _LWL, _LW, _LBU, _LHU, _LWR, _SB, _SH, _SWL, _SW, _SWR = (
    *range(32, 39),
    *range(40, 44),
    46,
)
_LL, _LWC1, _LDC1, _SC, _SWC1, _SDC1 = 48, 49, 53, 56, 57, 61
#: Of those that need it.
_ALIGNMENT = {_LH: 2, _LHU: 2, _SH: 2, _LDC1: 8, _SDC1: 8}
_ALIGNMENT |= dict.fromkeys((_LW, _SW, _LWC1, _SWC1, _LL, _SC), 4)
#: The plain access that does the same as an indexed one, by COP1X's function and the DSP's field.
_FLOAT_INDEXED, _DSP_INDEXED = {0: _LWC1, 1: _LDC1, 8: _SWC1, 9: _SDC1}, {0: _LW, 4: _LH}
_OFFSETS = (0, 1, -2, 8, 0x7FFF, -0x8000)
_SYNCI = 31


def _aim(base, index, offset, addresses):
    """Makes base + index + offset one of the addresses."""

    def setup(cases, draw):
        address, registers = draw.choice(addresses, len(cases)) - offset, cases["gpr"]
        registers[:, base] = address // 2 if base == index else address - registers[:, index]

    return setup


def _in_memory(alignment, aligned=True):
    near_page_end = range(MEMORY + 232, MEMORY + 280)
    return [address for address in near_page_end if (address % alignment == 0) == aligned]


def _in_pieces(opcode, rt, base, index, offset):
    """Linux carries out a misaligned access, and qemu-user does not. This does, with no fault.

    Gives the words that access memory, and then a word that sets the loaded general register.
    """
    at, value = OTHER_SPARE, SPARE
    words = [register_type(SPECIAL, base, index, at, 0, 33), immediate_type(9, at, at, offset)]

    def access(opcode, register, offset):
        return immediate_type(opcode, at, register, offset)

    def move(kind):
        return register_type(COP1, kind, value, rt, 0, 0)

    def word(left, right, register, offset=0):
        return [access(left, register, offset + 3), access(right, register, offset)]

    mfc1, mfhc1, mtc1, mthc1 = map(move, (0, 3, 4, 7))
    shift_left, shift_right = (
        register_type(SPECIAL, 0, r, value, 8, f) for r, f in ((value, 0), (rt, 2))
    )
    half = [shift_left, access(_LBU, at, 0), register_type(SPECIAL, value, at, value, 0, 37)]
    words += {
        _LW: word(_LWL, _LWR, value),
        _LH: [access(_LB, value, 1), *half],
        _LHU: [access(_LBU, value, 1), *half],
        _SW: word(_SWL, _SWR, rt),
        _SH: [access(_SB, rt, 0), shift_right, access(_SB, value, 1)],
        _LWC1: [*word(_LWL, _LWR, value), mtc1],
        _LDC1: [*word(_LWL, _LWR, value), mtc1, *word(_LWL, _LWR, value, 4), mthc1],
        _SWC1: [mfc1, *word(_SWL, _SWR, value)],
        _SDC1: [mfc1, *word(_SWL, _SWR, value), mfhc1, *word(_SWL, _SWR, value, 4)],
    }[opcode]
    loads_general = opcode in (_LW, _LH, _LHU)
    return words, register_type(SPECIAL, value, 0, rt, 0, 37) if loads_general else NOP


def _operands(rng, is_float):
    """The register that is loaded or stored, the base and the index."""
    for _ in range(2):
        base, index, other = rng.sample(REGISTERS[2:-2:2], 3)
        for rt in (0, base, index, other, *[other + 1] * is_float):
            yield rt, base, index


def _accesses():
    """Lists of one operation's: a word, and the opcode and operands of the same plain access."""
    rng = random.Random(0)
    for opcode in range(32, 64):
        yield [
            (immediate_type(opcode, base, rt, offset), opcode, rt, base, 0, offset)
            for offset in _OFFSETS
            for rt, base, _ in _operands(rng, opcode in (_LWC1, _SWC1))
        ]
    for function in range(16):
        opcode, stores = _FLOAT_INDEXED.get(function), function >= 8
        yield [
            (
                register_type(COP1X, base, i, *((rt, 0) if stores else (0, rt)), function),
                opcode,
                rt,
                base,
                i,
                0,
            )
            for rt, base, index in _operands(rng, opcode in (_LWC1, _SWC1))
            for i in (0, index)
        ]
    for kind in range(10):
        yield [
            (register_type(SPECIAL3, base, i, rt, kind, 10), _DSP_INDEXED.get(kind), rt, base, i, 0)
            for rt, base, index in _operands(rng, False)
            for i in (0, index)
        ]
    yield [
        (immediate_type(REGIMM, 4, _SYNCI, offset), None, 0, 4, 0, offset) for offset in _OFFSETS
    ]


def _misaligned(name, accesses):
    plain, in_slots = [], []
    for word, opcode, rt, *address in accesses:
        setup = _aim(*address, _in_memory(_ALIGNMENT[opcode], aligned=False))
        if opcode in (_LL, _SC):
            # qemu-user lets them pass, and traps at `lw`.
            trapping = immediate_type(_LW, address[0], rt, address[2])
            plain.append(Encoding(code(word), setup, reference_code=code(trapping)))
            continue
        pieces, last = _in_pieces(opcode, rt, *address)
        plain.append(Encoding(code(word), setup, reference_code=code(*pieces, last)))
        # `bltzal` of the register that the slot loads, over an `addiu`.
        branch, skipped = immediate_type(REGIMM, rt, 16, 2), immediate_type(9, 1, 1, 1)
        ours, theirs = (
            [*[NOP] * len(pieces), branch, word, skipped],
            [*pieces, branch, last, skipped],
        )
        in_slots.append(Encoding(code(*ours), setup, reference_code=code(*theirs)))
    yield linux.form(f"{name} misaligned", plain, weight=1 if in_slots else 1 / 8)
    if in_slots:
        yield linux.form(f"{name} misaligned in a delay slot", in_slots)


def _linked_pairs():
    """`sc` succeeds after `ll`, unless a store has changed the word."""
    for (rt, base, other), offset in itertools.product(_operands(random.Random(0), False), (0, -8)):
        load, store = immediate_type(_LL, base, 1, offset), immediate_type(_SC, base, rt, offset)
        for between in (NOP, immediate_type(_SW, base, other, offset)):
            yield Encoding(code(load, between, store), _aim(base, 0, offset, _in_memory(4)))


def _forms():
    groups, reserved = list(_accesses()), []
    for accesses, (name, _) in zip(groups, decode([g[-1][0] for g in groups]), strict=True):
        word, opcode, _, *address = accesses[-1]
        if not name:
            reserved.append(Encoding(code(word), _aim(*address, _in_memory(8))))
            continue
        alignment = _ALIGNMENT.get(opcode, 1)
        if opcode in _ALIGNMENT:
            yield from _misaligned(name, accesses)
        if opcode == _SC:
            yield linux.form(name, list(_linked_pairs()))
            continue
        faulting = [READ_ONLY, NO_ACCESS + 8, UNMAPPED + 4088, 0, 0x80000000, 0xFFFFFFF8]
        for suffix, addresses, weight in (
            ("", _in_memory(alignment), 1),
            (" faulting", faulting, 1 / 4),
        ):
            encodings = [Encoding(code(a[0]), _aim(*a[3:], addresses)) for a in accesses]
            yield linux.form(name + suffix, encodings, weight=weight)
    yield linux.form("reserved accesses", reserved, weight=1 / 16)


def forms(target):
    return linux.in_mode(target, _forms())
