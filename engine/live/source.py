"""The one interface through which a run is read, saved or live."""

import contextlib
import glob
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live import marker
from blockwatt.engine.live.client import Action, Client, RecorderGoneError
from blockwatt.engine.store.types import Columns, Pricing, Readable, Rows, RunStatus

if TYPE_CHECKING:
    from blockwatt.engine.pricing.repriced import RepricedRun
    from blockwatt.engine.store.read.code import BlockSymbols, Symbols

T = TypeVar("T")

_RECONNECTIONS = 5


class Source(Readable, contextlib.AbstractContextManager["Source"]):
    """A run, read through its recorder while it is live and from its file afterwards.

    Use it from one thread at a time. `read` takes the queries of `store/read`, and `rows` a user's.
    """

    def __init__(self, path: Path) -> None:
        #: As the user spelled it.
        self.path = path
        self._real_path = Path(os.path.realpath(path))
        self._draft_suffix = ""
        self._backend = self._connect()

    @property
    def live(self) -> bool:
        """Whether the last answer came from a recorder."""
        return isinstance(self._backend, Client)

    def notes(self) -> list[str]:
        """What the files beside a saved run say of it."""
        run = self._real_path
        with contextlib.suppress(OSError):
            for draft in () if self.live else run.parent.glob(f"{glob.escape(run.name)}.new*"):
                is_draft = re.fullmatch(r"\.new(-\d+)?", draft.name.removeprefix(run.name))
                if is_draft and draft.stat().st_mtime > run.stat().st_mtime:
                    return [f"A later recording did not replace this run; it is in {draft.name}."]
        return []

    def status(self) -> RunStatus:
        return self._ask(lambda backend: backend.status())

    def snapshot(self, queries: list[str]) -> tuple[RunStatus, list[Columns]]:
        return self._ask(lambda backend: backend.snapshot(queries))

    def rows(self, query: str, limit: int | None = None) -> Rows:
        """The first `limit` rows of a user's query. Read them before asking anything else."""
        return self._ask(lambda backend: backend.rows(query, limit))

    def pricing(self) -> Pricing:
        return self._ask(lambda backend: backend.pricing())

    def set_pricing(self, pricing: Pricing) -> None:
        """Price the SQL views anew.

        A live run keeps the change, for all viewers: the call returns once the device is stored,
        and for a saved run it holds in this Source alone. The work is left to the next `rows`.
        """
        self._ask(lambda backend: backend.set_pricing(pricing))

    def set_names(self, symbols: "Symbols", named: "BlockSymbols") -> None:
        """Give a saved run's views, in this Source alone, other names. A live run's keep theirs."""
        if not isinstance(self._backend, Client):
            self._backend.set_names(symbols, named)

    def control(self, action: Action) -> None:
        """Return once the action has taken effect; after "stop", once the run is saved."""
        client = self._client()
        try:
            client.control(action)
        except RecorderGoneError:
            self._reconnect()
            if action != "stop":
                raise self._ended() from None

    def send_input(self, data: bytes) -> None:
        """Type to the guest's console."""
        client = self._client()
        try:
            client.send_input(data)
        except RecorderGoneError:
            # Perhaps because of this very input.
            self._reconnect()

    def interrupt(self) -> None:
        """End the query that is running with an error. May be called from any thread."""
        self._backend.interrupt()

    def close(self) -> None:
        """Let go of the run. A live one goes on."""
        self._backend.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _client(self) -> Client:
        if not isinstance(self._backend, Client):
            raise self._ended()
        return self._backend

    def _ended(self) -> BlockwattError:
        return BlockwattError(f"{self.path} is not live: the run has ended")

    def _ask(self, question: "Callable[[Client | RepricedRun], T]") -> T:
        # More than once, since a dying recorder's socket can outlast its connections a moment.
        for _ in range(_RECONNECTIONS):
            try:
                return question(self._backend)
            except RecorderGoneError:
                self._reconnect()
        return question(self._backend)

    def _reconnect(self) -> None:
        self._backend.close()
        self._backend = self._connect()

    def _connect(self) -> "Client | RepricedRun":
        if recorder := marker.find_recorder(self._real_path):
            self._draft_suffix = recorder.draft_suffix
            return Client(self.path, recorder)
        # The run that was being followed did not take the older one's place.
        draft = Path(f"{self._real_path}{self._draft_suffix}")
        if self._draft_suffix and draft.exists():
            self.path = self._real_path = draft
        # Not at the top: `ctl` and the viewers of a live run never need DuckDB.
        from blockwatt.engine.pricing.repriced import RepricedRun

        return RepricedRun(self._real_path, shown_as=str(self.path))


def open_source(path: str | os.PathLike[str]) -> Source:
    """Open a saved run read-only, or attach to a live one."""
    return Source(Path(path))
