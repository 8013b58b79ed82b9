"""The functions whose calls the probes look out for."""

from collections.abc import Iterable

from blockwatt.engine.counting.pauses import span_rules
from blockwatt.engine.cpu.stops import Allocator, Watch
from blockwatt.engine.options import GuestOptions

_VARIANTS = ("", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t")
#: C++'s operators as mangled, where `j` and `m` are the two widths of size_t.
_NEW = [f"_Zn{form}{size}{rest}" for form in "wa" for size in "jm" for rest in _VARIANTS]
_DELETE = [
    f"_Zd{form}Pv{size}{rest}" for form in "la" for size in ("", *"jm") for rest in _VARIANTS
]
ALLOCATORS = {
    **dict.fromkeys(["malloc", "valloc", "pvalloc", *_NEW], Allocator.MALLOC),
    "calloc": Allocator.CALLOC,
    "realloc": Allocator.REALLOC,
    "reallocarray": Allocator.REALLOCARRAY,
    **dict.fromkeys(["memalign", "aligned_alloc"], Allocator.MEMALIGN),
    "posix_memalign": Allocator.POSIX_MEMALIGN,
    **dict.fromkeys(["free", "cfree", *_DELETE], Allocator.FREE),
}


def triggers(options: GuestOptions, landmarks: Iterable[str]) -> dict[str, int] | None:
    """What a call of each sets off, as a counter's `watch`. None if calls are not followed."""
    if not options.follows_calls:
        return None
    found: dict[str, int] = dict.fromkeys(landmarks, 0)
    if options.heap:
        found |= ALLOCATORS
    elif options.simulates:
        # A missed address is that of the site that had it last, so frees need not be followed.
        found |= {name: kind for name, kind in ALLOCATORS.items() if kind != Allocator.FREE}
    found["_PyEval_EvalFrameDefault"] = Watch.CPYTHON
    found |= {"runtime.mcall": Watch.YIELD, "runtime.morestack": Watch.GROW}
    ends = (name for rule in span_rules(options) for name in (rule.first, rule.last) if name)
    watched = {*ends, *options.watched_functions}
    return found | {name: found.get(name, 0) | Watch.CALL for name in watched}
