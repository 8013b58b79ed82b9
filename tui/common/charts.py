"""Bar charts. Each is a table with a bar for a column, so its figures can be read and exported."""

from typing import Any

from blockwatt.analysis.run.snapshots import Scope
from blockwatt.tui.common.host import Watch
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling, by_process


def per_process() -> ReportBox[Any]:
    styling = Styling(
        {"name": 0},
        only={"pid": 0, "name": 0, "cycles": 0, "joules": 0},
        bars=[Bar(name, by_process, 16, beside=True) for name in ("cycles", "joules")],
    )
    return ReportBox("Cycles and energy per process", "process", lambda row: row.pid, styling)


def costliest_blocks() -> ReportBox[Any]:
    only = {"pid": 0, "name": 0, "joules": 1, "share": 0}
    styling = Styling(only=only, bars=[Bar("share", by_process, 6)])
    return ReportBox("Costliest blocks", "block", lambda row: row.key, styling, sort=None)


def instruction_mix() -> ReportBox[Any]:
    only = {"name": 0, "joules": SPARE, "instructions": 0, "instruction_share": 0}
    styling = Styling(only=only, bars=[Bar("instruction_share", grow=12)])
    return ReportBox(
        "Instruction mix", "category", lambda row: row.name, styling, sort="instructions"
    )


def executed(chart: ReportBox[Any], scope: Scope) -> Watch[Any]:
    """Keeps a chart at those of its rows that have instructions."""

    def show(answer: Any) -> None:
        chart.set_rows([row for row in answer.rows if row.cost.instructions])

    return chart.rows_watch(scope, then=show)
