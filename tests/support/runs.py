"""Makes run files from scripted events, with no emulator.

Their model is `category` unless another is named, since its sums can be worked out by hand.
"""

import numpy as np

from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.device_file import to_toml
from blockwatt.engine import layouts
from blockwatt.engine import protocol as ev
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.pricing.pricer import Pricer
from blockwatt.engine.store.types import Naming, Pricing
from blockwatt.engine.store.write.creation import create
from blockwatt.engine.store.write.writer import RunWriter

STARTED = ev.Started("arm", "/nowhere/guest", {"PATH": "/bin"})


def count_rows(*rows):
    """`Counts.rows` from (tid, block_id, count) triples."""
    return packed(layouts.COUNT_ROW, rows)


def packed(layout, rows):
    """Tuples in the order of one of the `_ROW` layouts of events; None is NO_ID."""
    rows = [tuple(ev.NO_ID if value is None else value for value in row) for row in rows]
    return np.array(rows, layout).tobytes()


def contexts(*rows):
    """From (context, parent or None, entry block)."""
    return ev.Contexts(packed(layouts.CONTEXT_ROW, rows))


def calls(window=1, *, counts=(), calls=()):
    """From (tid, context, block, count), and
    (tid, caller context, call block or None, callee block, callee context, count)."""
    return ev.Calls(
        window, packed(layouts.CONTEXT_COUNT_ROW, counts), packed(layouts.CALL_ROW, calls)
    )


def simulated(units, window=1, *, edges=(), accesses=(), events=(), error=0):
    """Rows are tuples as in `packed`. An event is (tid, block, unit, count, *details), where the
    block may be (block, line, data) and details left off are 0. Every unit gets the standard error
    `error`."""
    events = [
        (tid, block, unit, *source, *counts)
        for tid, place, unit, *counts in events
        for block, *source in [place if isinstance(place, tuple) else (place, 0, 0)]
    ]
    events = [(*row, *[0] * (len(layouts.EVENT_ROW) - len(row))) for row in events]
    return ev.Simulated(
        window,
        packed(layouts.EDGE_ROW, edges),
        packed(layouts.ACCESS_ROW, accesses),
        packed(layouts.EVENT_ROW, events),
        [float(error)] * len(units.units),
    )


def open_writer(path, started=STARTED, device="cortex-a9", model=None, options=None, **naming):
    pricing = Pricing(to_toml(load_device(str(device))), model or "category")
    options = options or GuestOptions(argv=(started.program_path,))
    pricer = Pricer(pricing, started.isa)
    return RunWriter(path, create(path), options, started, pricer, Naming(**naming))


def write_run(path, events, device="cortex-a9", model=None, options=None, **naming):
    """Write the events, with a commit after each Status. Started and Finished may be left out."""
    events = list(events)
    started = events[0] if events and isinstance(events[0], ev.Started) else STARTED
    writer = open_writer(path, started, device, model, options, **naming)
    for event in events:
        writer.add(event)
        if isinstance(event, ev.Status):
            writer.commit()
    if writer.status.live:
        writer.add(ev.Finished("exited", 0))
    writer.commit()
    writer.price()
    writer.checkpoint()
    writer.close()
    return path
