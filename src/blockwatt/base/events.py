"""The events that a recording simulates. Counters, storage, prices and columns follow from here."""

from typing import Literal, NamedTuple

#: What a cache counts beside its misses.
CACHE_DETAILS = (
    # The misses that were writes.
    "writes",
    # The reads among them that continued a sequential stream.
    "streamed",
    # The lines that it wrote to the next level.
    "write_backs",
    # The other reads whose load kept a constant stride.
    "strided",
    # Those of the writes that were part of a run of stores to whole lines.
    "whole_lines",
)

Cause = Literal["access", "branch"]


class Event(NamedTuple):
    #: Public: a field of reports and a column of views.
    name: str
    heading: str
    #: On a narrow screen, the events of the highest rank give way first.
    rank: int
    #: What a sentence calls them.
    label: str
    #: What counts it: a kind of unit in the probes. `figures.geometry_of` gives its shape.
    unit: str
    #: The part of the breakdown that it adds to, and the instructions that bear that part.
    part: str
    cause: Cause
    #: The device's figure for the cycles that each costs. A cache has none of its own: its misses
    #: wait for whatever lies behind it.
    penalty: str | None
    #: Whether it empties the window of a core that runs out of order.
    flushes: bool = False
    #: The earlier events that its unit is fed with, in place of the guest's own accesses.
    fed_by: tuple[str, ...] = ()
    #: Those of `CACHE_DETAILS` that it counts, though it is no cache.
    details: tuple[str, ...] = ()

    @property
    def is_cache(self) -> bool:
        return self.penalty is None

    @property
    def counters(self) -> tuple[str, ...]:
        """The names of what its unit counts: the event itself, and its details."""
        details = CACHE_DETAILS if self.is_cache else self.details
        return self.name, *(f"{self.name}.{detail}" for detail in details)


def _tlb(name: str, heading: str, rank: int, label: str, unit: str, penalty: str) -> Event:
    """A miss is `streamed` if a neighbouring page has just been used."""
    figure = f"penalties.{penalty}"
    return Event(
        name, heading, rank, label, unit, "misses", "access", figure, details=("streamed",)
    )


EVENTS = (
    Event("l1i_misses", "L1I miss", 4, "L1I misses", "l1i", "misses", "access", None),
    Event("l1d_misses", "L1D miss", 1, "L1D misses", "l1d", "misses", "access", None),
    Event(
        "l2_misses",
        "L2 miss",
        3,
        label="L2 misses",
        unit="l2",
        part="misses",
        cause="access",
        penalty=None,
        fed_by=("l1i_misses", "l1d_misses"),
    ),
    Event(
        "l3_misses",
        "L3 miss",
        5,
        label="L3 misses",
        unit="l3",
        part="misses",
        cause="access",
        penalty=None,
        fed_by=("l2_misses",),
    ),
    Event(
        "mispredictions",
        "mispred",
        2,
        label="mispredictions",
        unit="predictor",
        part="mispredictions",
        cause="branch",
        penalty="penalties.misprediction_cycles",
        flushes=True,
    ),
    _tlb("itlb_misses", "ITLB miss", 9, "instruction TLB misses", "itlb", "tlb_cycles"),
    _tlb("dtlb_misses", "DTLB miss", 7, "data TLB misses", "dtlb", "tlb_cycles"),
    _tlb("tlb_walks", "TLB walk", 6, "page table walks", "l2tlb", "walk_cycles"),
    Event(
        "coherence_misses",
        "coher miss",
        8,
        label="coherence misses",
        unit="sharing",
        part="misses",
        cause="access",
        penalty="penalties.coherence_cycles",
    ),
)
EVENTS_BY_NAME = {event.name: event for event in EVENTS}
#: Those of caches and TLBs.
MISS_EVENTS = tuple(event for event in EVENTS if event.cause == "access")
#: The parts that come on top of the instructions' own cost.
PENALTY_PARTS: dict[str, Cause] = {event.part: event.cause for event in EVENTS}
