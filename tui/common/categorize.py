"""The menu that moves instructions to a category."""

from collections.abc import Callable, Sequence
from functools import partial

from blockwatt.analysis.reports.mix import (
    Categories,
    CategoryRow,
    categories,
    cycles_each,
    power_each,
)
from blockwatt.analysis.session.session import Session
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Job
from blockwatt.tui.widgets import text
from blockwatt.tui.widgets.dialogs import Choice


def typed_figures(row: CategoryRow) -> str:
    """What an instruction that is moved to the category is charged, if that is not its own cost."""
    typed = [f"{cycles_each(row)} cyc"] * row.cycles_typed + [power_each(row)] * row.power_typed
    return ", ".join(typed)


def move_forms(
    host: Host, forms: Sequence[str], moved: Callable[[], object] = lambda: None
) -> None:
    what = forms[0] if len(forms) == 1 else text.plural(len(forms), "form")
    _move(host, what, lambda session, category: session.move(forms, category), moved)


def move_mnemonics(host: Host, mnemonics: Sequence[str], moved: Callable[[], object]) -> None:
    what = mnemonics[0] if len(mnemonics) == 1 else text.plural(len(mnemonics), "mnemonic")
    _move(host, f"all forms of {what}", lambda s, to: s.move_mnemonics(mnemonics, to), moved)


def _move(
    host: Host, what: str, work: Callable[[Session, str], str], moved: Callable[[], object]
) -> None:
    def done(message: str) -> None:
        moved()
        host.say(message)

    def move_to(category: str) -> None:
        host.submit(Job(lambda session: work(session, category), done))

    def create() -> None:
        hint = f"a name; it will hold {what}"
        transfers.ask_and_edit(host, "New category", hint, Session.create_category, then=move_to)

    def offer(found: Categories) -> None:
        rows = [*sorted(found.rows, key=lambda row: row.name.casefold()), found.undefined]
        choices = [Choice(row.name, partial(move_to, row.name), typed_figures(row)) for row in rows]
        host.choose(f"Move {what} to", [Choice("A new category…", create, key="n"), *choices])

    host.submit(Job(lambda session: categories(session.question()), offer))
