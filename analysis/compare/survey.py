"""Prices one run on many devices, each at several operating points."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run import energy
from blockwatt.analysis.run.features import unoffered
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Elapsed, Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Isa
from blockwatt.costs.devices import carry, catalog, clusters, edits
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.power import metering
from blockwatt.costs.devices.validation import held_out
from blockwatt.costs.isa import feature_of
from blockwatt.costs.models.registry import DEFAULT_MODEL
from blockwatt.engine.store.read.counts import UNTRACED

#: Of each device. Some have twenty, and neighbours differ little.
MOST_POINTS = 6
#: With at most this share of instructions that it lacks, a device's figures still hold: a C library
#: takes the newest atomics wherever it finds them.
_FEW = 0.001


@dataclass(frozen=True)
class Point:
    """A run on one device, at one of its clocks."""

    device: Device
    #: Whether that is how the device came.
    as_given: bool
    elapsed: Elapsed
    cycles_validated: bool
    #: The median, on timings left out of its tuning. None where its file alone vouches for it.
    cycles_error: float | None
    power_measured: bool
    #: The features that much of the run used, and the device has not.
    lacks: tuple[str, ...]


class Asked(NamedTuple):
    """As `compare` takes them. With no devices it is all, and with no frequencies each one's."""

    devices: Sequence[str] = ()
    frequencies: Sequence[str] = ()
    settings: Sequence[str] = ()
    model: str | None = None
    cores: str | None = None
    cpus: int | None = None


def every_device(own: Device, isa: Isa) -> list[Device]:
    """`own`, and then each other bundled board and core, with the user's categories."""
    bundled = (*catalog.bundled_boards(isa), *catalog.bundled_devices(isa))
    return [own] + [carry.switched(own, d) for d in bundled if d.given_name != own.given_name]


def operating_points(device: Device) -> Iterator[Device]:
    """`device` first. A board of big and little cores is also taken on its little ones alone."""
    yield device
    yield from (edits.set_frequency(device, hz) for hz in _other_clocks(device))
    if device.board and device.usable is None:
        little = clusters.confine(device, "little")
        if little.usable:
            yield little
            yield from (edits.set_frequency(little, hz) for hz in _other_clocks(little))


def _other_clocks(device: Device) -> list[float]:
    """Evenly from its lowest operating point to its own frequency."""
    top = device.nominal_hz
    every = [*(hz for hz, _ in device.voltages if hz < top), top]
    places = np.unique(np.linspace(0, len(every) - 1, MOST_POINTS).round().astype(int))
    return [every[at] for at in places[::-1] if every[at] != device.frequency_hz]


class Survey:
    """A large run takes many seconds, so the work can be done a little at a time."""

    def __init__(
        self, selection: Selection, model: str, devices: Iterable[Iterable[Device]]
    ) -> None:
        """`devices` has the operating points of each, and first the one that it came with."""
        self.selection, self._model = selection, model
        flagged = ((not at, one) for points in devices for at, one in enumerate(points))
        # Every device is on show before any comes a second time.
        self._devices = sorted(flagged, key=lambda each: not each[0])
        self.points: list[Point] = []
        #: How many instructions need each feature.
        self.features = Counter[str]()
        counts = selection.form_counts
        for form in np.flatnonzero(counts).tolist():
            if feature := feature_of(selection.facts.code.forms[form]):
                self.features[feature] += int(counts[form])
        self._needed = {f for f, count in self.features.items() if count > _FEW * counts.sum()}

    @property
    def left(self) -> int:
        return len(self._devices) - len(self.points)

    def advance(self, seconds: float = float("inf")) -> None:
        """Prices at least one more, if any is left."""
        end = time.monotonic() + seconds
        while self.left:
            self.points.append(self._priced(*self._devices[len(self.points)]))
            if time.monotonic() >= end:
                break

    def _priced(self, as_given: bool, device: Device) -> Point:
        profile = Profile(self.selection.facts, device, self._model)
        # Only the default model is held against real chips.
        validated = self._model == DEFAULT_MODEL and bool(device.validation)
        found = held_out(device) if validated else None
        return Point(
            device,
            as_given,
            energy.elapsed(profile, self.selection, traced_only=True),
            validated,
            found.error if found else None,
            metering(device).is_metered,
            tuple(sorted(self._needed - device.features)),
        )


def surveyed(viewer: Viewer, scope: Scope, asked: Asked) -> tuple[list[Point], list[str]]:
    """And notes. A device of "all" that cannot take the options is left out."""
    (profile, selection), isa = viewer.priced(scope, model=asked.model), viewer.facts.run.isa

    def points(device: Device) -> list[Device]:
        adjusted = partial(
            catalog.adjusted, device, asked.settings, cores=asked.cores, cpus=asked.cpus
        )
        return list(
            map(adjusted, asked.frequencies) if asked.frequencies else operating_points(adjusted())
        )

    each = [points(catalog.load_device(name, isa)) for name in asked.devices if name != "all"]
    refusals: dict[str, BlockwattError] = {}
    if "all" in (asked.devices or ["all"]):
        named = {first.name for first, *_ in each}
        for device in every_device(profile.device, isa):
            try:
                each += [points(device)] * (device.name not in named)
            except BlockwattError as error:
                refusals[device.name] = error
    if not each:
        raise next(iter(refusals.values()))
    survey = Survey(selection, profile.model, each)
    survey.advance()
    left_out = [f"Left out, since they cannot take those options: {', '.join(refusals)}."]
    return survey.points, [*left_out * bool(refusals), *viewer.own_notes(), *_notes(survey)]


def _notes(survey: Survey) -> Iterator[str]:
    selection = survey.selection
    facts, devices = selection.facts, [each.device for each in survey.points if each.as_given]
    yield from facts.notes
    if facts.status.live:
        yield "The run is live: these figures are of what it has done so far."
    if len(facts.threads) > 1:
        yield (
            f"The guest was told of {facts.run.cpus} core{'s' * (facts.run.cpus > 1)}, and a bare "
            "core stands for that many unless --cpus says otherwise. A program that sizes its "
            "threads by the cores is best recorded on the board in question."
        )
    if (facts.epochs.window == UNTRACED).any():
        yield "Time and energy are of the traced windows alone."
    if faster := [device.name for device in devices if unoffered(device, selection)]:
        yield (
            f"The run was recorded without the crypto instructions of {', '.join(faster)}, which "
            "may be much faster. Record it with --device and one of them."
        )
    if lacking := [device.name for device in devices if survey.features.keys() - device.features]:
        yield (
            f"The run used instructions that {', '.join(lacking)} could not execute. Record it on "
            "such a device to see whether it runs there."
        )
