"""`blockwatt power`: a whole phone's energy by test, and `power collect`, which polls one."""

import argparse
import csv
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from blockwatt.analysis.phone.snapshots import PowerReport
from blockwatt.analysis.table.model import Table
from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import shown
from blockwatt.base.quantities import COUNT, DURATION, LARGE, VOLTAGE, Quantity, scaled
from blockwatt.cli.arguments import Flags, checked
from blockwatt.cli.messages import say
from blockwatt.cli.printer import add_format_argument, print_table
from blockwatt.cli.selection import add_pricing_arguments, pricing_of
from blockwatt.costs.devices.device import clean_name

if TYPE_CHECKING:
    from blockwatt.analysis.phone.phone import PowerRequest

_VOLTS = checked(VOLTAGE.within(0.5, 100, "3.85").read)
_SECONDS = checked(DURATION.within(0.01, 1e7, "1.5 or 500ms").read)
_BITS = checked(
    Quantity("20M or 54Mbit/s", 1e3, 1e12, " bit/s", scaled("", "bit/s", "bps", by=LARGE)).read
)
_STEPS = checked(COUNT.within(1, 100_000, "100").read_int)
_CLUSTER = COUNT.within(0, 999, "0=300,576,1708.8")
_MHZ = Quantity(_CLUSTER.example, 1, 2e4, " MHz")
_COLLECT_ONLY = ("output", "force", "duration", "interval", "serial", "adb")
_PRICING = ("device", "cores", "cpus", "model", "frequency", "settings")
_RUN_ONLY = ("cluster", "wifi_rate", "test", *_PRICING)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [RUN] --profile XML [--activity FILE ...] [OPTIONS]\n"
        "       %(prog)s collect -o CSV [--test NAME] [--duration S] [OPTIONS]"
    )
    flags = Flags(parser)
    flags.value("run", "RUN", "a saved or live run, or `collect`", nargs="?")
    add_phone_arguments(parser)
    text = "print each component's watts in N equal steps of time, in place of the tests"
    flags.value("--timeline", "N", text, _STEPS)
    add_format_argument(flags)
    add_pricing_arguments(parser)
    collect = Flags(parser, "collect: poll a phone through adb")
    collect.value("-o --output", "CSV", "where to write the activity")
    collect.switch("--force", "replace the file if it exists")
    collect.value("--duration", "S", "default: until Ctrl+C", _SECONDS)
    collect.value("--interval", "S", "between polls (default: 1)", _SECONDS)
    collect.value("--serial", "ID", "which phone, as in `adb devices`")
    collect.value("--adb", "PROGRAM", "default: adb, from PATH")


def add_phone_arguments(parser: argparse.ArgumentParser) -> None:
    flags = Flags(parser, "the phone")
    text = "its power_profile.xml, as text or compiled, or the APK that holds it"
    flags.value("--profile --power-profile", "FILE", text, dest="power_profile")
    flags.repeated("--activity", "FILE", "what it did, as CSV or as a Navitas log; may be repeated")
    text = "a model of its GPU or display, from `blockwatt calibrate`; may be repeated"
    flags.repeated("--calibration", "FILE", text)
    flags.value("--voltage", "V", "of its battery (default: 3.8)", _VOLTS)
    text = "the frequency of each step of cluster N, where the profile has none"
    flags.repeated("--speeds", "N=MHZ,...", text, checked(_speeds))
    flags.value("--test", "NAME", "the name of the run's test (default: its program's)")
    flags.value("--cluster", "N", "where the run's code runs, counted from 0", int)
    flags.value("--wifi-rate", "R", "for its bytes (default: 20Mbit/s)", _BITS)


def phone_request(args: argparse.Namespace) -> "PowerRequest | None":
    if args.power_profile is None:
        if args.activity or args.calibration:
            raise BlockwattError("--activity and --calibration need the phone's --profile XML")
        return None
    from blockwatt.analysis.phone.phone import WIFI_BITS_PER_SECOND, PowerRequest

    return PowerRequest(
        args.power_profile,
        tuple(args.activity),
        tuple(args.calibration),
        args.voltage,
        dict(args.speeds),
        None if args.test is None else clean_name(args.test),
        args.cluster,
        args.wifi_rate or WIFI_BITS_PER_SECOND,
    )


