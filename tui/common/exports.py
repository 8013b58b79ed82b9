"""The menu of exports: what is on the screen as CSV, or the run in another tool's format."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Job
from blockwatt.tui.widgets.dialogs import Choice

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session


def offer(host: Host, first: Sequence[Choice] = ()) -> None:
    def show(formats: list[tuple[str, str, str]]) -> None:
        choices = [Choice(name, _writer(host, name, end), about) for name, about, end in formats]
        host.choose("Export", [*first, *choices])

    host.submit(Job(lambda _: _formats(), show))


def _formats() -> list[tuple[str, str, str]]:
    # Slow to import, so left to the worker thread.
    from blockwatt.analysis.exports.formats import FORMATS

    return [(name, each.summary, each.suffix) for name, each in FORMATS.items()]


def _writer(host: Host, name: str, suffix: str) -> Callable[[], None]:
    scope = host.scope

    def write(session: "Session", path: str, replace: bool) -> str:
        from blockwatt.analysis.exports.formats import export

        return export(session, name, path, scope, replace=replace).message

    return lambda: transfers.save(host, f"Export as {name}", suffix, write)
