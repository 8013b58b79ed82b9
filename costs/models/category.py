"""The category model."""

from blockwatt.costs.models.model import Model


class CategoryModel(Model):
    uses_events = apportions = False
    uses_categories = True
