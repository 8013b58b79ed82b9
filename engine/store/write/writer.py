"""Writes a run: takes the emulator's messages, and commits them in batches."""

import contextlib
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
from blockwatt.engine.store.types import Columns, Naming, Readable, RunStatus
from blockwatt.engine.store.write import creation, prices
from blockwatt.engine.store.write.beginning import first_rows
from blockwatt.engine.store.write.code import CodeTables
from blockwatt.engine.store.write.counts import CountTables
from blockwatt.engine.store.write.details import DetailTables, HeapAndIoTables
from blockwatt.engine.store.write.files import FileTable
from blockwatt.engine.store.write.inherited import Inherited
from blockwatt.engine.store.write.output import KEPT_BYTES, OutputTable
from blockwatt.engine.store.write.prices import Priced, PriceMaker
from blockwatt.engine.store.write.tasks import TaskTables
from blockwatt.engine.store.write.waits import WaitTables

_CHECKPOINT_WAL_BYTES = 16 << 20
#: What is only in the log is in memory too.
_CHECKPOINT_SECONDS = 15
#: With many waits, their table and the schedule are large, and are replaced again and again.
_CHECKPOINT_SECONDS_WITH_WAITS = 2
_COMMIT_TRIES = 3
_MOST_NOTES = 1000
_UPDATE_STATUS = f"UPDATE _raw.progress SET {', '.join(f'{f} = ?' for f in RunStatus._fields)}"
_BLURRED_SPANS = "The run has too many spans to keep apart: the costs of early ones are estimates."


