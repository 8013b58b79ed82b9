"""What a recording is asked to do."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from blockwatt.base.errors import BlockwattError
from blockwatt.costs.models.registry import DEFAULT_MODEL, ignored_settings
from blockwatt.engine.options import GuestOptions, SpanRule
from blockwatt.engine.store.types import Naming


@dataclass(frozen=True)
class Request:
    #: Its features, cores and geometries are replaced by those of the devices.
    guest: GuestOptions
    #: None picks a free name in the working folder, after the program's.
    output: str | None = None
    #: Replace an existing file, once the new run is saved.
    force: bool = False
    #: A bundled device's name or a file; None picks one that suits the guest's ISA.
    device: str | None = None
    model: str | None = None
    #: As `--frequency` takes it.
    frequency: str | float | None = None
    #: Changes to the device, each KEY=VALUE.
    settings: tuple[str, ...] = ()
    naming: Naming = field(default_factory=Naming)
    #: Wall time, pauses included, after which the guest is stopped.
    timeout_seconds: float | None = None
    #: As `--cores` and `--cpus`. Without `cpus`, a board has its own count, and a core the guest's.
    cores: str | None = None
    cpus: int | None = None

    def ignored_settings(self) -> list[str]:
        """A note for each that its model does not read."""
        return ignored_settings(self.model or DEFAULT_MODEL, self.settings)


def function_names(names: Iterable[str]) -> tuple[str, ...]:
    stripped = tuple(dict.fromkeys(name.strip() for name in names))
    if "" in stripped:
        raise BlockwattError("the name of a function to trace from or until is empty")
    return stripped


def span_rule(text: str) -> SpanRule:
    """From [NAME=]FIRST[..LAST]. An = or a .. that belongs to a function's name divides nothing."""
    from blockwatt.engine.symbols.wanted.naming import divide

    name, *functions = divide(text, "=")
    parts = [part.strip() for part in divide("=".join(functions) if functions else text, "..")]
    if len(parts) > 2 or not all(parts) or not name.strip():
        raise BlockwattError(f"a span is [NAME=]FIRST[..LAST], such as gc=collect, not {text!r}")
    return SpanRule(name.strip(), parts[0], parts[1] if parts[1:] else None)


def symbol_folder(path: str | os.PathLike[str]) -> str:
    folder = os.path.expanduser(path)
    if not os.path.isdir(folder):
        raise BlockwattError(f"{os.fspath(path)!r} is no folder; name one that holds symbol files")
    return os.path.abspath(folder)
