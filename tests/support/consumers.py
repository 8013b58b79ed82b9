"""The tools that read exports, and what they make of them."""

import json
import os
import re
import subprocess
import sys
import tarfile

from support.compile import cached, run_tool
from support.needs import CACHE, tool

SPEEDSCOPE = "speedscope@1.25.0"

_FIGURE = r" *([\d,]+|\.)(?: \( *[\d.]+%\))? +"


def quietly(*command, **options):
    """What a tool prints, if it has no complaint."""
    result = subprocess.run(command, capture_output=True, check=False, **options)
    assert (result.returncode, result.stderr.decode()) == (0, "")
    return result.stdout.decode()


def callgrind_annotate(path, *options):
    """Its events by name, for each row that has figures: functions, totals and source lines."""
    text = quietly(tool("callgrind_annotate"), "--threshold=100", *options, path, cwd="/")
    events = re.search(r"^Events shown: +(.*)", text, re.MULTILINE)[1].split()
    rows = {}
    for *figures, name in re.findall(rf"^{_FIGURE * len(events)}(.*)$", text, re.MULTILINE):
        numbers = (int(figure.replace(",", "").replace(".", "0")) for figure in figures)
        rows[name] = dict(zip(events, numbers, strict=True))
    return rows


def pprof(path, *options):
    env = os.environ | {"GOCACHE": str(CACHE / "go"), "GOFLAGS": ""}
    return quietly(tool("go"), "tool", "pprof", *options, path, env=env)


def pprof_top(path, sample, *options):
    """Each function's flat and cumulative value."""
    unit = ["-unit=ns"] if sample == "time" else []
    text = pprof(path, "-top", "-nodefraction=0", f"-sample_index={sample}", *unit, *options)
    rows = re.findall(r"^ *(\d+)[a-zJ]* +\S+% +\S+% +(\d+)[a-zJ]* +\S+%  (.*)$", text, re.MULTILINE)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def gprof2dot(path, *options):
    command = [sys.executable, "-m", "gprof2dot", "-f", "callgrind", "-n", "0", "-e", "0"]
    return quietly(*command, *options, path)


def graphviz(source):
    """The graph as laid out. Each node and edge gains `lines`, the text that is drawn in it."""
    graph = json.loads(quietly(tool("dot"), "-Tjson", input=source.encode()), strict=False)
    for part in (graph, *graph.get("objects", ()), *graph.get("edges", ())):
        part["lines"] = [step["text"] for step in part.get("_ldraw_", ()) if "text" in step]
    return graph


def speedscope_schema():
    """From speedscope's own package, which is unpacked but never run."""

    def fetch(output):
        packing = [tool("npm"), "pack", "--ignore-scripts", "--silent", SPEEDSCOPE]
        package = output.parent / run_tool(packing, cwd=output.parent).strip()
        with tarfile.open(package) as archive:
            schema = archive.extractfile("package/dist/release/file-format-schema.json")
            output.write_bytes(schema.read())
        package.unlink()

    return json.loads(cached("schema.json", [SPEEDSCOPE], fetch).read_text())
