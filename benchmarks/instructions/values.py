"""Operands: values at the edges of each type, and random ones between them."""

import functools
import zlib

import numpy as np

_POOL = 1 << 16
_FRACTION_BITS = {16: 10, 32: 23, 64: 52}


def _unsigned(bits):
    return np.dtype(f"<u{bits // 8}")


def _random(rng, bits, count):
    return rng.integers(0, 1 << bits, count, np.uint64)


def _integers(rng, bits):
    share, top = _POOL // 8, (1 << bits) - 1
    widths = [width for width in (8, 16, 32, 64) if width <= bits]
    limits = [n & top for w in widths for n in (2 ** (w - 1) - 1, 2 ** (w - 1), 2**w - 1, 2**w)]
    limits += [-(2 ** (w - 1)) & top for w in widths]
    ends = [0, 0, 1, top, top >> 1, 1 << bits - 1]
    powers = [(1 << n) + step & top for n in range(bits) for step in (-1, 0, 1)]
    powers += [-n & top for n in powers]
    # Shift counts, lengths and indexes.
    small = [n & top for n in (*range(-bits - 2, 2 * bits + 2), *range(-2, 18))]
    lists = (ends, limits, powers, small)
    short = _random(rng, bits, share) >> rng.integers(0, bits, share, np.uint64)
    picked = [rng.choice(np.array(values, np.uint64), share) for values in lists]
    return np.concatenate([*picked, short, _random(rng, bits, 3 * share)])


def _floats(rng, bits):
    share, width = _POOL // 8, _FRACTION_BITS[bits]
    highest = (1 << bits - 1 - width) - 1
    bias, full, half = highest >> 1, (1 << width) - 1, 1 << width - 1

    def pick(values):
        return rng.choice(np.array(values, np.uint64), share)

    def numbers(exponents):
        """Fractions that end early make exact results and ties."""
        exponent = pick([e for e in exponents if 0 <= e <= highest])
        cut = rng.integers(0, width + 1, share, np.uint64)
        any_bits = _random(rng, width, share)
        kinds = [any_bits, any_bits >> cut << cut, pick([0, 1, half, full, full - 1])]
        return exponent << np.uint64(width) | np.choose(rng.integers(0, 3, share), kinds)

    infinity, one = highest << width, bias << width
    nans = [infinity | fraction for fraction in (1, half - 1, half, half + 5, full)]
    # Where conversions to integers and to narrower formats overflow, or lose their last bit.
    powers = (7, 8, 10, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 128, -14, -24, -126, -149)
    magnitudes = [
        pick([0, 0, infinity, one]),
        pick([0, infinity, *nans, 1, full, full + 1, infinity - 1]),
        numbers([0, 0, 0, 1, 2, width, highest - 2, highest - 1, highest]),
        numbers([bias + power + step for power in powers for step in (-1, 0)]),
        numbers(range(bias - 2, bias + 3)),
        numbers(range(bias - 4, bias + 12)),
        numbers([*range(bias - width, bias + width), bias // 2, bias // 2 + 1, bias * 3 // 2]),
        numbers(range(highest)),
    ]
    return np.concatenate(magnitudes) | _random(rng, 1, _POOL) << np.uint64(bits - 1)


@functools.cache
def _pool(seed, kind):
    bits = int(kind[1:])
    make = {"i": _integers, "f": _floats}[kind[0]]
    return make(np.random.default_rng([seed, bits]), bits).astype(_unsigned(bits))


class Draw:
    """The operands of one form. They depend only on its name and the seed."""

    def __init__(self, seed, name):
        self._seed = seed
        self.rng = np.random.default_rng([seed, zlib.crc32(name.encode())])

    def below(self, limit, shape):
        return self.rng.integers(0, limit, shape)

    def choice(self, options, shape):
        return np.asarray(options)[self.below(len(options), shape)]

    def integers(self, shape, bits):
        return self._from_pool(f"i{bits}", shape)

    def floats(self, shape, bits):
        """Their bit patterns."""
        return self._from_pool(f"f{bits}", shape)

    def fill(self, array, *kinds):
        """Fill a field with lanes of "i8", "f32" or the like: one of the `kinds` in each case."""
        picks = self.below(len(kinds), len(array))
        size = array[0].nbytes
        for number, kind in enumerate(kinds):
            chosen = np.flatnonzero(picks == number)
            lanes = self._from_pool(kind, (len(chosen), size * 8 // int(kind[1:])))
            array[chosen] = lanes.view(array.dtype).reshape(len(chosen), *array.shape[1:])

    def _from_pool(self, kind, shape):
        return _pool(self._seed, kind).take(self.rng.integers(0, _POOL, shape, np.uint16))
