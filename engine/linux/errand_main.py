"""The process that `run_errand` starts."""

import contextlib
import os
from dataclasses import replace
from multiprocessing.connection import Connection

from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.catalog import default_device
from blockwatt.engine import protocol
from blockwatt.engine.commands import Command, Control
from blockwatt.engine.linux.emulator import emulate
from blockwatt.engine.linux.program import identify


class _Link:
    def __init__(self, caller: Connection) -> None:
        self._caller = caller
        self.status: int | None = None

    def send(self, batch: list[protocol.Message]) -> None:
        if batch and isinstance(batch[-1], protocol.Finished):
            self.status = batch[-1].exit_status

    def receive(self) -> list[Command]:
        return [Control("stop")] if self._caller.poll() else []

    def fileno(self) -> int:
        return self._caller.fileno()


def main(descriptor: str) -> None:
    caller = Connection(int(descriptor))
    guest, link = caller.recv(), _Link(caller)
    with contextlib.suppress(BlockwattError):
        isa = identify(guest)
        features = guest.features or default_device(isa).features_for(isa)
        emulate(replace(guest, features=features), link)
    caller.send(link.status)
    # Taking the guests' memory apart object by object would only cost time.
    os._exit(0)
