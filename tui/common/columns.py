"""Columns that several tables share."""

from collections.abc import Callable
from typing import Any

from rich.style import Style

from blockwatt.base.units import percent
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.table import Column


def by_process(row: Any) -> Style:
    return palette.process_style(row.pid)


def accent(_: object) -> Style:
    return palette.ACCENT


def pid() -> Column[Any]:
    return Column("PID", lambda row: row.pid, 5, str, style=by_process, field="pid")


def image(needs: int = 0) -> Column[Any]:
    return Column(
        "Image", lambda row: row.image.rpartition("/")[2], 12, grow=1, needs=needs, field="image"
    )


def instructions(title: str = "Instr", needs: int = 0) -> Column[Any]:
    return Column(
        title, lambda row: row.cost.instructions, 8, text.count, needs=needs, field="instructions"
    )


def cycles(needs: int = 0) -> Column[Any]:
    return Column("Cycles", lambda row: row.cost.cycles, 7, text.count, needs=needs, field="cycles")


def time(needs: int = 0) -> Column[Any]:
    return Column(
        "Time", lambda row: row.cost.seconds, 7, text.seconds, needs=needs, field="seconds"
    )


def energy(needs: int = 0) -> Column[Any]:
    return Column(
        "Energy", lambda row: row.cost.joules, 7, text.joules, needs=needs, field="joules"
    )


def share(needs: int = 0) -> Column[Any]:
    return Column("Share", lambda row: row.share, 6, percent, needs=needs, field="share")


def share_bar(style: Callable[[Any], Style], *, needs: int = 0, grow: int = 1) -> Column[Any]:
    return Column("", lambda row: row.share, 4, grow=grow, needs=needs, style=style, bar=True)
