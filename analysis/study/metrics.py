"""What a study measures in each cell. The names are public."""

from blockwatt.analysis.table.model import AMOUNT, COUNT, JOULES, SECONDS, SHARE, WATTS, Field, Unit
from blockwatt.base import units

_FIELDS = (
    Field("instructions", COUNT, "Instructions"),
    Field("cycles", AMOUNT, "Cycles"),
    Field("seconds", SECONDS, "CPU time"),
    Field("joules", JOULES, "Energy of the code"),
    Field("elapsed_seconds", SECONDS, "Elapsed time"),
    Field("elapsed_joules", JOULES, "Energy"),
    Field("idle_joules", JOULES, "Idle energy"),
    Field("cores_joules", JOULES, "Energy of the cores"),
    Field("mean_watts", WATTS, "Mean power"),
    Field("throughput", Unit("DOUBLE", lambda rate: f"{units.count(rate)}/s"), "Throughput"),
    Field("collections", COUNT, "Collections"),
    Field("collector_seconds", SECONDS, "CPU time in the collector"),
    Field("pauses", COUNT, "Pauses"),
    Field("pause_seconds", SECONDS, "Total pause"),
    Field("longest_pause_seconds", SECONDS, "Longest pause"),
    Field("application_share", SHARE, "Time left to the application"),
)
METRICS = {field.name: field for field in _FIELDS}
OF_SPANS = ("collections", "pauses", "pause_seconds", "longest_pause_seconds", "application_share")


def metric(name: str) -> Field:
    """Any other name is that of a figure which the guest printed."""
    return METRICS.get(name) or Field(name, AMOUNT, name.replace("_", " ").capitalize())
