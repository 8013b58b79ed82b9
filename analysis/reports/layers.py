"""The report by layer of a managed runtime."""

from blockwatt.analysis.layers.split import LayerRow, Layers
from blockwatt.analysis.reports.kind import (
    Answer,
    Kind,
    costs,
)
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.table.model import (
    NAME,
    PATH,
    Field,
)


def _layers(q: Question) -> Answer[LayerRow]:
    layers = q.part(Layers)
    return Answer(layers.split(q.profile, q.selection).rows(), layers.notes())


LAYERS = Kind(_layers, (Field("name", NAME, "layer"), *costs()))
#: Of a `LayerFunction`.
FUNCTIONS = (
    Field("name", NAME, "function"),
    Field("image", PATH),
    *costs(instructions=1, cycles=None, seconds=None),
)
