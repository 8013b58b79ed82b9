"""The metered readings of power: which device stands for each, and which are left out of the fit.

A device is fitted to the chips of `FITTED_TO`, and there only to `FITTED_WORKLOADS`. Of a sweep
over the clock, every second operating point is left out too.
"""

from itertools import groupby
from typing import NamedTuple

from common import read

from blockwatt.costs.devices import bundled

#: By chip and, on a phone, the number of the metered core.
FITTED_TO = {
    ("Exynos 5422 (ODROID-XU3)", ""): "exynos-5422",
    ("Exynos 5422 (ODROID-HC2)", ""): "exynos-5422",
    ("Raspberry Pi 3 model B+", ""): "raspberry-pi-3",
    ("Raspberry Pi 4 model B", ""): "raspberry-pi-4",
    ("Raspberry Pi 5 model B", ""): "raspberry-pi-5",
    ("BCM2712 (Raspberry Pi 5)", ""): "raspberry-pi-5",
    ("Radxa Rock 5C", ""): "rk3588",
    **{("Snapdragon 855 (Kryo 485)", cpu): "snapdragon-855" for cpu in "147"},
    **{("Tensor G1", cpu): "tensor-g1" for cpu in "146"},
    ("NanoPi NEO4 (RK3399)", ""): "cortex-a53",
    ("Snapdragon 835 (Kryo 280)", "4"): "cortex-a73",
    ("Snapdragon 845 (Kryo 385)", "4"): "cortex-a75",
    ("Snapdragon 865", "7"): "cortex-a77",
    ("Snapdragon 888", "4"): "cortex-a78",
}
#: Other boards or clusters with the chip and the core of one above.
SAME_CHIP = {
    ("Raspberry Pi 400", ""): "raspberry-pi-4",
    ("BCM2711 (Raspberry Pi 4)", ""): "raspberry-pi-4",
    ("Raspberry Pi 500", ""): "raspberry-pi-5",
    ("Raspberry Pi CM5", ""): "raspberry-pi-5",
    ("BCM2712 (Raspberry Pi 5 rev 1.1)", ""): "raspberry-pi-5",
    ("RK3588 (ROCK 5B)", ""): "rk3588",
    ("Radxa CM5", ""): "rk3588",
    ("Orange Pi 5", ""): "rk3588",
    ("RockPro64 (RK3399)", ""): "cortex-a53",
    ("Snapdragon 865", "4"): "cortex-a77",
}
FITTED_WORKLOADS = ("idle", "CoreMark", "7-Zip", "stress-ng")
OTHER_WORKLOADS = ("idle at the lowest clocks", "openssl", "dhrystone", "bw_mem_rd", "bw_mem_wr")
#: A sweep logged beside its board's idle power, which is taken off it.
_IDLE_OF = {"Allwinner H5 (NanoPi K1 Plus)": "NanoPi K1 Plus (H5)"}

FITTED = "In the fit"
LEFT_OUT = POINT, WORKLOAD, BOARD, CHIP = (
    "Operating points left out",
    "Workloads left out",
    "Other boards and clusters of a fitted chip",
    "Chips never seen, by the bare core",
)
UNSCORED = NO_CORE, NO_PROGRAM, NO_BOARD = (
    "No bundled device has the core",
    "Debian does not have the program, or its build and input are not known",
    "A whole board that is not bundled",
)


class Reading(NamedTuple):
    chip: str
    #: On a phone, the number of the metered core.
    cpu: str
    core: str
    #: None for the device's own.
    hertz: float | None
    volts: float | None
    workload: str
    #: How many cores ran it; None for all.
    busy: int | None
    scope: str
    watts: float
    #: The bundled device that stands for it.
    device: str = ""
    #: `FITTED`, or one of `LEFT_OUT` or `UNSCORED`.
    role: str = ""

    @property
    def series(self):
        return self.chip, self.cpu, self.scope, self.workload, self.busy


def readings():
    every = list(map(_reading, read("power.csv")))
    idle = {each.chip: each.watts for each in every if each.workload == "idle"}
    for _, series in groupby(every, lambda each: each.series):
        sweep = list(series)
        for place, each in enumerate(sweep):
            if each.chip in _IDLE_OF:
                less = each.watts - idle[_IDLE_OF[each.chip]]
                each = each._replace(scope="board less idle", watts=less)
            key = each.chip, each.cpu
            device = FITTED_TO.get(key) or SAME_CHIP.get(key) or each.core
            each = each._replace(device=device)
            yield each._replace(role=_role(each, place, len(sweep)))


def _role(reading, place, points):
    key = reading.chip, reading.cpu
    is_bare = reading.device == reading.core
    if not all(map(bundled.has, reading.core.split("+"))):
        return NO_CORE
    if is_bare and reading.scope == "board":
        return NO_BOARD
    if reading.workload not in (*FITTED_WORKLOADS, *OTHER_WORKLOADS):
        return NO_PROGRAM
    if key not in FITTED_TO:
        return BOARD if key in SAME_CHIP else CHIP
    # A bare core is one core, so it is fitted to nothing that ran on more.
    if reading.workload not in FITTED_WORKLOADS or (is_bare and reading.busy != 1):
        return WORKLOAD
    # Two points are the ends of a range, and no sweep. An overclock is always left out.
    is_overclocked = reading.device == "raspberry-pi-5" and (reading.hertz or 0) > 2.4e9
    return POINT if is_overclocked or (points > 2 and place % 2) else FITTED


def _reading(row):
    return Reading(
        *(row[key] for key in ("chip", "cpu", "core")),
        float(row["mhz"]) * 1e6 if row["mhz"] else None,
        float(row["volts"]) if row["volts"] else None,
        row["workload"],
        None if row["busy"] == "all" else int(row["busy"]),
        row["scope"],
        float(row["watts"]),
    )
