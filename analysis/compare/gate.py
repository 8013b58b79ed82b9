"""Whether a comparison shows a regression."""

from collections.abc import Sequence
from dataclasses import replace

from blockwatt.analysis.compare.comparison import Side
from blockwatt.analysis.compare.result import LETTERS, ROUNDING, Comparison
from blockwatt.analysis.compare.text import NOUNS, amount
from blockwatt.analysis.run.snapshots import CODE
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.device_file import from_run


def as_recorded(viewer: Viewer) -> tuple[Device, str]:
    """The device and model that a run was started with, whatever viewers have made of them."""
    recording = viewer.facts.run
    return from_run(recording.device_toml), recording.model


def priced_alike(sides: Sequence[Side]) -> list[Side]:
    """What a side leaves open is as the first run was recorded."""
    first, model = as_recorded(sides[0].viewer)

    def device(side: Side) -> Device:
        # Such a side is shown, but not judged.
        return first if side.viewer.facts.run.isa in first.isas else as_recorded(side.viewer)[0]

    return [replace(s, device=s.device or device(s), model=s.model or model) for s in sides]


def regressions(comparison: Comparison, limit: float) -> list[str]:
    """A line for each side whose total exceeds the first's by more than the share `limit`."""
    metric, total = comparison.metric, comparison.headline
    for side, about in enumerate(comparison.sides):
        if not comparison.total.value(metric, side):
            raise BlockwattError(f"--fail-above has nothing to judge: {about.path} traced nothing")
    first = total.value(metric, 0)
    return [
        f"regression: {LETTERS[side].upper()} ({comparison.labels[side]}) takes "
        f"{amount(total.value(metric, side), metric)} against {amount(first, metric)}, a change "
        f"in {_judged(comparison)} of {100 * growth:+.4g}%; the limit is {100 * limit:g}%"
        for side in range(1, len(comparison.sides))
        if (growth := total.difference(metric, side) / first) > limit + abs(limit) * ROUNDING
    ]


def _judged(comparison: Comparison) -> str:
    noun, covers = NOUNS[comparison.metric], comparison.covers
    if comparison.metric == "seconds":
        return f"CPU {noun}" if covers == CODE else f"elapsed {noun}"
    return f"{noun} for the {covers}" if comparison.metric == "joules" else noun
