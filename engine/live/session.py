"""A recording from the guest's start to its end: messages in, commits out, viewers served."""

import collections
import socket
import threading
import time
from collections.abc import Callable

from blockwatt.engine import protocol
from blockwatt.engine.commands import Control, Input
from blockwatt.engine.live.emulator.process import Batch, EmulatorProcess
from blockwatt.engine.live.emulator.stopping import Stopper
from blockwatt.engine.live.repricer import Repricer
from blockwatt.engine.live.server import Server
from blockwatt.engine.store.types import RunStatus
from blockwatt.engine.store.write.writer import RunWriter

_COMMIT_SECONDS = 0.5
#: Writing this many takes a fraction of a second, so that a flood cannot delay a commit long.
_BLOCKS_PER_COMMIT = 30_000
_SPEED_SECONDS = 2.0

_EFFECTS: dict[str, Callable[[RunStatus], bool]] = {
    "trace-on": lambda status: status.tracing,
    "trace-off": lambda status: not status.tracing,
    "pause": lambda status: status.state == "paused",
    "resume": lambda status: status.state != "paused",
}


class Session:
    """`run` is for the recorder's main thread, and `command` for the server's."""

    def __init__(
        self, emulator: EmulatorProcess, stopper: Stopper, writer: RunWriter, began: float
    ) -> None:
        self._emulator = emulator
        self._stopper = stopper
        self._writer = writer
        self._began = began
        #: The moment that the status describes, which lags while messages are piled up.
        self._now = began
        self._samples = collections.deque([(began, 0)])
        self._changed = threading.Condition()
        self._repricer = Repricer(writer, emulator.wake)
        #: How many commands the emulator had seen at its last status, and at the last commit.
        self._received = self._committed_received = 0
        self._committed = writer.status
        self._callers = 0
        #: Calls and misses are up to a second old when they come, so they do not wait.
        self._has_details = False
        self._over = False
        #: As in `protocol.Finished`.
        self.unloaded: str | None = None

    def run(
        self, first: Batch, listener: socket.socket, on_progress: Callable[[RunStatus], None]
    ) -> None:
        """Until the guest has ended. Its last messages await `save`."""
        server = Server(listener, self._writer, self._repricer, self.command)
        self._writer.on_memory_shortage = server.interrupt_queries
        try:
            self._take(first)
            self._follow(server, on_progress)
        finally:
            self._emulator.kill()
            with self._changed:
                self._over = True
                self._changed.notify_all()
            self._repricer.close()
            server.close()

    def save(self, on_progress: Callable[[RunStatus], None]) -> None:
        self._commit()
        on_progress(self._writer.status)
        self._writer.await_symbols(lambda: self._stopper.signal or self._stopper.is_nearly_due)
        self._writer.price()
        self._writer.checkpoint()

    def command(self, command: Control | Input) -> bool:
        if isinstance(command, Input):
            self._emulator.send(command)
            return not self._over
        if command.action == "stop":
            # The caller learns of the end when the server hangs up.
            self._stopper.stop()
            return False
        has_effect = _EFFECTS[command.action]
        with self._changed:
            if command.action.startswith("trace") and not has_effect(self._committed):
                self._writer.steered = True
            self._callers += 1
            number = self._emulator.send(command)

            def done() -> bool:
                # A later command, another viewer's, may have undone the effect already.
                later = self._committed_received - number
                return later > 0 or (later == 0 and has_effect(self._committed))

            self._changed.wait_for(lambda: self._over or done())
            self._callers -= 1
            return done()

    def _follow(self, server: Server, on_progress: Callable[[RunStatus], None]) -> None:
        due = 0.0
        while self._writer.status.live:
            if batch := self._emulator.receive(due - time.monotonic()):
                self._take(batch)
            elif not self._emulator.connected:
                self._writer.add(protocol.Failed(self._stopper.cause_of_death()))
            else:
                self._now = time.monotonic()
            if self._writer.status.live and (time.monotonic() >= due or self._is_awaited()):
                # Whatever has piled up meanwhile, so that a slow commit is never one of many.
                self._catch_up()
                if not self._writer.status.live:
                    return
                due = time.monotonic() + _COMMIT_SECONDS
                self._commit()
                on_progress(self._writer.status)
                if not self._stopper.is_nearly_due:
                    self._tidy(server)
            if self._writer.status.live:
                self._repricer.attend(may_begin=not self._stopper.is_nearly_due)

    def _catch_up(self) -> None:
        deadline = time.monotonic() + _COMMIT_SECONDS / 2
        while self._writer.waiting_blocks < _BLOCKS_PER_COMMIT and time.monotonic() < deadline:
            batch = self._emulator.receive(0)
            if batch is None:
                return
            self._take(batch)

    def _is_awaited(self) -> bool:
        many_blocks = self._writer.waiting_blocks >= _BLOCKS_PER_COMMIT
        return self._callers > 0 or self._has_details or many_blocks

    def _take(self, batch: Batch) -> None:
        for message in batch.messages:
            match message:
                case protocol.Status():
                    self._received = batch.commands_received
                case protocol.Calls() | protocol.Simulated():
                    self._has_details = True
                case protocol.Finished():
                    self.unloaded, message = message.unloaded, self._with_cause(message)
            self._writer.add(message)
        self._now = batch.sent

    def _with_cause(self, end: protocol.Finished) -> protocol.Finished:
        """The emulator cannot tell the time limit from any other stop."""
        seconds = self._stopper.timed_out_after
        if end.reason != "stopped" or seconds is None:
            return end
        text = f"The run was ended at its time limit of {seconds:g} s."
        self._writer.add(protocol.Note("limit", text))
        return protocol.Finished("limit", protocol.TIMED_OUT)

    def _commit(self) -> None:
        self._measure_speed()
        self._has_details = False
        self._writer.commit(may_shrink=not self._stopper.is_nearly_due)
        with self._changed:
            self._committed, self._committed_received = self._writer.status, self._received
            self._changed.notify_all()

    def _measure_speed(self) -> None:
        status = self._writer.status
        if status.state == "paused":
            self._samples = collections.deque([(time.monotonic(), status.instructions)])
            self._writer.update(instructions_per_second=0.0)
            return
        while len(self._samples) > 1 and self._samples[1][0] < self._now - _SPEED_SECONDS:
            self._samples.popleft()
        then, instructions = self._samples[0] if status.live else (self._began, 0)
        self._samples.append((self._now, status.instructions))
        speed = (status.instructions - instructions) / max(self._now - then, 1e-6)
        self._writer.update(instructions_per_second=speed, wall_seconds=self._now - self._began)

    def _tidy(self, server: Server) -> None:
        if self._writer.wants_checkpoint and not self._repricer.busy:
            with server.quiet() as quiet:
                if quiet:
                    self._writer.checkpoint()
