"""The pipeline model."""

from blockwatt.costs.devices.figures import PIPELINE_FIGURES
from blockwatt.costs.models.model import Model


class PipelineModel(Model):
    uses_events = apportions = uses_categories = True
    sections = frozenset({"timings", *(key.partition(".")[0] for key in PIPELINE_FIGURES)})
