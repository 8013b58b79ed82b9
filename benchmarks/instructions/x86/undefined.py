"""What the manuals of Intel and AMD leave undefined after a general-purpose instruction."""

import numpy as np

from instructions.forms import CODE, NO_ACCESS, Mask
from instructions.x86.encode import AF, AX, BX, CF, CX, DX, OF, PF, SF, ZF

ARITHMETIC = CF | PF | AF | ZF | SF | OF
_REASON = "the manuals leave it undefined"
_BY_MNEMONICS = {
    "and or xor test": AF,
    "mul imul": SF | ZF | AF | PF,
    "div idiv": ARITHMETIC,
    "bsf bsr": ARITHMETIC & ~ZF,
    "lzcnt": OF | SF | AF | PF,
    "bt bts btr btc": OF | SF | AF | PF,
    "daa das": OF,
    "aaa aas": OF | SF | ZF | PF,
    "aam aad": OF | AF | CF,
}
FLAGS = {name: bits for names, bits in _BY_MNEMONICS.items() for name in names.split()}
ROTATES = ("rol", "ror", "rcl", "rcr")
SHIFTS = ("shl", "sal", "shr", "sar", "shld", "shrd", *ROTATES)


def _if_it_ran(expected: np.ndarray, bits: np.ndarray | int) -> np.ndarray:
    """A fault leaves everything as it was."""
    return np.where(np.isin(expected["trap"], (12, 13, 14, 17)), 0, bits).astype("u4")


def flags(bits: int) -> Mask:
    return Mask(_REASON, "flags", lambda before, expected, got: _if_it_ran(expected, bits))


def registers(reason: str, *numbers: int, bits: int = 2**32 - 1) -> Mask:
    def select(before, expected, got):
        chosen = np.zeros_like(before["general"])
        chosen[:, numbers] = bits
        return chosen

    return Mask(reason, "general", select)


def after_shift(mnemonic: str, size: int, count: int | None) -> list[Mask]:
    """`count` is None for CL."""

    def counts(before):
        given = before["general"][:, CX] if count is None else np.full(len(before), count)
        return given.astype("i8") & (63 if size == 8 else 31)

    def select(before, expected, got):
        steps = counts(before)
        bits = np.where(steps > 1, OF, 0)
        if mnemonic not in ROTATES:
            bits |= np.where(steps > 0, AF, 0)
        if mnemonic in ("shl", "sal", "shr"):
            bits |= np.where(steps >= 8 * size, CF, 0)
        if mnemonic in ("shld", "shrd"):
            bits |= np.where(steps > 8 * size, ARITHMETIC, 0)
        return _if_it_ran(expected, bits)

    masks = [Mask(_REASON, "flags", select)]
    if mnemonic in ("shld", "shrd") and size == 2:
        for field in ("general", "memory"):
            masks.append(Mask(_REASON, field, lambda before, *_: counts(before) > 16))
    return masks


CLOCK = registers("each machine has its own clock", AX, CX, DX)
IDENTITY = registers("each processor describes itself", AX, BX, CX, DX)


def _faulted(before, expected, got):
    return (expected["trap"] >= 12) & (expected["pc"] >> 8 == CODE >> 8)


def _in_reach(before, expected, got):
    """Both found a fault in the same few bytes."""
    apart = abs(expected["si_addr"].astype("i8") - got["si_addr"].astype("i8"))
    return (expected["trap"] == 14) & (apart < 32)


def _rewrote_two_pages(before, expected, got):
    writes = expected["error"] & 2 != 0
    return _in_reach(before, expected, got) & writes & (got["si_addr"] == NO_ACCESS)


_STORED = "an instruction that faults may have stored below the stack pointer"
BELOW_THE_STACK = [
    Mask(_STORED, "memory", _faulted),
    # This is a sum over all of an encoding's cases.
    Mask(_STORED, "stray", lambda *cases: np.full(len(cases[0]), _faulted(*cases).any())),
]
HALF_POPPED = Mask("a `popa` that faults may have loaded some registers", "general", _faulted)
_FIRST = "of two accesses that fault, the chip chooses which is reported"
EITHER_SLOT = Mask(_FIRST, "si_addr", _in_reach)
EITHER_PAGE = Mask(_FIRST, "si_addr", _rewrote_two_pages)
