"""The rows of a report, as CSV or Parquet."""

from collections.abc import Iterator

from blockwatt.analysis.exports.subject import Options, Subject
from blockwatt.analysis.table import csv_text, parquet
from blockwatt.analysis.table.model import Table


def write_csv(subject: Subject) -> Iterator[str]:
    return csv_text.render(_table(subject))


def write_parquet(subject: Subject) -> Iterator[bytes]:
    return parquet.render(_table(subject), command=subject.argv)


def _table(subject: Subject) -> Table:
    table = subject.table(subject.options.by or Options.by, top=subject.options.top or 0)
    subject.notes[:] = table.notes
    return table
