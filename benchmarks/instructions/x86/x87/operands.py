"""80-bit numbers, and the states that an x87 instruction starts from."""

import numpy as np

from instructions.values import Draw

EXCEPTIONS, C0, C1, C2, C3 = 0x3F, 0x100, 0x200, 0x400, 0x4000
TOP_SHIFT = 11
_BIAS, _TOP_EXPONENT = 0x3FFF, 0x7FFF
_PENDING = 0x8080
#: Where integers, decimals and the narrower formats end, and where products do.
_POWERS = (0, 0, 0, 0, 0, 14, 31, 59, 63, 127, -126, -149, 1023, -1022, -1074, 8191, -8191)
_EXPONENTS = (0, 0, 0, 1, *[_TOP_EXPONENT] * 2, _TOP_EXPONENT - 1, *(_BIAS + n for n in _POWERS))


def _chance(draw: Draw, one_in: int, shape) -> np.ndarray:
    return draw.below(one_in, shape) == 0


def extended(draw: Draw, shape) -> np.ndarray:
    """Pairs of a significand and a sign with an exponent. A few have the wrong integer bit."""
    steps = [0, 0, draw.below(5, shape) - 2, draw.below(140, shape) - 70]
    exponent = draw.choice(_EXPONENTS, shape) + np.choose(draw.below(4, shape), steps)
    exponent = np.where(_chance(draw, 16, shape), draw.below(1 << 15, shape), exponent)
    exponent &= _TOP_EXPONENT
    # Zeros at the end make exact results and ties.
    cut = (draw.below(64, shape) * _chance(draw, 2, shape)).astype("u8")
    fraction = draw.integers(shape, bits=64) << cut & np.uint64(2**63 - 1)
    integer_bit = ((exponent != 0) ^ _chance(draw, 24, shape)).astype("u8") << np.uint64(63)
    head = exponent | draw.below(2, shape) << 15
    return np.stack([integer_bit | fraction, head.astype("u8")], axis=-1)


def decimals(draw: Draw, shape) -> np.ndarray:
    """Sixteen bytes each. Digits above 9 give an undefined result."""
    digits = draw.below(10, (*shape, 32)) * (np.arange(32) < draw.below(19, (*shape, 1)))
    digits[..., 19] = 8 * draw.below(2, shape)
    return (digits[..., ::2] | digits[..., 1::2] << 4).astype("u1")


def any_state(cases: np.ndarray, draw: Draw) -> None:
    """Every mode. Now and then the stack is full or has gaps, or an exception is pending."""
    count = len(cases)
    cases["st"] = stack = extended(draw, (count, 8))
    near = _chance(draw, 6, count)
    cases["st"][near, 1:] = stack[near, :1] ^ (
        draw.below(2, (count, 7, 2))[near].astype("u8") << 15
    )

    masks = np.where(_chance(draw, 4, count), draw.below(64, count), EXCEPTIONS)
    precision = np.where(_chance(draw, 2, count), 3, draw.choice((0, 2), count))
    cases["x87_control"] = masks | 0x40 | precision << 8 | draw.below(4, count) << 10
    flags = draw.below(128, count) * _chance(draw, 4, count)
    flags = np.where(_chance(draw, 4, count), flags, flags & masks)
    cases["x87_status"] = flags | draw.below(128, count) << 8 | _PENDING * (flags & ~masks & 63 > 0)

    in_use = ~_chance(draw, 24, (count, 8))
    in_use[:, 7] = _chance(draw, 4, count)
    top = cases["x87_status"][:, None] >> TOP_SHIFT
    cases["x87_tags"] = (in_use << (top + np.arange(8)) % 8).sum(axis=1)
