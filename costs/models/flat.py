"""The flat model."""

from blockwatt.costs.models.model import Model


class FlatModel(Model):
    uses_events = apportions = uses_categories = False
    sections = frozenset({"flat", "memory"})
