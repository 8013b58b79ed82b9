"""`blockwatt findings`: what to fix in a run, and what is at stake."""

import argparse
import shlex
import sys
from posixpath import basename
from typing import TYPE_CHECKING, Any

from blockwatt.base import units
from blockwatt.cli.messages import printable
from blockwatt.cli.printer import (
    add_format_argument,
    print_notes,
    print_result,
    screen_width,
    shortened,
)
from blockwatt.cli.recording import add_pricing_arguments
from blockwatt.cli.report import add_selection_arguments, scope_of

if TYPE_CHECKING:
    from blockwatt.analysis.reports.report import Report

#: At three lines each, with the heading and notes, they fit 24 lines.
_TABLE_ROWS = 5
_INDENT = " " * 2
_NARROWEST = 64
_STAKE = "{:>6} {:>7} {:>6}  "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [OPTIONS]"
    add = parser.add_argument
    add("run", metavar="RUN", help="a saved or live run")
    add(
        "--top",
        type=int,
        metavar="N",
        help=f"the first N, or all for 0 (default: {_TABLE_ROWS} in a table, else all)",
    )
    add_format_argument(parser)
    add_rule_arguments(parser)
    add_selection_arguments(parser)
    add_pricing_arguments(parser)


def add_rule_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rules").add_argument
    add(
        "--threshold",
        action="append",
        default=[],
        metavar="RULE.KEY=VALUE",
        help="such as leak.count=10, or share=0.5%% for every rule",
    )
    add(
        "--suppress",
        action="append",
        default=[],
        metavar="RULE[:FUNCTION]",
        help="leave out a rule, or its findings in a function or image; both take *",
    )
    add("--rules", metavar="FILE", help="a TOML file of thresholds and suppressions")


def run(args: argparse.Namespace) -> int:
    from blockwatt.engine.spawn import tune_own_process

    tune_own_process()
    from blockwatt.analysis.findings.choices import choose
    from blockwatt.analysis.findings.report import findings_report
    from blockwatt.analysis.session.viewer import Viewer

    choices, as_table = choose(args.rules, args.threshold, args.suppress), args.format == "table"
    top = _TABLE_ROWS * as_table if args.top is None else args.top
    with Viewer(args.run, timeline=False, symbol_folders=args.symbol_folders) as viewer:
        command = shlex.join(viewer.status().command)
        priced = viewer.priced(
            scope_of(args),
            device=args.device,
            model=args.model,
            frequency=args.frequency,
            settings=args.settings,
        )
        report = findings_report(viewer, *priced, choices, top, brief=as_table)
    if as_table:
        _print_list(command, report)
    else:
        rows = (list(row.values()) for row in report.rows)
        print_result(args.format, report.columns, rows, report.totals, report.notes)
    return 0


def _print_list(command: str, report: "Report") -> None:
    totals, width = report.totals, max(screen_width(), _NARROWEST)
    print(shortened(command, width))
    cost = f"{units.si(totals['joules'], 'J')}, {units.count(totals['cycles'])} cycles"
    print(f"{_tally(report)} in {cost} on {printable(totals['device'])}")
    if report.rows:
        print("\n" + _STAKE.format("share", "energy", "cycles") + "rule, function and place")
    for row in report.rows:
        figures = (
            units.percent(row["share"]),
            units.si(row["joules"], "J"),
            units.count(row["cycles"]),
        )
        head, place = f"{_STAKE.format(*figures)}{row['rule']} in ", _place(row)
        room = width - len(head) - len(", ")
        function = shortened(row["function"], max(room - len(place), room // 2))
        print(f"{head}{function}, {shortened(place, room - len(function))}")
        print(_INDENT + shortened(row["evidence"], width - len(_INDENT)))
        print(_INDENT + shortened(row["advice"], width - len(_INDENT)))
    if report.notes:
        sys.stdout.flush()
        print_notes(report.notes)


def _tally(report: "Report") -> str:
    found, suppressed = int(report.totals["findings"]), report.totals["suppressed"]
    text = f"The first {len(report.rows)} of " * (len(report.rows) < found)
    text += f"{found or 'No'} finding{'s' * (found != 1)}"
    return text + f" ({suppressed} suppressed)" * bool(suppressed)


def _place(row: dict[str, Any]) -> str:
    file: str = basename(row["file"] or row["image"])
    return f"{file}:{row['line']}" if row["file"] else file
