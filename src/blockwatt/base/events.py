"""The events that a recording simulates. Counters, storage, prices and columns follow from here."""

from typing import NamedTuple


class Event(NamedTuple):
    #: Public: a field of reports and a column of views.
    name: str
    heading: str
    #: On a narrow screen, the events of the highest rank give way first.
    rank: int


EVENTS = (
    Event("l1i_misses", "L1I miss", 4),
    Event("l1d_misses", "L1D miss", 1),
    Event("l2_misses", "L2 miss", 3),
    Event("mispredictions", "mispred", 2),
)
