"""What a selection adds up to."""

from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, Misses


def totals(profile: Profile, selection: Selection) -> Cost:
    return profile.lane_totals(selection).at(selection.lanes).total()


def misses(profile: Profile, selection: Selection) -> Misses | None:
    by_lane = profile.lane_misses(selection)
    return by_lane.at(selection.lanes).total() if by_lane else None
