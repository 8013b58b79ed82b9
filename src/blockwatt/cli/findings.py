"""`blockwatt findings`: what to fix in a run, and what is at stake."""

import argparse
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from blockwatt.analysis.table.model import NAME, Field, Table
from blockwatt.base import units
from blockwatt.base.text import printable
from blockwatt.cli import printer, selection
from blockwatt.cli.arguments import Flags
from blockwatt.engine.spawn import tune_own_process

#: At three lines each, with the heading and notes, they fit 24 lines.
_TABLE_ROWS = 5
_INDENT = " " * 2
_NARROWEST = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [OPTIONS]"
    flags = Flags(parser)
    flags.value("run", "RUN", "a saved or live run")
    printer.add_top_argument(flags, "the first N", _TABLE_ROWS)
    printer.add_format_argument(flags)
    rules = Flags(parser, "rules")
    text = "such as leak.count=10, or share=0.5%% for every rule"
    rules.repeated("--threshold", "RULE.KEY=VALUE", text)
    text = "leave out a rule, or its findings in a function or image; both take *"
    rules.repeated("--suppress", "RULE[:FUNCTION]", text)
    rules.value("--rules", "FILE", "a TOML file of thresholds and suppressions")
    selection.add_selection_arguments(parser)
    selection.add_pricing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    tune_own_process()
    from blockwatt.analysis.findings.choices import choose
    from blockwatt.analysis.findings.report import findings_table
    from blockwatt.analysis.session.viewer import Viewer

    choices, as_table = choose(args.rules, args.threshold, args.suppress), args.format == "table"
    top = printer.top_of(args, _TABLE_ROWS)
    with Viewer(args.run, symbol_folders=args.symbol_folders, native=args.native) as viewer:
        command = shlex.join(viewer.status().command)
        priced = viewer.priced(selection.scope_of(args), **selection.pricing_of(args))
        table = findings_table(viewer, *priced, choices, top, brief=as_table)
    if as_table:
        _print_list(command, table)
    else:
        printer.print_table(args.format, table)
    return 0


def _print_list(command: str, table: Table) -> None:
    """Below each row's line come its evidence and its advice."""
    from blockwatt.analysis.findings.report import place
    from blockwatt.analysis.table.terminal import render, shortened

    totals, rows, width = table.totals, list(table.rows), max(printer.screen_width(), _NARROWEST)
    print(shortened(command, width))
    cost = f"{units.joules(totals['joules'])}, {units.count(totals['cycles'])} cycles"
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
        printer.print_notes(table.notes)


def _tally(totals: Mapping[str, Any], shown: int) -> str:
    found, suppressed = int(totals["findings"]), totals["suppressed"]
    text = f"The first {shown} of " * (shown < found)
    text += f"{found or 'No'} finding{'s' * (found != 1)}"
    return text + f" ({suppressed} suppressed)" * bool(suppressed)
