"""A run's facts in words."""

from typing import TYPE_CHECKING

from blockwatt.analysis.run.snapshots import Scope, Status
from blockwatt.analysis.session.overview import Overview
from blockwatt.engine.store.types import CRASH_SIGNALS

if TYPE_CHECKING:
    from blockwatt.analysis.reports.processes import ProcessRow

_BAD_ENDINGS = {
    "deadlock": "All guests were waiting for each other, so the run was ended.",
    "limit": "The run reached a limit and was ended.",
    "failed": "The emulator failed; the counts end there.",
    "cut short": "The recording was cut short; its last moments are missing.",
}


def process(overview: Overview, pid: int | None) -> "ProcessRow | None":
    return next((row for row in overview.processes if row.pid == pid), None)


def images(overview: Overview, scope: Scope) -> str:
    """Those that are viewed alone; empty if all are."""
    names = scope.images or overview.status.only_images
    return "" if "*" in names else ", ".join(name.rpartition("/")[2] for name in names)


def run_state(status: Status) -> str:
    if status.state == "exited" and status.exit_status is not None:
        return f"exited {status.exit_status}"
    return status.state


def crashed(row: "ProcessRow") -> bool:
    return row.signal in CRASH_SIGNALS


def alarms(overview: Overview) -> list[str]:
    """What went wrong, if anything did."""
    found = [
        f"PID {row.pid} ({row.name}) crashed: {row.signal}"
        + (f" at {row.signal_pc:#x}" if row.signal_pc is not None else "")
        + (f" in {row.signal_symbol}" if row.signal_symbol else "")
        for row in overview.processes
        if crashed(row)
    ]
    if ending := _BAD_ENDINGS.get(overview.status.state):
        found.insert(0, ending)
    return found
