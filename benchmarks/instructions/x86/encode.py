"""Puts x86 instructions together, and aims their memory operands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from instructions.forms import (
    CODE,
    MEMORY,
    NO_ACCESS,
    READ_ONLY,
    Encoding,
    Mask,
    Setup,
    Target,
    together,
)
from instructions.values import Draw

AX, CX, DX, BX, SP, BP, SI, DI = range(8)
CF, PF, AF, ZF, SF, DF, OF = 1, 4, 0x10, 0x40, 0x80, 0x400, 0x800
UD2 = bytes.fromhex("0f0b")
#: The base of the segment that `Address.segmented` uses. 16 bits reach `MEMORY` from it.
SEGMENT_BASE = MEMORY & ~0xFFFF
_PAIRS_OF_16_BITS = [(BX, SI), (BX, DI), (BP, SI), (BP, DI), *[(r, None) for r in (SI, DI, BP, BX)]]
#: By size. Multiples of 16, so that they keep an operand aligned.
_DISPLACEMENTS = {0: 0, 1: -0x70, 2: -0x1230, 4: -0x1234560}


@dataclass(frozen=True)
class Place:
    """Each case's operand is at one of `start`, `start + step`... within `span`."""

    start: int = MEMORY + 192
    span: int = 128
    step: int = 1

    def pick(self, count: int, draw: Draw) -> np.ndarray:
        return (self.start + self.step * draw.below(self.span // self.step, count)).astype("u8")


ANYWHERE, ALIGNED = Place(), Place(step=16)
#: On both sides of the start of a page that cannot be written, and of one that cannot be read.
FAULTING = Place(READ_ONLY - 16, 24), Place(NO_ACCESS - 16, 24)


@dataclass(frozen=True)
class Address:
    """One way to name memory."""

    base: int | None = None
    index: int | None = None
    #: The shift of the index.
    scale: int = 0
    displacement_bytes: int = 0
    #: With the address-size prefix.
    short: bool = False
    #: Through GS, or FS on i386.
    segmented: bool = False
    #: To the next instruction.
    relative: bool = False


def is_wide(target: Target) -> bool:
    return target.isa == "x86_64"


def register_count(target: Target) -> int:
    """Of general registers, and of XMM registers."""
    return 16 if is_wide(target) else 8


def segment_prefix(target: Target) -> bytes:
    return b"\x65" if is_wide(target) else b"\x64"


@cache
def addresses(target: Target) -> tuple[Address, ...]:
    """One of each kind: 15 or so."""
    kinds = [
        Address(SI),
        Address(BP, displacement_bytes=1),
        Address(SP, displacement_bytes=4),
        Address(AX, CX, 2, 1),
        Address(DX, DX, 1),
        Address(None, BX, 3, 4),
        Address(displacement_bytes=4),
        Address(DI, displacement_bytes=1, segmented=True),
    ]
    if not is_wide(target):
        pairs = (BX, SI, 0, 1), (BP, None, 0, 2), (None, None, 0, 2)
        return (*kinds, *(Address(*pair, short=True, segmented=True) for pair in pairs))
    return (
        *kinds,
        Address(12),
        Address(13, 12, 1, 1),
        Address(displacement_bytes=4, relative=True),
        Address(displacement_bytes=4, relative=True, short=True),
        Address(BX, 9, 0, 4, short=True),
        Address(8, short=True, segmented=True),
    )


def operand_sizes(target: Target) -> list[tuple[int, bytes, int]]:
    """Each way to give one: the size, the prefix and REX."""
    sizes = [(4, b"", 0), (2, b"\x66", 0), (8, b"", 0x48), (8, b"\x66", 0x48), (4, b"", 0x40)]
    return sizes if is_wide(target) else sizes[:2]


def odd_prefixes(target: Target) -> list[bytes]:
    """Ones that are repeated, out of place, overruled or of no use."""
    words = "f0 f2 f3 f2f3 f3f2 66f2 f366 6666 26 2e 36"
    words += " 4f3e 4866 4f40" if is_wide(target) else " 643e"
    return [bytes.fromhex(word) for word in words.split()]


def every_address(target: Target) -> list[Address]:
    """Every base with every index, in both address sizes."""
    registers = [None, *range(register_count(target))]
    found = []
    for turn, (base, index) in enumerate(product(registers, registers)):
        if index == SP:
            continue
        sizes = (4,) if base is None else (1, 4) if base % 8 == BP else (0, 1, 4)
        for size, short in product(sizes, (False, True) if is_wide(target) else (False,)):
            found.append(Address(base, index, (turn + size) % 4, size, short, turn % 5 == 0))
    if not is_wide(target):
        for (base, index), size in product(_PAIRS_OF_16_BITS, (0, 1, 2)):
            if size or (base, index) != (BP, None):
                found.append(Address(base, index, 0, size, short=True, segmented=True))
    return [*found, *addresses(target)]


def encode(
    target: Target,
    opcode: bytes,
    reg: int,
    operand: int | Address,
    *,
    prefixes: bytes = b"",
    rex: int = 0,
    immediate: bytes = b"",
    place: Place = ANYWHERE,
    setup: Setup | None = None,
    masks: Sequence[Mask] = (),
) -> Encoding:
    """An instruction with ModRM, whose `operand` is a register's number or in memory at `place`.

    `rex` is 0x48 for a wide operation, or 0x40 for a prefix with no bits; those of the registers
    are added. `prefixes` come right before it. `setup` runs before the operand is aimed.
    """
    if isinstance(operand, int):
        head = prefixes + rex_prefix(rex, reg, 0, operand) + opcode
        return Encoding(head + bytes([0xC0 | reg % 8 << 3 | operand % 8]) + immediate, setup, masks)
    bits = (64 if is_wide(target) else 32) >> operand.short
    head = segment_prefix(target) * operand.segmented + b"\x67" * operand.short + prefixes
    head += rex_prefix(rex, reg, operand.index or 0, operand.base or 0) + opcode
    modrm, *sib = _modrm_of_16_bits(operand) if bits == 16 else _modrm(operand, is_wide(target))
    head += bytes([modrm | reg % 8 << 3, *sib])
    size = operand.displacement_bytes
    displacement = _DISPLACEMENTS[size]
    if operand.base is None and operand.index is None:
        displacement = place.start - SEGMENT_BASE * operand.segmented
        displacement -= (CODE + len(head) + size + len(immediate)) * operand.relative
    code = head + (displacement % 256**size).to_bytes(size, "little") + immediate
    return Encoding(code, together(setup, _aim(operand, displacement, bits, place)), masks)


def rex_prefix(rex: int, reg: int = 0, index: int = 0, base: int = 0) -> bytes:
    rex |= reg // 8 << 2 | index // 8 << 1 | base // 8
    return bytes([0x40 | rex]) if rex else b""


def _modrm(address: Address, wide: bool) -> tuple[int, ...]:
    base, index = address.base, address.index
    mode = 0 if base is None else min(address.displacement_bytes, 2) << 6
    low = BP if base is None else base % 8
    if index is None and low != SP and (base is not None or address.relative or not wide):
        return (mode | low,)
    return mode | SP, address.scale << 6 | (SP if index is None else index % 8) << 3 | low


def _modrm_of_16_bits(address: Address) -> tuple[int, ...]:
    if address.base is None:
        return (6,)
    pair = _PAIRS_OF_16_BITS.index((address.base, address.index))
    return (address.displacement_bytes << 6 | pair,)


def set_low_bits(cases: np.ndarray, register: int, values: np.ndarray, bits: int) -> None:
    """The rest of the register keeps its random bits."""
    column, low = cases["general"][:, register], np.uint64(2**bits - 1)
    column[:] = column.astype("u8") & ~low | values.astype("u8") & low


def at(register: int, place: Place = ANYWHERE, bits: int = 64, base: int = 0) -> Setup:
    """Points the low bits of a register there, from a segment's base."""

    def setup(cases: np.ndarray, draw: Draw) -> None:
        set_low_bits(cases, register, place.pick(len(cases), draw) - np.uint64(base), bits)

    return setup


def _aim(address: Address, displacement: int, bits: int, place: Place) -> Setup:
    base, index, factor = address.base, address.index, np.uint64(1 << address.scale)
    origin = np.uint64((displacement + SEGMENT_BASE * address.segmented) % 2**64)

    def setup(cases: np.ndarray, draw: Draw) -> None:
        if address.segmented:
            cases["segment_base"] = SEGMENT_BASE
        rest = place.pick(len(cases), draw) - origin
        if index is not None and base in (None, index):
            # This falls short of the place by less than nine steps.
            times, step = factor + np.uint64(base is not None), np.uint64(place.step)
            rest &= np.uint64(2**bits - 1)
            set_low_bits(cases, index, rest // times // step * step, bits)
        elif base is not None:
            scaled = np.uint64(0) if index is None else cases["general"][:, index] * factor
            set_low_bits(cases, base, rest - scaled, bits)

    return setup