def run(args: argparse.Namespace) -> int:
    if args.run == "collect":
        _refuse(args, ("power_profile", "activity", "calibration"), "is not for `power collect`")
        return _collect(args)
    _refuse(args, _COLLECT_ONLY, "is for `blockwatt power collect`")
    if args.run is None:
        _refuse(args, _RUN_ONLY, "is about a RUN, and none is given")
    if (request := phone_request(args)) is None:
        raise BlockwattError("give the phone's power_profile.xml with --profile")
    report = _report(request, args)
    notes = list(report.notes)
    if not (args.run or args.activity):
        notes.append("There is nothing to price: give a RUN, or --activity FILE.")
    totals = vars(report.totals) | {"voltage_v": report.voltage_v}
    totals["capacity_mah"] = report.capacity_mah
    del totals["name"]
    if args.timeline:
        table = report.timeline.table()
    else:
        table = Table(report.fields, [*report.rows, *[report.totals] * (args.format == "table")])
    print_table(args.format, replace(table, totals=totals, notes=notes))
    return 0


def _report(request: "PowerRequest", args: argparse.Namespace) -> PowerReport:
    from blockwatt.analysis.phone.phone import Phone

    phone, columns = Phone(request), args.timeline or 1
    if args.run is None:
        return phone.report(columns=columns)
    from blockwatt.analysis.session.viewer import Viewer

    with Viewer(args.run) as viewer:
        return phone.report(viewer, columns=columns, **pricing_of(args))


def _collect(args: argparse.Namespace) -> int:
    from blockwatt.analysis.phone.activity.csv_log import COLUMNS
    from blockwatt.analysis.phone.collect.adb import Adb
    from blockwatt.analysis.phone.collect.collector import Collector
    from blockwatt.analysis.session.outputs import destination

    if not args.output:
        raise BlockwattError("give the file to write, with -o ACTIVITY.csv")
    adb = args.adb or "adb"
    is_file = os.path.isfile(os.path.expanduser(args.output.strip()))
    path = destination(args.output, [shutil.which(adb) or adb], replace=args.force or not is_file)
    test = clean_name("phone" if args.test is None else args.test)
    collector = Collector(Adb(adb, args.serial), test, lambda t: say(f"note: {t}"))
    count = 0
    with _in_place_of(path) if is_file else nullcontext(path) as draft:
        with open(draft, "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            say("collecting; Ctrl+C ends it")
            for rows in collector.rows(args.interval or 1, args.duration):
                writer.writerows(rows)
                file.flush()
                count += len(rows)
        if is_file and not count:
            os.unlink(draft)
            raise BlockwattError(f"nothing was collected, so {shown(path)} is as it was")
    say(f"wrote {count:,} rows for {collector.seconds:.1f} s to {shown(path)}")
    return 0


@contextmanager
def _in_place_of(path: str) -> Iterator[str]:
    """A new file that replaces `path` at the end. After a failure both are there."""
    folder, name = os.path.split(target := os.path.realpath(path))
    descriptor, draft = tempfile.mkstemp(".partial", f"{name}.", folder)
    os.close(descriptor)
    yield draft
    shutil.copymode(target, draft)
    os.replace(draft, target)


def _refuse(args: argparse.Namespace, names: tuple[str, ...], cause: str) -> None:
    for name in names:
        if (value := getattr(args, name)) is not None and value is not False and value != []:
            flag = {"settings": "set", "power_profile": "profile"}.get(name, name.replace("_", "-"))
            raise BlockwattError(f"--{flag} {cause}")


def _speeds(text: str) -> tuple[int, tuple[float, ...]]:
    cluster, _, speeds = text.partition("=")
    return _CLUSTER.read_int(cluster), tuple(map(_MHZ.read, speeds.split(",")))
