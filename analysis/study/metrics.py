"""What a study measures in each cell. The names are public."""

from collections.abc import Callable
from typing import NamedTuple

from blockwatt.base import units


class Metric(NamedTuple):
    title: str
    show: Callable[[float], str] = units.count


METRICS = {
    "instructions": Metric("Instructions"),
    "cycles": Metric("Cycles"),
    "seconds": Metric("CPU time", units.duration),
    "joules": Metric("Energy", lambda joules: units.si(joules, "J")),
    "elapsed_seconds": Metric("Elapsed time", units.duration),
    "throughput": Metric("Throughput", lambda rate: f"{units.count(rate)}/s"),
    "collections": Metric("Collections"),
    "collector_seconds": Metric("CPU time in the collector", units.duration),
    "pauses": Metric("Pauses"),
    "pause_seconds": Metric("Total pause", units.duration),
    "longest_pause_seconds": Metric("Longest pause", units.duration),
    "application_share": Metric("Time left to the application", units.percent),
}
OF_SPANS = ("collections", "pauses", "pause_seconds", "longest_pause_seconds", "application_share")


def metric(name: str) -> Metric:
    """Any other name is that of a figure which the guest printed."""
    return METRICS.get(name) or Metric(name.replace("_", " ").capitalize())
