"""Records a program once, and says which of its blocks make up one unit of its work."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

import blockwatt


class Workload(NamedTuple):
    path: Path
    #: Block ids, which may repeat, and their executions for one unit of the measured rate.
    blocks: np.ndarray
    counts: np.ndarray


def record(path, command, cache="exact", **options):
    """What the program printed. The run and its output are kept."""
    log = path.with_suffix(".txt")
    options |= {"cache": cache, "calls": False}
    if not path.exists():
        with (
            log.open("wb") as file,
            blockwatt.record(command, path, stdout=file, stderr=file, **options) as run,
        ):
            status = run.exit_status
        if status:
            path.unlink()
            raise SystemExit(f"{command[0]} failed with status {status}; see {log}")
    return log.read_text()


def whole(path, units, untimed=""):
    """For a program whose start is a negligible part of it. `untimed` names a function."""
    with blockwatt.open(path) as run:
        rows = run.sql(
            "SELECT block_id, blocks.count FROM blocks LEFT JOIN functions USING (function_id) "
            f"WHERE functions.name IS DISTINCT FROM '{untimed}'"
        )
    blocks, counts = np.array([list(row.values()) for row in rows]).T
    return Workload(path, blocks, counts / units)


def timeline(path):
    """Epochs, blocks and counts, a row each."""
    with blockwatt.open(path) as run:
        rows = run.sql("SELECT epoch, block_id, count FROM _raw.timeline")
    return np.array([list(row.values()) for row in rows]).T


def phase_at(number, epochs, blocks, counts):
    """The epochs in which that epoch's hottest block ran, less the mixed ones at the ends."""
    hottest = blocks[np.argmax(counts * (epochs == number))]
    return np.unique(epochs[blocks == hottest])[1:-1]


def numbers(pattern, text):
    return [int(word) for word in re.findall(r"\d+", re.search(pattern, text)[1])]
