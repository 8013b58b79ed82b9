"""`blockwatt devices`: list the bundled devices, or show one with its sources."""

import argparse
import shutil
import sys
import textwrap

from blockwatt.analysis.table.model import ANY, FLAG, HERTZ, TEXT, Field, Table
from blockwatt.base import units
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import format_bytes, format_frequency
from blockwatt.cli.arguments import Flags
from blockwatt.cli.printer import print_table
from blockwatt.costs.devices import catalog
from blockwatt.costs.devices.device import NO_SOURCE, Device, Figure
from blockwatt.costs.devices.device_file import to_toml
from blockwatt.costs.isa import ISA_TABLES

_NOT_VALIDATED = "not validated"
#: By the end of a figure's key.
_UNITS = {"frequency": "Hz", "_w": "W", "_j": "J", "_v": "V"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags = Flags(parser)
    flags.value("device", "NAME|FILE", "show this device's figures and sources", nargs="?")
    text = "toml prints the device as a file to start your own from (default: table)"
    flags.choice("--format", ("table", "json", "csv", "toml"), text)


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
        totals = {field.name: field.value(device) for field in _DEVICE}
        totals["features"] = sorted(device.features)
        print_table(args.format, Table(_FIGURE, device.figures(), totals))
    return 0


def _list(format: str) -> None:
    if format == "toml":
        raise BlockwattError("name the device to print, as in `devices cortex-a9 --format toml`")
    fields = [*_DEVICE, Field("default_for", ANY, priority=None, of=_default_for)]
    if format == "table":
        fields.sort(key=lambda field: field.name == "description")
    print_table(format, Table(fields, catalog.bundled_devices()))
    if format == "table":
        print("\n* The default for that ISA. `blockwatt devices NAME` shows figures and sources.")
        print("The error is the pipeline model's median, on routines timed on real chips.")


def _default_for(device: Device) -> list[str]:
    return [isa for isa, tables in ISA_TABLES.items() if tables.default_device == device.name]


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
        basis, origin = device.sources.get("voltages", NO_SOURCE)
        _paragraph("voltages: ", f"{points} ({basis}{': ' if origin else ''}{origin})")
    print()
    source = Field("source", TEXT, label=lambda f: f"[{numbers[f.source]}]" if f.source else "")
    print_table("table", Table([*_FIGURE[:3], source], figures))
    print()
    for origin, number in numbers.items():
        _paragraph(f"[{number}] ".ljust(5), origin)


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


_DEVICE = (
    Field("name", TEXT, "device"),
    Field("isas", TEXT, "runs", of=lambda device: list(device.isas), label=_isas),
    Field("frequency_hz", HERTZ, "frequency"),
    Field("description", TEXT, label=lambda device: device.description.partition(": ")[2]),
    Field("validation", TEXT, "cycle error", 0, lambda d: d.validation or _NOT_VALIDATED, _error),
    Field("edited", FLAG, priority=None),
)
_FIGURE = (
    Field("name", TEXT, "figure", of="key"),
    Field("value", TEXT, label=_value),
    Field("basis", TEXT, label=_basis),
    Field("source", TEXT),
    Field("typed", FLAG),
)
