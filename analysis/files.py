"""Where an export may go."""

import os
from pathlib import Path

from blockwatt.costs.files import shown
from blockwatt.errors import BlockwattError


class FileInTheWay(BlockwattError):
    """The file exists; it would be replaced if the user agreed."""


def destination(typed: str, run_path: Path, *, replace: bool) -> str:
    path = os.path.expanduser(typed.strip())
    if not path:
        raise BlockwattError("give the name of a file")
    if os.path.isdir(path):
        raise BlockwattError(f"{shown(path)} is a folder; give the name of a file")
    if os.path.exists(path):
        run = os.path.realpath(run_path)
        if os.path.realpath(path) in (run, f"{run}.wal"):
            raise BlockwattError(f"{shown(path)} is the run itself; choose another name")
        if not replace:
            raise FileInTheWay(f"{shown(path)} exists")
    return path
