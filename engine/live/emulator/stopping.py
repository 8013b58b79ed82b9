"""Ending a guest early: on a viewer's word, a signal or a time limit, gently and then by force."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator

from blockwatt.engine.live.emulator.process import STOP_SIGNALS, EmulatorProcess
from blockwatt.engine.protocol import Control

#: How long the emulator has to obey.
GRACE_SECONDS = 10.0


class Stopper:
    def __init__(self, emulator: EmulatorProcess) -> None:
        #: The first signal that arrived.
        self.signal: int | None = None
        #: The time limit, if that is what stopped the guest.
        self.timed_out_after: float | None = None
        #: On `time.monotonic`: when the time limit is reached.
        self.due = math.inf
        self._timeout_seconds: float | None = None
        self._emulator = emulator
        self._deadline: float | None = None
        self._told = self._killed = False

    def stop(self) -> None:
        """Safe in any thread, and in a signal handler."""
        if self._deadline is None:
            self._deadline = time.monotonic() + GRACE_SECONDS
        self._emulator.wake()

    def stop_after(self, seconds: float) -> None:
        self._timeout_seconds, self.due = seconds, time.monotonic() + seconds

    def attend(self) -> None:
        """Act on `stop`. For the main loop to call, at least once a second."""
        if time.monotonic() >= self.due:
            self.due = math.inf
            if self._deadline is None:
                self.timed_out_after = self._timeout_seconds
                self.stop()
        if self._deadline is None:
            return
        if not self._told:
            self._told = True
            self._deadline = time.monotonic() + GRACE_SECONDS
            self._emulator.send(Control("stop"))
        elif time.monotonic() > self._deadline:
            self._killed = True
            self._emulator.kill()

    def cause_of_death(self) -> str:
        cause = self._emulator.cause_of_death()
        return "the emulator did not stop when told to, and was killed" if self._killed else cause

    @contextlib.contextmanager
    def on_signals(self) -> Iterator[None]:
        """Stop the guest on SIGINT, SIGTERM and SIGHUP, where Python lets us hear of them."""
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
        self.signal = self.signal or number
        self.stop()
