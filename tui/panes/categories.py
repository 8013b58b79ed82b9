"""The categorization editor: categories, undefined instructions, and one category's members."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from blockwatt.analysis.reports import mix
from blockwatt.analysis.reports.mix import CategoryRow, FormRow
from blockwatt.analysis.run.question import Question as RunQuestion
from blockwatt.analysis.run.snapshots import BY_MODEL
from blockwatt.analysis.session.overview import Overview
from blockwatt.analysis.session.session import Session
from blockwatt.analysis.table.model import Table
from blockwatt.base import units
from blockwatt.base.units import MEAN, exact
from blockwatt.costs.models.registry import model_named
from blockwatt.tui.common import categorize, transfers
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Back, Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Line, span
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.dialogs import Choice, Question
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

_LAST = ["instructions", "instruction_share"]
_CATEGORIES = Styling(
    {"seconds": None, "share": SPARE}, last=_LAST, bars=[Bar("instruction_share")]
)
_FORMS = Styling({"category": None, "joules": 1, "cycles": 2, "share": 3}, last=_LAST)
_MATCHES = Styling({"instruction_share": 1, "joules": 2, "cycles": 3, "share": 4}, last=_LAST)


def _forms(title: str) -> ReportBox[FormRow]:
    return ReportBox(title, "instruction", lambda row: row.form, _FORMS, sort="instructions")


def _penalty_lines(categories: mix.Categories) -> list[Line]:
    line = [span(" On top:")]
    for row in categories.penalties:
        cost = f"{units.brief_count(row.cost.cycles)} cyc, {units.joules(row.cost.joules)}"
        line += [span(f"  {row.name.strip('[]')} "), span(cost, palette.BOLD)]
    return [line] if categories.penalties else []


class Categories(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._categories = ReportBox[CategoryRow](
            "Categories", "category", lambda row: row.name, _CATEGORIES, sort="instructions"
        )
        self._categories.keeps_cursor = True
        self._undefined, self._members = _forms("Undefined"), _forms("Members")
        self._members.styles.margin = (0, 0, 0, 1)
        self._on_top = Caption()
        self._lists = Horizontal(self._undefined, self._members)
        self._left = Vertical(self._categories, self._on_top)
        self._tables: list[TableBox[Any]] = [self._categories, self._undefined, self._members]
        self.table: TableBox[Any] = self._categories
        self._filter = ""
        self._default = ""
        self._forms: list[FormRow] = []
        self._penalties: list[CategoryRow] = []
        self._marks: set[Hashable] = set()
        self._undefined.marks = self._members.marks = self._marks

    def compose(self) -> ComposeResult:
        yield from (self._left, self._lists)

    @property
    def _focus(self) -> int:
        return self._tables.index(self.table)

    def lay_out(self) -> None:
        self.styles.layout = "horizontal" if self.roomy else "vertical"
        self._lists.styles.margin = (0, 0, 0, int(self.roomy))
        show_only(self._tables, [self.table] if self.zoomed else self._tables)
        self._left.display = self._categories.display
        self._lists.display = not self.zoomed or self._focus > 0
        self._list_members()

    def watches(self) -> list[Watch[Any]]:
        wanted = self._filter

        def fetch(q: RunQuestion) -> tuple[mix.Categories, list[FormRow]]:
            return mix.categories(q), mix.forms(q._replace(text=wanted))

        return [self.watching(fetch, self._set, ("categories", wanted))]

    def show(self, overview: Overview) -> None:
        status = overview.status
        remark = f"{MEAN} is the model's mean"
        if not model_named(status.model).uses_categories:
            remark = f"the {status.model} model ignores them; d picks a model"
        self._categories.detail = f"of {status.device} · {remark}"

    def _set(self, answer: tuple[mix.Categories, list[FormRow]]) -> None:
        categories, self._forms = answer
        default = categories.undefined
        self._default, self._penalties = default.name, categories.penalties
        self._categories.set_rows([*categories.rows, default])
        self._undefined.detail = categorize.typed_figures(default)
        self._on_top.set_lines(_penalty_lines(categories))
        self._undefined.empty = self._why_empty("Every executed instruction has a category.")
        self._undefined.set_rows([form for form in self._forms if form.category == default.name])
        self._list_members()

    def _why_empty(self, otherwise: str) -> str:
        if self._filter:
            return f'None matches "{self._filter}".'
        return otherwise if self._forms else self.why_no_counts()

    def _list_members(self) -> None:
        """The chosen category's forms; under a filter, the matches in every category."""
        members, category = self._members, self._categories.current
        members.empty = self._why_empty("None of its instructions was executed. c moves some here.")
        if self._filter:
            members.title, members.detail = "Matches", f"/{self._filter}"
            members.show(_MATCHES)
            members.set_rows([form for form in self._forms if form.category != self._default])
        elif category:
            if members.detail != f"of {category.name}":
                members.rewind()
            members.title, members.detail = "Members", f"of {category.name}"
            members.show(_FORMS)
            members.set_rows([form for form in self._forms if form.category == category.name])

    def keys(self) -> list[Key]:
        return [
            Key("right l", lambda: self._go(self._focus + 1), "list", "←→"),
            Key("left h", lambda: self._go(self._focus - 1)),
            *(self._form_keys() if self._focus else self._category_keys()),
            Key("n", self._create, "" if self._focus else "new"),
            Key("/", self._ask_filter, "find"),
            Key("e", self._save, "save"),
            Key("o", self._load, "load"),
            *self.table_keys(),
        ]

    def _category_keys(self) -> list[Key]:
        return [
            Key("enter", lambda: self._go(2), "members"),
            Key("c", self._move_marked),
            Key("C", self._edit_cycles, "cycles"),
            Key("P", self._edit_power, "power"),
            Key("r", self._rename, "rename"),
            Key("D delete", self._delete, "delete"),
        ]

    def _form_keys(self) -> list[Key]:
        return [
            Key("x insert", self._mark, "mark"),
            Key("c enter", self._move, "move"),
            Key("m", self._move_mnemonics, "move mnemonic"),
            Key("a", self._move_all, "move matches" if self._filter else "move all"),
        ]

    def back(self) -> Back:
        if self._marks:
            return "unmark", self._marks.clear
        if self._filter:
            return "clear filter", lambda: self.set_filter("")
        return ("categories", lambda: self._go(0)) if self._focus else None

    def _go(self, focus: int) -> None:
        # Whichever category is in view stays there while its members are worked on.
        self._categories.move(0)
        self.table = self._tables[focus % len(self._tables)]

    def set_filter(self, text: str) -> None:
        self._filter = text.strip()
        self._undefined.rewind()
        self._members.rewind()

    def _ask_filter(self) -> None:
        def accept(typed: str) -> None:
            self.set_filter(typed)
            if typed and not (self._focus and self.table.rows):
                self._go(1 if self._undefined.rows and not self._members.rows else 2)

        hint = "instructions that contain this, in any category"
        self.host.ask(Question("Find", hint, accept, self._filter, preview=self.set_filter))

    def _mark(self) -> None:
        if form := self.table.current:
            self._marks ^= {form.form}
            self.table.move(1)

    def _selection(self) -> list[str]:
        if self._marks:
            return sorted(map(str, self._marks))
        return [self.table.current.form] if self.table.current else []

    def _move_forms(self, forms: list[str]) -> None:
        if forms:
            categorize.move_forms(self.host, forms, self._marks.clear)
        else:
            self.host.say("There is no instruction here to move.")

    def _move(self) -> None:
        self._move_forms(self._selection())

    def _move_marked(self) -> None:
        if self._marks:
            self._move()
        else:
            self._go(1 if self._undefined.rows else 2)
            self.host.say("Pick an instruction, or mark several with x, then press c again.")

    def _move_all(self) -> None:
        self._move_forms([form.form for form in (self._forms if self._filter else self.table.rows)])

    def _move_mnemonics(self) -> None:
        chosen = self._selection()
        if mnemonics := sorted({form.mnemonic for form in self._forms if form.form in chosen}):
            categorize.move_mnemonics(self.host, mnemonics, self._marks.clear)
        else:
            self._move_forms([])

    def _create(self) -> None:
        def created(name: str) -> None:
            self.table = self._categories
            self._categories.follow(name)

        hint = "a name; C and P then set its cycles and power"
        transfers.ask_and_edit(
            self.host, "New category", hint, Session.create_category, then=created
        )

    def _rename(self) -> None:
        if row := self._categories.pick():
            transfers.ask_and_edit(
                self.host,
                f"Rename {row.name}",
                "",
                lambda session, name: session.rename_category(row.name, name),
                row.name,
                then=self._categories.follow,
            )

    def _delete(self) -> None:
        if row := self._categories.pick():
            transfers.edit(self.host, lambda session: session.delete_category(row.name))

    def _edit_cycles(self) -> None:
        if row := self._categories.pick():
            transfers.ask_and_edit(
                self.host,
                f"Cycles of {row.name}",
                f"for one instruction, such as 3 or 0.5; or {BY_MODEL}",
                lambda session, typed: session.set_category(row.name, cycles=typed),
                f"{row.cycles_each:.15g}" if row.cycles_typed else BY_MODEL,
            )

    def _edit_power(self) -> None:
        if row := self._categories.pick():
            transfers.ask_and_edit(
                self.host,
                f"Power of {row.name}",
                f"such as 113 mW or 1.2 W; or {BY_MODEL}",
                lambda session, typed: session.set_category(row.name, power=typed),
                exact(row.power_w, "W") if row.power_w and row.power_typed else BY_MODEL,
            )

    def _save(self) -> None:
        def write_xml(session: Session, path: str, replace: bool) -> str:
            return session.export_xml(path, replace=replace)

        device = partial(transfers.save_device, self.host)
        xml = partial(transfers.save, self.host, "Export as XML", "-categories.xml", write_xml)
        choices = [
            Choice("Device file", device, "for --device, with every figure", "d"),
            Choice("XML", xml, "the categories alone", "x"),
            Choice("CSV", self._export_list, "the list that the cursor is in", "c"),
        ]
        self.host.choose("Save as", choices)

    def _export_list(self) -> None:
        self.export_csv(self.table.title, self.rows_to_export())

    def rows_to_export(self) -> Callable[[Session], Table]:
        if self._focus:
            return super().rows_to_export()
        table = Table(self._categories.fields, [*self._categories.rows, *self._penalties])
        return lambda _: table

    def _load(self) -> None:
        device = partial(transfers.load, self.host, "Load a device file", Session.load_device)
        xml = partial(transfers.load, self.host, "Import XML", Session.import_xml)
        reset = partial(transfers.edit, self.host, Session.reset_categories)
        choices = [
            Choice("Device file", device, "replaces the whole device", "d"),
            Choice("XML", xml, "replaces the categories", "x"),
            Choice("The device's own categories", reset, "drops yours", "r"),
        ]
        self.host.choose("Load", choices)
