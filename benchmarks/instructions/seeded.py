"""The part of the sweep that CI runs, and the proof that it needs every mend."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import ModuleType

from instructions.batches import batches
from instructions.compare import differences
from instructions.forms import Form, Target
from instructions.machines import EmulatorFailed, on_reference, under_blockwatt
from instructions.sweep import Outcome
from instructions.targets import matches

_ENCODINGS, _CASES = 2, 8

#: By a mend's name.
Mended = dict[str, list[Form]]


def mended_forms(target: Target, families: Sequence[ModuleType], forms: Sequence[Form]) -> Mended:
    return {
        mend: [form for form in forms if matches(form.name, pattern)]
        for family in families
        for mend, (target_name, pattern) in family.MENDS.items()
        if target_name == target.name
    }


def sample(forms: Sequence[tuple[Form, int]], mends: Mended, seed: int) -> list[tuple[Form, int]]:
    """The forms that a mend names stay whole."""
    whole = {form.name for named in mends.values() for form in named}

    def few(form: Form) -> Form:
        rng, count = random.Random(f"{seed} {form.name}"), min(_ENCODINGS, len(form.encodings))
        return replace(form, encodings=rng.sample(list(form.encodings), count))

    return [(form, cases) if form.name in whole else (few(form), _CASES) for form, cases in forms]


def _is_needed(target: Target, mend: str, forms: Sequence[tuple[Form, int]], seed: int) -> bool:
    try:
        return any(
            any(differences(batch, on_reference(batch), under_blockwatt(batch, mend)))
            for batch in batches(target, forms, seed)
        )
    except EmulatorFailed:
        return True


def unnoticed(outcome: Outcome, mends: Mended, cases: int, seed: int) -> Iterator[str]:
    """The mends without which no form would begin to differ. The cases are those of the sample."""
    for mend, forms in mends.items():
        right = [(form, cases) for form in forms if form.name not in outcome.wrong]
        if not _is_needed(outcome.target, mend, right, seed):
            yield mend
