"""Writes a run: takes the emulator's events, and commits them in batches."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from blockwatt.engine import protocol
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.store import database
from blockwatt.engine.store.database import IN_MEMORY, Connection, Statement, append_rows
from blockwatt.engine.store.queries import Reader
from blockwatt.engine.store.types import Naming, RunStatus
from blockwatt.engine.store.write import prices
from blockwatt.engine.store.write.beginning import first_rows
from blockwatt.engine.store.write.code import CodeTables
from blockwatt.engine.store.write.counts import CountTables
from blockwatt.engine.store.write.creation import (
    begin_log,
    commit_first,
    drop_empty_log,
    release_memory,
)
from blockwatt.engine.store.write.details import DetailTables
from blockwatt.engine.store.write.files import FileTable
from blockwatt.engine.store.write.heap_and_io import HeapAndIoTables
from blockwatt.engine.store.write.inherited import Inherited
from blockwatt.engine.store.write.output import KEPT_BYTES, OutputTable
from blockwatt.engine.store.write.prices import Priced, PriceMaker
from blockwatt.engine.store.write.tasks import TaskTables

_CHECKPOINT_WAL_BYTES = 16 << 20
#: What is only in the log is in memory too.
_CHECKPOINT_SECONDS = 15
_COMMIT_TRIES = 3
_MOST_NOTES = 1000
_BLURRED_SPANS = "The run has too many spans to keep apart: the costs of early ones are estimates."


class RunWriter:
    """Takes over a connection from `creation.create`."""

    def __init__(
        self,
        path: Path,
        connection: Connection,
        options: GuestOptions,
        started: protocol.Started,
        pricer: PriceMaker,
        naming: Naming,
    ) -> None:
        self.path = path
        self.notes: list[protocol.Note] = []
        self.status = RunStatus("running", None, options.tracing, 0, 0, 0.0, 0.0, 0, 0, 0, 0)
        #: Called when a commit needs the memory that viewers' queries hold.
        self.on_memory_shortage: Callable[[], None] = lambda: None
        self.pricer = self.latest_pricer = pricer
        self._header_lock = threading.Lock()
        self._code = CodeTables(options.sysroot, naming.symbol_folders)
        self._tasks = TaskTables(self._code)
        self._counts = CountTables(options.clock_rate)
        self._details = DetailTables()
        self._heap_and_io = HeapAndIoTables()
        self._inherited = Inherited(options)
        self._output = OutputTable()
        #: All of it, for live viewers. It never reaches the file.
        self._live_output = OutputTable(IN_MEMORY)
        self.files = FileTable()
        #: Set by any thread when a viewer switches tracing.
        self.steered = self._stored_steered = False
        self._written_notes = 0
        #: The status as of the last commit.
        self.committed = self.status
        self._wants_checkpoint = False
        self._checkpointed, self._checkpointed_at = 0, time.monotonic()
        self._connection = connection
        try:
            with database.writing(path):
                beginning = first_rows(options, naming, started, pricer.pricing, self.status)
                database.execute(
                    connection, [*beginning, append_rows("pricing", [pricer.header()])]
                )
                commit_first(connection)
                database.execute(connection, [database.clear("output", IN_MEMORY)])
        except BaseException:
            self._connection.close()
            raise

    @property
    def waiting_blocks(self) -> int:
        """How many blocks the next commit has to write."""
        return self._code.waiting_blocks

    def reader(self) -> Reader:
        reader = Reader(self._connection, database.Overlay({"output": f"{IN_MEMORY}output"}))
        reader.cursor.execute(
            f"CREATE TEMP VIEW output AS FROM {IN_MEMORY}output ORDER BY position"
        )
        return reader

    def add(self, event: protocol.Message) -> None:
        match event:
            case protocol.Counts():
                self._counts.add(event)
            case protocol.Blocks():
                self._code.add_blocks(event.blocks)
            case protocol.Contexts():
                self._details.add_contexts(event)
            case protocol.Calls():
                self._details.add_calls(event)
            case protocol.Units():
                self._details.add_units(event)
            case protocol.Simulated():
                self._details.add_simulated(event)
            case protocol.Heap() | protocol.HeapLevels() | protocol.Io():
                self._heap_and_io.add(event)
            case protocol.Span():
                self._counts.add_span(event)
            case protocol.Image():
                self._note(self._code.add_image(event))
            case protocol.JitSymbols():
                self._code.add_jit_symbols(event)
            case protocol.Process():
                argv = tuple(map(self._inherited.masked, event.argv))
                self._note(self._tasks.add_process(dataclasses.replace(event, argv=argv)))
            case protocol.Thread():
                self._tasks.add_thread(event)
            case protocol.Syscalls():
                self._tasks.add_syscalls(event)
            case protocol.Output():
                self._add_output(event)
            case protocol.FileUsed():
                self.files.add(event)
            case protocol.Note():
                self._note(event)
            case protocol.Status():
                self.update(**dataclasses.asdict(event))
            case protocol.Finished():
                self.update(state=event.reason, exit_status=event.exit_status)
            case protocol.Failed():
                self.update(state="cut_short")
                self.notes.append(
                    protocol.Note("cut_short", f"The run was cut short: {event.message}.")
                )

    def update(self, **status: Any) -> None:
        """Change fields of the status that the next commit stores."""
        self.status = dataclasses.replace(self.status, **status)

    def store_device(self, pricer: PriceMaker) -> None:
        """Make an edit safe at once. For any thread, but not during a checkpoint."""
        with self._header_lock:
            self._store_header(pricer.header())
            self.latest_pricer = pricer

    def follow_device(self) -> None:
        """Price new blocks by the latest device. Earlier ones await `store_prices`."""
        if self.pricer is not self.latest_pricer:
            self.pricer = self.latest_pricer
            self.update(pricing_revision=self.status.pricing_revision + 1)
            self._commit([])

    def store_prices(self, pricer: PriceMaker, priced: Priced) -> None:
        """Unless they are for an earlier device."""
        if pricer is self.latest_pricer:
            self._transact(prices.replace(priced.tables))
        with self._header_lock:
            if pricer is self.latest_pricer:
                self._store_header(priced.header)

    def price(self) -> None:
        """Price all that is committed."""
        self.follow_device()
        with contextlib.closing(self.reader()) as reader:
            priced = self.pricer.everything(reader)
        self.store_prices(self.pricer, priced)

    def commit(self) -> None:
        self._commit([])
        # What a run's last commit leaves loose is within the bounds, and not worth the wait.
        if not self.status.live:
            return
        if compaction := self._asking(self._counts.take_compaction):
            self.update(timeline_revision=self._counts.timeline_revision)
            if self._counts.blurred_spans:
                self._note(protocol.Note("spans", _BLURRED_SPANS))
            self._compact(compaction, self._counts.recount)
        elif compaction := self._asking(self._details.take_compaction):
            self.update(sums_revision=self.status.sums_revision + 1)
            self._compact(compaction, self._details.recount)
        elif compaction := self._asking(self._heap_and_io.take_compaction):
            self._compact(compaction, self._heap_and_io.recount)

    @property
    def wants_checkpoint(self) -> bool:
        with contextlib.suppress(OSError):
            if Path(f"{self.path}.wal").stat().st_size > _CHECKPOINT_WAL_BYTES:
                return True
        overdue = time.monotonic() > self._checkpointed_at + _CHECKPOINT_SECONDS
        return self._wants_checkpoint or (overdue and self.status.revision != self._checkpointed)

    def checkpoint(self) -> None:
        """Move the log into the file, and free what was replaced. No query may be running."""
        with database.writing(self.path):
            self._connection.execute(f"CHECKPOINT {database.CATALOG}")
            begin_log(self.path)
            if self.status.live:
                release_memory(self._connection)
        self._wants_checkpoint = False
        self._checkpointed, self._checkpointed_at = self.status.revision, time.monotonic()

    def close(self) -> None:
        """What was committed stays: in the file, or failing that in the log beside it."""
        with contextlib.suppress(duckdb.Error):
            self._connection.close()
        drop_empty_log(self.path)

    def _store_header(self, header: dict[str, Any]) -> None:
        with database.writing(self.path), contextlib.closing(self.reader()) as own:
            self._transact(prices.replace({"pricing": [header]}), own.cursor)

    def _compact(self, changes: list[Statement], recount: Callable[[Connection], None]) -> None:
        self._commit(changes)
        self._asking(recount)
        self._wants_checkpoint = True

    def _asking(self, question: Callable[[Connection], Any]) -> Any:
        with database.writing(self.path):
            return self._retrying(lambda: question(self._connection))

    def _add_output(self, output: protocol.Output) -> None:
        self._live_output.add(output)
        if not output.stored:
            return
        was_whole = not self._output.dropped_bytes
        self._output.add(output)
        if self._output.dropped_bytes:
            self.update(output_dropped_bytes=self._output.dropped_bytes)
            if was_whole:
                text = f"The run keeps at most the last {KEPT_BYTES >> 20} MiB of guest output."
                self._note(protocol.Note("output", text))

    def _note(self, note: protocol.Note | None) -> None:
        if note and len(self.notes) >= _MOST_NOTES:
            note = protocol.Note("notes", f"Notes after the first {_MOST_NOTES} were left out.")
        if note and note not in self.notes:
            self.notes.append(note)

    def _commit(self, first: list[Statement]) -> None:
        if details := self._details.take_changes():
            self.update(details_revision=self.status.details_revision + 1)
        changes = [
            *first,
            *self._code.take_changes(self.pricer),
            *self._tasks.take_changes(),
            *self._counts.take_changes(),
            *details,
            *self._heap_and_io.take_changes(),
            *self._output.take_changes(),
            *self._take_notes(),
            *self.files.take_changes(),
            *self._take_steering(),
        ]
        # A transaction may write to only one of the file and memory.
        if shown := self._live_output.take_changes():
            self._transact(shown)
        if changes or shown:
            self.update(revision=self.status.revision + 1)
        if self.status != self.committed:
            values = dataclasses.asdict(self.status)
            update = f"UPDATE _raw.progress SET {', '.join(f'{name} = ?' for name in values)}"
            self._transact([*changes, Statement(update, list(values.values()))])
            self.committed = self.status

    def _take_steering(self) -> list[Statement]:
        if self._stored_steered or not self.steered:
            return []
        self._stored_steered = True
        return [Statement("UPDATE _raw.recording SET steered = true")]

    def _take_notes(self) -> list[Statement]:
        first, self._written_notes = self._written_notes, len(self.notes)
        rows = [
            {"note_id": note_id, "kind": note.kind, "text": note.text}
            for note_id, note in enumerate(self.notes[first:], first)
        ]
        return [append_rows("notes", rows)] if rows else []

    def _transact(self, changes: list[Statement], cursor: Connection | None = None) -> None:
        connection = cursor or self._connection

        def attempt() -> None:
            connection.begin()
            try:
                database.execute(connection, changes)
                connection.commit()
            except duckdb.Error:
                with contextlib.suppress(duckdb.Error):
                    connection.rollback()
                raise

        with database.writing(self.path):
            self._retrying(attempt)

    def _retrying(self, action: Callable[[], Any]) -> Any:
        for _ in range(_COMMIT_TRIES - 1):
            try:
                return action()
            except (duckdb.OutOfMemoryException, duckdb.TransactionException) as error:
                if "memory" not in str(error).lower() and "pin block" not in str(error):
                    raise
                self.on_memory_shortage()
        return action()
