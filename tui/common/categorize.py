"""The menu that moves instructions to a category."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from blockwatt.analysis.reports.mix import cycles_each, power_each
from blockwatt.analysis.run.snapshots import Categories, CategoryRow
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Job
from blockwatt.tui.widgets import text
from blockwatt.tui.widgets.dialogs import Choice

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session


def typed_figures(row: CategoryRow) -> str:
    """What an instruction that is moved to the category is charged, if that is not its own cost."""
    typed = [f"{cycles_each(row)} cyc"] * row.cycles_typed + [power_each(row)] * row.power_typed
    return ", ".join(typed)


def move_forms(host: Host, forms: Sequence[str], moved: Callable[[], object] | None = None) -> None:
    what = forms[0] if len(forms) == 1 else text.plural(len(forms), "form")
    _move(host, what, lambda session, category: session.move(forms, category), moved)


def move_mnemonics(host: Host, mnemonics: Sequence[str], moved: Callable[[], object]) -> None:
    what = mnemonics[0] if len(mnemonics) == 1 else text.plural(len(mnemonics), "mnemonic")
    _move(
        host,
        f"all forms of {what}",
        lambda session, category: session.move_mnemonics(mnemonics, category),
        moved,
    )


def _move(
    host: Host,
    what: str,
    work: Callable[["Session", str], str],
    moved: Callable[[], object] | None,
) -> None:
    def done(message: str) -> None:
        if moved:
            moved()
        host.say(message)

    def into(category: str) -> Callable[[], None]:
        return lambda: host.submit(
            Job(lambda session: work(session, category), done, host.complain)
        )

    def create() -> None:
        transfers.ask_and_edit(
            host,
            "New category",
            f"a name; it will hold {what}",
            lambda session, name: session.create_category(name),
            then=lambda name: into(name)(),
        )

    def offer(categories: Categories) -> None:
        rows = [*sorted(categories.rows, key=lambda row: row.name.casefold()), categories.undefined]
        choices = [Choice(row.name, into(row.name), typed_figures(row)) for row in rows]
        host.choose(f"Move {what} to", [Choice("A new category…", create, key="n"), *choices])

    host.submit(Job(lambda session: session.categories(), offer, host.complain))
