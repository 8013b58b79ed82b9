"""`blockwatt devices`: list the bundled boards and cores, or show one with its sources."""

import argparse
import shutil
import sys
import textwrap

from blockwatt.analysis.table.model import ANY, FLAG, HERTZ, TEXT, Field, Table
from blockwatt.base import units
from blockwatt.base.cpu_lists import format_cpus
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import format_bytes, format_frequency
from blockwatt.cli.arguments import Flags
from blockwatt.cli.printer import print_table
from blockwatt.costs.devices import bundled, catalog, power
from blockwatt.costs.devices.device import CATEGORY_FIGURES, Cluster, Device, Figure
from blockwatt.costs.devices.device_file import to_toml
from blockwatt.costs.devices.geometry import caches_of
from blockwatt.costs.isa import ISA_TABLES

_NOT_VALIDATED = "not validated"
#: By the end of a figure's key.
_UNITS = {"frequency": "Hz", "_w": "W", "_j": "J", "_v": "V"} | {
    f"bandwidth.{way}": "B/s" for way in ("read", "write", "shared")
}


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
        totals["clusters"] = [{f.name: f.value(each) for f in _CLUSTER} for each in device.board]
        print_table(args.format, Table(_FIGURE, _figures(device), totals))
    return 0


def _list(format: str) -> None:
    if format == "toml":
        raise BlockwattError("name the device to print, as in `devices cortex-a9 --format toml`")
    boards, cores = catalog.bundled_boards(), catalog.bundled_devices()
    if format != "table":
        fields = [*_DEVICE, Field("default_for", ANY, of=_default_for)]
        print_table(format, Table(fields, [*cores, *boards]))
        return
    _, *fields = sorted(_DEVICE, key=lambda field: field.name == "description")
    for heading, devices in (("board", boards), ("core", cores)):
        print_table(format, Table([Field("name", TEXT, heading), *fields], devices))
        print()
    print("* The default for that ISA. `blockwatt devices NAME` shows figures and sources.")
    print("The error is the pipeline model's median, on held-out timings of real chips.")


def _default_for(device: Device) -> list[str]:
    return [isa for isa, tables in ISA_TABLES.items() if tables.default_device == device.name]


def _error(device: Device) -> str:
    """The figure that begins a bundled device's validation."""
    return device.validation.partition(" ")[0] or _NOT_VALIDATED


def _isas(device: Device) -> str:
    return " ".join(f"{isa}*" if isa in _default_for(device) else isa for isa in device.isas)


def _show(device: Device) -> None:
    figures = _figures(device, leave_out_cores=True)
    # Many figures share a source, and sources are long.
    sources = dict.fromkeys(figure.source for figure in figures if figure.source)
    numbers = {source: number for number, source in enumerate(sources, 1)}
    _paragraph(f"{device.name}: ", device.description)
    _paragraph("runs: ", " ".join(device.isas))
    _paragraph("features: ", " ".join(sorted(device.features)) or "none")
    _paragraph("cycles: ", device.validation or _NOT_VALIDATED)
    _paragraph("energy: ", power.sentence(device))
    for name, core in {f" of {c.name}": c.core for c in device.board}.items() or [("", device)]:
        if core.voltages:
            points = ", ".join(f"{v:g} V at {format_frequency(hz)}" for hz, v in core.voltages)
            basis, origin = core.source("voltages")
            _paragraph(f"voltages{name}: ", f"{points} ({basis}{': ' if origin else ''}{origin})")
    print()
    if device.board:
        print_table("table", Table(_CLUSTER, device.board))
        print()
    source = Field("source", TEXT, label=lambda f: f"[{numbers[f.source]}]" if f.source else "")
    print_table("table", Table([*_FIGURE[:3], source], figures))
    print()
    for origin, number in numbers.items():
        _paragraph(f"[{number}] ".ljust(5), origin)
    if cores := [c.core.given_name for c in device.board if bundled.has(c.core.given_name)]:
        commands = " and ".join(f"`blockwatt devices {name}`" for name in dict.fromkeys(cores))
        print()
        _paragraph("", f"All other figures are the cores' own: see {commands}.")


def _figures(device: Device, *, leave_out_cores: bool = False) -> list[Figure]:
    """Under the keys of `--set`. A board's may leave out those that its bundled cores have."""
    if not device.board:
        return device.figures()
    of_category = {
        c.key(key) for c in (*device.categories, device.undefined) for key in CATEGORY_FIGURES
    }
    by_cluster = {}
    for cluster in device.board:
        core = cluster.core.with_categories_of(device)
        own = [
            f for f in core.figures() if f.typed or not leave_out_cores or f.key not in of_category
        ]
        is_known = leave_out_cores and bundled.has(core.given_name)
        usual = set(bundled.find(core.given_name).figures() if is_known else ())
        by_cluster[cluster.name] = [figure for figure in own if figure not in usual]
    first, *others = by_cluster.values()
    common = [figure for figure in first if all(figure in each for each in others)]
    return common + [
        figure._replace(key=f"clusters.{name}.{figure.key}")
        for name, figures in by_cluster.items()
        for figure in figures
        if figure not in common
    ]


def _cache_sizes(cluster: Cluster) -> str:
    return " ".join(format_bytes(cache.size_bytes) for cache in caches_of(cluster.core.geometry))


def _basis(figure: Figure) -> str:
    return f"typed, {figure.basis}" if figure.typed else figure.basis


def _value(figure: Figure) -> str:
    if isinstance(figure.value, str):
        return figure.value
    if figure.key.endswith((".size", ".line", ".page")):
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
    Field("power", TEXT, of=lambda device: power.metering(device).label),
    Field("edited", FLAG, priority=None),
    Field("is_board", FLAG, priority=None, of=lambda device: bool(device.board)),
)
_CLUSTER = (
    Field("name", TEXT, "cluster"),
    Field("core", TEXT, of="core.given_name"),
    Field("cpus", TEXT, "cores", of=lambda cluster: format_cpus(cluster.cpus)),
    Field("frequency_hz", HERTZ, "frequency", of="core.frequency_hz"),
    Field("caches", TEXT, "L1D L1I L2 L3", of=_cache_sizes),
)
_FIGURE = (
    Field("name", TEXT, "figure", of="key"),
    Field("value", TEXT, label=_value),
    Field("basis", TEXT, label=_basis),
    Field("source", TEXT),
    Field("typed", FLAG),
)
