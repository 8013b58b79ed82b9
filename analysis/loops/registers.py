"""Follows registers through a few instructions."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from blockwatt.analysis.run.code import Code
from blockwatt.costs.models.pipeline.steps import steps_of


class Effect(NamedTuple):
    """Of instructions that run one after another."""

    #: For each register that they write, those from whose first values it is worked out.
    origins: dict[str, set[str]]
    #: The same for all that each instruction reads, by its row.
    needs: dict[int, set[str]]
    #: Other than by a push.
    stores: bool

    @property
    def advanced(self) -> set[str]:
        """The registers that are worked out from their own values."""
        return {name for name, own in self.origins.items() if name in own}


def effect_of(code: Code, texts: Mapping[int, str], rows: Iterable[int]) -> Effect:
    origins: dict[str, set[str]] = {}
    needs, stores = {}, False
    for row in rows:
        for step in steps_of(texts[row], code.forms[code.instruction_form[row]]):
            read = (*step.reads, *step.late, *step.address, *step.shifted)
            needs[row] = {origin for name in read for origin in origins.get(name, {name})}
            origins |= dict.fromkeys(step.writes, needs[row])
            stores |= step.stores and not texts[row].startswith("push")
    return Effect(origins, needs, stores)
