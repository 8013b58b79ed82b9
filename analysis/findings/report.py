"""The results of `blockwatt findings`. Their fields are public."""

from dataclasses import fields

from blockwatt.analysis.findings.choices import Choices
from blockwatt.analysis.findings.ranking import Finding, find
from blockwatt.analysis.reports.report import Report
from blockwatt.analysis.run import tasks
from blockwatt.analysis.run.notes import notes
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.errors import BlockwattError

_COLUMNS = tuple(field.name for field in fields(Finding) if field.name != "function_id")


def findings_report(
    viewer: Viewer,
    profile: Profile,
    selection: Selection,
    choices: Choices,
    top: int,
    *,
    brief: bool = False,
) -> Report:
    """If `brief`, without the notes that every report of the run has."""
    if top < 0:
        raise BlockwattError(f"top is a number of findings, or 0 for all, not {top}")
    found = find(Question(viewer.source, profile, selection, top or None, viewer.part), choices)
    totals = vars(tasks.totals(profile, selection)) | {
        "device": profile.device.name,
        "model": profile.model,
        "frequency_hz": profile.device.frequency_hz,
        "findings": found.matched,
        "suppressed": found.suppressed,
    }
    remarks = [*found.notes, *viewer.own_notes()]
    remarks += ["The run is live, so its findings may change."] * profile.facts.status.live
    remarks += profile.remarks if brief else notes(profile, selection)
    rows = [{name: getattr(row, name) for name in _COLUMNS} for row in found.rows]
    return Report(totals, rows, remarks, _COLUMNS)
