"""The formats. Imports nothing slow, so that the command line can list them."""

from pathlib import PurePath
from typing import NamedTuple


class Format(NamedTuple):
    summary: str
    suffix: str
    #: The function that writes it, in this package.
    writer: str
    #: The fields of `Options` that it takes.
    options: tuple[str, ...] = ("metric",)
    binary: bool = False
    #: Whether the viewer must have read the timeline.
    timeline: bool = False


FORMATS = {
    "callgrind": Format(
        "lines, calls and misses, for KCachegrind", ".callgrind", "callgrind:write"
    ),
    "pprof": Format("stacks and lines, for pprof", ".pb.gz", "pprof:write", binary=True),
    "folded": Format(
        "stacks, for flamegraph.pl and inferno", ".folded", "folded:write", ("metric", "top")
    ),
    "speedscope": Format(
        "stacks, for speedscope", ".speedscope.json", "speedscope:write", ("metric", "top")
    ),
    "chrome": Format(
        "power, threads and spans in time, for Perfetto",
        ".trace.json",
        "chrome:write",
        (),
        timeline=True,
    ),
    "dot": Format("the call graph, for Graphviz", ".dot", "dot:write", ("metric", "top")),
    "csv": Format("a report's rows, for spreadsheets", ".csv", "rows:write_csv", ("by", "top")),
    "parquet": Format(
        "a report's rows, for data frames",
        ".parquet",
        "rows:write_parquet",
        ("by", "top"),
        binary=True,
    ),
    "simpoint": Format(
        "basic-block vectors, for SimPoint", ".bb", "simpoint:write", ("interval",), timeline=True
    ),
}


def default_name(run_path: str | PurePath, format: str) -> str:
    return PurePath(run_path).name.removesuffix(".duckdb") + FORMATS[format].suffix
