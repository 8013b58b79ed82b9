"""The key that puts inlined functions back into their callers, in a run that has some."""

from typing import TYPE_CHECKING

from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.widgets.keys import Key

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session


class Switch:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._any = False

    def watch(self) -> Watch[bool]:
        return Watch(lambda session: bool(session.calls.inlines().sites), self._set)

    def keys(self) -> list[Key]:
        return [Key("I", self._switch, "inlines", minor=True)] if self._any else []

    def _set(self, any_inlined: bool) -> None:
        self._any = any_inlined

    def _switch(self) -> None:
        def switch(session: "Session") -> str:
            session.set_inlines(shown := not session.calls.shows_inlines)
            return (
                f"Inlined functions are shown {'apart' if shown else 'as parts of their callers'}."
            )

        transfers.edit(self._host, switch)
