"""What the executed instructions were, by form and by category."""

from collections import Counter
from dataclasses import dataclass, fields
from itertools import compress
from typing import Any

from blockwatt.analysis.reports.kind import Answer, Kind, apportioned, costliest, costs
from blockwatt.analysis.run.profile import share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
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
from blockwatt.costs.models.prices import Prices


@dataclass(frozen=True)
class FormRow:
    """An instruction as it is categorized: ARM and Thumb forms of a mnemonic are distinct."""

    #: Unique, fit to show, and what `Session.move` takes.
    form: str
    #: Shared by all the forms of one instruction.
    mnemonic: str
    mode: str
    category: str
    #: Without misses and mispredictions.
    cost: Cost
    share: float
    instruction_share: float


@dataclass(frozen=True)
class CategoryRow:
    name: str
    #: For one instruction: as typed, or else the model's mean. None if there is neither.
    cycles_each: float | None
    power_w: float | None
    cycles_typed: bool
    power_typed: bool
    #: How many executed forms belong to it.
    forms: int
    #: Without misses and mispredictions.
    cost: Cost
    share: float
    instruction_share: float
    #: What its instructions' misses and mispredictions add.
    penalty_cycles: float | None
    penalty_joules: float | None


@dataclass(frozen=True)
class Categories:
    """The instruction mix. Every category of the device is here, most executed first."""

    rows: list[CategoryRow]
    #: Instructions with no category.
    undefined: CategoryRow
    #: Misses, mispredictions and the kernel, which come on top of all these.
    penalties: list[CategoryRow]


def forms(q: Question) -> list[FormRow]:
    """Executed forms that contain `q.text`, heaviest first; a few thousand at most."""
    code, total, text = q.profile.facts.code, q.total, " ".join(q.text.casefold().split())
    rows = (
        FormRow(form, mnemonic, mode, category, cost, **_shares(cost, total))
        for form, mnemonic, mode, category, cost in zip(
            code.forms,
            code.mnemonics,
            code.modes,
            q.profile.form_categories,
            q.profile.form_totals(q.selection).each(),
            strict=True,
        )
        if cost.instructions and text in form.casefold()
    )
    return sorted(rows, key=lambda row: (-row.cost.instructions, row.form))


def categories(q: Question) -> Categories:
    executed, run, total = q.selection.form_counts, q.profile.prices.lead.run, q.total
    charges = q.profile.form_charges(q.selection)
    members = Counter(compress(q.profile.form_categories, executed.tolist()))

    def row(found: priced.CategoryCost) -> CategoryRow:
        figures = found._asdict()
        cost = Cost(*(figures.pop(field.name) for field in fields(Cost)))
        return CategoryRow(**figures, **_shares(cost, total), forms=members[found.name], cost=cost)

    *rows, undefined = map(row, priced.categories(run, executed, charges))
    rows.sort(key=lambda each: -each.cost.instructions)
    _, *kernel = q.profile.block_totals(q.selection).at(q.profile.facts.code.is_stand_in)
    on_top = *priced.penalty_rows(charges), *priced.kernel_rows(Prices(*kernel))
    return Categories(rows, undefined, list(map(row, on_top)))


def _shares(cost: Cost, total: Cost) -> dict[str, Any]:
    of_instructions = share(cost.instructions, total.instructions)
    return {"share": share(cost.joules, total.joules), "instruction_share": of_instructions}


def _categories(q: Question) -> Answer[CategoryRow]:
    found = categories(q)
    ran = [row for row in (*found.rows, found.undefined) if row.cost.instructions]
    return Answer(costliest([*ran, *found.penalties]), apportioned(q))


def _instructions(q: Question) -> Answer[FormRow]:
    penalties = [
        FormRow(row.name, "", "", row.name, row.cost, row.share, row.instruction_share)
        for row in categories(q).penalties
    ]
    return Answer(costliest([*forms(q), *penalties]), apportioned(q))


def cycles_each(row: CategoryRow) -> str:
    """As typed, or the model's mean and marked so."""
    if (cycles := row.cycles_each) is None:
        return "-"
    return f"{cycles:.6g}" if row.cycles_typed else units.MEAN + units.count(cycles)


def power_each(row: CategoryRow) -> str:
    if (watts := row.power_w) is None:
        return "-"
    if row.power_typed:
        return units.exact(float(f"{watts:.4g}"), "W")
    return units.MEAN + units.watts(watts)


_OF_INSTRUCTIONS = Field("instruction_share", SHARE, "of instr", pane_only=True)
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
        *costs(seconds=1),
        _OF_INSTRUCTIONS,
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
        *costs(seconds=None),
        _OF_INSTRUCTIONS,
    ),
)
