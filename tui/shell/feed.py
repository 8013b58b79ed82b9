"""The thread that owns the session, so that no query or edit ever holds up a key."""

import queue
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from textual.message import Message

from blockwatt.analysis.run.snapshots import EVERYTHING, Scope
from blockwatt.analysis.session.overview import Overview
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.common.host import Job, Result, Watch

if TYPE_CHECKING:
    # Importing it loads DuckDB and NumPy, which is left to the thread.
    from blockwatt.analysis.session.session import Session


REFRESH_S = 1.0
#: After a command, refreshes start this close together and ease back to the usual pace.
_EAGER_S = 0.04
#: Refreshes of a large run slow down so as to take this share of a core, but not past a limit.
_CORE_SHARE = 0.08
_SLOWEST_S = 10.0
_MOST_KEPT = 24


@dataclass(frozen=True)
class View:
    scope: Scope = EVERYTHING
    watches: Sequence[Watch[Any]] = ()


@dataclass
class Snapshot(Message):
    view: View
    overview: Overview
    #: Of the view's watches. The first snapshot has only the quick ones.
    results: tuple[object, ...]


@dataclass
class Reply(Message):
    job: Job[Any]
    result: object = None
    error: BlockwattError | None = None


@dataclass
class Trouble(Message):
    error: BlockwattError
    #: What was being fetched; None if the run could not be opened at all.
    view: View | None


class Feed(threading.Thread):
    def __init__(self, connect: Callable[[], "Session"], post: Callable[[Message], object]) -> None:
        super().__init__(name="feed", daemon=True)
        self._connect = connect
        self._post = post
        self._inbox: queue.SimpleQueue[View | Job[Any] | None] = queue.SimpleQueue()
        self._view = View()
        self._live, self._heard = True, False
        self._pause_s = _EAGER_S * 4
        self._kept: dict[Hashable, Any] = {}
        self._trouble = ""
        self._cancel: Callable[[], None] | None = None

    def send(self, item: View | Job[Any]) -> None:
        if isinstance(item, Job) and item.eager:
            self.cancel_query()
        self._inbox.put(item)

    def cancel_query(self) -> None:
        if cancel := self._cancel:
            cancel()

    def close(self) -> None:
        """The jobs that are queued still get done, so that no edit is lost."""
        self.cancel_query()
        self._inbox.put(None)

    def wait(self, seconds: float) -> None:
        if self.is_alive():
            self.join(seconds)

    def run(self) -> None:
        try:
            session = self._connect()
            session.set_inlines(True)
        except Exception as error:
            self._post(Trouble(explained(error), None))
            return
        try:
            self._serve(session)
        finally:
            session.close()

    def _serve(self, session: "Session") -> None:
        due = time.monotonic()
        stale, last_cost_s = True, 0.0
        while True:
            items = self._received(due)
            latest = {job.switch: job for job in items if isinstance(job, Job)}
            for item in items:
                if item is None:
                    return
                stale = True
                if isinstance(item, View):
                    self._view = item
                    continue
                if item.switch is not None and latest[item.switch] is not item:
                    self._post(Reply(item))
                    continue
                self._do(item, session)
                if item.eager:
                    due, self._pause_s = time.monotonic(), _EAGER_S
            refresh, started = time.monotonic() >= due, time.thread_time()
            self._publish(session, refresh=refresh, stale=stale)
            stale = False
            if refresh:
                # The lesser of two, since a single slow one is just a first use of something.
                cost_s = time.thread_time() - started
                paced_s = min(_SLOWEST_S, min(cost_s, last_cost_s) / _CORE_SHARE)
                eager, last_cost_s = self._pause_s < REFRESH_S, cost_s
                due = time.monotonic() + (self._pause_s if eager else max(REFRESH_S, paced_s))
                self._pause_s = min(REFRESH_S, self._pause_s * 1.5)

    def _received(self, due: float) -> list[View | Job[Any] | None]:
        """All that is queued, waiting for it until the next refresh; a saved run seldom has one."""
        try:
            items = [
                self._inbox.get(timeout=max(0, due - time.monotonic()) if self._live else None)
            ]
        except queue.Empty:
            return []
        while not self._inbox.empty():
            items.append(self._inbox.get())
        return items

    def _do(self, job: Job[Any], session: "Session") -> None:
        self._kept.clear()
        self._cancel = session.interrupt if job.cancellable else None
        try:
            self._post(Reply(job, job.work(session)))
        except Exception as error:
            self._post(Reply(job, error=explained(error)))
        finally:
            self._cancel = None

    def _publish(self, session: "Session", *, refresh: bool, stale: bool) -> None:
        view = self._view
        try:
            if changed := refresh and session.refresh():
                self._kept.clear()
            if changed or stale:
                overview = self._answer(session, lambda s: s.overview(view.scope), "overview")
                self._live = overview.status.live
                if not self._heard:
                    # The first frame does not wait for what its pane has to import and work out.
                    self._heard = True
                    quick = takewhile(lambda watch: watch.quick, view.watches)
                    self._post(Snapshot(view, overview, self._answers(session, quick)))
                self._post(Snapshot(view, overview, self._answers(session, view.watches)))
                self._live |= session.is_downloading
            self._trouble = ""
        except Exception as error:
            reason = explained(error)
            if stale or str(reason) != self._trouble:
                self._post(Trouble(reason, view))
            self._trouble = str(reason)

    def _answers(self, session: "Session", watches: Iterable[Watch[Any]]) -> tuple[object, ...]:
        return tuple(self._answer(session, watch.fetch, watch.key) for watch in watches)

    def _answer(
        self, session: "Session", fetch: Callable[["Session"], Result], key: Hashable
    ) -> Result:
        if key is None:
            return fetch(session)
        key = (self._view.scope, key)
        answer: Result = self._kept.pop(key) if key in self._kept else fetch(session)
        self._kept[key] = answer
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return answer


def explained(error: Exception) -> BlockwattError:
    """Even a fault of our own is told in the app: dying of it would lose the user's edits."""
    if isinstance(error, BlockwattError):
        return error
    return BlockwattError(f"internal error, please report it: {type(error).__name__}: {error}")
