"""The results of `blockwatt findings`. Their fields are public."""

from posixpath import basename

from blockwatt.analysis.findings.choices import Choices
from blockwatt.analysis.findings.ranking import Finding, find
from blockwatt.analysis.run.notes import notes
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.analysis.table.model import (
    ADDRESS,
    AMOUNT,
    ID,
    JOULES,
    NAME,
    PATH,
    SECONDS,
    SHARE,
    TEXT,
    Field,
    Table,
)
from blockwatt.base.errors import BlockwattError


def place(row: Finding) -> str:
    return f"{basename(row.file)}:{row.line}" if row.file else basename(row.image)


FIELDS = (
    Field("rule", TEXT),
    Field("function", NAME),
    Field("place", NAME, of=place, pane_only=True),
    Field("image", PATH, priority=None),
    Field("file", NAME, priority=None),
    Field("line", ID, priority=None),
    Field("pc", ADDRESS, priority=None),
    Field("cycles", AMOUNT),
    Field("seconds", SECONDS, priority=None),
    Field("joules", JOULES, "energy"),
    Field("share", SHARE),
    Field("evidence", TEXT, priority=11),
    Field("advice", TEXT, priority=12),
)


def findings_table(
    viewer: Viewer,
    profile: Profile,
    selection: Selection,
    choices: Choices,
    top: int,
    *,
    brief: bool = False,
) -> Table:
    """If `brief`, without the notes that every report of the run has."""
    if top < 0:
        raise BlockwattError(f"top is a number of findings, or 0 for all, not {top}")
    found = find(Question(viewer.source, profile, selection, top or None, viewer.part), choices)
    totals = vars(profile.total(selection)) | {
        "device": profile.device.name,
        "model": profile.model,
        "frequency_hz": profile.device.frequency_hz,
        "findings": found.matched,
        "suppressed": found.suppressed,
    }
    remarks = [*found.notes, *viewer.own_notes()]
    remarks += ["The run is live, so its findings may change."] * profile.facts.status.live
    remarks += profile.remarks if brief else notes(profile, selection)
    return Table([each for each in FIELDS if not each.pane_only], found.rows, totals, remarks)
