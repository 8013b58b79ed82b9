"""Compiled code: p7zip 16.02's own benchmark, beside the ratings that sbc-bench logged for it.

The guest's clock counts instructions, so the rating that 7-Zip prints under Blockwatt is its work
for each instruction. Dividing by the model's cycles for each instruction gives work for a cycle,
which is what a rating for each MHz is.
"""

import re
from typing import NamedTuple

import build
import numpy as np
import runs
from common import read

import blockwatt
from blockwatt.costs.devices.catalog import choose_device
from blockwatt.costs.models.registry import model_named
from blockwatt.engine import sysroot

#: The last Debian whose p7zip is 16.02.
_SOURCES = ["deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
            "http://deb.debian.org/debian bullseye main"]  # fmt: skip
_CLOCK_RATE = 10**9


class Result(NamedTuple):
    device: str
    isa: str
    chip: str
    phase: str
    measured: float
    pipeline: float
    flat: float


def results(work):
    wanted = read("sevenzip.csv")
    for isa in dict.fromkeys(row["isa"] for row in wanted):
        path, ratings = _recorded(isa, work)
        phases = _phases(path)
        with runs.facts_of(path) as facts:
            yield from (_result(row, facts, phases, ratings) for row in wanted if row["isa"] == isa)


def _result(row, facts, phases, ratings):
    isa, phase, megahertz = row["isa"], row["phase"], int(row["mhz"])
    measured = round(int(row["rating"]) / megahertz, 3)
    device = choose_device(row["core"], isa, frequency=f"{megahertz} MHz")
    blocks, counts = phases[phase]
    cycles = model_named("pipeline").price_run(device, facts).blocks.cycles
    cpi = (cycles[blocks] @ counts) / (np.bincount(facts.mix.block_index)[blocks] @ counts)
    each = ratings[phase] * 1e6 / _CLOCK_RATE
    flat = each / device.value("flat.cpi")
    return Result(device.name, isa, row["chip"], phase, measured, each / cpi, flat)


def _recorded(isa, work):
    root, path, log = (work / f"7zip-{isa}{suffix}" for suffix in ("", ".duckdb", ".txt"))
    if not path.exists():
        sysroot.unpack(isa, root, ["p7zip"], cache=work / "apt", sources=_SOURCES)
        command = ["/usr/lib/p7zip/7zr", "b", "-mmt1", "-md22", "-mfreq=1", "-mtime=200"]
        build.library(isa, "slow_start.c", root / "usr/lib/slow_start.so")
        options = {"sysroot": root, "calls": False, "clock_rate": _CLOCK_RATE}
        options["env"] = {"LD_PRELOAD": "/usr/lib/slow_start.so"}
        with log.open("wb") as file:
            blockwatt.record(command, path, stdout=file, **options).close()
    # Speed, usage, rating for each 100% of usage, and rating; then the same for decompression.
    numbers = re.findall(r"\d+", re.search(r"(?m)^22:(.*)", log.read_text())[1])
    return path, {"compress": int(numbers[3]), "decompress": int(numbers[7])}


def _phases(path):
    """The blocks and counts of each phase. The program has no symbols, but it decompresses last."""
    with blockwatt.open(path) as run:
        timeline = run.sql("SELECT epoch, block_id, count FROM _raw.timeline")
    epoch, block, count = np.array([list(row.values()) for row in timeline]).T
    order = np.unique(epoch)

    def phase_at(number):
        """The epochs in which that epoch's hottest block ran, less the mixed ones at the ends."""
        hottest = block[np.argmax(count * (epoch == number))]
        return np.unique(epoch[block == hottest])[1:-1]

    decompress = phase_at(order[-3])
    compress = phase_at(order[np.searchsorted(order, decompress[0]) - 4])
    chosen = {"compress": np.isin(epoch, compress), "decompress": np.isin(epoch, decompress)}
    return {phase: (block[mask], count[mask].astype(float)) for phase, mask in chosen.items()}
