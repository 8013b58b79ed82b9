"""The functions whose calls the probes look out for."""

from collections.abc import Iterable

from blockwatt.engine.counting.pauses import span_rules
from blockwatt.engine.cpu.stops import Watch
from blockwatt.engine.options import GuestOptions


def triggers(options: GuestOptions, landmarks: Iterable[str]) -> dict[str, int] | None:
    """What a call of each sets off, as a counter's `watch`. None if calls are not followed."""
    if not options.follows_calls:
        return None
    found: dict[str, int] = dict.fromkeys(landmarks, 0)
    found["_PyEval_EvalFrameDefault"] = Watch.CPYTHON
    found |= {"runtime.mcall": Watch.YIELD, "runtime.morestack": Watch.GROW}
    ends = (name for rule in span_rules(options) for name in (rule.first, rule.last) if name)
    watched = {*ends, *options.watched_functions}
    return found | {name: found.get(name, 0) | Watch.CALL for name in watched}
