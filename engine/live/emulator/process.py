"""The recorder's handle on the emulator's process."""

import contextlib
import fcntl
import os
import pickle
import queue
import signal
import subprocess
import threading
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from blockwatt.engine.commands import Command
from blockwatt.engine.live.emulator.pipe import read_frame, write_frame
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.protocol import Message
from blockwatt.engine.spawn import python_command

#: The module whose `emulate(options, link)` runs the guest.
EMULATOR_MODULE = "blockwatt.engine.linux.emulator"

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_PIPE_BYTES = 1 << 20
#: Only a recorder that is this far behind holds the emulator up.
_BACKLOG_BYTES = 64 << 20

#: As for `subprocess`: a descriptor, a file, DEVNULL, or None to inherit.
Stream = int | IO[Any] | None


class Batch(NamedTuple):
    #: On `time.monotonic`, which all processes share.
    sent: float
    commands_received: int
    messages: list[Message]


class EmulatorProcess:
    """Starts at once, and loads its modules while it waits for `begin`."""

    def __init__(
        self, stdin: Stream, stdout: Stream, stderr: Stream, passed_fds: Sequence[int]
    ) -> None:
        self._messages, their_messages = os.pipe()
        their_commands, self._commands = os.pipe()
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._messages, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        theirs = (their_messages, their_commands)
        main = "blockwatt.engine.live.emulator.main"
        command = python_command(main, EMULATOR_MODULE, os.getpid(), *theirs)
        # Blocked from birth, so that an early Ctrl+C cannot print a traceback.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self._process = subprocess.Popen(
                command, stdin=stdin, stdout=stdout, stderr=stderr, pass_fds=(*theirs, *passed_fds)
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            for descriptor in theirs:
                os.close(descriptor)
        #: False once `receive` has given the last batch.
        self.connected = True
        # Frames, with b"" for a mere wake-up and None for the end.
        self._inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[GuestOptions | Command | None] = queue.SimpleQueue()
        self._backlog_bytes = 0
        self._room = threading.Condition()
        self._send_lock = threading.Lock()
        self._sent = 0
        self._closed = False
        self._threads = [
            threading.Thread(target=target, daemon=True) for target in (self._read, self._write)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def begin(self, options: GuestOptions) -> None:
        self._outbox.put(options)

    def send(self, command: Command) -> int:
        """Returns the command's number, counted from 1. May be called from any thread."""
        with self._send_lock:
            self._sent += 1
            self._outbox.put(command)
            return self._sent

    def receive(self, timeout_seconds: float) -> Batch | None:
        """The next batch; None after a `wake`, the timeout or the emulator's end."""
        try:
            frame = self._inbox.get(timeout=max(timeout_seconds, 0))
        except queue.Empty:
            return None
        if frame is None:
            self.connected = False
        if not frame:
            return None
        with self._room:
            self._backlog_bytes -= len(frame)
            self._room.notify()
        return Batch(*pickle.loads(frame))

    def wake(self) -> None:
        """End the wait in `receive`. Safe in a signal handler."""
        self._inbox.put(b"")

    def kill(self) -> None:
        self._process.kill()

    def cause_of_death(self) -> str:
        status = self._process.wait()
        if status >= 0:
            return f"the emulator exited with status {status}"
        known = -status in signal.Signals.__members__.values()
        return f"the emulator died of {signal.Signals(-status).name if known else -status}"

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._outbox.put(None)
        with self._room:
            self._closed = True
            self._room.notify()
        for thread in self._threads:
            thread.join()
        os.close(self._messages)
        os.close(self._commands)

    def _read(self) -> None:
        while not self._closed and (frame := read_frame(self._messages)):
            with self._room:
                self._room.wait_for(lambda: self._backlog_bytes < _BACKLOG_BYTES or self._closed)
                self._backlog_bytes += len(frame)
            self._inbox.put(frame)
        self._inbox.put(None)

    def _write(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            while (value := self._outbox.get()) is not None:
                write_frame(self._commands, value)
