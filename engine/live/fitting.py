"""Which device a recording starts on, given what its program was built for."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from blockwatt.base.isas import Isa
from blockwatt.costs.devices.catalog import bundled_devices, choose_device, default_device
from blockwatt.costs.devices.device import Device
from blockwatt.engine.counting.journal import readable
from blockwatt.engine.linux.program import identify, program_files
from blockwatt.engine.live.request import Request
from blockwatt.engine.protocol import FileUsed, Note
from blockwatt.engine.symbols.isas import needed_features

#: Of the files that a failed run read last. A loader that gives up has just read the cause.
_SUSPECTS = 200

#: Files by path, each with the features that it needs.
_Needs = Iterable[tuple[str, frozenset[str]]]


class Choice(NamedTuple):
    isa: Isa
    device: Device
    notes: list[Note]

    def explain_failure(self, uses: Iterable[FileUsed]) -> Iterator[Note]:
        """What a library or a later program needs is known only once it has been opened."""
        read = [use.host_path for use in uses if use.use == "read"]
        return _misfits(_needs_of(read[-_SUSPECTS:], self.isa), self.isa, self.device)


def choose(request: Request) -> Choice:
    """Unless a device is named: the ISA's default, or the plainest that has what is needed."""
    isa, paths = identify(request.guest), program_files(request.guest)
    name, notes = request.device, []
    by_path = dict(_needs_of(paths, isa))
    needs = frozenset().union(*by_path.values())
    if name is None and (lacked := needs - (default := default_device(isa)).features_for(isa)):
        name = _plainest_with(needs, isa)
        if name:
            text = f"{_lacks(paths[0], lacked, default)}, so it runs on {name}."
            notes.append(Note("device", text))
    device = device_for(request, name, isa)
    return Choice(isa, device, [*notes, *_misfits(by_path.items(), isa, device)])


def device_for(request: Request, name: str | None, isa: Isa) -> Device:
    """That device, as the request adjusts it."""
    adjustments = request.settings, request.frequency, request.cores, request.cpus
    return choose_device(name, isa, *adjustments)


def _needs_of(paths: Iterable[str], isa: Isa) -> _Needs:
    """A program that is no script is among its files twice."""
    return ((path, needed_features(path, isa)) for path in dict.fromkeys(paths))


def _misfits(files: _Needs, isa: Isa, device: Device) -> Iterator[Note]:
    """A note on the first that needs more than the device has."""
    for path, needs in files:
        if lacked := needs - device.features_for(isa):
            other = _plainest_with(needs, isa)
            advice = f"record with --device {other}" if other else "build it for an older core"
            yield Note("device", f"{_lacks(path, lacked, device)}; {advice}.")
            return


def _plainest_with(needs: frozenset[str], isa: Isa) -> str | None:
    fitting = [one for one in bundled_devices(isa) if needs <= one.features_for(isa)]
    return min(fitting, key=lambda one: len(one.features)).name if fitting else None


def _lacks(path: str, features: frozenset[str], device: Device) -> str:
    name = readable(os.path.basename(path))
    return f"{name} is built for {', '.join(sorted(features))}, which {device.name} lacks"
