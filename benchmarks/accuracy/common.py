"""What every subject uses: folders, measurements, and tables in Markdown."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("BLOCKWATT_TEST_CACHE") or REPOSITORY / ".cache").absolute()
SOURCES = CACHE / "sources"
MEASURED = Path(__file__).with_name("measured")


class Outcome(NamedTuple):
    #: Each replaces what stands between `<!-- name -->` and `<!-- end -->` in docs/.
    tables: dict
    meets_target: bool = True
    #: A core and an error in cycles for each held-out row, which validate the devices.
    held_out: Sequence = ()


def read(name):
    with open(MEASURED / name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def summary(errors, limit=0.25):
    """The number of rows, their median error, and the share within the limit."""
    sizes = [abs(error) for error in errors if error is not None]
    if not sizes:
        return 0, None, None
    return len(sizes), median(sizes), sum(size <= limit for size in sizes) / len(sizes)


def table(header, lines):
    lines = [header, ["---"] * len(header), *lines]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
