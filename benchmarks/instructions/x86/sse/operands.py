"""What is in the registers and in memory, and the modes."""

import re
from functools import cache

import numpy as np

from instructions.forms import Setup
from instructions.values import Draw
from instructions.x86.encode import AX, DX

_FLAGS, _INEXACT, _DAZ, _MASKS, _ROUNDING, _FTZ = 0x3F, 0x20, 0x40, 0x1F80, 0x6000, 0x8000
_INTEGERS = ("i8", "i16", "i32", "i64")
_SUFFIXES = {"ps": "f32", "ss": "f32", "pd": "f64", "sd": "f64"}


def float_kind(mnemonic: str) -> str | None:
    """Of the operands, if they are floating-point numbers."""
    if converted := re.match(r"cvtt?(..)2", mnemonic):
        return _SUFFIXES.get(converted[1])
    return None if mnemonic.startswith("p") else _SUFFIXES.get(mnemonic[-2:])


def _sometimes(draw: Draw, count: int, bits: int) -> np.ndarray:
    """None of the bits in half of the cases."""
    return (draw.below(1 << 16, count) & bits * draw.below(2, count)).astype("u4")


def _lanes(draw: Draw, kind: str, shape: tuple[int, int]) -> np.ndarray:
    """A third of the cases have only a few values, so that operands match or cancel."""
    bits, count = int(kind[1:]), shape[0]
    lanes = (draw.floats if kind[0] == "f" else draw.integers)(shape, bits)
    few = lanes[::3]
    few[:] = np.take_along_axis(few, draw.choice([0] * 8 + [1] * 4 + [2, 2, 3], few.shape), 1)
    return lanes[draw.rng.permutation(count)].view("u1")


@cache
def values(mnemonic: str) -> Setup:
    """All exceptions are masked."""
    kinds = [kind] if (kind := float_kind(mnemonic)) else _INTEGERS

    def setup(cases: np.ndarray, draw: Draw) -> None:
        count, registers = cases["general"].shape
        picks = draw.below(len(kinds), count)
        for number, kind in enumerate(kinds):
            chosen = np.flatnonzero(picks == number)
            data = _lanes(draw, kind, (len(chosen), (512 + 256 + 64) * 8 // int(kind[1:])))
            cases["memory"][chosen] = data[:, :512]
            cases["xmm"][chosen, :registers] = data[:, 512:768].reshape(-1, 16, 16)[:, :registers]
            cases["st"][chosen, :, 0] = data[:, 768:].view("u8")
        modes = _sometimes(draw, count, _ROUNDING) | _sometimes(draw, count, _DAZ | _FTZ)
        flags = _sometimes(draw, count, _FLAGS) | _sometimes(draw, count, _INEXACT)
        cases["mxcsr"] = _MASKS | modes | flags
        cases["x87_tags"] = draw.below(256, count)
        cases["x87_status"] = draw.below(8, count) << 11
        # The lengths of strings.
        for register in (AX, DX):
            short = cases["general"][::2, register]
            short[:] = (draw.below(37, len(short)) - 18).astype(short.dtype)

    return setup


def unmask(cases: np.ndarray, draw: Draw) -> None:
    """Some of SSE's exceptions trap, and in a few cases one of the x87's is pending."""
    cases["mxcsr"] &= ~(draw.below(1 << 16, len(cases)) & _MASKS).astype("u4")
    pending, flag = cases[::8], 1 << int(draw.below(6, None))
    pending["x87_control"] &= 0xFFFF ^ flag
    pending["x87_status"] |= 0x8080 | flag


def control_words(cases: np.ndarray, draw: Draw) -> None:
    """What `ldmxcsr` may find: a quarter have a reserved bit, but not the one that AMD uses."""
    words = cases["memory"].view("u4")
    reserved = draw.choice([1 << bit for bit in range(16, 32) if bit != 17], words.shape)
    words[:] = draw.below(1 << 16, words.shape) | reserved * (draw.below(4, words.shape) == 0)
