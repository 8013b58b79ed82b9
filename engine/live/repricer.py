"""Keeps a live run's SQL views priced.

A block's price depends on the whole run, so all are worked out again: before a user's query, and
now and then for the sake of a run that is cut short. That happens on a thread of its own, and
commits go on meanwhile.
"""

import threading
import time
from collections.abc import Callable

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store.prices import Priced, Pricer
from blockwatt.engine.store.write.writer import RunWriter

_SHORTEST_REST_SECONDS = 1.0
#: The rest after a pricing, in multiples of the time that it took: unasked, and for a query.
_REST, _REST_WHEN_ASKED = 20, 1


class _Job(threading.Thread):
    def __init__(self, writer: RunWriter, pricer: Pricer, wake: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self.pricer, self.revision = pricer, writer.status.revision
        self.result: Priced | Exception | None = None
        self.seconds = 0.0
        self._reader, self._wake = writer.reader(), wake

    def run(self) -> None:
        result: Priced | Exception
        try:
            result = self.pricer.everything(self._reader.snapshot)
        except Exception as error:  # The recording goes on, with the prices that it has.
            result = error
        self._reader.close()
        self.seconds, self.result = time.thread_time(), result
        self._wake()


class Repricer:
    """`wait` is for any thread, and the rest for the recorder's main one."""

    def __init__(self, writer: RunWriter, wake: Callable[[], None]) -> None:
        self._writer, self._wake = writer, wake
        self._changed = threading.Condition()
        self._job: _Job | None = None
        self._done: _Job | None = None
        self._done_at = time.monotonic()
        self._waiting = 0
        self._over = False

    @property
    def busy(self) -> bool:
        """Whether it has a query running."""
        return self._job is not None

    def wait(self) -> None:
        """Until the views are priced by the latest device, for all that has been committed."""
        revision = self._writer.committed.revision
        with self._changed:
            self._waiting += 1
            self._wake()
            self._changed.wait_for(lambda: self._over or self._covers(revision))
            self._waiting -= 1
            if self._done and isinstance(self._done.result, Exception):
                raise BlockwattError(f"cannot price the live run: {self._done.result}")

    def attend(self, *, idle: bool) -> None:
        """Unless the recorder is `idle`, only a query starts a pricing."""
        self._writer.follow_device()
        if self._job and self._job.result is not None:
            self._take(self._job)
        if self._job is None and self._is_due(idle):
            self._job = _Job(self._writer, self._writer.pricer, self._wake)
            self._job.start()

    def close(self) -> None:
        with self._changed:
            self._over = True
            self._changed.notify_all()
        if self._job:
            self._job.join()

    def _take(self, job: _Job) -> None:
        if isinstance(job.result, Priced):
            self._writer.store_prices(job.result)
            job.result = None
        with self._changed:
            self._job, self._done, self._done_at = None, job, time.monotonic()
            self._changed.notify_all()

    def _covers(self, revision: int) -> bool:
        done, wanted = self._done, self._writer.latest_pricer
        return done is not None and done.pricer is wanted and done.revision >= revision

    def _is_due(self, idle: bool) -> bool:
        last = self._done
        if self._covers(self._writer.committed.revision):
            return False
        seconds, rested = last.seconds if last else 0.0, time.monotonic() - self._done_at
        if self._waiting:
            return rested >= _REST_WHEN_ASKED * seconds or seconds < 0.1
        return idle and rested >= max(_SHORTEST_REST_SECONDS, _REST * seconds)
