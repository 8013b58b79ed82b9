"""What the waits of a replay came to: the critical path, and the time lost to each lock."""

import numpy as np

from blockwatt.base.arrays import Floats, Ints, pair, sum_by, sum_runs, unpair
from blockwatt.engine.pricing.replay.placement import Placed
from blockwatt.engine.pricing.replay.work import Work
from blockwatt.engine.pricing.schedule import LockWaits, Path
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.waits import WaitKind

_FOR_A_CORE = "core"
_NAMES = {kind: kind.name.lower() for kind in WaitKind}
_NAMES |= dict.fromkeys((WaitKind.ALARM, WaitKind.PERIOD), "sleep")


def critical_path(work: Work, placed: Placed, cores: Ints, busy_seconds: Floats) -> Path:
    """Back from the piece that ends last, by what each stretch waited for last."""
    chain = _chain(placed)
    link = np.full(len(work), NONE)
    link[chain] = np.arange(len(chain))
    pieces = np.flatnonzero(link[placed.stretch] != NONE)
    pieces = pieces[np.lexsort((placed.start[pieces], link[placed.stretch[pieces]]))]
    stretch, start, end = placed.stretch[pieces], placed.start[pieces], placed.end[pieces]

    # A stretch that runs nothing has no piece, so its wait is shown with the next that has.
    cause = placed.cause[chain]
    handed = (cause != NONE) & (cause == work.after[chain])
    waited = handed | (placed.ready[chain] > placed.reached[chain])
    latest = np.maximum.accumulate(np.where(waited, np.arange(len(chain)), NONE))[link[stretch]]
    has_waited = np.diff(latest, prepend=NONE) > 0
    gaps = start - np.append(0.0, end[:-1])
    moved = np.diff(pair(work.tid[stretch], cores[pieces]), prepend=NONE) != 0
    steps = np.flatnonzero(has_waited | moved | (gaps > 0))

    wait, has_waited = chain[latest[steps]], has_waited[steps]
    was_handed = has_waited & handed[latest[steps]]
    names = np.array([_NAMES.get(kind, "") for kind in work.kind[wait].tolist()], object)
    return Path(
        tid=work.tid[stretch[steps]],
        core=cores[pieces[steps]],
        start=start[steps],
        end=end[np.append(steps, len(pieces))[1:] - 1],
        busy_seconds=sum_runs(busy_seconds[pieces], steps),
        waited_for=np.where(has_waited, names, np.where(gaps[steps] > 0, _FOR_A_CORE, "")),
        waited_seconds=gaps[steps],
        after_tid=np.where(was_handed, work.tid[work.after[wait]], NONE),
        lock=np.where(has_waited, work.lock[wait], NONE).astype(np.int64),
    )


def _chain(placed: Placed) -> Ints:
    if not len(placed.end):
        return np.zeros(0, np.int64)
    last = len(placed.end) - 1 - int(placed.end[::-1].argmax())
    cause, chain = placed.cause.tolist(), [int(placed.stretch[last])]
    while cause[chain[-1]] != NONE:
        chain.append(cause[chain[-1]])
    return np.array(chain[::-1], np.int64)


def lock_waits(work: Work, placed: Placed, path: Path) -> LockWaits:
    waits = np.flatnonzero(work.lock != NONE)
    keys, row = np.unique(pair(work.lock[waits], work.tid[waits]), return_inverse=True)
    waited = sum_by(row, (placed.ready - placed.reached)[waits], len(keys))
    steps = (path.lock != NONE) & (path.after_tid != NONE)
    row = np.searchsorted(keys, pair(path.lock[steps], path.tid[steps])).clip(max=len(keys) - 1)
    return LockWaits(*unpair(keys), waited, sum_by(row, (path.end - path.start)[steps], len(keys)))
