"""The known run, with calls, spans, misses and mispredictions."""

from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.geometry import Unit, distinct_units
from blockwatt.engine import protocol as ev
from support import known_run
from support.runs import calls, contexts, simulated

A9, A8 = load_device("cortex-a9"), load_device("cortex-a8")
L1I, L1D, L2, PREDICTOR, OTHER_L1D = range(5)
_OWN = distinct_units([A9.geometry])
SHAPES = ev.Units([*_OWN[:4], Unit("l1d_misses", A8.geometry["l1d_misses"]), *_OWN[4:]])
#: Block 0 runs in the shell in window 1, and in the worker in window 2. Only the worker misses.
FIRST = [
    (20, 2, L1D, 40, 10, 0, 0),
    (21, 2, L1I, 5, 0, 0, 0),
    (20, 2, OTHER_L1D, 7, 0, 0, 0),
    (10, 1, PREDICTOR, 100, 0, 0, 0),
]
SECOND = [(20, 0, L1D, 9, 0, 0, 0), (20, 0, L2, 4, 0, 0, 0)]
#: `outer` is the root, and calls `inner`, which calls the unnamed code of libbare.so.
CALLS = [
    contexts((0, None, 0), (1, 0, 2), (2, 1, 3)),
    calls(
        1,
        counts=[(10, 0, 0, 1050), (10, 0, 1, 700), (20, 1, 2, 4000), (21, 1, 2, 300)],
        calls=[(20, 0, 1, 2, 1, 40), (21, 0, 1, 2, 1, 3)],
    ),
    calls(
        2, counts=[(20, 0, 0, 9), (20, 2, 3, 100), (21, 0, 1, 2000)], calls=[(20, 1, 2, 3, 2, 100)]
    ),
]
SPANS = [
    ev.Span(0, "work", 20, False, 1, 1),
    ev.Span(1, "work", 20, False, 3, None),
    ev.Span(2, "pause", 20, True, 1, 1),
]
MET = [simulated(SHAPES, 1, events=FIRST), simulated(SHAPES, 2, events=SECOND, error=2)]
EVENTS = [SHAPES, *known_run.EVENTS, *CALLS, *MET, *SPANS]
