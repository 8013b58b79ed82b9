"""Makes run files from scripted events, with no emulator."""

import struct

from blockwatt.costs.catalog import load_device
from blockwatt.costs.device_file import to_toml
from blockwatt.costs.pricing import DEFAULT_MODEL
from blockwatt.engine import events as ev
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.store.prices import Pricer
from blockwatt.engine.store.types import Pricing
from blockwatt.engine.store.writer import RunWriter

STARTED = ev.Started("arm", "/nowhere/guest", {"PATH": "/bin"})


def count_rows(*rows):
    """`Counts.rows` from (tid, block_id, count) triples."""
    return b"".join(struct.pack("<IIQ", *row) for row in rows)


def open_writer(path, started=STARTED, device="cortex-a9", model=None, options=None):
    pricing = Pricing(to_toml(load_device(str(device))), model or DEFAULT_MODEL)
    options = options or GuestOptions(argv=(started.program_path,))
    return RunWriter(path, options, started, Pricer(pricing, started.isa))


def write_run(path, events, device="cortex-a9", model=None, options=None):
    """Write the events, with a commit after each Status. Started and Finished may be left out."""
    events = list(events)
    started = events[0] if events and isinstance(events[0], ev.Started) else STARTED
    writer = open_writer(path, started, device, model, options)
    for event in events:
        writer.add(event)
        if isinstance(event, ev.Status):
            writer.commit()
    if writer.status.live:
        writer.add(ev.Finished("exited", 0))
    writer.commit()
    writer.checkpoint()
    writer.close()
    return path
