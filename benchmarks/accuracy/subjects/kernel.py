"""The kernel's cost: lmbench and UnixBench, beside what they measured on real chips."""

import random
from functools import cache
from statistics import geometric_mean
from typing import NamedTuple

import build
import numpy as np
from common import Outcome, read, summary, table
from lmbench import recording
from lmbench.operations import OPERATIONS, SOURCES, TARGET, TUNING

import blockwatt
from blockwatt.costs.devices.bundled import bundled_names
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.figures import default_kernel
from blockwatt.costs.devices.kernel_work import FIGURES, work_of

#: Where a row states no clock: the top one of that core in the chip's device tree.
_MEGAHERTZ = {
    ("Amlogic S905Y2 (Radxa Zero)", "cortex-a53"): 1800,
    ("RK3399", "cortex-a53"): 1416,
    ("RK3399", "cortex-a72"): 1800,
    ("RK3588 (ArmSoM Sige7)", "cortex-a76"): 2400,
}
_SOLVED = len(SOURCES)
_KERNEL_COUNTS = """
    SELECT window_id, syscall, work, sum(count) AS count
    FROM counts JOIN _raw.kernel_blocks USING (block_id) GROUP BY ALL"""


class Row(NamedTuple):
    core: str
    chip: str
    isa: str
    megahertz: int
    name: str
    measured: float
    unit: str


class Estimate(NamedTuple):
    """Of what a row measures."""

    row: Row
    cycles: float
    #: Of the kernel's work, by figure.
    amounts: np.ndarray

    @property
    def measured_cycles(self):
        return OPERATIONS[self.row.name].seconds(self.row.measured) * self.row.megahertz * 1e6

    @property
    def user_cycles(self):
        return self.cycles - self.amounts @ _bundled(self.row.core)

    def error(self, figures=None):
        """Of the time, with the bundled figures or with others."""
        cycles = self.cycles if figures is None else self.user_cycles + self.amounts @ figures
        return cycles / self.measured_cycles - 1


def rows():
    """All that are not marked as suspect, of cores that have a device."""
    for row in read("kernel.csv"):
        core, chip = row["core"].lower(), row["chip"]
        if core in bundled_names() and "SUSPECT" not in row["note"]:
            suite, _, test = row["benchmark"].partition(" ")
            name = test if suite == "lmbench" else row["operation"]
            megahertz = int(row["mhz"] or _MEGAHERTZ[chip, core])
            yield Row(core, chip, row["isa"], megahertz, name, float(row["value"]), row["unit"])


def estimates(chosen, work):
    for isa in dict.fromkeys(row.isa for row in chosen):
        own = [row for row in chosen if row.isa == isa]
        names = [name for name in OPERATIONS if any(row.name == name for row in own)]
        weights = dict(zip(names, _window_weights(names), strict=True))
        with blockwatt.open(recording.recorded(isa, names, work)) as run:
            amounts = np.zeros((len(weights[names[0]]), len(FIGURES)))
            for window, call, what, count in (row.values() for row in run.sql(_KERNEL_COUNTS)):
                amounts[window - 1] += np.multiply(work_of(call, what).amounts, count)
            for core, megahertz in dict.fromkeys((row.core, row.megahertz) for row in own):
                windows = run.report("window", device=core, frequency=megahertz * 1e6, top=0).rows
                cycles = [row["cycles"] for row in sorted(windows, key=lambda row: row["window"])]
                for row in (row for row in own if (row.core, row.megahertz) == (core, megahertz)):
                    yield Estimate(row, weights[row.name] @ cycles, weights[row.name] @ amounts)


def _window_weights(names):
    """For each operation, what every window adds to it. The first of each two only warms up."""
    loops = [(name, each) for name in names for each in OPERATIONS[name].weights]
    return [
        np.array([(0, each * (of == name)) for of, each in loops]).ravel()
        / OPERATIONS[name].iterations
        for name in names
    ]


@cache
def _bundled(core):
    device = load_device(core)
    return np.array([device.value(key) for key in FIGURES])


