"""An emulated run as a phone's activity."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from blockwatt.analysis.phone.activity.intervals import Activity, Rows, joined, make_rows
from blockwatt.analysis.phone.charge.cpu import Core
from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base import units
from blockwatt.engine.store.read.counts import UNTRACED
from blockwatt.engine.store.read.tasks import network_bytes


def run_activity(
    run: Viewer,
    priced: Profile,
    scope: Scope,
    choose: Callable[[float], Core],
    test: str | None,
    wifi_bits_per_second: float,
) -> Activity:
    """`choose` gives the phone's core for one of the device's, by its frequency."""
    schedule = priced.schedule
    used = set(schedule.cluster_of[schedule.pieces.core].tolist()) or {0}
    cores = [
        choose(cluster.core.frequency_hz) if place in used else None
        for place, cluster in enumerate(schedule.clusters)
    ]
    cpu = _cpu(priced, scope, cores)
    notes = [f"The run's time is that of {priced.device.name} by the {priced.model} model."]
    of_cores = dict.fromkeys(note for core in cores if core for note in core.notes)
    notes += [*priced.remarks, *of_cores, *priced.facts.notes]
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


def _cpu(priced: Profile, scope: Scope, cores: Sequence[Core | None]) -> Rows:
    """A row for each piece of the schedule, and an idle one for the whole of each window."""
    schedule = priced.schedule
    seconds = priced.piece_totals(Selection(priced.facts, replace(scope, images=()))).seconds
    pieces = schedule.pieces.at((seconds > 0) & (schedule.pieces.end > schedule.pieces.start))
    cluster = schedule.cluster_of[pieces.core]
    windows = [each for each in timeline.windows(priced, scope.window) if each[2] > each[1]]
    _, starts, ends = np.array(windows).reshape(-1, 3).T
    parts: list[Rows] = []
    for place, core in enumerate(cores):
        if core:
            own = pieces.at(cluster == place)
            on = {"cluster": core.cluster, "frequency_mhz": core.mhz}
            if not parts:
                parts.append(make_rows(0, "cpu", starts, ends, utilization=0, **on))
            parts.append(make_rows(0, "cpu", own.start, own.end, utilization=100, **on))
    return joined(parts)
