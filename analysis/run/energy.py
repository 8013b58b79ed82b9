"""A selection's energy over elapsed time.

Idle power is the device's and no process's, so a selection of a process or an image has none.
"""

import numpy as np

from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import CODE, Elapsed
from blockwatt.base import units
from blockwatt.costs.devices.power import covers
from blockwatt.engine.pricing.energy import Spent


def elapsed(profile: Profile, selection: Selection, *, traced_only: bool = False) -> Elapsed:
    """With `traced_only`, the time between windows is left out."""
    found, seconds = _spent(profile, selection, traced_only)
    joules, idle, untraced, outer = (
        float(each.sum()) for each in (found.elapsed, found.idle, found.untraced, found.outer)
    )
    covered = CODE if selection.scope.is_some_code else covers(profile.device)
    return Elapsed(seconds, joules, idle, untraced, joules - outer, share(joules, seconds), covered)


def terms_beside_code(profile: Profile, selection: Selection) -> dict[str, float]:
    found, _ = _spent(profile, selection, traced_only=False)
    terms = {"untraced": found.untraced} if found.untraced.any() else {}
    return {name: float(each.sum()) for name, each in (terms | found.idle_terms).items()}


def outside_seconds(profile: Profile, selection: Selection) -> float:
    """Of traced time, the waits for outside input, which differ from one recording to the next."""
    path = profile.schedule.path
    outside = path.waited_for == "outside"
    ends = path.start[outside]
    starts = ends - path.waited_seconds[outside]
    return sum(
        float((ends.clip(start, end) - starts.clip(start, end)).sum())
        for _, start, end in timeline.windows(profile, selection.scope.window)
    )


def note(profile: Profile, selection: Selection) -> list[str]:
    """Why the rows come to less than the device used."""
    scope = selection.scope
    if scope.is_some_code:
        whole = elapsed(profile, Selection(profile.facts, scope.with_all_code))
        if not whole.idle_joules:
            return []
        return [
            f"A process or image has only its own code's energy. In the same time, the "
            f"{whole.energy_covers} used {units.joules(whole.elapsed_joules)}."
        ]
    whole = elapsed(profile, selection)
    parts = {"untraced code": whole.untraced_joules, "idle and shared power": whole.idle_joules}
    if not (named := [f"{units.joules(joules)} of {n}" for n, joules in parts.items() if joules]):
        return []
    return [
        f"The {whole.energy_covers} used {units.joules(whole.elapsed_joules)}, a mean of "
        f"{units.watts(whole.mean_watts)}. That includes {' and '.join(named)}: see --by term."
    ]


def _spent(profile: Profile, selection: Selection, traced_only: bool) -> tuple[Spent, float]:
    """And its seconds. Only sums mean anything: the first stretch has all the code's energy."""
    window, pieces = selection.scope.window, profile.schedule.pieces
    is_whole = window is None and not traced_only
    times = [timeline.span(profile, None)]
    if not is_whole:
        times = [each[1:] for each in timeline.windows(profile, window)] or [(0.0, 0.0)]
    starts, ends = np.array(times).T
    seconds, (code, untraced) = float((ends - starts).sum()), np.zeros((2, len(times)))
    code[0] = profile.total(selection).joules
    if selection.scope.is_some_code:
        return Spent(code, untraced, {}, untraced), seconds
    untraced[0] = pieces.untraced_joules.sum() if is_whole else 0
    return profile.energy.spent(starts, ends, code, untraced), seconds
