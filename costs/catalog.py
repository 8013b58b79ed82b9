"""Finding devices: the bundled ones by name, a user's own by path."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from blockwatt.costs import edits, files
from blockwatt.costs.device import MAX_NAME_LENGTH, Device, fold
from blockwatt.costs.device_file import from_toml, to_toml
from blockwatt.costs.forms import Isa
from blockwatt.costs.toml_section import one_of
from blockwatt.costs.units import parse_frequency
from blockwatt.errors import BlockwattError

_FOLDER = Path(__file__).with_name("devices")

DEFAULT_DEVICES: dict[Isa, str] = {
    "arm": "cortex-a9",
    "aarch64": "cortex-a53",
    "mipsel": "mips-24k",
    "i386": "atom-bonnell",
    "x86_64": "atom-bonnell",
}


def bundled_names() -> list[str]:
    """By family, and within one by number: cortex-a9 comes before cortex-a53."""
    names = (path.stem for path in _FOLDER.glob("*.toml"))
    return sorted(names, key=lambda name: (name.partition("-")[0], len(name), name))


def bundled_devices(isa: Isa | None = None) -> list[Device]:
    return [device for device in map(_bundled, bundled_names()) if isa in (None, *device.isas)]


def bundled_text(name: str) -> str:
    return (_FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def default_device(isa: Isa) -> Device:
    return _bundled(DEFAULT_DEVICES[isa])


def load_device(name_or_path: str | os.PathLike[str], isa: Isa | None = None) -> Device:
    """A bundled device or a device file. With `isa`, one that cannot run it is refused."""
    device = _load(os.fspath(name_or_path))
    if isa is not None and isa not in device.isas:
        raise BlockwattError(
            f"device {device.name} runs {' and '.join(device.isas)}, not {isa}; "
            f"choose {' or '.join(other.name for other in bundled_devices(isa))}"
        )
    return device


def choose_device(
    name_or_path: str | os.PathLike[str] | None,
    isa: Isa,
    settings: Iterable[str] = (),
    frequency: str | float | None = None,
) -> Device:
    """The device that `--device`, `--set` and `--frequency` describe."""
    device = default_device(isa) if name_or_path is None else load_device(name_or_path, isa)
    if frequency is not None:
        device = edits.set_frequency(device, parse_frequency(frequency))
    return edits.apply_settings(device, settings)


def save_device(device: Device, path: str | os.PathLike[str]) -> None:
    files.write_text(path, to_toml(device))


def _load(text: str) -> Device:
    is_bundled = fold(text) in map(fold, bundled_names())
    if is_bundled or not ("/" in text or "." in text or os.path.exists(text)):
        return _find_bundled(text)
    stem = "".join(filter(str.isprintable, Path(text).stem))[:MAX_NAME_LENGTH]
    content = files.decode_text(files.read_bytes(text))
    return from_toml(content, files.shown(text), _find_bundled, stem if fold(stem) else "custom")


def _find_bundled(name: str) -> Device:
    # All names are listed, with no guess: cortex-a8 is no answer to cortex-a7.
    if fold(name) not in map(fold, bundled_names()):
        raise BlockwattError(
            f"unknown device {name[:MAX_NAME_LENGTH]!r}; "
            f"the bundled ones are {', '.join(bundled_names())}"
        )
    return _bundled(one_of(name, bundled_names(), "device"))


@cache
def _bundled(name: str) -> Device:
    return from_toml(bundled_text(name), name)
