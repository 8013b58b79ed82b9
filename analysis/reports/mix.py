"""What the executed instructions were, by form and by category."""

from collections import Counter
from dataclasses import fields
from itertools import compress

from blockwatt.analysis.run.profile import Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Categories, CategoryRow, Cost, FormRow
from blockwatt.costs.models import categories as priced


def forms(profile: Profile, selection: Selection, text: str = "") -> tuple[FormRow, ...]:
    code, executed = profile.facts.code, selection.form_counts
    text = " ".join(text.casefold().split())
    total = int(executed.sum())
    rows = (
        FormRow(form, mnemonic, mode, category, cost, share(cost.instructions, total))
        for form, mnemonic, mode, category, cost in zip(
            code.forms,
            code.mnemonics,
            code.modes,
            profile.form_categories,
            profile.form_totals(selection).each(),
            strict=True,
        )
        if cost.instructions and text in form.casefold()
    )
    return tuple(sorted(rows, key=lambda row: (-row.cost.instructions, row.form)))


def categories(profile: Profile, selection: Selection) -> Categories:
    executed, run, charges = (
        selection.form_counts,
        profile.prices.run,
        profile.form_charges(selection),
    )
    members = Counter(compress(profile.form_categories, executed.tolist()))
    total = int(executed.sum())

    def row(found: priced.CategoryCost) -> CategoryRow:
        figures = found._asdict()
        cost = Cost(*(figures.pop(field.name) for field in fields(Cost)))
        part = share(cost.instructions, total)
        return CategoryRow(**figures, forms=members[found.name], cost=cost, share=part)

    *rows, undefined = map(row, priced.categories(run, executed, charges))
    rows.sort(key=lambda each: -each.cost.instructions)
    return Categories(tuple(rows), undefined, tuple(map(row, priced.penalties(run, charges))))
