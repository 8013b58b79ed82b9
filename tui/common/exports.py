"""The menu of exports: what is on the screen as CSV, or the run in another tool's format."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from blockwatt.analysis.exports.catalog import FORMATS
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host
from blockwatt.tui.widgets.dialogs import Choice

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session


def offer(host: Host, first: Sequence[Choice] = ()) -> None:
    choices = [Choice(name, _writer(host, name), each.summary) for name, each in FORMATS.items()]
    host.choose("Export", [*first, *choices])


def _writer(host: Host, name: str) -> Callable[[], None]:
    scope = host.scope

    def write(session: "Session", path: str, replace: bool) -> str:
        # Slow to import, so left to the worker thread.
        from blockwatt.analysis.exports.formats import export

        return export(session, name, path, scope, replace=replace).message

    return lambda: transfers.save(host, f"Export as {name}", FORMATS[name].suffix, write)
