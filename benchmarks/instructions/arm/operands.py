"""What the forms of AArch64, A32 and Thumb share: their operands, and the targets of branches."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from instructions.arm.space import Space
from instructions.forms import (
    CODE,
    MEMORY,
    NO_ACCESS,
    READ_ONLY,
    RUNNER,
    UNMAPPED,
    Encoding,
    Form,
    Setup,
)

#: Rounding, FZ, DN and AHP, in FPCR and FPSCR alike; and FZ16.
MODES, FZ16 = 0x07C00000, 1 << 19
#: The cumulative flags, and QC.
FLAGS, INEXACT = 0x0800009F, 0x10
#: Of a form whose every case ends in a signal.
SIGNAL_WEIGHT = 1 / 32
#: The top byte of an address, which AArch64 ignores.
TAGS = np.array([0, 0, 0, 0, 0, 0x01, 0xB4, 0xFF], np.uint64) << np.uint64(56)
_LANES = {"b": 8, "h": 16, "s": 32, "d": 64}
_EDGE = MEMORY + 256


def sometimes(values: np.ndarray, draw, one_in: int = 2) -> np.ndarray:
    """The others become 0."""
    return values * (draw.below(one_in, len(values)) == 0)


def float_status(draw, count: int, modes: int) -> tuple[np.ndarray, np.ndarray]:
    """Modes and flags. Emulators take short cuts once the inexact flag is set."""
    bits = draw.below(1 << 32, count)
    flags = sometimes(bits & FLAGS, draw, 8) | sometimes(np.full(count, INEXACT), draw, 3)
    return sometimes(bits & modes, draw), flags


def lane_kinds(name: str, is_float: bool) -> list[str]:
    """The lanes that a form's name speaks of, as `Draw.fill` calls them."""
    if name.startswith("v"):
        widths = {int(bits) for bits in re.findall(r"\.[a-z]?(8|16|32|64)", name)}
        # A long or narrow operation names only one of its two widths.
        widths |= {min(2 * bits, 64) for bits in widths if "q" in name[3:] and " d" in name}
    else:
        widths = {_LANES[letter] for letter in re.findall(r"[ .]\d*([bhsd])\b", name)}
    kinds = [f"i{bits}" for bits in sorted(widths or {8, 32, 64})]
    floats = [f"f{bits}" for bits in sorted(widths) if bits > 8 and is_float]
    return floats + kinds if "cvt" in name or not floats else floats


def fill_vectors(vectors: np.ndarray, draw, kinds: list[str]) -> None:
    draw.fill(vectors, *kinds)
    # Equal operands, and ones that differ only in sign or in their last bit.
    alike = np.flatnonzero(draw.below(8, len(vectors)) == 0)
    lanes = vectors[alike].reshape(len(alike), 32, vectors[0].size // 32)
    changes = np.array([0, 0, 1, 1 << 63, 0x8000000080000000], np.uint64)
    lanes = lanes[:, :1] ^ draw.choice(changes, lanes.shape)
    vectors[alike] = lanes.reshape(vectors[alike].shape)


def addresses(draw, count: int, alignment: int = 1, faults: bool = True) -> np.ndarray:
    """Mostly near the edge of a page in `memory`; at times where an access faults."""
    near = _EDGE - 96 + draw.below(128, count)
    near &= -draw.choice([1, 2, 4, 8, 16, 32, 32, 32], count)
    faulting = draw.choice([READ_ONLY + 64, NO_ACCESS, UNMAPPED + 64], count)
    return np.where((draw.below(16, count) == 0) & faults, faulting, near) & -alignment


def landings(draw, count: int, step: int) -> np.ndarray:
    """Among the breakpoints, far enough from the code that small sums stay so."""
    return CODE - 0x600 + step * draw.below(0x200 // step, count)


def can_land(address: int) -> bool:
    """Whether a branch there meets neither the code itself nor the runner."""
    return not (CODE - 8 <= address < CODE + 128 or RUNNER <= address < RUNNER + (32 << 20))


def matches_any(word: int, patterns: Iterable[tuple[int, int]]) -> bool:
    return any(word & mask == value for mask, value in patterns)


def unallocated_forms(space: Space, words: list[int], setup: Setup) -> Iterator[Form]:
    groups = defaultdict(list)
    for word in words:
        groups[word >> 24].append(Encoding(space.code(word)))
    for first, encodings in groups.items():
        yield Form(f"unallocated {first:02x}", encodings, setup, weight=SIGNAL_WEIGHT)
