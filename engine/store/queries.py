"""Read-only SQL on a run, the same for a saved file and inside a recorder."""

import contextlib
import decimal
import itertools
import re
from collections.abc import Iterator
from typing import Any

import duckdb

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store import database
from blockwatt.engine.store.database import CATALOG, Connection, Overlay, Statement, overlaid
from blockwatt.engine.store.types import INTERRUPTED, Columns, Readable, Rows, RunStatus

_ROWS_PER_FETCH = 2048
_LONGEST_NAME = 64
_STATUS = f"SELECT {', '.join(RunStatus._fields)} FROM _raw.progress"
#: DESCRIBE, SHOW and SUMMARIZE count as SELECT.
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
#: Functions that change the database, or that would run one of those from a text.
_COMMANDS = re.compile(
    r"(force_)?checkpoint|(en|dis)able_\w+|truncate_duckdb_logs|\w+_external_resource(_type)?"
    r"|\w+_grammar_extension|query|json_execute_serialized_sql",
    re.IGNORECASE,
)


class MemoryShortageError(BlockwattError):
    """A query met DuckDB's memory limit, which it shares with all that run beside it."""


class Reader(Readable):
    """A cursor that changes nothing of the run."""

    def __init__(self, connection: Connection, overlay: Overlay, *, saved: bool = False) -> None:
        self.overlay, self._saved = dict(overlay), saved
        self._pinned = False
        with explained():
            self.cursor = connection.cursor()
            self.cursor.execute(f"SET enable_progress_bar = false; USE {CATALOG}")

    def snapshot(self, queries: list[str]) -> tuple[RunStatus, list[Columns]]:
        with explained():
            self._begin()
            status = RunStatus(*self.cursor.execute(overlaid(_STATUS, self.overlay)).fetchall()[0])
            if self._saved and status.live:
                # A recorder that was killed could not say so.
                status = status._replace(state="cut_short")
            results = (self._execute(overlaid(query, self.overlay)) for query in queries)
            return status, [result.fetchnumpy() for result in results]

    def rows(self, query: str, limit: int | None) -> Rows:
        _refuse_commands(query)
        if query.lower().replace(";", " ").split() == ["show", "tables"]:
            # It would list the file's views as well as ours, and the tables behind ours.
            query = (
                "SELECT DISTINCT name FROM (SHOW TABLES) WHERE NOT name ^@ '_raw_' ORDER BY name"
            )
        with explained():
            self._begin()
            result = self._execute(query)
            columns = [column[0] for column in result.description]
            # Here, so that a query that fails does so before anything has been printed.
            first = result.fetchmany(_ROWS_PER_FETCH)
        return Rows(columns, itertools.islice(self._each_row(first), limit))

    def pin(self) -> None:
        """Answer all that follows as of the latest commit, whatever is committed later."""
        with explained():
            self._begin()
        self._pinned = True

    def change(self, statements: list[Statement]) -> None:
        """Make temporary tables and views, which this reader alone sees."""
        with explained():
            if not self._pinned:
                self._end_transaction()
            database.execute(self.cursor, statements)

    def interrupt(self) -> None:
        with contextlib.suppress(duckdb.ConnectionException):
            self.cursor.interrupt()

    def close(self) -> None:
        self.cursor.close()

    def _begin(self) -> None:
        if not self._pinned:
            self._end_transaction()
            self.cursor.execute("BEGIN TRANSACTION READ ONLY")

    def _end_transaction(self) -> None:
        with contextlib.suppress(duckdb.TransactionException):
            self.cursor.rollback()

    def _execute(self, query: str) -> Connection:
        if not query.isascii():
            query = query.encode(errors="backslashreplace").decode()
        statements = self.cursor.extract_statements(query)
        if len(statements) != 1:
            raise BlockwattError(f"give one query, not {len(statements) or 'none'}")
        if not self._only_reads(statements[0]):
            raise BlockwattError(
                "SQL on a run is read-only: use SELECT, DESCRIBE, SHOW, EXPLAIN or PIVOT with IN"
            )
        return self.cursor.execute(statements[0])

    def _only_reads(self, statement: duckdb.Statement) -> bool:
        if statement.type != duckdb.StatementType.EXPLAIN:
            return statement.type in _READING
        # EXPLAIN ANALYZE runs its statement, so that must be a query too.
        for start, _ in duckdb.tokenize(statement.query)[1:]:
            rest = statement.query.encode()[start:].decode(errors="ignore")
            if not rest.lower().startswith("analy"):
                return all(map(self._only_reads, self.cursor.extract_statements(rest)))
        return False

    def _each_row(self, rows: list[tuple[Any, ...]]) -> Iterator[list[Any]]:
        while rows:
            yield from ([_plain(value) for value in row] for row in rows)
            with explained():
                rows = self.cursor.fetchmany(_ROWS_PER_FETCH)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn DuckDB's errors into ours."""
    try:
        yield
    except duckdb.InterruptException:
        raise BlockwattError(INTERRUPTED) from None
    except duckdb.OutOfMemoryException:
        raise MemoryShortageError(
            "out of memory for this query; narrow it, or ask a DuckDB client once the run is saved"
        ) from None
    except duckdb.PermissionException:
        raise BlockwattError(
            "SQL on a run reads no other file; for that, open the run in a DuckDB client"
        ) from None
    except duckdb.Error as error:
        raise BlockwattError(database.one_line(error)) from None
    except RuntimeError as error:
        # How DuckDB reports a Ctrl+C that came during a query.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def _refuse_commands(query: str) -> None:
    """To DuckDB they are part of a SELECT, but a forced checkpoint would hold up every commit."""
    if not _COMMANDS.search(query):
        return
    data = query.encode(errors="backslashreplace")
    starts = (at for at, kind in duckdb.tokenize(data.decode()) if kind.name != "comment")
    tokens = (data[start : start + _LONGEST_NAME].decode(errors="ignore") for start in starts)
    for token, following in itertools.pairwise(tokens):
        name = re.match(r'"?(\w*)', token)
        if name and following.startswith("(") and _COMMANDS.fullmatch(name[1]):
            raise BlockwattError(f"SQL on a run is read-only, so it cannot call {name[1]}()")


def _plain(value: object) -> Any:
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, decimal.Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return str(value)
