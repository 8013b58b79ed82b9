"""The recorder's side of its socket. Each call runs on threads of its own, at low priority."""

import contextlib
import itertools
import os
import socket
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import get_args

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.commands import Control, Input
from blockwatt.engine.live import arrays, wire
from blockwatt.engine.live.client import Action
from blockwatt.engine.live.repricer import Repricer
from blockwatt.engine.store.queries import MemoryShortageError, Reader
from blockwatt.engine.store.types import Columns, Pricing, RunStatus
from blockwatt.engine.store.write.writer import RunWriter

_ROWS_PER_REPLY = 2048
_USER_QUERY_NICENESS = 10
#: An interrupt that comes before a query has begun is lost, so it is repeated.
_INTERRUPT_SECONDS = 0.01
_PATIENCE_SECONDS = 1


class Server:
    def __init__(
        self,
        listener: socket.socket,
        writer: RunWriter,
        repricer: Repricer,
        command: Callable[[Control | Input], bool],
    ) -> None:
        """`command` passes one on and awaits its effect. It gives False if the run ends first."""
        self._listener, self._writer = listener, writer
        self._repricer, self._command = repricer, command
        self._lock = threading.Lock()
        self._calls: dict[socket.socket, threading.Thread] = {}
        self._readers: dict[socket.socket, Reader] = {}
        self._users_queries: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._closing = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    @contextlib.contextmanager
    def quiet(self) -> Iterator[bool]:
        """Whether no query is running. None starts meanwhile."""
        with self._lock:
            yield not self._readers

    def interrupt_queries(self) -> None:
        """Take back the memory of users' queries. Returns once they have ended, or will not."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with self._lock:
            running = set(self._users_queries)
        while running and time.monotonic() < deadline:
            with self._lock:
                running &= self._readers.keys()
                for connection in running:
                    self._readers[connection].interrupt()
            time.sleep(_INTERRUPT_SECONDS)
        # These wait for a viewer that has stopped reading its rows.
        for connection in running:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Hang up on every viewer. They turn to the file."""
        self._closing = True
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        with self._lock:
            calls = dict(self._calls)
        for connection in calls:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for thread in calls.values():
            thread.join()

    def _accept(self) -> None:
        while not self._closing:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            thread = threading.Thread(target=self._attend, args=[connection], daemon=True)
            with self._lock:
                self._calls[connection] = thread
            thread.start()

    def _attend(self, connection: socket.socket) -> None:
        """Have the call answered, and cancel it if the caller hangs up."""
        try:
            with connection, connection.makefile("rb") as stream:
                request, _ = wire.receive(stream)
                worker = threading.Thread(target=self._answer, args=[connection, request])
                worker.daemon = True
                worker.start()
                with contextlib.suppress(OSError):
                    stream.read(1)
                while worker.is_alive():
                    with self._lock:
                        if reader := self._readers.get(connection):
                            reader.interrupt()
                    worker.join(_INTERRUPT_SECONDS)
        except (EOFError, OSError, ValueError):
            pass  # A viewer that only looked whether anyone listens.
        finally:
            with self._lock:
                del self._calls[connection]

    def _answer(self, connection: socket.socket, request: wire.Body) -> None:
        with contextlib.suppress(OSError):
            try:
                self._dispatch(connection, request)
            except ConnectionError:
                raise
            except Exception as error:  # Whatever a viewer asks, the recording goes on.
                text = str(error) if isinstance(error, BlockwattError) else repr(error)
                wire.send(connection, {"error": text})

    def _dispatch(self, connection: socket.socket, request: wire.Body) -> None:
        if request.pop("protocol", None) != wire.PROTOCOL:
            raise BlockwattError("another version of Blockwatt records this run; use that one")
        match request:
            case {"call": "snapshot", "queries": queries}:
                self._snapshot(connection, queries)
            case {"call": "rows", "query": query, "limit": limit}:
                self._rows(connection, query, limit)
            case {"call": "pricing"}:
                wire.send(connection, {"pricing": self._writer.latest_pricer.pricing})
            case {"call": "set_pricing", "pricing": pricing}:
                # As a query does, this keeps a checkpoint from starting.
                with self._reading(connection):
                    self._repricer.set_pricing(Pricing(*pricing))
                wire.send(connection, {})
            case {"call": "control", "action": action} if action in get_args(Action):
                self._steer(connection, Control(action))
            case {"call": "input", "hex": digits}:
                self._steer(connection, Input(bytes.fromhex(digits)))
            case _:
                raise BlockwattError(f"a live run cannot do {request.get('action', request)!r}")

    def _steer(self, connection: socket.socket, command: Control | Input) -> None:
        if self._command(command):
            wire.send(connection, {})

    def _snapshot(self, connection: socket.socket, queries: list[str]) -> None:
        def read() -> tuple[RunStatus, list[Columns]]:
            with self._reading(connection) as reader:
                return reader.snapshot(queries)

        try:
            status, results = read()
        except MemoryShortageError:
            self.interrupt_queries()
            status, results = read()
        buffers: list[bytes] = []
        packed = [
            {name: arrays.pack(column, buffers) for name, column in result.items()}
            for result in results
        ]
        wire.send(connection, {"status": status, "results": packed}, buffers)

    def _rows(self, connection: socket.socket, query: str, limit: int | None) -> None:
        with self._lock:
            self._users_queries.add(connection)
        with self._reading(connection) as reader:
            self._repricer.prepare(reader)
            # On Linux this is the calling thread's alone.
            os.nice(_USER_QUERY_NICENESS)
            result = reader.rows(query, limit)
            wire.send(connection, {"columns": result.columns})
            while rows := list(itertools.islice(result.rows, _ROWS_PER_REPLY)):
                wire.send(connection, {"rows": rows})
        wire.send(connection, {"rows": []})

    @contextlib.contextmanager
    def _reading(self, connection: socket.socket) -> Iterator[Reader]:
        with self._lock:
            reader = self._readers[connection] = self._writer.reader()
        try:
            yield reader
        finally:
            with self._lock:
                del self._readers[connection]
                reader.close()
