"""`blockwatt sql`: query a saved or live run."""

import argparse
import codecs
import sys

from blockwatt.cli.printer import add_format_argument, print_result
from blockwatt.engine.live.source import open_source
from blockwatt.errors import BlockwattError

_LONGEST_QUERY_BYTES = 1 << 20
_ADDRESSES = ("pc", "signal_pc", "file_offset", "symbol_offset")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a saved or live run")
    parser.add_argument(
        "query",
        metavar="QUERY",
        help="read-only SQL, or - to read it from standard input; 'SHOW TABLES' lists the views",
    )
    add_format_argument(parser)


def run(args: argparse.Namespace) -> int:
    from blockwatt.analysis.edited import apply_edits

    query = _read_query() if args.query == "-" else args.query
    with open_source(args.run) as source:
        notes = list(apply_edits(source))
        if source.status().state == "cut_short":
            notes.append("The run was cut short: its figures end where its recording did.")
        result = source.rows(query)
        formats = dict.fromkeys(_ADDRESSES, _address)
        print_result(args.format, result.columns, result.rows, notes=notes, formats=formats)
    return 0


def _address(value: object) -> str:
    return hex(value) if isinstance(value, int) else str(value)


def _read_query() -> str:
    data = sys.stdin.buffer.read(_LONGEST_QUERY_BYTES + 1)
    if len(data) > _LONGEST_QUERY_BYTES:
        raise BlockwattError(f"a query has at most {_LONGEST_QUERY_BYTES >> 20} MiB")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
