"""`blockwatt compare`: two runs, or one run on several devices, side by side."""

import argparse
import contextlib
import os
import shlex
import sys
from itertools import chain
from typing import TYPE_CHECKING, Any

from blockwatt.analysis.compare.limits import BUDGET, DEADLINE, Limits
from blockwatt.analysis.table.model import Table
from blockwatt.base.cpu_lists import CPUS
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import SHARE
from blockwatt.base.text import printable
from blockwatt.cli import printer, selection
from blockwatt.cli.arguments import Flags, checked
from blockwatt.cli.messages import say
from blockwatt.engine.spawn import tune_own_process

if TYPE_CHECKING:
    from blockwatt.analysis.compare.comparison import Side
    from blockwatt.analysis.compare.result import Comparison
    from blockwatt.analysis.session.viewer import Viewer

_TABLE_ROWS = 20
_REGRESSION = 1
#: In cells: a side's change, and the first side's cost with a short name.
_SIDE_WIDTH, _BESIDE_SIDES = 9, 26
#: The options that are given once for all sides, or once for each.
_PER_SIDE = ("device", "model", "frequency", "cores", "cpus", "pid", "window")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    usages = "A B [OPTIONS]", "RUN --device D --device D ...", "RUN [--deadline T] [--budget E]"
    parser.usage = "\n       ".join(f"%(prog)s {usage}" for usage in usages)
    flags = Flags(parser)
    flags.value("runs", "RUN", "saved or live; the first is the baseline", nargs="+")
    kinds = ("process", "image", "function", "category", "device")
    text = "a row for each process, image, function (the default), category, or device and clock"
    flags.choice("--by", kinds, text, metavar="WHAT", default=None)
    text = "which devices finish in this time, such as 2s, and with the least energy"
    flags.value("--deadline", "TIME", text, checked(DEADLINE.read))
    text = "which devices need at most this energy, such as 5J, and the least time"
    flags.value("--budget", "ENERGY", text, checked(BUDGET.read))
    selection.add_metric_argument(flags, "what to compare (default: joules)", "joules")
    text = "exit with 1 if a total exceeds the baseline's by more than this, such as 2%%"
    flags.value("--fail-above", "PERCENT", text, _share)
    printer.add_top_argument(flags, "the N largest changes", _TABLE_ROWS)
    printer.add_format_argument(flags)
    flags.repeated("--set", "KEY=VALUE", "override one figure of the device", dest="settings")
    selection.add_naming_arguments(parser)
    selection.add_native_argument(parser)
    each = Flags(parser, "given once for all sides, or once for each").repeated
    each("--device", "NAME|FILE", "a device, several with commas between, or `all`")
    each("--model", "MODEL", "as for `blockwatt report`", str.lower)
    each("--frequency", "F", "the device's clock, such as 1.2GHz")
    each("--cores", "LIST", "use only these: a cluster, such as big, or numbers, such as 4-7")
    each("--cpus", "N", "N of a bare core, or a board's N fastest", checked(CPUS.read_int))
    each("--pid", "N", "one process alone", int)
    each("--window", "N", "one traced window alone, counted from 1", int)


def run(args: argparse.Namespace) -> int:
    tune_own_process()
    return _choose(args) if _is_a_choice(args) else _compare(args)


def _is_a_choice(args: argparse.Namespace) -> bool:
    """Two dozen sides do not fit a screen, so a run alone shows the table of devices there."""
    if args.deadline or args.budget or args.by:
        return bool(args.deadline or args.budget or args.by == "device")
    priced = any(getattr(args, name) for name in (*_PER_SIDE, "settings", "only_images"))
    plain = args.metric == "joules" and args.fail_above is None and not priced
    return plain and len(args.runs) == 1 and args.format == "table"


def _choose(args: argparse.Namespace) -> int:
    from blockwatt.analysis.compare import choice
    from blockwatt.analysis.compare.survey import Asked, surveyed
    from blockwatt.analysis.run.snapshots import Scope
    from blockwatt.analysis.session.viewer import Viewer
    from blockwatt.analysis.table.terminal import shortened

    if args.by not in (None, "device"):
        raise BlockwattError(f"a deadline or budget gives a row for each device, not {args.by}")
    if len(args.runs) > 1 or args.fail_above is not None:
        raise BlockwattError("the table of devices takes one run, and no --fail-above")
    if args.top is not None and args.top < 0:
        raise BlockwattError(f"top is a number of rows, or 0 for all, not {args.top}")
    once: dict[str, Any] = {}
    for name in ("model", "cores", "cpus", "pid", "window"):
        if len(values := getattr(args, name)) > 1:
            raise BlockwattError(f"the table of devices takes --{name} once")
        once[name] = values[0] if values else None
    scope = Scope(once.pop("pid"), once.pop("window"), tuple(args.only_images))
    names = [name for word in args.device for name in _devices(word)]
    limits = Limits(args.deadline, args.budget)
    with Viewer(args.runs[0], symbol_folders=args.symbol_folders) as viewer:
        points, notes = surveyed(viewer, scope, Asked(names, args.frequency, args.settings, **once))
        command = shlex.join(viewer.status().command)
    rows = every = choice.options(points, limits)
    if args.top:
        rows = every[: args.top]
    elif args.top is None and args.format == "table" and not (names or args.frequency):
        rows = choice.shortlist(every, limits)
    if len(rows) < len(every):
        notes.insert(0, f"These are {len(rows)} of {len(every)} rows; --top 0 gives every clock.")
    verdicts = list(choice.verdicts(every, limits))
    if args.format == "table":
        print(shortened(command, printer.screen_width()), *map(printable, verdicts), "", sep="\n")
        printer.print_table("table", Table([*choice.FIELDS[1:], choice.FIELDS[0]], rows))
        printer.print_notes([choice.LEGEND, *notes])
    else:
        remarks = [*verdicts, choice.LEGEND, *notes]
        printer.print_table(args.format, Table(choice.FIELDS, rows, limits._asdict(), remarks))
    return 0


