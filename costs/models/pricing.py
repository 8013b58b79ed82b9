"""To be deleted."""

from blockwatt.costs.models.prices import Breakdown as Breakdown
