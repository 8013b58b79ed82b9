"""Programs with much inlined code, and what LLVM says of their addresses."""

import json
from pathlib import Path

from support.compile import build, build_rust, run_tool
from support.needs import tool

_GUESTS = Path(__file__).parents[1] / "engine/symbols/guests"


def containers(isa, *flags):
    return build(_GUESTS / "containers.cc", isa, ("-O2", "-g", *flags))


def collections():
    return build_rust(_GUESTS / "collections.rs", "-O", "-g")


def llvm_frames(path, addresses):
    """For each, the raw name, file and line of its frames, innermost first."""
    command = [tool("llvm-addr2line-14"), "-i", "-f", "--output-style=JSON", "-e", path]
    found = run_tool(command, input="".join(f"{address:#x}\n" for address in addresses))
    return [
        [(frame["FunctionName"], frame["FileName"], frame["Line"]) for frame in one["Symbol"]]
        for one in map(json.loads, found.splitlines())
    ]
