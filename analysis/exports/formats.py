"""Writes a run in any of the formats."""

import io
import pkgutil
from typing import Any, NamedTuple

from blockwatt.analysis.exports.catalog import FORMATS
from blockwatt.analysis.exports.measures import MEASURES, PEAK, measures_with
from blockwatt.analysis.exports.subject import Options, Subject
from blockwatt.analysis.run.snapshots import EVERYTHING, Scope
from blockwatt.analysis.session.outputs import export_destination
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base import files, units
from blockwatt.base.errors import BlockwattError


class Rendered(NamedTuple):
    data: bytes
    notes: tuple[str, ...]


class Exported(NamedTuple):
    #: One line that says what was done.
    message: str
    notes: tuple[str, ...]


def export(
    viewer: Viewer,
    format: str,
    path: str,
    scope: Scope = EVERYTHING,
    *,
    replace: bool = False,
    **options: Any,
) -> Exported:
    """The file appears whole or not at all. `options` are those of `render`.

    Raises `FileInTheWay` unless `replace`.
    """
    device = options.get("pricing", {}).get("device")
    inputs = [file for file in (device, viewer.status().edits_path) if file]
    export_destination(path, viewer.source, *inputs, replace=replace)
    data, notes = render(viewer, format, scope, **options)
    # Again, since a large run takes a while.
    path = export_destination(path, viewer.source, *inputs, replace=replace)
    files.write_bytes(path, data)
    return Exported(f"Wrote {files.shown(path)} ({format}, {units.size(len(data))}).", notes)


def render(viewer: Viewer, format: str, scope: Scope = EVERYTHING, **given: Any) -> Rendered:
    """`given` are fields of `Options`. A format ignores those that it does not take."""
    options = Options(**given)
    metric, top = options.metric, options.top
    if format not in FORMATS:
        raise BlockwattError(f"there is no format {format!r}; choose one of {', '.join(FORMATS)}")
    if metric == PEAK and not FORMATS[format].takes_peak:
        takers = ", ".join(name for name, other in FORMATS.items() if other.takes_peak)
        raise BlockwattError(f"the metric {PEAK} is not for {format}, only for {takers}")
    if metric not in measures_with(metric):
        raise BlockwattError(f"there is no metric {metric!r}; choose one of {', '.join(MEASURES)}")
    if top is not None and top < 0:
        raise BlockwattError(f"top is a number of rows, or 0 for all, not {top}")
    subject = Subject(viewer, scope, options)
    write = pkgutil.resolve_name(f"{__package__}.{FORMATS[format].writer or f'{format}:write'}")
    data = io.BytesIO()
    for chunk in write(subject):
        data.write(chunk if isinstance(chunk, bytes) else chunk.encode(errors="backslashreplace"))
    return Rendered(data.getvalue(), tuple(dict.fromkeys(subject.notes)))