def _compare(args: argparse.Namespace) -> int:
    from blockwatt.analysis.compare.comparison import compare
    from blockwatt.analysis.compare.fields import table
    from blockwatt.analysis.compare.gate import regressions
    from blockwatt.analysis.compare.likeness import objection
    from blockwatt.analysis.session.viewer import Viewer

    with contextlib.ExitStack() as stack:
        viewers = []
        for number, path in enumerate(args.runs):
            folders = args.symbol_folders
            # One build's symbols would be refused for the other.
            if len(folders) == len(args.runs):
                folders = [folders[number]]
            viewer = Viewer(path, symbol_folders=folders, native=args.native)
            viewers.append(stack.enter_context(viewer))
        sides = _sides(viewers, args)
        found = compare(
            sides, args.by or "function", args.metric, printer.top_of(args, _TABLE_ROWS)
        )
        unlike = None if args.fail_above is None else objection(sides, args.metric)
    if args.format == "table":
        _print_heading(found)
        _print_rows(found)
        printer.print_notes(found.notes)
    else:
        printer.print_table(args.format, table(found))
    if args.fail_above is None:
        return 0
    sys.stdout.flush()
    if unlike:
        raise BlockwattError(f"--fail-above cannot judge: {unlike}")
    failures = regressions(found, args.fail_above)
    for failure in failures:
        say(failure)
    return _REGRESSION if failures else 0


def _share(text: str) -> float:
    with contextlib.suppress(BlockwattError):
        share = SHARE.within(-1, 1e9, "2%").read(text)
        # Without the sign, 0.02 could mean 2% or 0.02%.
        if share > -1 and (not share or "%" in text):
            return share
    raise BlockwattError(f"--fail-above takes a percentage such as 2% or 0.5%, not {text!r}")


def _sides(viewers: list["Viewer"], args: argparse.Namespace) -> list["Side"]:
    from blockwatt.analysis.compare.comparison import Side, on_devices
    from blockwatt.analysis.compare.gate import priced_alike
    from blockwatt.analysis.run.snapshots import Scope

    given: dict[str, list[Any]] = {name: getattr(args, name) for name in _PER_SIDE}
    given["device"] = [name for word in args.device for name in _devices(word)]
    every_device = given["device"] == ["all"]
    if every_device:
        given["device"] = []
    count = len(viewers) if len(viewers) > 1 else max(1, *map(len, given.values()))
    if every_device and count > 1:
        raise BlockwattError("--device all takes one run, and each other option once")
    for name, values in given.items():
        if len(values) not in (0, 1, count):
            raise BlockwattError(
                f"--{name} has {len(values)} values for {count} sides; give one for all, "
                "or one for each"
            )

    def side(number: int) -> Side:
        chosen = {name: values[number % len(values)] for name, values in given.items() if values}
        scope = Scope(chosen.pop("pid", None), chosen.pop("window", None), tuple(args.only_images))
        return Side(viewers[number % len(viewers)], scope, **chosen, settings=tuple(args.settings))

    sides = list(map(side, range(count)))
    as_it_is = Side(viewers[0], sides[0].scope)
    every_device |= sides == [as_it_is]
    if count == 1 and not every_device:
        sides.insert(0, as_it_is)
    if args.fail_above is not None:
        sides = priced_alike(sides)
    return on_devices(sides[0]) if every_device else sides


def _devices(word: str) -> list[str]:
    return [word] if os.path.exists(word) else [name.strip() for name in word.split(",")]


def _print_heading(found: "Comparison") -> None:
    from blockwatt.analysis.compare.result import LETTERS
    from blockwatt.analysis.table.terminal import shortened

    one_run = len({about.path for about in found.sides}) == 1
    if one_run:
        print(shortened(shlex.join(found.sides[0].command), printer.screen_width()))
    for letter, label, about in zip(LETTERS.upper(), found.labels, found.sides, strict=False):
        pricing = f"{about.device} at {about.clocks}, {about.model} model"
        line = pricing if label == about.device else f"{label}: {pricing}"
        if not one_run:
            line += f", {about.isa}, {shlex.join(about.command)}"
        print(shortened(f"{letter}  {line}", printer.screen_width()))
    print()


def _print_rows(found: "Comparison") -> None:
    """A line begins with its figures, and ends with what they are of."""
    from blockwatt.analysis.compare.fields import by_side

    names, first, *others = by_side(found)
    room = max((printer.screen_width() - _BESIDE_SIDES) // _SIDE_WIDTH, 1)
    last = ["ratio"] * (len(others) == 1) + ["image", "name"]
    # Sides that a screen has no room for go in further tables.
    for start in range(0, len(others), room):
        fields = [*names, *first, *chain.from_iterable(others[start : start + room])]
        fields.sort(key=lambda f: last.index(f.name) if f.name in last else -1)
        print(end="\n" * bool(start))
        printer.print_table("table", Table(fields, [*found.rows, *found.last_rows]))
