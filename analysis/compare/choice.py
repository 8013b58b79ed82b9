"""Which devices meet a deadline or an energy budget, and which of them are worth choosing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from blockwatt.analysis.compare.limits import Limits
from blockwatt.analysis.compare.result import ROUNDING
from blockwatt.analysis.compare.survey import Point
from blockwatt.analysis.table.model import (
    FLAG,
    HERTZ,
    JOULES,
    NAME,
    SECONDS,
    SHARE,
    TEXT,
    WATTS,
    Field,
)
from blockwatt.base import units
from blockwatt.base.cpu_lists import format_cpus
from blockwatt.base.quantities import format_frequency

BEST, UNPROVEN = "best", "unproven"
_WIDEST_FIRST = ("board", "chip", "cores")


@dataclass(frozen=True)
class Option:
    point: Point
    #: Why it is out of the question, if it is.
    objection: str
    #: `BEST`, `UNPROVEN` or nothing.
    mark: str

    @property
    def name(self) -> str:
        device = self.point.device
        if device.usable:
            return f"{device.name}, cores {format_cpus(device.usable)}"
        return f"{device.name} x{device.cpus}" if device.cpus else device.name

    @property
    def covers(self) -> str:
        return self.point.elapsed.energy_covers


def _figures(point: Point) -> tuple[float, float]:
    return point.elapsed.elapsed_seconds, point.elapsed.elapsed_joules


def _missed(limits: Limits, point: Point) -> str:
    seconds, joules = _figures(point)
    if limits.deadline_seconds and seconds > limits.deadline_seconds:
        return "too slow"
    return "over budget" if limits.budget_joules and joules > limits.budget_joules else ""


def _is_founded(point: Point) -> bool:
    return point.cycles_validated and point.power_measured


def _beats(one: Point, other: Point) -> bool:
    """In time or in energy, and no worse in either. Figures that cover different things do not."""
    pairs = list(zip(_figures(one), _figures(other), strict=True))
    return (
        one.elapsed.energy_covers == other.elapsed.energy_covers
        and all(mine <= theirs * (1 + ROUNDING) for mine, theirs in pairs)
        and any(mine < theirs * (1 - ROUNDING) for mine, theirs in pairs)
    )


def options(points: Sequence[Point], limits: Limits) -> list[Option]:
    """Those that will do come first: the most frugal with a deadline, and else the fastest."""
    objections = [
        f"lacks {', '.join(point.lacks)}" if point.lacks else _missed(limits, point)
        for point in points
    ]
    fitting = [point for point, objection in zip(points, objections, strict=True) if not objection]
    founded = list(filter(_is_founded, fitting))

    def mark(point: Point) -> str:
        # An assumed figure never pushes a measured one aside.
        rivals, earned = (founded, BEST) if _is_founded(point) else (fitting, UNPROVEN)
        return "" if any(_beats(rival, point) for rival in rivals) else earned

    def rank(option: Option) -> tuple[object, ...]:
        figures = _figures(option.point)[:: -1 if limits.deadline_seconds else 1]
        return bool(option.objection), _WIDEST_FIRST.index(option.covers), *figures

    pairs = zip(points, objections, strict=True)
    return sorted((Option(p, why, "" if why else mark(p)) for p, why in pairs), key=rank)


def shortlist(every: Sequence[Option], limits: Limits) -> list[Option]:
    """The marked ones, and of each device its first that meets the limits, or else as it came."""
    chosen = {each.point.device.name: each for each in every if each.point.as_given}
    if any(limits):
        chosen |= {each.point.device.name: each for each in every[::-1] if not each.objection}
    return [each for each in every if each.mark or chosen.get(each.point.device.name) is each]


def verdicts(every: Sequence[Option], limits: Limits) -> Iterator[str]:
    """A sentence for each thing that energy covers."""
    if not any(limits):
        return
    if all(each.objection for each in every):
        yield f"No device does it within {limits}."
    aim = "Least energy" if limits.deadline_seconds else "Fastest"
    for covers in _WIDEST_FIRST:
        own = [each for each in every if each.covers == covers and each.mark]
        if first := next((each for each in own if each.mark == BEST), own[0] if own else None):
            (seconds, joules), clock = _figures(first.point), first.point.device.frequency_hz
            doubt = ", on unproven figures" * (first.mark == UNPROVEN)
            yield (
                f"{aim} within {limits}: {first.name} at {format_frequency(clock)}, in "
                f"{units.duration(seconds)} and {units.joules(joules)} for the {covers}{doubt}."
            )


def _cycles(option: Option) -> str:
    error = option.point.cycles_error
    if error is None:
        return "validated" if option.point.cycles_validated else "unchecked"
    return f"±{error:.0%}"


FIELDS = (
    Field("name", NAME, "device"),
    Field("device", NAME, priority=None, of="point.device.name"),
    Field("frequency_hz", HERTZ, "clock", of="point.device.frequency_hz"),
    Field("clocks", TEXT, priority=None, of="point.device.clocks"),
    Field("elapsed_seconds", SECONDS, "time", of="point.elapsed.elapsed_seconds"),
    Field("elapsed_joules", JOULES, "energy", of="point.elapsed.elapsed_joules"),
    Field("energy_covers", TEXT, "of", of="covers"),
    Field("mean_watts", WATTS, "mean", 2, "point.elapsed.mean_watts"),
    Field("cores_joules", JOULES, "cores alone", 1, "point.elapsed.cores_joules"),
    Field("cycles_validated", FLAG, "cycles", of="point.cycles_validated", label=_cycles),
    Field("cycles_error", SHARE, priority=None, of="point.cycles_error"),
    Field(
        "power_measured",
        FLAG,
        "power",
        of="point.power_measured",
        label=lambda option: "metered" if option.point.power_measured else "assumed",
    ),
    Field("fits", FLAG, priority=None, of=lambda option: not option.objection),
    Field("objection", TEXT, priority=None),
    Field("mark", TEXT, " ", label=lambda option: option.mark or option.objection.split(",")[0]),
)

LEGEND = (
    f"{BEST}: no device with validated cycles and metered power is both faster and more frugal. "
    f"{UNPROVEN}: nor is any other, but its own cycles are unchecked or its power assumed. "
    "Energies are held against each other only where they cover the same. "
    "Under cycles is the median error against real chips."
)
