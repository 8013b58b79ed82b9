"""Strict mode's log, which `record` prints once the guest has ended."""

import shlex
from pathlib import Path
from posixpath import basename

from blockwatt.analysis.calls.branches import Branches
from blockwatt.analysis.strict.violations import StackFrame, violations
from blockwatt.analysis.viewer import Viewer
from blockwatt.cli.messages import say

_SHOWN, _SHOWN_FRAMES = 5, 8


def print_violations(path: Path) -> None:
    with Viewer(path, timeline=False) as viewer:
        # Nothing here needs a price, and this model takes no time.
        graph = viewer.calls.graph(*viewer.priced(model="flat"))
        found = violations(viewer.source, graph)
        branches = Branches(graph)

        def describe(frame: StackFrame) -> str:
            if frame.block_id >= 0 and not graph.frames.is_system(frame.function_id):
                place = viewer.calls.place(int(branches.last[frame.block_id]))
                if place.file:
                    return f"{frame.name} ({basename(place.file)}:{place.line})"
            return f"{frame.name} ({basename(frame.image)})"

        for row in found[:_SHOWN]:
            times = f", {row.count:,} times" * (row.count > 1)
            say(f"{row.policy} in process {row.pid}: {row.syscall} of {row.target}{times}")
            for frame in row.stack[:_SHOWN_FRAMES]:
                say(f"    at {describe(frame)}")
            if len(row.stack) > _SHOWN_FRAMES:
                say(f"    and {len(row.stack) - _SHOWN_FRAMES} more frames")
    if len(found) > _SHOWN:
        command = f"blockwatt report {shlex.quote(str(path))} --by violation"
        say(f"and {len(found) - _SHOWN:,} more violations: {command}")