class _Uncommitted(Readable):
    """The run as the writer's open transaction has it."""

    def __init__(self, connection: Connection, status: RunStatus) -> None:
        self._connection, self._status = connection, status

    def snapshot(self, queries: list[str]) -> tuple[RunStatus, list[Columns]]:
        return self._status, [self._connection.execute(query).fetchnumpy() for query in queries]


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
        self._waits = WaitTables()
        self._inherited = Inherited(options)
        self._output = OutputTable()
        #: All of it, for live viewers. It never reaches the file.
        self._live_output = OutputTable(IN_MEMORY)
        self.files = FileTable()
        #: Set by any thread when a viewer switches tracing.
        self.steered = self._stored_steered = False
        self._written_notes = 0
        #: The revision that brought the first counts; 0 until then.
        self._first_counted = 0
        #: The status as of the last commit.
        self.committed = self.status
        self._wants_checkpoint = False
        self._checkpointed, self._checkpointed_at = 0, time.monotonic()
        self._connection = connection
        try:
            with database.writing(path):
                beginning = first_rows(options, naming, started, pricer, self.status)
                database.execute(connection, beginning)
                creation.commit_first(connection)
                database.execute(connection, [database.clear("output", IN_MEMORY)])
        except BaseException:
            self._connection.close()
            raise

    @property
    def waiting_blocks(self) -> int:
        """How many blocks the next commit has to write."""
        return self._code.waiting_blocks

    def reader(self) -> Reader:
        reader = Reader(self._connection, {"output": f"{IN_MEMORY}output"})
        reader.cursor.execute(
            f"CREATE TEMP VIEW output AS FROM {IN_MEMORY}output ORDER BY position"
        )
        return reader

    def add(self, message: protocol.Message) -> None:
        match message:
            case protocol.Counts():
                self._counts.add(message)
            case protocol.Exits():
                self._counts.add_exits(message)
            case protocol.Blocks():
                self._code.add_blocks(message.blocks)
            case protocol.Contexts() | protocol.Calls() | protocol.Units() | protocol.Simulated():
                self._details.add(message)
            case protocol.Lines():
                self._details.add(message)
            case protocol.Interpreter():
                self._code.add_interpreter(message)
            case protocol.Data():
                self._details.add(message)
            case protocol.Heap() | protocol.HeapLevels() | protocol.Io():
                self._heap_and_io.add(message)
            case protocol.Progress() | protocol.Placement() | protocol.Locks():
                self._waits.add(message)
            case protocol.Span():
                self._counts.add_span(message)
            case protocol.Image():
                self._note(self._code.images.add(message))
            case protocol.Chosen():
                self._code.images.add_chosen(message)
            case protocol.JitSymbols():
                self._code.add_jit_symbols(message)
            case protocol.Process():
                argv = tuple(map(self._inherited.masked, message.argv))
                self._note(self._tasks.add_process(message._replace(argv=argv)))
            case protocol.Thread():
                self._tasks.add_thread(message)
            case protocol.Syscalls():
                self._tasks.add_syscalls(message)
            case protocol.Output():
                self._add_output(message)
            case protocol.FileUsed():
                self.files.add(message)
            case protocol.Note():
                self._note(message)
            case protocol.Status():
                self.update(**message._asdict())
            case protocol.Finished():
                self.update(state=message.reason, exit_status=message.exit_status)
            case protocol.Failed(cause):
                self.update(state="cut_short")
                self.notes.append(protocol.Note("cut_short", f"The run was cut short: {cause}."))

    def update(self, **status: Any) -> None:
        """Change fields of the status that the next commit stores."""
        self.status = self.status._replace(**status)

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
        """Unless they are for an earlier device, or from before the first counts."""
        if priced.header["revision"] < self._first_counted:
            return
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

    def await_symbols(self, give_up: Callable[[], object]) -> None:
        """Commits the names that were still being downloaded."""
        if self._code.images.downloads.pending:
            self._code.images.downloads.wait(give_up)
            self.commit()

    def commit(self, may_shrink: bool = True) -> None:
        for note in self._code.take_downloaded():
            self._note(note)
        self._commit([])
        # One table at a time, so that no commit is held up for long. A recorder that was busy to
        # the end has the rest to do then, or every later pricing would pay for it.
        while may_shrink and self._shrink() and not self.status.live:
            pass

    def _shrink(self) -> bool:
        """False if no table is due."""
        if compaction := self._asking(self._counts.take_compaction):
            self.update(timeline_revision=self.status.timeline_revision + 1)
            if self._counts.blurred_spans:
                self._note(protocol.Note("spans", _BLURRED_SPANS))
            self._compact(compaction)
            self._asking(self._counts.recount)
            return True
        counted = self._counts.totals, self._counts.exits, self._waits.work
        for table in (*counted, *self._details.sums, *self._heap_and_io.sums):
            if compaction := self._asking(table.take_compaction):
                if table in self._details.sums:
                    self.update(sums_revision=self.status.sums_revision + 1)
                self._compact(compaction)
                return True
        return False

    @property
    def wants_checkpoint(self) -> bool:
        with contextlib.suppress(OSError):
            if Path(f"{self.path}.wal").stat().st_size > _CHECKPOINT_WAL_BYTES:
                return True
        seconds = _CHECKPOINT_SECONDS_WITH_WAITS if self._waits.are_many else _CHECKPOINT_SECONDS
        overdue = time.monotonic() > self._checkpointed_at + seconds
        return self._wants_checkpoint or (overdue and self.status.revision != self._checkpointed)

    def checkpoint(self) -> None:
        """Move the log into the file, and free what was replaced. No query may be running."""
        with database.writing(self.path):
            self._connection.execute(f"CHECKPOINT {database.CATALOG}")
            creation.begin_log(self.path)
            if self.status.live:
                creation.release_memory(self._connection)
        self._wants_checkpoint = False
        self._checkpointed, self._checkpointed_at = self.status.revision, time.monotonic()

    def close(self) -> None:
        """What was committed stays: in the file, or failing that in the log beside it."""
        with contextlib.suppress(duckdb.Error):
            self._connection.close()
        creation.drop_empty_log(self.path)

    def _store_header(self, header: dict[str, Any]) -> None:
        with database.writing(self.path), contextlib.closing(self.reader()) as own:
            self._transact(prices.replace({"pricing": [header]}), own.cursor)

    def _compact(self, changes: list[Statement]) -> None:
        self._commit(changes)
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
            *self._waits.take_changes(),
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
            changes.append(Statement(_UPDATE_STATUS, list(self.status)))
            is_first = self._counts.timeline_rows > 0 and not self._first_counted
            self._transact(changes, then=self._first_times if is_first else list)
            if is_first:
                self._first_counted = self.status.revision
            self.committed = self.status

    def _first_times(self) -> list[Statement]:
        """So that no kill leaves a file with counts and no time axis."""
        return prices.replace(self.pricer.first_times(_Uncommitted(self._connection, self.status)))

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

    def _transact(
        self,
        changes: list[Statement],
        cursor: Connection | None = None,
        then: Callable[[], list[Statement]] = list,
    ) -> None:
        """`then` sees the changes, and gives more for the same transaction."""
        connection = cursor or self._connection

        def attempt() -> None:
            connection.begin()
            try:
                database.execute(connection, changes)
                database.execute(connection, then())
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
