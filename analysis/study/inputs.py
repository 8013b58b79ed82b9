"""The files that a cell's guests ran, read or looked for, and whether they are still the same."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from blockwatt.base.files import write_bytes
from blockwatt.engine.linux.files.footprint import stamp_of
from blockwatt.engine.linux.files.paths import is_within
from blockwatt.engine.protocol import FileUsed, Stamp

_SAVED = "inputs.json"


def save_inputs(folder: Path, uses: Iterable[FileUsed]) -> None:
    """Call as soon as the run has ended."""
    stamps: dict[str, Stamp] = {}
    listed, read, outputs, updated = (set[str]() for _ in range(4))
    for used in uses:
        path = used.host_path
        stamps.setdefault(path, used.stamp)
        if used.use == "listed":
            listed.add(path)
        elif used.use == "read":
            read.add(path)
        elif used.use == "written":
            (updated if path in read else outputs).add(path)
    # What a guest itself does to a file does not outdate its result.
    stamps |= {path: stamp_of(path) for path in updated}
    study = os.path.realpath(folder.parents[1])
    inputs = {
        "files": {path: stamp for path, stamp in stamps.items() if path not in outputs},
        "folders": {path: _names(path) for path in listed - outputs if not is_within(path, study)},
    }
    write_bytes(folder / _SAVED, json.dumps(inputs).encode())


def inputs_are_unchanged(folder: Path) -> bool:
    try:
        inputs = json.loads((folder / _SAVED).read_bytes())
        files, folders = inputs["files"].items(), inputs["folders"].items()
        return all([*stamp_of(path)] == stamp for path, stamp in files) and all(
            _names(path) == names for path, names in folders
        )
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return False


def _names(path: str) -> str | None:
    try:
        return hashlib.sha256(ascii(sorted(os.listdir(path))).encode()).hexdigest()
    except OSError:
        return None
