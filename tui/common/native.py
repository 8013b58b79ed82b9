"""The key that shows an interpreter's own functions, in a run that has interpreted ones."""

from typing import TYPE_CHECKING

from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.widgets.keys import Key

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session


class Switch:
    def __init__(self, host: Host) -> None:
        self._host = host
        #: What the key would show; nothing in a run with no interpreted function.
        self._other = ""

    def watch(self) -> Watch[str]:
        scope = self._host.scope

        def fetch(session: "Session") -> str:
            other = "interpreted" if session.calls.native else "native"
            return other if session.graph(scope).interpreted.functions else ""

        return Watch(fetch, self._set)

    def keys(self) -> list[Key]:
        return [Key("V", self._switch, self._other)] if self._other else []

    def _set(self, other: str) -> None:
        self._other = other

    def _switch(self) -> None:
        def switch(session: "Session") -> str:
            session.set_native(native := not session.calls.native)
            if native:
                return "The interpreter's work is shown under its own functions."
            return "The interpreter's work is shown as that of the functions that it ran."

        transfers.edit(self._host, switch)
