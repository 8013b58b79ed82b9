"""Bar charts. Each is a table with a bar for a column, so its figures can be read and exported."""

from blockwatt.analysis.run.snapshots import BlockRow, CategoryRow, ProcessRow
from blockwatt.tui.common import columns
from blockwatt.tui.common.columns import accent, by_process
from blockwatt.tui.widgets.table import Column, Table


def per_process() -> Table[ProcessRow]:
    shown: list[Column[ProcessRow]] = [
        columns.pid(),
        Column("Process", lambda row: row.name, 10, grow=1, field="name"),
        columns.cycles(),
        Column("", lambda row: row.cost.cycles, 4, grow=4, style=by_process, bar=True),
        columns.energy(),
        Column("", lambda row: row.cost.joules, 4, grow=4, style=by_process, bar=True),
    ]
    return Table("Cycles and energy per process", shown, lambda row: row.pid, sort="Energy")


def costliest_blocks() -> Table[BlockRow]:
    shown: list[Column[BlockRow]] = [
        columns.pid(),
        Column("Block", lambda row: row.name, 10, grow=2, field="name"),
        columns.energy(needs=50),
        columns.share(),
        columns.share_bar(by_process, needs=50, grow=3),
    ]
    return Table("Costliest blocks", shown, lambda row: row.key)


def instruction_mix() -> Table[CategoryRow]:
    shown: list[Column[CategoryRow]] = [
        Column("Category", lambda row: row.name, 18, grow=1, field="name"),
        columns.energy(needs=60),
        columns.instructions(),
        columns.share(),
        columns.share_bar(accent, grow=6),
    ]
    return Table("Instruction mix", shown, lambda row: row.name, sort="Instr")
