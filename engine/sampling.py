"""What the recording and its readers both know of how caches and predictors are sampled."""

from typing import Any

from blockwatt.base.events import EVENTS

#: The instructions of a sample in time.
SAMPLE = 40_000
#: These are sampled by their sets, and the next not at all. The rest are sampled in time.
BY_SETS = frozenset(event.name for event in EVENTS if event.is_cache and event.fed_by)
UNSAMPLED = "coherence_misses"

#: The shares by which a stale start moves a count: in samples, and after a replay.
#: benchmarks/errors.py checks these and the next two.
_STALE = {"mispredictions": (0.04, 0.05)}
_STALE_OTHERWISE = 0.025, 0.005
#: A sample walks for about one page that was last used between samples.
_STALE_WALKS = 1 / SAMPLE
#: Events that come in a burst of this many may have fallen in no sample.
_BURST = 10


def staleness(event: str, sampled: Any, warmed: Any, instructions: Any, weight: Any) -> Any:
    """The error of a count that the spread of samples does not show. It takes numbers or arrays.

    The first two are the events that were sampled, and that were counted after a replay. The others
    are the sampled instructions, and what a sample of them counted for.
    """
    in_samples, after_replay = _STALE.get(event, _STALE_OTHERWISE)
    error = in_samples * sampled + after_replay * warmed + warmed**0.5
    if event == UNSAMPLED:
        return 0 * error
    if event in BY_SETS:
        return error
    if event == "tlb_walks":
        stale = _STALE_WALKS * instructions
        # The lesser of the two, roughly.
        error = error + stale * sampled / (stale + sampled + 1)
    return error + _BURST * weight
