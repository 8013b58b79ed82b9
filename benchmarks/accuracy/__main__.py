"""Scores the models against real chips: python benchmarks/accuracy GROUND_TRUTH.csv

Needs Debian's cross compilers, perl, m4 and llvm-mca, and downloads Debian packages.
Exits with 1 if the median error is over 10%, or fewer than nine rows in ten are within 25%.
"""

import argparse
import re
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

import mca
import plot
import recipes
import rows
import runs
import sevenzip

import blockwatt

REPOSITORY = Path(__file__).resolve().parents[2]
MODELS = ("pipeline", "flat", "llvm-mca")


class Score(NamedTuple):
    row: rows.Row
    #: By model; None where it gives no estimate.
    estimates: dict

    def error(self, model):
        estimate = self.estimates[model]
        return None if estimate is None else estimate / self.row.measured - 1


def score(scored, work):
    by_recipe = {}
    for row in scored:
        by_recipe.setdefault(recipes.recipe(row), []).append(row)
    for recipe, its_rows in by_recipe.items():
        path = runs.recorded(recipe, work)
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
        "**All**": scores,
        "Tuning rows": [s for s in scores if not s.row.held_out],
        "**Held-out rows**": [s for s in scores if s.row.held_out],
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
    add("ground_truth", type=Path)
    add("--work", type=Path, default=REPOSITORY / ".cache/builds/accuracy", help="keeps the runs")
    add("--7zip", dest="sevenzip", action="store_true", help="also run 7-Zip, which takes minutes")
    add("--write", action="store_true", help="update the tables and the plot in docs/")
    args = parser.parse_args()
    measured, work = rows.read(args.ground_truth), args.work.resolve()
    scores = list(score(rows.scored(measured), work))
    scores.sort(key=lambda s: (rows.DEVICES.index(s.row.device), s.row))
    worst = sorted(scores, key=lambda s: -abs(s.error("pipeline")))[:10]
    tables = {"rows": row_table(scores), "worst": row_table(worst)}
    if args.sevenzip:
        tables["7zip"] = sevenzip_table(list(sevenzip.results(measured, work)))
    tables["summary"] = summary_table(scores)
    print(*tables.values(), sep="\n\n")
    if args.write:
        write(tables, scores)
    _, middle, within = summary(s.error("pipeline") for s in scores)
    return int(middle > 0.10 or within < 0.9)


if __name__ == "__main__":
    sys.exit(main())
