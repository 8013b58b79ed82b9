"""DuckDB 1.0 cannot read a column of lists that a later one wrote, if no row has an element."""

from blockwatt.engine.store.database import Connection
from blockwatt.engine.store.schema import column_types


def commit_first(connection: Connection) -> None:
    """Commit a new run's first rows. An update of a list leaves the old row in the file, unseen."""
    lists = [name for name, kind in column_types("run").items() if kind.endswith("[]")]

    def update(value: str) -> None:
        changes = ", ".join(f"{name} = {value.format(name)}" for name in lists)
        connection.execute(f"UPDATE _raw.run SET {changes}")

    update("list_append({}, NULL)")
    connection.commit()
    update("array_pop_back({})")
