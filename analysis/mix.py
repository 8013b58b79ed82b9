"""What the executed instructions were, by form and by category."""

import numpy as np

from blockwatt.analysis.profile import Profile, share
from blockwatt.analysis.selection import Selection
from blockwatt.analysis.snapshots import Categories, CategoryRow, FormRow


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
    executed = selection.form_counts
    every = (*profile.device.categories, profile.device.undefined)
    numbers = {category.name: number for number, category in enumerate(every)}
    groups = np.array([numbers[name] for name in profile.form_categories], np.int64)
    members = np.bincount(groups[executed > 0], minlength=len(every)).tolist()
    costs = profile.form_totals(selection).by(groups, len(every))
    total = int(executed.sum())
    *rows, undefined = (
        CategoryRow(c.name, c.cycles, c.power_w, count, cost, share(cost.instructions, total))
        for c, count, cost in zip(every, members, costs.each(), strict=True)
    )
    return Categories(tuple(sorted(rows, key=lambda row: -row.cost.instructions)), undefined)
