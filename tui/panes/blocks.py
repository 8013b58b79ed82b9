"""The costliest blocks, and the instructions of one."""

from dataclasses import replace
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.reports.blocks import (
    DISASSEMBLY,
    BlockRow,
    Disassembly,
    InstructionRow,
    disassembly,
)
from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.session.session import Session
from blockwatt.tui.common import categorize, misses
from blockwatt.tui.common.host import Host, Job, Place, Watch
from blockwatt.tui.common.pane import Back, Pane, show_only
from blockwatt.tui.common.piece import Piece
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import text
from blockwatt.tui.widgets.columns import Bar, Styling, by_process
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import TableBox

_ORDERS = ["joules", "cycles", "count", "cycles_each", "pid", "pc", "name", *misses.NAMES]
_BLOCKS = Styling({"block_id": 0, "share": 1}, bars=[Bar("share", by_process)])


class Blocks(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._blocks = ReportBox[BlockRow](
            "Blocks", "block", lambda r: r.key, _BLOCKS, orders=_ORDERS
        )
        self._blocks.keeps_cursor = True
        self._misses = misses.Switch(host, [self._blocks])
        self._code = TableBox[InstructionRow](
            "Disassembly", DISASSEMBLY, lambda row: row.pc, Styling(bars=[Bar("joules")]), sort="pc"
        )
        self._entered: BlockRow | None = None
        self.table: TableBox[Any] = self._blocks

    def compose(self) -> ComposeResult:
        yield from (self._blocks, self._code)

    @property
    def _previews(self) -> bool:
        """A tall screen shows the code of the row under the cursor without being asked."""
        return self.app.size.height >= 40 and not self.zoomed

    def lay_out(self) -> None:
        boxes: list[TableBox[Any]] = [self._blocks, self._code]
        show_only(boxes, boxes if self._previews else [self.table])
        self._blocks.styles.height = "1fr" if self._entered else "3fr"
        self._code.styles.height = "2fr"

    def watches(self) -> list[Watch[Any]]:
        scope, table = self.host.scope, self._blocks
        picked = self._entered or (table.current if table.follows else None)
        limit, keep = table.limit, picked.key if picked else None
        page = table.question(scope, limit, keep)

        def code(session: Session) -> Disassembly | None:
            row = picked or next(iter(page(session).rows), None)
            if row is None:
                return None
            return disassembly(session.question(replace(scope, pid=row.pid)), row.block_id)

        # The row under the cursor is in the page at hand, so moving needs no new one.
        key = ("blocks", table.sort, table.filter, limit)
        watches: list[Watch[Any]] = [Watch(page, self._set_page, key)]
        if self._code.display:
            watches.append(Watch(code, self._set_code, ("code", keep or key)))
        return watches

    def _set_page(self, blocks: Answer[BlockRow]) -> None:
        self._blocks.detail = self._misses.detail
        self._blocks.empty = self.why_no_counts()
        if self._blocks.set_page(blocks.rows, blocks.available):
            self.host.rewatch()

    def _set_code(self, code: Disassembly | None) -> None:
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
        bounds = Key("B", self._show_bounds, "bounds")
        if self._entered:
            return [Key("c", self._categorize, "categorize"), source, bounds, *self.table_keys()]
        return [
            Key("enter", self._enter, "disassemble"),
            Key("c", self._enter_to_categorize),
            source,
            bounds,
            *self._misses.keys(),
            Key("M", self._show_data, "data missed", minor=True),
            Key("/", lambda: self.ask_filter("a symbol, an image or a 0x address"), "filter"),
            *self.table_keys(),
        ]

    def back(self) -> Back:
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
            )
        )

    def _show_data(self) -> None:
        if block := self._blocks.pick():
            scope = self.host.scope
            self.host.submit(
                Job(
                    lambda session: session.graph(scope).function_of_block(block.block_id),
                    lambda function_id: self.host.visit("Data", function_id),
                )
            )

    def _show_bounds(self) -> None:
        if block := self._entered or self._blocks.pick():
            self.host.visit("Bounds", Piece(block.block_id, pid=block.pid))

    def _enter(self) -> None:
        if block := self._blocks.pick():
            self._entered, self.table = block, self._code
            if not self._previews:
                self._code.set_rows(())
            self._code.rewind()

    def _enter_to_categorize(self) -> None:
        self._enter()
        if self._entered:
            self.host.say("Pick an instruction, then press c again.")

    def _leave(self) -> None:
        self._entered, self.table = None, self._blocks
        self._code.set_filter("")

    def _categorize(self) -> None:
        instruction = self._code.current
        if instruction and instruction.form:
            categorize.move_forms(self.host, [instruction.form])
        elif instruction:
            self.host.complain("The kernel's work has no instructions to categorize.")
