"""The shapes in which a query's result is given."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from blockwatt.base.arrays import rows_of
from blockwatt.engine.store.types import Query

T = TypeVar("T")

#: In a column of ids, where there is none.
NONE = -1


def by_column(kind: Callable[..., T], sql: str) -> Query[T]:
    """One `kind`, of an array for each column."""
    return Query(lambda result: kind(*result.values()), sql)


def by_row(kind: Callable[..., T], sql: str) -> Query[list[T]]:
    """A `kind` for each row, of Python's own values."""
    return Query(lambda result: [kind(*row) for row in rows_of(result)], sql)


def one_row(kind: Callable[..., T], sql: str) -> Query[T]:
    return Query(lambda result: kind(*next(rows_of(result))), sql)


def listed(ids: Iterable[Any]) -> str:
    """What follows IN. As one text, since the parser is slow on a long list."""
    return f"(SELECT unnest('{[*map(int, ids)]}'::INTEGER[]))"


def among(rows: range) -> str:
    """For a table from which no row is ever deleted, so that its rows count up from 0."""
    return f"rowid >= {rows.start} AND rowid < {rows.stop}"
