"""Runs forms on both machines, and reports what differs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from instructions.batches import batches
from instructions.compare import Difference, describe, differences
from instructions.forms import Form, Target
from instructions.machines import on_reference, under_blockwatt


@dataclass
class Outcome:
    target: Target
    forms: int
    refused: int
    encodings: int = 0
    cases: int = 0
    #: By the name of the form.
    wrong: dict[str, list[Difference]] = field(default_factory=lambda: defaultdict(list))

    def report(self, examples: int, memory: bool = False) -> Iterator[str]:
        for name, found in self.wrong.items():
            cases = sum(difference.cases for difference in found)
            of = len(found[0].entry.form.encodings)
            where = f"in {len(found)} of {of} encodings"
            yield f"{self.target.name} {name}: {cases} cases differ, {where}"
            for difference in found[:: max(1, len(found) // max(1, examples))][:examples]:
                yield from describe(self.target, difference, memory)


def sweep(target: Target, forms: Sequence[tuple[Form, int]], seed: int) -> Outcome:
    outcome = Outcome(target, len(forms), sum(form.refused for form, _ in forms))
    for batch in batches(target, forms, seed):
        outcome.encodings += len(batch.entries)
        outcome.cases += len(batch.cases)
        for difference in differences(batch, on_reference(batch), under_blockwatt(batch)):
            outcome.wrong[difference.entry.form.name].append(difference)
    return outcome
