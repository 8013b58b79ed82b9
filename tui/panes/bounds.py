"""What bounds one loop or block, above its instructions."""

from dataclasses import replace
from typing import Any

from rich.style import Style
from textual.app import ComposeResult

from blockwatt.analysis.loops.bounds import PORT, Limit
from blockwatt.analysis.loops.explain import Explained, Step, explain_block, explain_loop
from blockwatt.analysis.reports.bounds import STEPS
from blockwatt.analysis.session.session import Session
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.common.piece import Piece
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Line, heading, paragraph, span
from blockwatt.tui.widgets.columns import Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox
from blockwatt.tui.widgets.text import bar, capitalized, fit, plain, plural

_NAME_WIDTH, _BAR_WIDTH = 16, 12


def _marked(step: Step) -> Style:
    return palette.MARKED if step.in_chain else palette.PLAIN


def _styling(found: Explained) -> Styling:
    """Without empty columns, and with that of the ports kept where they are the bound."""
    priorities: dict[str, int | None] = {"port_cycles": 0} if PORT in found.bounds.bound else {}
    priorities |= {each.name: None for each in STEPS if not any(map(each.text, found.steps))}
    styles = {"in_chain": _marked, "instruction": _marked}
    return Styling(priorities, last=["file"], styles=styles, ordered=True)


class Bounds(Pane):
    """Visit it with a `Piece`."""

    table: TableBox[Step]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._limits = Caption()
        self.table = TableBox[Step]("Disassembly", STEPS, lambda step: step.pc)
        self._piece: Piece | None = None
        self._found: Explained | None = None

    def compose(self) -> ComposeResult:
        yield from (self._limits, self.table)

    def arrive(self, subject: Piece) -> None:
        self._piece = subject
        self._set("Loading…")
        self.table.sort = None
        self.table.set_filter("")

    def lay_out(self) -> None:
        shown = None if self.zoomed else self._found
        self._limits.set_lines(_lines(shown, self.app.size.width) if shown else [])

    def watches(self) -> list[Watch[Any]]:
        if (piece := self._piece) is None:
            return []
        scope = replace(self.host.scope, pid=piece.pid or self.host.scope.pid)

        def fetch(session: Session) -> Explained | str:
            q = session.question(scope)
            try:
                if piece.depth:
                    return explain_loop(q, piece.block_id, piece.depth)
                return explain_block(q, piece.block_id)
            except BlockwattError as error:
                return f"{capitalized(str(error)).rstrip('.')}."

        return [Watch(fetch, self._set, ("bounds", piece))]

    def _set(self, found: Explained | str) -> None:
        if isinstance(found, str):
            self._found, self.table.empty, self.table.detail = None, found, ""
            self.table.set_rows(())
        else:
            self.table.show(_styling(found))
            self._found, self.table.detail = found, f"cycles {found.each} · ◆ marks the chain"
            self.table.set_rows(found.steps)

    def keys(self) -> list[Key]:
        around = self._found and self._found.loop
        return [
            *([Key("B", self._show_loop, "its loop")] if around else []),
            Key("a", self._show_source, "source"),
            Key("n", lambda: self._by_cost(1), "next costliest"),
            Key("N", lambda: self._by_cost(-1)),
            *self.table_keys(),
        ]

    def _show_loop(self) -> None:
        if self._found and self._found.loop and self._piece:
            self.arrive(Piece(*self._found.loop, self._piece.pid))

    def _show_source(self) -> None:
        if self._found and (step := self.table.current):
            self.host.visit("Source", Place(self._found.function_id, pc=step.pc))

    def _by_cost(self, step: int) -> None:
        table = self.table
        if ranked := sorted(table.rows, key=lambda each: -each.cycles):
            at = ranked.index(table.current) + step if table.follows and table.current else 0
            table.follow(ranked[at % len(ranked)].pc, centre=True)


def _lines(found: Explained, width: int) -> list[Line]:
    bounds = found.bounds
    longest = max(limit.cycles for limit in bounds.limits) or 1

    def line(limit: Limit) -> Line:
        style = palette.MARKED if limit.name in bounds.bound else palette.PLAIN
        return [
            span(f" {limit.label:{_NAME_WIDTH}}{limit.figure:>8} ", style),
            span(fit(bar(limit.cycles / longest, _BAR_WIDTH), _BAR_WIDTH), palette.ACCENT),
            span(" " + fit(plain(limit.detail), width - _NAME_WIDTH - _BAR_WIDTH - 11)),
        ]

    times = plural(found.times, "iteration" if found.what == "loop" else "run")
    return [
        heading(f"{found.what.title()} {found.name}", f"{times} · {found.core}", width),
        *paragraph(found.verdict, width, palette.BOLD),
        *map(line, bounds.limits),
    ]
