"""What `blockwatt power` prints and its pane draws. None stands for "no data"."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from blockwatt.base import units

#: What activity can be logged for.
LOGGED = ("cpu", "gpu", "display", "wifi", "bluetooth", "radio")
#: "idle" is what a phone draws for being awake, under all the rest.
COMPONENTS = (*LOGGED, "idle")
NO_DATA = "no data"


@dataclass(frozen=True)
class TestRow:
    name: str
    seconds: float
    cpu_mah: float | None
    gpu_mah: float | None
    display_mah: float | None
    wifi_mah: float | None
    bluetooth_mah: float | None
    radio_mah: float | None
    idle_mah: float | None
    total_mah: float | None
    joules: float | None
    #: From 0 to 1.
    battery_share: float | None


@dataclass(frozen=True)
class PowerTimeline:
    """Power in equal columns from 0 to `end_seconds`, with the tests laid end to end."""

    end_seconds: float
    #: The middle of each column.
    seconds: tuple[float, ...]
    #: By component, for those that have data.
    watts: Mapping[str, tuple[float, ...]] = field(hash=False)
    #: Name, start and end.
    tests: tuple[tuple[str, float, float], ...]


@dataclass(frozen=True)
class PowerReport:
    profile: str
    voltage_v: float
    capacity_mah: float | None
    rows: tuple[TestRow, ...]
    totals: TestRow
    timeline: PowerTimeline
    notes: tuple[str, ...]


def charge(mah: float | None) -> str:
    if mah is None:
        return NO_DATA
    return f"{mah:,.0f} mAh" if mah >= 999.5 or not mah else units.si(mah / 1000, "Ah")
