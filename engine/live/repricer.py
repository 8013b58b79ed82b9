"""Keeps a live run's SQL views priced.

A block's price depends on the whole run, so all are worked out again: for a user's query, and now
and then for the sake of a run that is cut short. Commits go on meanwhile.
"""

import collections
import contextlib
import gc
import threading
import time
from collections.abc import Callable

from blockwatt.engine.pricing.checksum import has_current_prices
from blockwatt.engine.pricing.pricer import Pricer
from blockwatt.engine.store.queries import Reader
from blockwatt.engine.store.types import Pricing
from blockwatt.engine.store.write import stand_ins
from blockwatt.engine.store.write.prices import Priced, PriceMaker
from blockwatt.engine.store.write.writer import RunWriter

#: The rest before a pricing that nobody asked for, and so about what a kill leaves unpriced.
_REST_SECONDS = 4.0
#: In a very large run it is this many times the CPU time of the last.
_REST_FACTOR = 4


class Repricer:
    """`prepare` and `set_pricing` are for any thread, and the rest for the recorder's main one."""

    def __init__(self, writer: RunWriter, wake: Callable[[], None]) -> None:
        self._writer, self._wake = writer, wake
        #: One pricing at a time, for the sake of memory, and so that each is newer than the last.
        self._lock = threading.Lock()
        self._unstored: collections.deque[tuple[PriceMaker, Priced]] = collections.deque(maxlen=1)
        self._job: threading.Thread | None = None
        #: The pricer and the revision of the last pricing, and when the next may start unasked.
        self._last: tuple[PriceMaker, int] | None = None
        self._rested = time.monotonic() + _REST_SECONDS

    @property
    def busy(self) -> bool:
        """Whether it has a query running."""
        return self._job is not None and self._job.is_alive()

    def prepare(self, reader: Reader) -> None:
        """Pin the reader, with views priced by the latest device for just what it sees."""
        if priced := self._price(reader):
            stand_ins.show_prices(reader, priced)
            stand_ins.show_views(reader)

    def set_pricing(self, pricing: Pricing) -> None:
        self._writer.store_device(Pricer(pricing, self._writer.pricer.isa))
        self._wake()

    def attend(self, may_begin: bool) -> None:
        self._writer.follow_device()
        if self._unstored:
            self._writer.store_prices(*self._unstored.pop())
        is_stale = self._last != (self._writer.latest_pricer, self._writer.committed.revision)
        if may_begin and is_stale and time.monotonic() >= self._rested and not self.busy:
            self._job = threading.Thread(target=self._price_unasked, daemon=True)
            self._job.start()

    def close(self) -> None:
        if self._job:
            self._job.join()

    def _price_unasked(self) -> None:
        # If it fails, the recording goes on with the prices that it has.
        with contextlib.suppress(Exception), contextlib.closing(self._writer.reader()) as reader:
            self._price(reader)
        # A pricing leaves large arrays in cycles, and too few objects to set off a collection.
        gc.collect(1)

    def _price(self, reader: Reader) -> Priced | None:
        """None if the run holds these prices already."""
        with self._lock:
            began = time.thread_time()
            try:
                reader.pin()
                if has_current_prices(reader):
                    return None
                pricer = self._writer.latest_pricer
                priced = pricer.everything(reader)
            finally:
                rest = max(_REST_FACTOR * (time.thread_time() - began), _REST_SECONDS)
                self._rested = max(self._rested, time.monotonic() + rest)
            self._last = pricer, reader.status().revision
            self._unstored.append((pricer, priced))
        self._wake()
        return priced
