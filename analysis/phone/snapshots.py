"""What `blockwatt power` prints and its pane draws. None stands for "no data"."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter

from blockwatt.analysis.phone.activity.components import LOGGED
from blockwatt.analysis.table.model import JOULES, NAME, SECONDS, WATTS, Field, Table, Unit
from blockwatt.base import units

#: "idle" is what a phone draws for being awake, under all the rest.
COMPONENTS = (*LOGGED, "idle")
NO_DATA = "no data"
_TITLES = {"cpu": "CPU", "gpu": "GPU", "wifi": "Wi-Fi", "bluetooth": "Bluetooth"}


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

    def table(self) -> Table:
        fields = [Field("seconds", SECONDS, "time", of=itemgetter(0))]
        for place, name in enumerate(self.watts, 1):
            fields.append(Field(f"{name}_watts", WATTS, title(name), of=itemgetter(place)))
        return Table(fields, zip(self.seconds, *self.watts.values(), strict=True))


@dataclass(frozen=True)
class PowerReport:
    profile: str
    voltage_v: float
    capacity_mah: float | None
    rows: tuple[TestRow, ...]
    totals: TestRow
    timeline: PowerTimeline
    notes: tuple[str, ...]

    @property
    def fields(self) -> list[Field]:
        """On a narrow screen, only the components with no data give way."""
        return [
            each if each.value(self.totals) is None else replace(each, priority=0)
            for each in FIELDS
        ]


def charge(mah: float | None) -> str:
    if mah is None:
        return NO_DATA
    return f"{mah:,.0f} mAh" if mah >= 999.5 or not mah else units.si(mah / 1000, "Ah")


def title(component: str) -> str:
    return _TITLES.get(component, component)


_CHARGE = Unit("DOUBLE", charge)
#: A test may take a millionth of the battery, or several batteries.
_BATTERY = Unit("DOUBLE", lambda share: f"{100 * share:.3g}%" if share < 9 else f"{share:.0%}")
#: Of a `TestRow`.
FIELDS = (
    Field("name", NAME, "test"),
    Field("seconds", SECONDS, "time", 1),
    *(Field(f"{name}_mah", _CHARGE, title(name), 2, missing=NO_DATA) for name in COMPONENTS),
    Field("total_mah", _CHARGE, "total", missing=NO_DATA),
    Field("joules", JOULES, "energy", missing=NO_DATA),
    Field("battery_share", _BATTERY, "battery", missing=NO_DATA),
)
