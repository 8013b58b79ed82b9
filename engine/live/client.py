"""A viewer's calls to a recorder. Each has a connection of its own; hanging up cancels it."""

import contextlib
import io
import select
import socket
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live import wire
from blockwatt.engine.live.marker import Holder
from blockwatt.engine.live.suspension import require_awake
from blockwatt.engine.store.types import INTERRUPTED, Columns, Pricing, Rows, RunStatus

Action = Literal["trace-on", "trace-off", "pause", "resume", "stop"]

_CHECK_MS = 200
_Reply = tuple[wire.Body, list[bytes]]


class RecorderGoneError(BlockwattError):
    def __init__(self) -> None:
        super().__init__("the run ended while it was being read; ask again")


class _Replies(io.RawIOBase):
    """Calls `check` now and then while it waits."""

    def __init__(self, connection: socket.socket, check: Callable[[], None]) -> None:
        self._connection, self._check = connection, check
        self._poll = select.poll()
        self._poll.register(connection, select.POLLIN)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._poll.poll(_CHECK_MS):
            self._check()
        return self._connection.recv_into(buffer)


class Client:
    def __init__(self, run: Path, recorder: Holder) -> None:
        self._run, self._recorder = run, recorder
        self._connection: socket.socket | None = None
        self._interrupted = False

    def status(self) -> RunStatus:
        """Not by `snapshot`, so that `ctl` does without NumPy."""
        return RunStatus(*self._call({"call": "snapshot", "queries": []})[0]["status"])

    def snapshot(self, queries: list[str]) -> tuple[RunStatus, list[Columns]]:
        from blockwatt.engine.live.arrays import unpack

        reply, buffers = self._call({"call": "snapshot", "queries": queries})
        bulk = iter(buffers)
        results = [
            {name: unpack(column, bulk) for name, column in result.items()}
            for result in reply["results"]
        ]
        return RunStatus(*reply["status"]), results

    def rows(self, query: str, limit: int | None) -> Rows:
        replies = self._replies({"call": "rows", "query": query, "limit": limit})
        first, _ = next(replies)

        def each_row() -> Iterator[list[Any]]:
            with contextlib.closing(replies):
                while rows := next(replies)[0]["rows"]:
                    yield from rows

        return Rows(first["columns"], each_row())

    def pricing(self) -> Pricing:
        return Pricing(*self._call({"call": "pricing"})[0]["pricing"])

    def set_pricing(self, pricing: Pricing) -> None:
        self._call({"call": "set_pricing", "pricing": pricing})

    def control(self, action: Action) -> None:
        self._call({"call": "control", "action": action})

    def send_input(self, data: bytes) -> None:
        self._call({"call": "input", "hex": data.hex()})

    def interrupt(self) -> None:
        self._interrupted = True
        if connection := self._connection:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    close = interrupt

    def _call(self, request: wire.Body) -> _Reply:
        with contextlib.closing(self._replies(request)) as replies:
            return next(replies)

    def _replies(self, request: wire.Body) -> Generator[_Reply, None, None]:
        self._interrupted = False
        emulator = [self._recorder.emulator_pid] * (request["call"] == "control")
        check = partial(require_awake, self._run, self._recorder.pid, *emulator)
        # Before it is sent, or a command that has failed would take effect hours later.
        check()
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(self._recorder.socket)
                stream = io.BufferedReader(_Replies(connection, check))
                self._connection = connection
                wire.send(connection, {**request, "protocol": wire.PROTOCOL})
                while True:
                    reply, buffers = wire.receive(stream)
                    if "error" in reply:
                        raise BlockwattError(reply["error"])
                    yield reply, buffers
        except (EOFError, ConnectionError, FileNotFoundError):
            if self._interrupted:
                raise BlockwattError(INTERRUPTED) from None
            raise RecorderGoneError from None
