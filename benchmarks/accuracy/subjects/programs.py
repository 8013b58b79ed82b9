"""Compiled programs, beside the speeds that were published for real chips."""

import random
from itertools import groupby
from typing import NamedTuple

import runs
import split
from chips import chips
from common import Outcome, read, summary, table
from programs import built, packaged

from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.models.registry import model_named

WORKLOADS = {
    "7-Zip": packaged.sevenzip,
    "CoreMark": packaged.coremark,
    "OpenSSL AES": packaged.openssl,
    "Dhrystone": built.dhrystone,
    "Linpack": built.linpack,
    "ChaCha20-Poly1305": built.chacha_poly,
}
#: It needs no download, and takes a second.
_QUICK = "Linpack"
_MEDIAN, _LIMIT = 0.07, 0.2


class Row(NamedTuple):
    program: str
    isa: str
    case: str
    core: str
    chip: str
    mhz: float
    #: Units of work a second.
    rate: float

    @property
    def held_out(self):
        return split.program_is_held_out(self.program) or split.chip_is_held_out(self.chip)

    def device(self):
        """The chip, if its memory is described, and else its core as bundled."""
        chip = chips().get((self.core, self.chip))
        return edits.set_frequency(
            chip.device() if chip else load_device(self.core), self.mhz * 1e6
        )


class Score(NamedTuple):
    row: Row
    #: In cycles: negative where the model is too fast.
    error: float
    flat_error: float


def rows():
    names = ("program", "isa", "case", "core", "chip")
    return [
        Row(*(row[name] for name in names), float(row["mhz"]), float(row["rate"]))
        for row in read("programs.csv")
    ]


def scores_of(chosen, options):
    for (program, isa, case), its_rows in groupby(sorted(chosen), lambda row: row[:3]):
        workload = WORKLOADS[program](isa, case, options)
        if workload is None:
            continue
        with runs.facts_of(workload.path) as facts:
            for row in its_rows:
                errors = (error(row, workload, facts, model) for model in ("pipeline", "flat"))
                yield Score(row, *errors)


def error(row, workload, facts, model):
    cycles = model_named(model).price_run(row.device(), facts).mean.blocks.cycles
    return cycles[workload.blocks] @ workload.counts * row.rate / (row.mhz * 1e6) - 1


def _cell(errors):
    count, middle, within = summary(errors, _LIMIT)
    return f"{middle:.1%}, {within:.0%} ({count})" if count else "-"


def _kind(row):
    """OpenSSL's long blocks time its assembly, and its short ones the C around that."""
    if row.program == "OpenSSL AES":
        return f"{row.program}, {row.case.split(', ')[1]}"
    return f"{row.program} {row.case}".strip()


def summary_table(scores):
    groups = {"**All programs**": scores}
    groups["All but OpenSSL's 8192 bytes"] = [s for s in scores if "8192" not in s.row.case]
    for one in scores:
        groups.setdefault(_kind(one.row), []).append(one)
    lines = [
        [
            name,
            _cell(s.error for s in group if s.row.held_out),
            _cell(s.error for s in group if not s.row.held_out),
            _cell(s.flat_error for s in group if s.row.held_out),
        ]
        for name, group in groups.items()
    ]
    return table(["Rows", "Held out", "Tuning", "flat, held out"], lines)


def row_table(scores):
    lines = [
        [
            f"{row.program} {row.case}".strip(),
            *(row.core, row.isa, row.chip, "yes" * row.held_out),
            *(f"{each:+.0%}" for each in errors),
        ]
        for row, *errors in scores
    ]
    return table(["Program", "Core", "ISA", "Chip", "Held out", "pipeline", "flat"], lines)


def score(options):
    if options.sample is not None:
        quick = [row for row in rows() if row.program == _QUICK]
        chosen = random.Random(options.sample).sample(quick, 2)
        return Outcome({"program rows": row_table(scores_of(chosen, options))})
    if options.write and options.coremark is None:
        raise SystemExit("--write needs --coremark")
    scores = list(scores_of(rows(), options))
    held_out = [(s.row.core, s.error) for s in scores if s.row.held_out]
    _, middle, within = summary((each for _, each in held_out), _LIMIT)
    tables = {"programs": summary_table(scores), "program rows": row_table(scores)}
    return Outcome(tables, middle <= _MEDIAN and within >= 0.9, held_out)
