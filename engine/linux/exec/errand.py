"""Runs a guest for the files that it makes: in a process of its own, unseen and uncounted."""

import subprocess
from dataclasses import replace
from multiprocessing.connection import Pipe
from typing import IO

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.spawn import python_command


def run_errand(guest: GuestOptions, stdin: IO[bytes] | None = None) -> int | None:
    """The guest's exit status, or None if it cannot be started. It ends if the caller does."""
    ours, theirs = Pipe()
    with ours:
        with theirs:
            process = subprocess.Popen(
                python_command("blockwatt.engine.linux.errand_main", theirs.fileno()),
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
