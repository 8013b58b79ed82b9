"""The costliest blocks, and the instructions of one."""

from collections.abc import Callable
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis import snapshots as shots
from blockwatt.analysis.snapshots import BlockOrder, BlockRow, InstructionRow
from blockwatt.tui import categorize, columns, text
from blockwatt.tui.feed import Watch
from blockwatt.tui.keys import Key
from blockwatt.tui.pane import Host, Pane, as_export, show_only
from blockwatt.tui.table import Column, Table

#: Rows are fetched this many at a time, as the cursor nears the end of those at hand.
_BATCH = 200
#: The rest are reached by filtering or sorting, and are all in an export.
_MOST = 2000
_ORDERS: dict[str, BlockOrder] = {
    "Energy": "joules",
    "Cycles": "cycles",
    "Count": "count",
    "Cyc/run": "each",
    "PID": "pid",
    "PC": "pc",
    "Symbol": "name",
}


def _each_cycles(title: str) -> Column[Any]:
    return Column(title, lambda row: row.each.cycles, 7, text.count, field="cycles_each")


def _each_energy() -> Column[Any]:
    return Column("J/run", lambda row: row.each.joules, 7, text.joules, field="joules_each")


_BLOCKS: list[Column[BlockRow]] = [
    Column("PID", lambda row: row.pid, 3, str, style=columns.by_process, field="pid"),
    Column("Id", lambda row: row.block_id, 3, str, field="block_id"),
    Column("PC", lambda row: row.pc, 6, hex, field="pc"),
    Column("Symbol", lambda row: row.name, 10, grow=3, field="name"),
    Column("Image", lambda row: row.image.rpartition("/")[2], 12, grow=1, needs=130, field="image"),
    Column("Mode", lambda row: row.mode, 6, needs=120, field="mode"),
    Column("Length", lambda row: row.each.instructions, 6, str, needs=110, field="length"),
    _each_cycles("Cyc/run"),
    _each_energy(),
    Column("Count", lambda row: row.count, 6, text.count, field="count"),
    columns.cycles(),
    columns.energy(),
    columns.share(needs=90),
    columns.share_bar(columns.by_process, needs=150, grow=2),
]
_INSTRUCTIONS: list[Column[InstructionRow]] = [
    Column("PC", lambda row: row.pc, 6, hex, field="pc"),
    Column("Bytes", lambda row: row.code.hex(), 8, grow=1, needs=110, field="bytes"),
    Column("Instruction", lambda row: row.text, 20, grow=3, field="instruction"),
    Column("Form", lambda row: row.form, 16, grow=1, needs=130, field="form"),
    Column("Category", lambda row: row.category, 12, grow=2, field="category"),
    _each_cycles("Cyc/run"),
    _each_energy(),
    columns.cycles(needs=100),
    columns.energy(),
    Column("", lambda row: row.each.joules, 4, grow=2, needs=150, style=columns.accent, bar=True),
]


class Blocks(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._blocks = Table("Blocks", _BLOCKS, lambda row: row.key, sort="Energy")
        self._blocks.arranged = self._blocks.keeps_cursor = True
        self._code = Table("Disassembly", _INSTRUCTIONS, lambda row: row.pc, sort="PC")
        self._entered: BlockRow | None = None
        self._to_last = False

    def compose(self) -> ComposeResult:
        yield from (self._blocks, self._code)

    @property
    def table(self) -> Table[Any]:
        return self._code if self._entered else self._blocks

    @property
    def _previews(self) -> bool:
        """A tall screen shows the code of the row under the cursor without being asked."""
        return self.app.size.height >= 40 and not self.zoomed

    def lay_out(self) -> None:
        boxes: list[Table[Any]] = [self._blocks, self._code]
        show_only(boxes, boxes if self._previews else [self.table])
        self._blocks.styles.height = "1fr" if self._entered else "3fr"
        self._code.styles.height = "2fr"
        for box in boxes:
            box.active = box is self.table

    def watches(self) -> list[Watch[Any]]:
        scope, table = self.host.scope, self._blocks
        order, wanted = _ORDERS[table.sort or "Energy"], table.filter
        reach = _MOST if self._to_last else table.cursor + table.size.height
        limit = min(_MOST, (reach // _BATCH + 1) * _BATCH)
        picked = self._entered or (table.current if table.follows else None)
        shows_code = self._code.display

        def fetch(session: Any) -> tuple[shots.Blocks, shots.Disassembly | None]:
            keep = picked.key if picked else None
            blocks = session.blocks(scope, order=order, text=wanted, limit=limit, keep=keep)
            row = picked or next(iter(blocks.rows), None)
            if row is None or not shows_code:
                return blocks, None
            return blocks, session.disassembly(row.block_id, shots.Scope(row.pid, scope.window))

        return [Watch(fetch, self._set)]

    def _set(self, answer: tuple[shots.Blocks, shots.Disassembly | None]) -> None:
        blocks, code = answer
        self._blocks.total = blocks.matched
        self._blocks.empty = self.why_no_counts()
        self._blocks.set_rows(blocks.rows)
        if self._to_last:
            self._to_last = False
            self._blocks.move(len(blocks.rows))
            self.host.rewatch()
        self._code.empty = "Loading…" if blocks.rows else "No block is selected."
        self._code.detail = ""
        if code:
            block = code.block
            self._code.detail = (
                f"{block.name} · PID {block.pid} · {block.mode} · {text.plural(block.count, 'run')}"
            )
        self._code.set_rows(code.instructions if code else ())

    def keys(self) -> list[Key]:
        if self._entered:
            return [Key("c", self._categorize, "categorize"), *self.table_keys()]
        return [
            Key("enter", self._enter, "disassemble"),
            Key("c", self._enter_to_categorize),
            Key("G end", self._go_to_last),
            Key("s", self._sort, "sort"),
            Key("S", lambda: self._sort(-1)),
            Key("/", lambda: self.ask_filter("a symbol, an image or a 0x address"), "filter"),
            *self.table_keys(),
        ]

    def back(self) -> tuple[str, Callable[[], object]] | None:
        return super().back() or (("blocks", self._leave) if self._entered else None)

    def rescope(self) -> None:
        self._leave()
        self._blocks.rewind()

    def _go_to_last(self) -> None:
        self._to_last = True

    def _sort(self, step: int = 1) -> None:
        titles = list(_ORDERS)
        self._blocks.set_sort(titles[(titles.index(self._blocks.sort or "") + step) % len(titles)])

    def _enter(self) -> None:
        if block := self._blocks.current:
            self._entered = block
            self._blocks.follow(block.key)
            if not self._previews:
                self._code.set_rows(())
            self._code.rewind()

    def _enter_to_categorize(self) -> None:
        self._enter()
        if self._entered:
            self.host.say("Pick an instruction, then press c again.")

    def _leave(self) -> None:
        self._entered = None
        self._code.set_filter("")

    def _categorize(self) -> None:
        if instruction := self._code.current:
            categorize.move_forms(self.host, [instruction.form])

    def export(self) -> None:
        if self._entered:
            super().export()
            return
        scope, table = self.host.scope, self._blocks
        order, wanted = _ORDERS[table.sort or "Energy"], table.filter

        def every_row(session: Any) -> shots.Table:
            matched = session.blocks(scope, text=wanted, limit=1).matched
            rows = session.blocks(scope, order=order, text=wanted, limit=max(1, matched)).rows
            return as_export(table, rows)

        self.export_csv("blocks", every_row)
