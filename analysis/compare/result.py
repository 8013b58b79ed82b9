"""What a comparison answers with. The first side is the one that the others are held against."""

from dataclasses import dataclass, replace
from string import ascii_lowercase

from blockwatt.analysis.run.snapshots import CODE, Cost, Elapsed

#: What the sides are called in columns.
LETTERS = ascii_lowercase
METRICS = ("joules", "cycles", "seconds", "instructions")

#: Sums of the same prices in another order differ by less than this share.
ROUNDING = 1e-11


@dataclass(frozen=True)
class About:
    """The run of one side, and how it is priced."""

    path: str
    command: tuple[str, ...]
    isa: str
    state: str
    exit_status: int | None
    device: str
    model: str
    frequency_hz: float
    clocks: str
    energy_covers: str
    #: Of the cycles of the side's selection; None if the run simulated nothing.
    sampling_error: float | None


@dataclass(frozen=True)
class Row:
    #: Where the sides spell it differently, each spelling, with " / " between.
    name: str
    #: Of a function.
    image: str | None
    #: One a side; None where it did not run.
    costs: tuple[Cost | None, ...]

    def value(self, metric: str, side: int) -> float:
        cost = self.costs[side]
        value: float = getattr(cost, metric) if cost else 0
        return value

    def difference(self, metric: str, side: int = 1) -> float:
        first = self.value(metric, 0)
        difference = self.value(metric, side) - first
        if isinstance(difference, float) and abs(difference) < ROUNDING * first:
            return 0.0
        return difference

    def ratio(self, metric: str, side: int = 1) -> float | None:
        """None where the first side has no cost to divide by."""
        first = self.value(metric, 0)
        if not first:
            return None
        return self.value(metric, side) / first if self.difference(metric, side) else 1.0


@dataclass(frozen=True)
class Comparison:
    by: str
    metric: str
    #: What sets each side apart, in a few words.
    labels: tuple[str, ...]
    sides: tuple[About, ...]
    #: What the rows add up to.
    total: Row
    #: By side, of its traced windows.
    elapsed: tuple[Elapsed, ...]
    #: What is judged: the total, with elapsed time and energy where the sides have them alike.
    headline: Row
    #: What the headline's energy covers: cores, chip, board, or else `CODE`.
    covers: str
    #: The largest difference first.
    rows: tuple[Row, ...]
    notes: tuple[str, ...]

    @property
    def last_rows(self) -> tuple[Row, ...]:
        """What ends a table: the total, and the headline where it is another figure."""
        is_other = self.covers != CODE and self.metric in ("joules", "seconds")
        last = self.headline if self.metric == "joules" else replace(self.headline, name="elapsed")
        return self.total, *[last] * is_other
