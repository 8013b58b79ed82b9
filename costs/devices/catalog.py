"""Finding devices: the bundled ones by name, a user's own by path."""

import os
from collections.abc import Iterable
from pathlib import Path

from blockwatt.base import files
from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.isas import Isa
from blockwatt.base.text import read_text
from blockwatt.costs.devices import bundled, clusters, edits
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.device_file import from_toml, is_path, name_after
from blockwatt.costs.isa import ISA_TABLES


def bundled_devices(isa: Isa | None = None) -> list[Device]:
    """The bare cores."""
    devices = map(bundled.find, bundled.bundled_names())
    return [device for device in devices if isa in (None, *device.isas)]


def bundled_boards(isa: Isa | None = None) -> list[Device]:
    return [
        board for board in map(bundled.find, bundled.board_names()) if isa in (None, *board.isas)
    ]


def default_device(isa: Isa) -> Device:
    return bundled.find(ISA_TABLES[isa].default_device)


def load_device(name_or_path: str | os.PathLike[str], isa: Isa | None = None) -> Device:
    """A bundled device or a device file. With `isa`, one that cannot run it is refused."""
    device = _load(os.fspath(name_or_path))
    if isa is not None and isa not in device.isas:
        others = (other.name for other in (*bundled_devices(isa), *bundled_boards(isa)))
        raise BlockwattError(
            f"device {device.name} runs {' and '.join(device.isas)}, not {isa}; "
            f"choose {', '.join(others)}"
        )
    return device


def choose_device(
    name_or_path: str | os.PathLike[str] | None,
    isa: Isa,
    settings: Iterable[str] = (),
    frequency: str | float | None = None,
    cores: str | None = None,
    cpus: int | None = None,
) -> Device:
    device = default_device(isa) if name_or_path is None else load_device(name_or_path, isa)
    return adjusted(device, settings, frequency, cores, cpus)


def adjusted(
    device: Device,
    settings: Iterable[str] = (),
    frequency: str | float | None = None,
    cores: str | None = None,
    cpus: int | None = None,
) -> Device:
    """As `--set`, `--frequency`, `--cores` and `--cpus` say."""
    if cores is not None or cpus is not None:
        with about("--cpus" if cores is None else "--cores"):
            device = clusters.confine(device, cores, cpus)
    if frequency is not None:
        device = edits.set_frequencies(device, frequency)
    settings = tuple(settings)
    return edits.apply_settings(device, settings) if settings else device


def _load(text: str) -> Device:
    if not is_path(text):
        return bundled.find(text)
    return from_toml(read_text(text), files.shown(text), name_after(text), Path(text).parent)
