"""`blockwatt sql`: query a saved or live run."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from dataclasses import replace

from blockwatt.analysis.table.model import ANY, Table, by_place
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import decode
from blockwatt.cli.arguments import Flags
from blockwatt.cli.printer import add_format_argument, print_table
from blockwatt.cli.selection import add_symbols_argument
from blockwatt.engine.live.source import Source, open_source
from blockwatt.engine.spawn import tune_own_process

_LONGEST_QUERY_BYTES = 1 << 20
_ADDRESSES = ("pc", "signal_pc", "file_offset", "symbol_offset")
_ADDRESS = replace(ANY, show=lambda value: hex(value) if isinstance(value, int) else str(value))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags = Flags(parser)
    flags.value("run", "RUN", "a saved or live run")
    text = "read-only SQL, or - to read it from standard input; 'SHOW TABLES' lists the views"
    flags.value("query", "QUERY", text)
    add_format_argument(flags)
    add_symbols_argument(flags)


def run(args: argparse.Namespace) -> int:
    tune_own_process()
    query = _read_query() if args.query == "-" else args.query
    with _opened(args.run, args.symbol_folders) as (source, notes):
        if source.status().state == "cut_short":
            notes.append("The run was cut short: its figures end where its recording did.")
        result = source.rows(query)
        fields = [
            replace(field, unit=_ADDRESS) if field.name in _ADDRESSES else field
            for field in by_place(result.columns)
        ]
        print_table(args.format, Table(fields, result.rows, notes=notes))
    return 0


@contextlib.contextmanager
def _opened(run: str, symbol_folders: list[str]) -> Iterator[tuple[Source, list[str]]]:
    """With the edits beside it and the added symbols in force, and notes that say so."""
    from blockwatt.engine.symbols.debuginfod.cache import is_in_use

    if not symbol_folders and not is_in_use():
        from blockwatt.analysis.session.edited import apply_edits

        with open_source(run) as source:
            yield source, [*apply_edits(source), *source.notes()]
        return
    from blockwatt.analysis.session.viewer import Viewer

    with Viewer(run, symbol_folders=symbol_folders) as viewer:
        yield viewer.source, viewer.own_notes()


def _read_query() -> str:
    data = sys.stdin.buffer.read(_LONGEST_QUERY_BYTES + 1)
    if len(data) > _LONGEST_QUERY_BYTES:
        raise BlockwattError(f"a query has at most {_LONGEST_QUERY_BYTES >> 20} MiB")
    return decode(data, "the query")
