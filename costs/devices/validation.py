"""How far the bundled devices are from real chips, on measurements left out of their tuning."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from blockwatt.costs.devices.device import Device

FILE = Path(__file__).with_name("validation.toml")


class HeldOut(NamedTuple):
    #: The median, as a share of the measured cycles.
    error: float
    rows: int

    def __str__(self) -> str:
        return (
            f"{self.error:.1%} median error on {self.rows} held-out "
            f"timing{'s' * (self.rows != 1)} of real chips, with the bundled figures"
        )


def held_out(device: Device) -> HeldOut | None:
    """None unless it is a bundled core or board, unedited, whose cycles were validated."""
    return None if device.edited else by_name().get(device.given_name)


@cache
def by_name() -> dict[str, HeldOut]:
    rows = tomllib.loads(FILE.read_text(encoding="utf-8"))
    return {name: HeldOut(**row) for name, row in rows.items()}
