"""Where a verb may write its result."""

import os
from collections.abc import Iterable

from blockwatt.base.errors import BlockwattError, FileInTheWay
from blockwatt.base.files import is_same, shown
from blockwatt.engine.live.marker import live_run_with
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.read.run import used_files

_Path = str | os.PathLike[str]


def destination(typed: str, inputs: Iterable[_Path], *, replace: bool) -> str:
    """The path to write. Not even `replace` gives up one of `inputs`, or a live run's files."""
    path = os.path.expanduser(typed.strip())
    if not path:
        raise BlockwattError("give the name of a file")
    if os.path.isdir(path):
        raise BlockwattError(f"{shown(path)} is a folder; give the name of a file")
    if live_run_with(path):
        raise BlockwattError(f"{shown(path)} belongs to a live run; choose another name")
    if os.path.exists(path):
        if any(is_same(path, os.path.expanduser(one)) for one in inputs):
            raise BlockwattError(f"{shown(path)} is one of the inputs; choose another name")
        if not replace:
            raise FileInTheWay(f"{shown(path)} exists; choose another name, or give --force")
    return path


def export_destination(typed: str, source: Source, *inputs: _Path, replace: bool) -> str:
    """As `destination`, for what is made from a run. It spares all that the guest used."""
    path, run = os.path.expanduser(typed.strip()), os.path.realpath(source.path)
    if os.path.realpath(path) == f"{run}.wal" or is_same(path, run):
        raise BlockwattError(f"{shown(path)} is the run itself; choose another name")
    if os.path.isfile(path) and any(is_same(path, one) for one in source.read(used_files())):
        raise BlockwattError(
            f"{shown(path)} is a file that the guest ran, read or wrote; choose another name"
        )
    return destination(typed, inputs, replace=replace)
