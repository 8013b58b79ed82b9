"""Runs a guest for the files that it makes: in a process of its own, unseen and uncounted."""

import contextlib
import os
import subprocess
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from typing import IO

from blockwatt.base.errors import BlockwattError
from blockwatt.engine import events
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.spawn import python_command


def run_errand(guest: GuestOptions, stdin: IO[bytes] | None = None) -> int | None:
    """The guest's exit status, or None if it cannot be started. It ends if the caller does."""
    ours, theirs = Pipe()
    with ours:
        with theirs:
            process = subprocess.Popen(
                python_command(__name__, theirs.fileno()),
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        try:
            ours.send(replace(guest, tracing=False, calls=False, cache="off"))
            status: int | None = ours.recv()
        except (EOFError, ConnectionError):
            raise BlockwattError(
                f"the emulator ended with status {process.wait()} while it ran {guest.argv[0]}"
            ) from None
    process.wait()
    return status


class _Link:
    def __init__(self, caller: Connection) -> None:
        self._caller = caller
        self.status: int | None = None

    def send(self, batch: list[events.Event]) -> None:
        if batch and isinstance(batch[-1], events.Finished):
            self.status = batch[-1].exit_status

    def receive(self) -> list[events.Command]:
        return [events.Control("stop")] if self._caller.poll() else []

    def fileno(self) -> int:
        return self._caller.fileno()


def main(descriptor: str) -> None:
    from blockwatt.costs.devices.catalog import default_device
    from blockwatt.engine.linux.emulator import emulate
    from blockwatt.engine.linux.program import identify

    caller = Connection(int(descriptor))
    guest, link = caller.recv(), _Link(caller)
    with contextlib.suppress(BlockwattError):
        isa = identify(guest)
        features = guest.features or default_device(isa).features_for(isa)
        emulate(replace(guest, features=features), link)
    caller.send(link.status)
    # Taking the guests' memory apart object by object would only cost time.
    os._exit(0)
