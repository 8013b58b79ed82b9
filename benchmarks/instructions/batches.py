"""Makes the cases of forms, in batches that one run of the runner takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from instructions.forms import MAX_CODE_BYTES, Encoding, Form, Target
from instructions.values import Draw

_BATCH_BYTES = 64 << 20
#: As `struct encoding` in runner.c.
_ENCODING = np.dtype(
    [("first_case", "<u4"), ("cases", "<u4"), ("size", "<u4"), ("code", f"S{MAX_CODE_BYTES}")]
)


class Entry(NamedTuple):
    form: Form
    encoding: Encoding
    #: Its place among the batch's cases.
    cases: slice


@dataclass(frozen=True)
class Batch:
    target: Target
    entries: list[Entry]
    cases: np.ndarray

    def table(self, for_reference: bool) -> np.ndarray:
        rows = []
        for form, encoding, cases in self.entries:
            code = (for_reference and encoding.reference_code) or encoding.code
            assert len(code) <= MAX_CODE_BYTES, f"an encoding of {form.name} is too long"
            rows.append((cases.start, cases.stop - cases.start, len(code), code))
        return np.array(rows, _ENCODING)


def raw(cases: np.ndarray) -> np.ndarray:
    """A row of words for each case, which numpy copies and compares far faster than records."""
    return cases.view(np.uint64).reshape(len(cases), -1)


def _cases_of(target: Target, form: Form, each: int, seed: int) -> np.ndarray:
    draw = Draw(seed, form.name)
    cases = np.zeros(each * len(form.encodings), target.case)
    draw.fill(cases["memory"], "i16", "i32", "i64")
    target.setup(cases, draw)
    if form.setup:
        form.setup(cases, draw)
    for number, encoding in enumerate(form.encodings):
        if encoding.setup:
            encoding.setup(cases[number * each : (number + 1) * each], draw)
    return cases


def batches(target: Target, forms: Iterable[tuple[Form, int]], seed: int) -> Iterator[Batch]:
    """Each form comes with the number of cases for each of its encodings, before its weight."""
    entries, arrays, total = [], [], 0

    def take() -> Batch:
        return Batch(target, entries, np.concatenate(arrays).view(target.case).ravel())

    for form, count in forms:
        each = max(1, round(count * form.weight))
        arrays.append(raw(_cases_of(target, form, each, seed)))
        for encoding in form.encodings:
            entries.append(Entry(form, encoding, slice(total, total + each)))
            total += each
        if total * target.case.itemsize >= _BATCH_BYTES:
            yield take()
            entries, arrays, total = [], [], 0
    if entries:
        yield take()
