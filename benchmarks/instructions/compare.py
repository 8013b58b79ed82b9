"""Finds the cases of a batch whose results differ, and describes them."""

import signal
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from instructions.batches import Batch, Entry, raw
from instructions.forms import MEMORY, Mask, Target

_MEMORY_ROW = 16


@dataclass(frozen=True)
class Difference:
    """Of one encoding. The records are those of its first case that differs."""

    entry: Entry
    cases: int
    before: np.void
    expected: np.void
    #: With the reference's bits where a mask applies.
    got: np.void


def _open_bits(mask: Mask, before: np.ndarray, expected: np.ndarray, got: np.ndarray) -> np.ndarray:
    field = got[mask.field]
    every_bit = np.iinfo(field.dtype).max
    if not callable(mask.bits):
        return np.array(mask.bits & every_bit, field.dtype)
    bits = np.asarray(mask.bits(before, expected, got))
    bits = bits.astype(field.dtype) * field.dtype.type(every_bit if bits.dtype == bool else 1)
    return bits.reshape(bits.shape + (1,) * (field.ndim - bits.ndim))


def differences(batch: Batch, expected: np.ndarray, got: np.ndarray) -> Iterator[Difference]:
    # Dying alike is no agreement.
    expected["stray"][expected["killed_by"] != 0] = 1
    for form, encoding, cases in batch.entries:
        if form.refused:
            raw(expected)[cases] = raw(got)[cases]
            expected["signal"][cases][got["killed_by"][cases] != signal.SIGILL] = signal.SIGILL
        else:
            for amend in filter(None, (encoding.amend, form.amend)):
                amend(expected[cases])
    unequal = (raw(expected) != raw(got)).any(axis=1)
    starts = [entry.cases.start for entry in batch.entries]
    for number in np.flatnonzero(np.logical_or.reduceat(unequal, starts)):
        form, encoding, cases = entry = batch.entries[number]
        before, right, actual = batch.cases[cases], expected[cases], got[cases]
        masked = raw(actual).copy().view(actual.dtype).ravel()
        for mask in (*batch.target.masks, *form.masks, *encoding.masks):
            bits = _open_bits(mask, before, right, actual)
            masked[mask.field] ^= (masked[mask.field] ^ right[mask.field]) & bits
        wrong = np.flatnonzero((raw(right) != raw(masked)).any(axis=1))
        if len(wrong):
            records = (array[wrong[:1]][0] for array in (before, right, masked))
            yield Difference(entry, len(wrong), *records)


def _rows(case: np.void) -> Iterator[tuple[str, str]]:
    """Each register, and each row of memory, in hexadecimal."""
    for name in case.dtype.names:
        value = case[name]
        if name == "memory":
            for at in range(0, len(value), _MEMORY_ROW):
                yield f"memory {MEMORY + at:#x}", value[at : at + _MEMORY_ROW].tobytes().hex(" ", 4)
        elif value.ndim:
            for index, element in enumerate(value):
                yield f"{name}[{index}]", element.tobytes()[::-1].hex("_", 8)
        else:
            yield name, value.tobytes()[::-1].hex()


def describe(target: Target, difference: Difference, inputs: bool) -> Iterator[str]:
    """What differs or changed; with `inputs`, all else too."""
    code = difference.entry.encoding.code
    yield f"  {code.hex(' ')}    {target.disassemble(code)}"
    cases = (difference.before, difference.expected, difference.got)
    same = []
    for (name, before), (_, expected), (_, got) in zip(*map(_rows, cases), strict=True):
        if expected != got:
            yield f"  ! {name:18} was {before}  reference {expected}  Blockwatt {got}"
        elif before != expected:
            yield f"    {name:18} was {before}  both {expected}"
        elif before.strip("0_ ") and (inputs or not name.startswith("memory")):
            same.append(f"{name}={before}")
    yield f"    unchanged: {'  '.join(same)}"
