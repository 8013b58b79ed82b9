"""What the executed instructions were, by form and by category."""

from collections import Counter
from dataclasses import fields, replace
from itertools import compress

from blockwatt.analysis.reports.kind import (
    Answer,
    Kind,
    apportioned,
    costliest,
    costs,
)
from blockwatt.analysis.run import tasks
from blockwatt.analysis.run.profile import Profile, share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Categories, CategoryRow, Cost, FormRow
from blockwatt.analysis.table.model import (
    AMOUNT,
    COUNT,
    FLAG,
    JOULES,
    NAME,
    SHARE,
    TEXT,
    WATTS,
    Field,
)
from blockwatt.base import units
from blockwatt.costs.models import categories as priced


def forms(profile: Profile, selection: Selection, text: str = "") -> tuple[FormRow, ...]:
    code = profile.facts.code
    text = " ".join(text.casefold().split())
    total = tasks.totals(profile, selection)
    rows = (
        FormRow(form, mnemonic, mode, category, cost, *_shares(cost, total))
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
    total = tasks.totals(profile, selection)

    def row(found: priced.CategoryCost) -> CategoryRow:
        figures = found._asdict()
        cost = Cost(*(figures.pop(field.name) for field in fields(Cost)))
        part, energy = _shares(cost, total)
        figures |= {"forms": members[found.name], "share": part, "energy_share": energy}
        return CategoryRow(**figures, cost=cost)

    *rows, undefined = map(row, priced.categories(run, executed, charges))
    rows.sort(key=lambda each: -each.cost.instructions)
    return Categories(tuple(rows), undefined, tuple(map(row, priced.penalties(run, charges))))


def _shares(cost: Cost, total: Cost) -> tuple[float, float]:
    return share(cost.instructions, total.instructions), share(cost.joules, total.joules)


def _categories(q: Question) -> Answer[CategoryRow]:
    found = categories(q.profile, q.selection)
    ran = [row for row in (*found.rows, found.undefined) if row.cost.instructions]
    return Answer(costliest([*ran, *found.penalties]), apportioned(q))


def _instructions(q: Question) -> Answer[FormRow]:
    penalties = [
        FormRow(row.name, "", "", row.name, row.cost, row.share, row.energy_share)
        for row in categories(q.profile, q.selection).penalties
    ]
    return Answer(costliest([*forms(q.profile, q.selection), *penalties]), apportioned(q))


def cycles_each(row: CategoryRow) -> str:
    """As typed, or the model's mean and marked so."""
    if (cycles := row.cycles_each) is None:
        return "-"
    return f"{cycles:.6g}" if row.cycles_typed else units.MEAN + units.count(cycles)


def power_each(row: CategoryRow) -> str:
    if (watts := row.power_w) is None:
        return "-"
    return (
        units.exact(float(f"{watts:.4g}"), "W")
        if row.power_typed
        else units.MEAN + units.si(watts, "W")
    )


def _costs(seconds: int | None) -> tuple[Field, ...]:
    *figures, energy_share = costs(seconds=seconds)
    of_instructions = Field("instruction_share", SHARE, "of instr", of="share", pane_only=True)
    return (*figures, replace(energy_share, of="energy_share"), of_instructions)


CATEGORIES = Kind(
    _categories,
    (
        Field("name", NAME, "category"),
        Field("cycles_each", AMOUNT, "cyc each", label=cycles_each),
        Field("power_w", WATTS, "power", label=power_each),
        Field("cycles_typed", FLAG, priority=None),
        Field("power_typed", FLAG, priority=None),
        Field("penalty_cycles", AMOUNT, priority=None),
        Field("penalty_joules", JOULES, priority=None),
        Field("forms", COUNT, pane_only=True),
        *_costs(seconds=1),
    ),
    legend=[f"{units.MEAN} marks the model's mean for one instruction, where no figure is typed."],
)
INSTRUCTIONS = Kind(
    _instructions,
    (
        Field("name", NAME, "instruction", of="form"),
        Field("mnemonic", TEXT, priority=None, of=lambda row: row.mnemonic or None),
        Field("mode", TEXT, priority=None, of=lambda row: row.mode or None),
        Field("category", NAME),
        *_costs(seconds=None),
    ),
)
