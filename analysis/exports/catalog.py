"""The formats. Imports nothing slow, so that the command line can list them."""

from pathlib import PurePath
from typing import NamedTuple


class Format(NamedTuple):
    summary: str
    suffix: str
    #: The fields of `Options` that it takes.
    options: tuple[str, ...] = ("metric",)
    binary: bool = False
    #: The function that writes it, in this package; by default `write` in the module of its name.
    writer: str = ""
    #: Whether its metric may be the heap's peak.
    takes_peak: bool = False


_RANKED, _ROWS = ("metric", "top"), ("by", "top")

FORMATS = {
    "callgrind": Format("lines, calls and misses, for KCachegrind", ".callgrind"),
    "pprof": Format("stacks and lines, for pprof", ".pb.gz", binary=True, takes_peak=True),
    "folded": Format("stacks, for flamegraph.pl and inferno", ".folded", _RANKED, takes_peak=True),
    "speedscope": Format("stacks, for speedscope", ".speedscope.json", _RANKED, takes_peak=True),
    "chrome": Format("power, threads and spans in time, for Perfetto", ".trace.json", ()),
    "dot": Format("the call graph, for Graphviz", ".dot", _RANKED),
    "csv": Format("a report's rows, for spreadsheets", ".csv", _ROWS, writer="rows:write_csv"),
    "parquet": Format(
        "a report's rows, for data frames", ".parquet", _ROWS, True, writer="rows:write_parquet"
    ),
    "simpoint": Format("basic-block vectors, for SimPoint", ".bb", ("interval",)),
}


def default_name(run_path: str | PurePath, format: str) -> str:
    return PurePath(run_path).name.removesuffix(".duckdb") + FORMATS[format].suffix
