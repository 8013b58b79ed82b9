"""Copy, fill and latency by buffer size, beside what tinymembench and ramlat measured on chips."""

import hashlib
import random
import subprocess
from pathlib import Path
from typing import NamedTuple

from chips import COPY, FILL, Test, chips
from common import Outcome, summary, table
from runs import record_exactly
from split import chip_is_held_out

import blockwatt

_SOURCE = Path(__file__).parents[1] / "memory.c"
_STEPS = 65536
#: The compiler, and the device whose features and pages the guest gets.
_BUILDS = {
    "arm": ("arm-linux-gnueabihf-gcc", "cortex-a15"),
    "aarch64": ("aarch64-linux-gnu-gcc", "cortex-a53"),
    "i386": ("i686-linux-gnu-gcc", "atom-bonnell"),
    "x86_64": ("x86_64-linux-gnu-gcc", "atom-silvermont"),
}
_FUNCTIONS = {COPY: ("memcpy", "memmove"), FILL: ("memset",)}
_LIMIT, _TARGET = 0.25, 0.9


class Row(NamedTuple):
    core: str
    chip: str
    test: Test
    is_source: bool
    measured: float
    model: float

    @property
    def error(self):
        return self.model / self.measured - 1


def score(options):
    chosen = list(chips().values())
    if options.sample is not None:
        wide = [chip for chip in chosen if chip.isa == "aarch64"]
        chosen = random.Random(options.sample).sample(wide, 3)
    rows = []
    for isa in dict.fromkeys(chip.isa for chip in chosen):
        with blockwatt.open(_recorded(isa, options.work)) as run:
            rows += [row for chip in chosen if chip.isa == isa for row in _rows(run, chip)]
    rows.sort(key=lambda row: row[:2])
    tables = {"memory rows": _by_chip(rows)}
    if options.sample is not None:
        return Outcome(tables)
    _, _, within = summary([row.error for row in rows if row.test.chains < 2], _LIMIT)
    return Outcome(tables | {"memory": _summary(rows)}, within >= _TARGET)


def _recorded(isa, work):
    compiler, device = _BUILDS[isa]
    program = work / f"memory-{isa}-{hashlib.sha1(_SOURCE.read_bytes()).hexdigest()[:10]}"
    path = program.with_suffix(".duckdb")
    if not path.exists():
        subprocess.run([compiler, "-O2", "-static", _SOURCE, "-o", program], check=True)
        record_exactly(program, path, device, _SOURCE)
    return path


def _rows(run, chip):
    settings = dict(setting.split("=") for setting in chip.settings)
    functions = run.report("function", device=chip.core, settings=settings).rows
    seconds = {row["name"]: row["seconds"] for row in functions}
    for test, measured in chip.measured.items():
        if test in _FUNCTIONS:
            taken = sum(
                s for name, s in seconds.items() if any(n in name for n in _FUNCTIONS[test])
            )
            model = test.kib * 1024 / taken / 1e6
        elif (name := f"chase_{test.chains}_{test.kib}") in seconds:
            model = seconds[name] / _STEPS * 1e9
        else:
            continue
        yield Row(chip.core, chip.name, test, test in chip.sources, measured, model)


def _summary(rows):
    main = [row for row in rows if row.test.chains < 2]
    predicted = [row for row in main if not row.is_source]
    groups = {
        "Copy, fill and one chain": main,
        "of those, sources of their chip's figures": [row for row in main if row.is_source],
        "of those, predicted": predicted,
        "predicted, on held-out chips": [row for row in predicted if chip_is_held_out(row.chip)],
        "Two and four chains at once, all predicted": [r for r in rows if r.test.chains >= 2],
    }
    lines = []
    for name, group in groups.items():
        count, median, within = summary([row.error for row in group], _LIMIT)
        lines.append([name, count, f"{median:.1%}", f"{within:.0%}"])
    return table(["Rows", "Count", "Median error", f"Within {_LIMIT:.0%}"], lines)


def _by_chip(rows):
    tests = sorted({row.test for row in rows}, key=lambda test: (test.name, test.chains, test.kib))
    cells = {}
    for row in rows:
        cells.setdefault((f"`{row.core}`", row.chip), {})[row.test] = _cell(row)
    lines = [[*chip, *(own.get(test, "") for test in tests)] for chip, own in cells.items()]
    return table(["Core", "Chip", *map(_heading, tests)], lines)


def _heading(test):
    if not test.chains:
        return test.name.capitalize()
    size = f"{test.kib // 1024}M" if test.kib >= 1024 else f"{test.kib}K"
    return size if test.chains == 1 else f"{size} x {test.chains}"


def _cell(row):
    measured = f"{row.measured:.3g}" if row.test.chains else f"{row.measured:,.0f}"
    error = f"{round(100 * row.error):+}%"
    text = f"{measured} {error if abs(row.error) <= _LIMIT else f'**{error}**'}"
    return f"({text})" if row.is_source else text
