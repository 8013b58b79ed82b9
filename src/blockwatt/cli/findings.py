"""`blockwatt findings`: what to fix in a run, and what is at stake."""

import argparse
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from blockwatt.analysis.table.model import NAME, Field, Table
from blockwatt.base import units
from blockwatt.base.text import printable
from blockwatt.cli.printer import add_format_argument, print_notes, print_table, screen_width
from blockwatt.cli.recording import add_pricing_arguments
from blockwatt.cli.report import add_selection_arguments, scope_of

#: At three lines each, with the heading and notes, they fit 24 lines.
_TABLE_ROWS = 5
_INDENT = " " * 2
_NARROWEST = 64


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
    from blockwatt.analysis.findings.report import findings_table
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
        table = findings_table(viewer, *priced, choices, top, brief=as_table)
    if as_table:
        _print_list(command, table)
    else:
        print_table(args.format, table)
    return 0


def _print_list(command: str, table: Table) -> None:
    """Below each row's line come its evidence and its advice."""
    from blockwatt.analysis.findings.report import place
    from blockwatt.analysis.table.terminal import render, shortened

    totals, rows, width = table.totals, list(table.rows), max(screen_width(), _NARROWEST)
    print(shortened(command, width))
    cost = f"{units.si(totals['joules'], 'J')}, {units.count(totals['cycles'])} cycles"
    print(f"{_tally(totals, len(rows))} in {cost} on {printable(totals['device'])}")
    # As in `report`, a line begins with its share.
    figures = [each for each in reversed(table.fields) if each.unit.role == "figure"]
    what = Field(
        "rule, function and place", NAME, of=lambda r: f"{r.rule} in {r.function}, {place(r)}"
    )
    heading, *lines = render(Table([*figures, what], rows), width)
    print(f"\n{heading}" if rows else "", end="")
    for line, row in zip(lines, rows, strict=True):
        print(line, end="")
        for said in (row.evidence, row.advice):
            print(_INDENT + shortened(said, width - len(_INDENT)))
    if table.notes:
        sys.stdout.flush()
        print_notes(table.notes)


def _tally(totals: Mapping[str, Any], shown: int) -> str:
    found, suppressed = int(totals["findings"]), totals["suppressed"]
    text = f"The first {shown} of " * (shown < found)
    text += f"{found or 'No'} finding{'s' * (found != 1)}"
    return text + f" ({suppressed} suppressed)" * bool(suppressed)
