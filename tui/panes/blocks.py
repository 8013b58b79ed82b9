"""The costliest blocks, and the instructions of one."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult

from blockwatt.analysis.run import snapshots as shots
from blockwatt.analysis.run.snapshots import BlockOrder, BlockRow, InstructionRow
from blockwatt.tui.common import categorize, columns, misses
from blockwatt.tui.common.host import Host, Job, Place, Watch
from blockwatt.tui.common.pane import Pane, as_export, show_only
from blockwatt.tui.widgets import text
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Column, Table

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_ORDERS: dict[str, BlockOrder] = {
    "Energy": "joules",
    "Cycles": "cycles",
    "Count": "count",
    "Cyc/run": "each",
    "PID": "pid",
    "PC": "pc",
    "Symbol": "name",
    **misses.ORDERS,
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
    columns.image(needs=130),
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
_MISSES = [
    *(column for column in _BLOCKS if column.title in ("PID", "Symbol", "Image", "Count")),
    *misses.COLUMNS,
    columns.cycles(needs=90),
    columns.energy(),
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
        self._blocks.take_pages(list(_ORDERS))
        self._blocks.keeps_cursor = True
        self._misses = misses.Switch(host, [(self._blocks, _MISSES)])
        self._code = Table("Disassembly", _INSTRUCTIONS, lambda row: row.pc, sort="PC")
        self._entered: BlockRow | None = None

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
        picked = self._entered or (table.current if table.follows else None)
        limit, keep = table.limit, picked.key if picked else None

        def page(session: "Session") -> shots.Blocks:
            return session.blocks(scope, order=order, text=wanted, limit=limit, keep=keep)

        def code(session: "Session") -> shots.Disassembly | None:
            row = picked or next(iter(page(session).rows), None)
            return session.disassembly(row.block_id, replace(scope, pid=row.pid)) if row else None

        # The row under the cursor is in the page at hand, so moving needs no new one.
        key = ("blocks", order, wanted, limit)
        watches: list[Watch[Any]] = [Watch(page, self._set_page, key)]
        if self._code.display:
            watches.append(Watch(code, self._set_code, ("code", keep or key)))
        return watches

    def _set_page(self, blocks: shots.Blocks) -> None:
        self._blocks.detail = self._misses.detail
        self._blocks.empty = self.why_no_counts()
        if self._blocks.set_page(blocks.rows, blocks.matched):
            self.host.rewatch()

    def _set_code(self, code: shots.Disassembly | None) -> None:
        self._code.empty = "Loading…" if code else "No block is selected."
        self._code.detail = ""
        if code:
            block = code.block
            self._code.detail = (
                f"{block.name} · PID {block.pid} · {block.mode} · {text.plural(block.count, 'run')}"
            )
        self._code.set_rows(code.instructions if code else ())

    def keys(self) -> list[Key]:
        source = Key("a", self._show_source, "source")
        if self._entered:
            return [Key("c", self._categorize, "categorize"), source, *self.table_keys()]
        return [
            Key("enter", self._enter, "disassemble"),
            Key("c", self._enter_to_categorize),
            source,
            *self._misses.keys(),
            Key("/", lambda: self.ask_filter("a symbol, an image or a 0x address"), "filter"),
            *self.table_keys(),
        ]

    def back(self) -> tuple[str, Callable[[], object]] | None:
        return super().back() or (("blocks", self._leave) if self._entered else None)

    def rescope(self) -> None:
        self._leave()
        self._blocks.rewind()

    def _show_source(self) -> None:
        block, scope = self._entered or self._blocks.current, self.host.scope
        if block is None:
            return
        pc = self._code.current.pc if self._entered and self._code.current else block.pc
        self.host.submit(
            Job(
                lambda session: session.graph(scope).function_of_block(block.block_id),
                lambda function_id: self.host.visit("Source", Place(function_id, pc=pc)),
                self.host.complain,
            )
        )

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

    def rows_to_export(self) -> Callable[["Session"], shots.Table]:
        if self._entered:
            return super().rows_to_export()
        scope, table = self.host.scope, self._blocks
        order, wanted = _ORDERS[table.sort or "Energy"], table.filter

        def every_row(session: "Session") -> shots.Table:
            matched = session.blocks(scope, text=wanted, limit=1).matched
            rows = session.blocks(scope, order=order, text=wanted, limit=max(1, matched)).rows
            return as_export(table.columns, rows)

        return every_row
