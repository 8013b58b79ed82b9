"""The report by layer of a managed runtime."""

from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import Answer, Kind, costliest, costs, shares
from blockwatt.analysis.run.profile import FREE, Costs, share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.analysis.table.model import NAME, PATH, Field
from blockwatt.base.arrays import rounded_together


@dataclass(frozen=True)
class LayerRow:
    name: str
    cost: Cost
    share: float


@dataclass(frozen=True)
class LayerFunction:
    function_id: int
    name: str
    image: str
    #: What it cost in this layer, and the share of the layer's energy that this is.
    cost: Cost
    share: float


def _layers(q: Question) -> Answer[LayerRow]:
    totals, share = q.part(Layers).split(q.profile, q.selection).totals(), shares(q)
    rows = (LayerRow(name, cost, share(cost)) for name, cost in totals.items() if cost != FREE)
    return Answer(costliest(rows), q.part(Layers).notes())


def functions_in(q: Question, layer: str) -> list[LayerFunction]:
    """Costliest first."""
    graph, split = graph_of(q), q.part(Layers).split(q.profile, q.selection)
    instructions, *rest = map(graph.attributed, split.block_costs(layer))
    costs = Costs(rounded_together(instructions), *rest).by(graph.block_function, len(graph.names))
    ran, total = np.flatnonzero(costs.instructions + costs.cycles), costs.total().joules
    ids = ran[np.argsort(-costs.joules[ran], kind="stable")[: q.limit]]
    return [
        LayerFunction(i, graph.names[i], graph.image_names[i], cost, share(cost.joules, total))
        for i, cost in zip(ids.tolist(), costs.at(ids).each(), strict=True)
    ]


LAYERS = Kind(_layers, (Field("name", NAME, "layer"), *costs()))
#: Of a `LayerFunction`.
FUNCTIONS = (
    Field("name", NAME, "function"),
    Field("image", PATH),
    *costs(instructions=1, cycles=None, seconds=None),
)
