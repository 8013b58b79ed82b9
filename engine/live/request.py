"""What a recording is asked to do."""

from dataclasses import dataclass

from blockwatt.engine.options import GuestOptions


@dataclass(frozen=True)
class Request:
    #: Its `features` are replaced by the device's.
    guest: GuestOptions
    #: None picks a free name in the working folder, after the program's.
    output: str | None = None
    #: Replace an existing file, once the guest has started.
    force: bool = False
    #: A bundled device's name or a file; None picks one that suits the guest's ISA.
    device: str | None = None
    model: str | None = None
    frequency_hz: float | None = None
    #: Changes to the device, each KEY=VALUE.
    settings: tuple[str, ...] = ()
