"""Ending a guest early: on a viewer's word, a signal or a time limit, gently and then by force."""

import contextlib
import math
import queue
import signal
import threading
import time
from collections.abc import Iterator
from typing import Literal

from blockwatt.engine.commands import Control, Interrupt
from blockwatt.engine.live.emulator.process import STOP_SIGNALS, EmulatorProcess

#: How long guests that handle a signal have to end by themselves.
HANDLER_SECONDS = 5.0
#: How long the emulator has to obey.
GRACE_SECONDS = 10.0
#: `timeout` and job schedulers signal a process and then its group, which is one request.
_ECHO_SECONDS = 0.2
#: The last part of a time limit, and the most that this is.
_HOME_STRETCH, _HOME_STRETCH_SECONDS = 0.3, 10.0

_Wish = Literal["interrupt", "stop", "reschedule", "close"]


class Stopper:
    """Has a thread of its own, since a commit can hold the recorder's for seconds."""

    def __init__(self, emulator: EmulatorProcess) -> None:
        #: The first signal that arrived.
        self.signal: int | None = None
        #: The time limit, if that is what stopped the guest.
        self.timed_out_after: float | None = None
        self._emulator = emulator
        self._timeout_seconds: float | None = None
        #: On `time.monotonic`.
        self._due = self._signalled = math.inf
        self._killed = False
        self._wishes: queue.SimpleQueue[_Wish] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def stop(self) -> None:
        """Safe in any thread."""
        self._wishes.put("stop")

    def stop_after(self, seconds: float) -> None:
        self._timeout_seconds, self._due = seconds, time.monotonic() + seconds
        self._wishes.put("reschedule")

    @property
    def is_nearly_due(self) -> bool:
        """Whether work that takes seconds, and can wait, would now delay the run's end."""
        stretch = min(_HOME_STRETCH * (self._timeout_seconds or 0), _HOME_STRETCH_SECONDS)
        return time.monotonic() >= self._due - stretch

    def start(self) -> None:
        """Call once the emulator has its options. Earlier wishes wait until then."""
        self._thread.start()

    def close(self) -> None:
        self._wishes.put("close")

    def cause_of_death(self) -> str:
        cause = self._emulator.cause_of_death()
        return "the emulator did not stop when told to, and was killed" if self._killed else cause

    def _work(self) -> None:
        while (wish := self._next_wish(self._due)) in ("interrupt", "reschedule"):
            if wish == "interrupt" and self.signal:
                self._emulator.send(Interrupt(signal.Signals(self.signal).name))
                self._due = min(self._due, time.monotonic() + HANDLER_SECONDS)
        if wish is None and not self.signal:
            self.timed_out_after = self._timeout_seconds
        if wish != "close":
            self._insist()

    def _insist(self) -> None:
        self._emulator.send(Control("stop"))
        deadline = time.monotonic() + GRACE_SECONDS
        while wish := self._next_wish(deadline):
            if wish == "close":
                return
        self._killed = True
        self._emulator.kill()

    def _next_wish(self, deadline: float) -> _Wish | None:
        left = min(max(deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)
        try:
            return self._wishes.get(timeout=left)
        except queue.Empty:
            return None

    @contextlib.contextmanager
    def on_signals(self) -> Iterator[None]:
        """Pass on SIGINT, SIGTERM and SIGHUP, where Python lets us hear of them."""
        earlier = {}
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
                if not under_nohup:
                    earlier[number] = signal.signal(number, self._handle)
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _handle(self, number: int, _frame: object) -> None:
        if self.signal is None:
            self.signal, self._signalled = number, time.monotonic()
            self._wishes.put("interrupt")
        elif time.monotonic() > self._signalled + _ECHO_SECONDS:
            self.stop()
