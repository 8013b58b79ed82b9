"""Strict mode's log, which `record` prints once the guest has ended."""

from pathlib import Path
from posixpath import basename

from blockwatt.analysis.reports.violations import StackFrame, Violation, violations
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.cli.messages import say
from blockwatt.costs.models.registry import QUICKEST_MODEL

_SHOWN, _SHOWN_FRAMES = 5, 8


def print_violations(path: Path) -> None:
    with Viewer(path) as viewer:
        graph = viewer.calls.graph(*viewer.priced(model=QUICKEST_MODEL))
        found = violations(viewer.source, graph)

        def describe(frame: StackFrame) -> str:
            if frame.block_id >= 0 and not graph.frames.is_system(frame.function_id):
                place = viewer.calls.place(int(graph.branches.last[frame.block_id]))
                if place.file:
                    return f"{frame.name} ({basename(place.file)}:{place.line})"
            return f"{frame.name} ({basename(frame.image)})"

        for row in found[:_SHOWN]:
            times = f", {row.count:,} times" * (row.count > 1)
            say(f"{row.policy} in process {row.pid}: {row.syscall} of {row.target}{times}")
            frames = _telling(row)
            for frame in frames[:_SHOWN_FRAMES]:
                say(f"    at {describe(frame)}")
            if len(frames) > _SHOWN_FRAMES:
                say(f"    and {len(frames) - _SHOWN_FRAMES} more")
    if len(found) > _SHOWN:
        say(f"and {len(found) - _SHOWN:,} more")


def _telling(row: Violation) -> tuple[StackFrame, ...]:
    """From the library's function that the program called, up to `main`."""
    names = [frame.name for frame in row.stack]
    first = names.index(row.culprit.name) if row.culprit and row.culprit.name in names else 0
    return row.stack[max(first - 1, 0) : names.index("main") + 1 if "main" in names else None]
