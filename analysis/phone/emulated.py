"""An emulated run as a phone's activity."""

import os

import numpy as np

from blockwatt.analysis.phone.activity.intervals import Activity, Rows, joined, make_rows
from blockwatt.analysis.phone.charge.cpu import Core
from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base import units
from blockwatt.engine.store.read.counts import UNTRACED
from blockwatt.engine.store.read.tasks import network_bytes


def run_activity(
    run: Viewer,
    priced: Profile,
    scope: Scope,
    core: Core,
    test: str | None,
    wifi_bits_per_second: float,
) -> Activity:
    cpu = _cpu(priced, scope, core)
    notes = [f"The run's time is that of {priced.device.name} by the {priced.model} model."]
    notes += [*priced.remarks, *core.notes, *priced.facts.notes]
    if scope.window is None and (priced.facts.epochs.window == UNTRACED).any():
        notes.append("The run's CPU and idle charge leave out the time when tracing was off.")
    parts = [cpu]
    # System calls are not counted by window.
    if scope.window is None and (size := run.source.read(network_bytes(scope.pid))):
        rate = wifi_bits_per_second
        seconds, (start, end) = 8 * size / rate, timeline.span(priced, None)
        # The run does not say when the bytes moved, so they are spread over it.
        length = max(end - start, seconds)
        parts.append(
            make_rows(0, "wifi", start, start + length, utilization=100 * seconds / length)
        )
        notes.append(
            f"The {units.size(size)} that the run exchanged with the outside are "
            f"{units.duration(seconds)} of active Wi-Fi at {units.si(rate, 'bit/s')}."
        )
    name = test or os.path.basename(run.status().command[0])
    return Activity([name], joined(parts), notes)


def _cpu(priced: Profile, scope: Scope, core: Core) -> Rows:
    """Two rows for each traced epoch: its idle time, and its work."""
    facts = priced.facts
    epochs, seconds = facts.epochs, priced.cells[0]
    if scope.pid is not None:
        seconds = seconds * (facts.pids_of(facts.activity.cell_tid) == scope.pid)
    knots = timeline.knots(priced)
    busy, lengths = np.zeros(len(knots) - 1), np.diff(knots)
    busy[1::2] = facts.cells.by_epoch(seconds)
    chosen = epochs.window != UNTRACED if scope.window is None else epochs.window == scope.window
    kept = np.repeat(chosen, 2) & (lengths > 0)
    return make_rows(
        0,
        "cpu",
        knots[:-1][kept],
        knots[1:][kept],
        cluster=core.cluster,
        frequency_mhz=core.mhz,
        utilization=100 * busy[kept] / lengths[kept],
    )
