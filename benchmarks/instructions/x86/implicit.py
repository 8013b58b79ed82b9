"""The instructions that name memory without ModRM: strings, `xlat`, and `mov` with an address."""

from itertools import product

import numpy as np

from instructions.forms import MEMORY, Encoding, Form, Mask, together
from instructions.x86.encode import (
    ANYWHERE,
    BX,
    CX,
    DI,
    FAULTING,
    SEGMENT_BASE,
    SI,
    Place,
    at,
    is_wide,
    operand_sizes,
    rex_prefix,
    segment_prefix,
    set_low_bits,
)
from instructions.x86.opcodes import opcodes

MENDS = {}

_REPEATS = (b"", b"\xf2", b"\xf3", b"\xf2\xf3", b"\xf3\xf2", b"\xf0")


def _upper_halves(before, expected, got):
    bits, counts = np.zeros_like(before["general"]), before["general"][:, CX]
    if bits.itemsize == 8:
        idle = counts.astype("u4") == expected["general"][:, CX].astype("u4")
        moved = before["general"][:, [SI, DI]] != got["general"][:, [SI, DI]]
        bits[np.ix_(idle & ~moved.any(axis=1), [CX, SI, DI])] = 0xFFFFFFFF << 32
    return bits


# Intel's and AMD's chips differ in these.
_NO_ROUND = Mask(
    "without a round, short addresses may be extended or not", "general", _upper_halves
)
_FLAGS_AT_FAULT = Mask(
    "a fault may bring back the flags from before the first round",
    "flags",
    lambda before, expected, got: expected["signal"] != 0,
)
_EITHER_STRING = Mask("of two accesses that fault, the chip chooses which is reported", "si_addr")


def _runs(cases, draw):
    """Few values, so that comparisons go on for a while."""
    count = len(cases)
    rare = draw.below(draw.choice([2, 16, 100], (count, 1)), (count, 512)) == 0
    cases["memory"] = np.where(rare, cases["memory"], 0x61)
    cases["general"][draw.below(2, count) == 0, 0] = (
        np.iinfo(cases["general"].dtype).max // 255 * 97
    )


def _segment(cases, draw):
    cases["segment_base"] = SEGMENT_BASE


def _rounds(bits):
    return lambda cases, draw: set_low_bits(cases, CX, draw.below(12, len(cases)), bits)


def _heads(target, repeats):
    """Prefixes, the bits of an address, and the segment's base."""
    choices = product(repeats, (False, True), (False, True), operand_sizes(target)[:3])
    for repeat, short, segmented, (_, prefix, rex) in choices:
        head = repeat + b"\x67" * short + segment_prefix(target) * segmented + prefix
        bits = (64 if is_wide(target) else 32) >> short
        yield head + rex_prefix(rex), bits, SEGMENT_BASE * segmented


def _string(opcode, head, bits, base, source, destination):
    aims = at(SI, source, bits, base), at(DI, destination, bits), _rounds(bits)
    masks = [_NO_ROUND] if bits == 32 else []
    if opcode.mnemonic.startswith(("cmps", "scas")):
        masks += [_FLAGS_AT_FAULT, _EITHER_STRING] if bits == 16 else [_FLAGS_AT_FAULT]
    return Encoding(head + opcode.code, together(_segment if base else None, *aims), masks)


def _others(target, opcode):
    for head, bits, base in _heads(target, (b"", b"\xf3", b"\xf0")):
        for place in (ANYWHERE, *FAULTING):
            if opcode.mnemonic == "xlatb":
                table = Place(MEMORY) if place is ANYWHERE else Place(place.start - 128)
                code, aim = opcode.code, at(BX, table, bits, base)
            else:
                address = (place.start + 13 - base) % 2**bits
                code, aim = opcode.code + address.to_bytes(bits // 8, "little"), None
            yield Encoding(head + code, together(_segment if base else None, aim))


def forms(target):
    for opcode in opcodes(target, "implicit"):
        if opcode.code[0] < 0xA4 or opcode.mnemonic == "xlatb":
            yield Form(opcode.name, list(_others(target, opcode)), weight=0.25)
            continue
        plain = [_string(opcode, *head, ANYWHERE, ANYWHERE) for head in _heads(target, _REPEATS)]
        yield Form(opcode.name, plain, _runs)
        places = [pair for place in FAULTING for pair in ((place, ANYWHERE), (ANYWHERE, place))]
        heads = [head for head in _heads(target, _REPEATS[:3]) if head[1] > 16 and not head[2]]
        faulting = [_string(opcode, *head, *pair) for head in heads for pair in places]
        yield Form(f"{opcode.name}, faulting", faulting, _runs, weight=0.25)
