"""Hand-written routines of OpenSSL, GMP and dav1d, beside their authors' measurements."""

import random
import re
from typing import NamedTuple

import mca
import plot
import recipes
import rows
import runs
from common import REPOSITORY, Outcome, summary, table

import blockwatt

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
    """One recipe of each ISA, from the sources that `--fetch` gets."""
    fetched = [recipe for recipe in by_recipe if recipe.package != "dav1d"]
    shuffled = random.Random(seed).sample(fetched, len(fetched))
    return {recipe: by_recipe[recipe] for recipe in {r.isa: r for r in shuffled}.values()}


def scores_of(by_recipe, work):
    for recipe, its_rows in by_recipe.items():
        path = runs.recorded(recipe, work)
        with blockwatt.open(path) as run, runs.facts_of(path) as facts:
            weights = runs.extra_executions(run, recipe, len(facts.counts))
            for row in its_rows:
                found = {m: runs.cycles_a_unit(run, recipe, row.device, m) for m in MODELS[:2]}
                yield Score(
                    row, found | {"llvm-mca": mca.cycles(facts, weights, row.isa, row.device)}
                )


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


def meets_target(scores):
    _, middle, within = summary(s.error("pipeline") for s in scores)
    return middle <= 0.10 and within >= 0.9


def write_plot(scores):
    panels = {
        m: [(s.row.measured, s.estimates[m], s.row.held_out) for s in scores if s.estimates[m]]
        for m in MODELS
    }
    (REPOSITORY / "docs/accuracy.svg").write_text(plot.svg(panels))


def score(options):
    if options.write and not mca.INSTALLED:
        raise SystemExit("--write needs llvm-mca")
    whole = options.sample is None
    chosen = rows_by_recipe() if whole else sample(rows_by_recipe(), options.sample)
    scores = sorted(
        scores_of(chosen, options.work), key=lambda s: (rows.DEVICES.index(s.row.device), s.row)
    )
    tables = {"rows": row_table(scores)}
    if not whole:
        return Outcome(tables)
    tables["worst"] = row_table(sorted(scores, key=lambda s: -abs(s.error("pipeline")))[:10])
    tables["summary"] = summary_table(scores)
    if options.write:
        write_plot(scores)
    held_out = [s for s in scores if s.row.held_out]
    errors = [(s.row.device, s.error("pipeline")) for s in held_out]
    return Outcome(tables, meets_target(scores) and meets_target(held_out), errors)
