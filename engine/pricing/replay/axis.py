"""Where the epochs of a run lie in a board's time."""

import numpy as np

from blockwatt.base.arrays import Flags, Floats, sum_by
from blockwatt.engine.pricing.schedule import Axis, Pieces, so_far
from blockwatt.engine.store.read.counts import Epochs

#: Of all the work: what rounding may lose must not carry an edge across an idle time.
_ROUNDING = 1e-11


def time_axis(epochs: Epochs, pieces: Pieces) -> Axis:
    lengths = pieces.end - pieces.start
    work = sum_by(pieces.epoch, lengths, len(epochs.number))
    reach = np.maximum.accumulate(np.append(0.0, pieces.end))
    if pieces.are_serial:
        end = reach[np.searchsorted(pieces.epoch, np.arange(len(work)), "right")]
    else:
        end = _when_done(pieces, work.cumsum())
    end = _with_empty_epochs(end, work == 0, epochs.idle_ns / 1e9, pieces.start, reach)
    # Each gap is the time before a piece in which all earlier ones have ended.
    moments = np.append(
        np.column_stack([reach[:-1], np.maximum(pieces.start, reach[:-1])]), reach[-1]
    )
    idle = np.append(0.0, np.diff(moments) * (np.arange(len(moments) - 1) % 2 == 0)).cumsum()
    idle_by = np.interp(end, moments, idle) + (end - reach[-1]).clip(0)
    return Axis(end, np.diff(idle_by, prepend=0.0).clip(0))


def _when_done(pieces: Pieces, wanted: Floats) -> Floats:
    """The first moments by which the cores have worked for so long."""
    moments, done = so_far(pieces.start, pieces.end, pieces.end - pieces.start)
    after = np.searchsorted(done, wanted - _ROUNDING * done[-1]).clip(1, len(done) - 1)
    step = done[after] - done[after - 1]
    part = np.divide(wanted - done[after - 1], step, out=np.zeros(len(step)), where=step > 0)
    found: Floats = moments[after - 1] + part.clip(0, 1) * (moments[after] - moments[after - 1])
    found[wanted == wanted[-1]] = moments[-1]
    return np.maximum.accumulate(found)


def _with_empty_epochs(
    end: Floats, empty: Flags, idle_seconds: Floats, starts: Floats, reach: Floats
) -> Floats:
    """An epoch in which nothing ran lasts its idle time, or until a core works again."""
    idle = np.cumsum(idle_seconds * empty)
    idle -= np.maximum.accumulate(idle * ~empty)
    following = np.searchsorted(starts, end)
    limit = np.where(reach[following] > end, end, np.append(starts, np.inf)[following])
    return np.maximum.accumulate(np.minimum(end + idle, limit))