def solved(core, found):
    """The figures that give the mean of these chips' rows. With no chip, those of the rule."""
    figures = np.array([*default_kernel(load_device(core).capacity).values()])
    groups = [[one for one in found if one.row.name == name] for name in SOURCES]
    if all(groups):
        amounts = [group[0].amounts[:_SOLVED] for group in groups]
        wanted = [
            geometric_mean(one.measured_cycles - one.user_cycles for one in group)
            for group in groups
        ]
        figures[:_SOLVED] = np.linalg.solve(amounts, wanted)
    return figures


def _sources_by_core(found):
    """The rows of chips on which all of lmbench ran."""
    whole = {one.row.chip for one in found if one.row.name == SOURCES[-1]}
    by_core = {one.row.core: [] for one in found}
    for one in found:
        if one.row.chip in whole and one.row.name in SOURCES:
            by_core[one.row.core].append(one)
    return by_core


def _summary_table(found):
    sources = _sources_by_core(found)

    def without_its_chip(one):
        others = [other for other in sources[one.row.core] if other.row.chip != one.row.chip]
        return one.error(solved(one.row.core, others))

    def cell(errors):
        return "{1:.1%}, {2:.0%}".format(*summary(errors))

    target = [one for one in found if one.row.name in TARGET]
    rest = [one for one in found if one.row.name not in (*SOURCES, *TUNING)]
    groups = {
        "**Null call, read, stat, page fault, pipe and fork**": target,
        "Of those, rows that no core's figure comes from": [
            one for one in target if not any(one is it for it in sources[one.row.core])
        ],
        "lmbench's other tuning operations": [
            one for one in found if one.row.name in {*SOURCES, *TUNING} - {*TARGET}
        ],
        "lmbench's held-out operations": [one for one in rest if one.row.unit == "us"],
        "UnixBench, held out": [one for one in rest if one.row.unit != "us"],
        "All": found,
    }
    lines = [
        [name, len(group), cell(map(Estimate.error, group)), cell(map(without_its_chip, group))]
        for name, group in groups.items()
    ]
    return table(["Rows", "Count", "Bundled figures", "Each chip held out"], lines)


def _row_table(found):
    """An operation a line, and a chip a column."""
    chips = dict.fromkeys((one.row.core, one.row.chip) for one in found)
    cells = {
        (one.row.name, one.row.core, one.row.chip): f"{one.row.measured:g} ({one.error():+.0%})"
        for one in found
    }
    units = {one.row.name: one.row.unit for one in found}
    lines = [
        [name, units[name], *(cells.get((name, *chip), "") for chip in chips)]
        for name in OPERATIONS
        if name in units
    ]
    return table(["Operation", "Unit", *(f"`{core}`, {chip}" for core, chip in chips)], lines)


def _figure_table(found):
    lines = [
        [f"`{core}`", *(f"{figure:.3g}" for figure in solved(core, sources)[:_SOLVED])]
        for core, sources in _sources_by_core(found).items()
        if sources
    ]
    return table(["Solved for", *FIGURES[:_SOLVED]], lines)


def fetch():
    return build.source("lmbench")


def score(options):
    chosen = list(rows())
    if options.sample is not None:
        chip = random.Random(options.sample).choice([r.chip for r in chosen if r.name == TARGET[1]])
        chosen = [row for row in chosen if row.chip == chip and row.name in TARGET]
    found = list(estimates(chosen, options.work))
    lmbench = [one for one in found if one.row.unit in ("us", "MB/s")]
    tables = {"lmbench": _row_table(lmbench)}
    if options.sample is not None:
        return Outcome(tables)
    tables["unixbench"] = _row_table([one for one in found if one.row.unit in ("loops/s", "KB/s")])
    tables |= {"kernel": _summary_table(found), "kernel figures": _figure_table(found)}
    _, _, within = summary(one.error() for one in found if one.row.name in TARGET)
    return Outcome(tables, within >= 0.9)
