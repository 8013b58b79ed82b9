"""The bundled devices for a menu. Reading them all whole would hold it up for half a second."""

import re
import tomllib
from functools import cache
from typing import NamedTuple

from blockwatt.base.quantities import FREQUENCY
from blockwatt.costs.devices import bundled

_LINES = re.compile(
    r"^(?:\[clusters\.[\w-]+\]|(?:base|description|isas|frequency|core) =.*)$", re.M
)


class Summary(NamedTuple):
    name: str
    description: str
    isas: frozenset[str]
    frequency_hz: float


def summaries(isa: str) -> list[Summary]:
    """Of those that run it, boards first."""
    every = map(_summary, (*bundled.board_names(), *bundled.bundled_names()))
    return [summary for summary in every if isa in summary.isas]


@cache
def _summary(name: str) -> Summary:
    head = tomllib.loads("\n".join(_LINES.findall(bundled.bundled_text(name))))
    parts = list(head.get("clusters", {}).values()) or [head]
    isas = frozenset(head.get("isas", ())) or frozenset.intersection(
        *(_summary(part.get("core") or part["base"]).isas for part in parts)
    )
    top_hz = max(FREQUENCY.read(part["frequency"]["value"]) for part in parts)
    return Summary(name, head["description"], isas, top_hz)
