"""`blockwatt devices`: list the bundled devices, or show one with its sources."""

import argparse
import shutil
import sys
import textwrap

from blockwatt.base import units
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import format_bytes, format_frequency
from blockwatt.cli.printer import print_result
from blockwatt.costs.devices import catalog
from blockwatt.costs.devices.device import NO_SOURCE, Device, Figure
from blockwatt.costs.devices.device_file import to_toml

_NOT_VALIDATED = "not validated"
#: By the end of a figure's key.
_UNITS = {"frequency": "Hz", "_w": "W", "_j": "J", "_v": "V"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("device", nargs="?", metavar="NAME|FILE", help="show this device's figures and sources")
    add(
        "--format",
        type=str.lower,
        choices=("table", "json", "csv", "toml"),
        default="table",
        help="toml prints the device as a file to start your own from (default: table)",
    )


def run(args: argparse.Namespace) -> int:
    if args.device is None:
        _list(args.format)
        return 0
    device = catalog.load_device(args.device)
    if args.format == "toml":
        # TOML is UTF-8, whatever the locale.
        sys.stdout.buffer.write(to_toml(device).encode())
    elif args.format == "table":
        _show(device)
    else:
        totals = _summary(device) | {"features": sorted(device.features)}
        print_result(args.format, ["name", *Figure._fields[1:]], device.figures(), totals)
    return 0


def _summary(device: Device) -> dict[str, object]:
    return {
        "name": device.name,
        "isas": list(device.isas),
        "frequency_hz": device.frequency_hz,
        "description": device.description,
        "validation": device.validation or _NOT_VALIDATED,
        "edited": device.edited,
    }


def _list(format: str) -> None:
    if format == "toml":
        raise BlockwattError("name the device to print, as in `devices cortex-a9 --format toml`")
    devices = catalog.bundled_devices()
    if format == "table":
        rows = [
            (d.name, _isas(d), d.frequency_hz, _error(d), d.description.partition(": ")[2])
            for d in devices
        ]
        columns = ["device", "runs", "frequency", "cycle error", "description"]
        print_result(format, columns, rows, formats={"frequency": format_frequency})
        print("\n* The default for that ISA. `blockwatt devices NAME` shows figures and sources.")
        print("The error is the pipeline model's median, on routines timed on real chips.")
    else:
        summaries = [_summary(d) | {"default_for": _default_for(d)} for d in devices]
        print_result(format, list(summaries[0]), [list(row.values()) for row in summaries])


def _default_for(device: Device) -> list[str]:
    return [isa for isa, name in catalog.DEFAULT_DEVICES.items() if name == device.name]


def _error(device: Device) -> str:
    """The figure that begins a bundled device's validation."""
    return device.validation.partition(" ")[0] or _NOT_VALIDATED


def _isas(device: Device) -> str:
    return " ".join(f"{isa}*" if isa in _default_for(device) else isa for isa in device.isas)


def _show(device: Device) -> None:
    figures = device.figures()
    # Many figures share a source, and sources are long.
    sources = dict.fromkeys(figure.source for figure in figures if figure.source)
    numbers = {source: number for number, source in enumerate(sources, 1)}
    _paragraph(f"{device.name}: ", device.description)
    _paragraph("runs: ", " ".join(device.isas))
    _paragraph("features: ", " ".join(sorted(device.features)) or "none")
    _paragraph("cycles: ", device.validation or _NOT_VALIDATED)
    if device.voltages:
        points = ", ".join(f"{v:g} V at {format_frequency(hz)}" for hz, v in device.voltages)
        basis, source = device.sources.get("voltages", NO_SOURCE)
        _paragraph("voltages: ", f"{points} ({basis}{': ' if source else ''}{source})")
    print()
    rows = [
        (f.key, _value(f), _basis(f), f"[{numbers[f.source]}]" if f.source else "") for f in figures
    ]
    print_result("table", ["figure", "value", "basis", "source"], rows)
    print()
    for source, number in numbers.items():
        _paragraph(f"[{number}] ".ljust(5), source)


def _basis(figure: Figure) -> str:
    return f"typed, {figure.basis}" if figure.typed else figure.basis


def _value(figure: Figure) -> str:
    if isinstance(figure.value, str):
        return figure.value
    if figure.key.endswith((".size", ".line")):
        return format_bytes(int(figure.value))
    unit = next((unit for end, unit in _UNITS.items() if figure.key.endswith(end)), None)
    return units.exact(figure.value, unit) if unit else f"{figure.value:g}"


def _paragraph(label: str, text: str) -> None:
    width = max(shutil.get_terminal_size().columns, 40)
    print(textwrap.fill(label + text, width, subsequent_indent=" " * 5))
