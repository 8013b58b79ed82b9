"""A study as it will be run: its cells, and what is asked of each."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

#: A study's own columns, which no parameter or figure may be called.
RESERVED = ("workload", "variant", "try", "tries", "device", "model", "here", "cell", "error")


class Place(NamedTuple):
    """Where a cell is in the matrix. A study without workloads or variants has one called ""."""

    workload: str
    variant: str
    parameters: tuple[tuple[str, str], ...]
    #: From 1; None if each cell runs once.
    attempt: int | None = None

    @property
    def row(self) -> str:
        """What its variants and tries share."""
        return " ".join(filter(None, [self.workload, *map("=".join, self.parameters)]))

    @property
    def label(self) -> str:
        parts = [self.row, self.variant, f"try {self.attempt}" if self.attempt else ""]
        return ", ".join(filter(None, parts)) or "the only cell"

    @property
    def folder_name(self) -> str:
        digest = hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:8]
        return f"{re.sub(r'[^A-Za-z0-9]+', '-', self.label).strip('-')[:60]}_{digest}"


class Cell(NamedTuple):
    place: Place
    folder: Path
    #: As `blockwatt record` takes them.
    options: tuple[str, ...]
    command: tuple[str, ...]


class Questions(NamedTuple):
    """What is worked out from a recording. Changing it never runs a guest again."""

    #: None of either leaves the choice to each cell's options.
    devices: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    #: Names, and the regular expressions that find their numbers in the guest's output.
    figures: tuple[tuple[str, str], ...] = ()
    #: The figure that throughput is of.
    work: str = ""
    #: Finds the output on which the variants must agree.
    answer: str = ""
    exit_statuses: tuple[int, ...] = (0,)


@dataclass(frozen=True)
class Study:
    title: str
    folder: Path
    cells: tuple[Cell, ...]
    questions: Questions
    #: Those that tables and plots show.
    metrics: tuple[str, ...]
    #: For each variant that has a ratio, the one that it is divided by.
    baselines: dict[str, str]
    #: Its cells, and those of the file that the command left out but that have been run before.
    reported: tuple[Cell, ...]
