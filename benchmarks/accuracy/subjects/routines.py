"""Scores the models against the real chips' figures in measured/: python benchmarks/accuracy

Needs Debian's cross compilers, perl, m4 and llvm-mca, and downloads Debian packages.
Exits with 1 if a target of docs/accuracy.md is missed.
"""

import argparse
import os
import random
import re
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

import build
import energy
import mca
import plot
import recipes
import rows
import runs
import sevenzip

import blockwatt

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("BLOCKWATT_TEST_CACHE") or REPOSITORY / ".cache").absolute()
SOURCES = CACHE / "sources"
MODELS = ("pipeline", "flat", "llvm-mca")


class Score(NamedTuple):
    row: rows.Row
    #: By model; None where it gives no estimate.
    estimates: dict

    def error(self, model):
        estimate = self.estimates[model]
        return None if estimate is None else estimate / self.row.measured - 1


def rows_by_recipe():
    by_recipe = {}
    for row in rows.scored():
        by_recipe.setdefault(recipes.recipe(row), []).append(row)
    return by_recipe


def sample(by_recipe, seed):
    """One recipe of each ISA."""
    shuffled = random.Random(seed).sample(list(by_recipe), len(by_recipe))
    return {recipe: by_recipe[recipe] for recipe in {r.isa: r for r in shuffled}.values()}


def score(by_recipe, work):
    for recipe, its_rows in by_recipe.items():
        path = runs.recorded(recipe, SOURCES, work)
        with blockwatt.open(path) as run, runs.facts_of(path) as facts:
            weights = runs.extra_executions(run, recipe, len(facts.counts))
            for row in its_rows:
                found = {m: runs.cycles_a_unit(run, recipe, row.device, m) for m in MODELS[:2]}
                yield Score(
                    row, found | {"llvm-mca": mca.cycles(facts, weights, row.isa, row.device)}
                )


def summary(errors):
    """The number of rows, their median error, and the share within 25%."""
    sizes = [abs(error) for error in errors if error is not None]
    if not sizes:
        return 0, None, None
    return len(sizes), median(sizes), sum(size <= 0.25 for size in sizes) / len(sizes)


def table(header, lines):
    lines = [header, ["---"] * len(header), *lines]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def summary_table(scores):
    groups = {
        "**Held-out rows**": [s for s in scores if s.row.held_out],
        "Tuning rows": [s for s in scores if not s.row.held_out],
        "All": scores,
        "Rows that llvm-mca estimates": [s for s in scores if s.estimates["llvm-mca"]],
        **{f"`{name}`": [s for s in scores if s.row.device == name] for name in rows.DEVICES},
    }

    def cell(group, model):
        count, middle, within = summary(s.error(model) for s in group)
        part = f" ({count} rows)" if count < len(group) else ""
        return f"{middle:.1%}, {within:.0%}{part}" if count else "-"

    lines = [
        [
            name,
            len(group),
            *(cell(group, model) for model in MODELS),
            cell([s for s in group if s.row.held_out], "pipeline") if name[0] == "`" else "",
        ]
        for name, group in groups.items()
        if group
    ]
    return table(["Rows", "Count", *MODELS, "pipeline, held-out rows"], lines)


def row_table(scores):
    def cell(one, model):
        error = one.error(model)
        return "-" if error is None else f"{one.estimates[model]:.3g} ({error:+.0%})"

    lines = [
        [
            row.device,
            row.isa,
            f"{row.routine}: {re.split(r';| [(]', row.variant)[0]}",
            "yes" * row.held_out,
            f"{row.measured:g}",
            *(cell(one, model) for model in MODELS),
        ]
        for one in scores
        for row in [one.row]
    ]
    return table(["Device", "ISA", "Routine", "Held out", "Measured", *MODELS], lines)


def sevenzip_table(results):
    # A rating is a speed, so the error in cycles is the inverse of its own.
    errors = {m: [r.measured / getattr(r, m) - 1 for r in results] for m in MODELS[:2]}
    lines = [
        [r.device, r.isa, r.chip, r.phase, r.measured, f"{r.pipeline:.3f}"]
        + [f"{errors[model][n]:+.0%}" for model in errors]
        for n, r in enumerate(results)
    ]
    totals = ["**{1:.1%}, {2:.0%}**".format(*summary(each)) for each in errors.values()]
    lines.append(["**Median error, within 25%**", *[""] * 5, *totals])
    header = ["Device", "ISA", "Chip", "Phase", "Measured", "pipeline", "Error", "Error of flat"]
    return table(header, lines)


def energy_table(totals):
    errors = [f"{totals[f'{kind}_error']:.1%}" for kind in ("mean", "median", "worst")]
    return table(["Readings", "Mean error", "Median", "Worst"], [[totals["readings"], *errors]])


def meets_target(scores):
    _, middle, within = summary(s.error("pipeline") for s in scores)
    return middle <= 0.10 and within >= 0.9


def write(tables, scores):
    """Replace each table in the docs, between the comments that name it, and the plot."""
    for page in (REPOSITORY / "docs").glob("accuracy*.md"):
        text = page.read_text()
        for name, content in tables.items():
            text = re.sub(f"(?s)(<!-- {name} -->).*?(<!-- end -->)", rf"\1\n{content}\n\2", text)
        page.write_text(text)
    panels = {
        m: [(s.row.measured, s.estimates[m], s.row.held_out) for s in scores if s.estimates[m]]
        for m in MODELS
    }
    (REPOSITORY / "docs/accuracy.svg").write_text(plot.svg(panels))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, default=CACHE / "builds/accuracy", help="keeps the runs")
    add("--7zip", dest="sevenzip", action="store_true", help="also run 7-Zip, which takes minutes")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--write", action="store_true", help="update the tables and the plot in docs/")
    add("--sample", type=int, metavar="SEED", help="only one routine of each ISA, drawn at random")
    add("--fetch", action="store_true", help="only download the routines' sources")
    args = parser.parse_args()
    if args.fetch:
        print(*build.fetch(SOURCES), sep="\n")
        return 0
    if args.write and not mca.INSTALLED:
        parser.error("--write needs llvm-mca")
    whole, work = args.sample is None, args.work.resolve()
    chosen = rows_by_recipe() if whole else sample(rows_by_recipe(), args.sample)
    scores = sorted(score(chosen, work), key=lambda s: (rows.DEVICES.index(s.row.device), s.row))
    metered = energy.errors()
    tables = {"rows": row_table(scores), "energy": energy_table(metered)}
    if args.sevenzip:
        tables["7zip"] = sevenzip_table(list(sevenzip.results(work)))
    if whole:
        tables["worst"] = row_table(sorted(scores, key=lambda s: -abs(s.error("pipeline")))[:10])
        tables["summary"] = summary_table(scores)
    print(*tables.values(), sep="\n\n")
    if args.write:
        write(tables, scores)
    groups = [scores, [s for s in scores if s.row.held_out]] if whole else []
    return int(metered["mean_error"] > 0.05 or not all(map(meets_target, groups)))


if __name__ == "__main__":
    sys.exit(main())
