"""Runs the emulator without a recorder, in a fresh process, and gives back its events."""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from struct import iter_unpack

from blockwatt.base.errors import BlockwattError
from blockwatt.engine import protocol
from blockwatt.engine.options import GuestOptions


@dataclass(frozen=True)
class Emulated:
    stdout: bytes
    stderr: bytes
    events: list
    #: The emulator's peak resident memory.
    peak_bytes: int

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def failure(self):
        """Blockwatt's own message, if it refused the program."""
        return next((event.message for event in self.of(protocol.Failed)), None)

    @property
    def status(self):
        return next((event.exit_status for event in self.of(protocol.Finished)), None)

    @property
    def ending(self):
        return next((event.reason for event in self.of(protocol.Finished)), None)

    @property
    def notes(self):
        return [note.text for note in self.of(protocol.Note)]

    @property
    def processes(self):
        return {process.pid: process for process in self.of(protocol.Process)}

    @property
    def blocks(self):
        return [block for event in self.of(protocol.Blocks) for block in event.blocks]

    @property
    def counts(self):
        """Executions by thread and block id."""
        totals = Counter()
        for event in self.of(protocol.Counts):
            for tid, block_id, count in iter_unpack("<IIq", event.rows):
                totals[tid, block_id] += count
        return totals

    def explain(self):
        return "\n".join([self.stderr.decode(errors="replace"), *self.notes, self.failure or ""])


def emulate(argv, *, cwd=None, stdin=b"", sysroot=None, **options):
    """`options` are those of GuestOptions. Without `features`, those of its default device."""
    options = {"calls": False, "cache": "off", **options}
    guest = GuestOptions(tuple(map(str, argv)), sysroot and str(sysroot), **options)
    with tempfile.NamedTemporaryFile() as exchange:
        pickle.dump(guest, exchange)
        exchange.flush()
        command = [sys.executable, "-P", __file__, exchange.name]
        result = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, check=False)
        assert result.returncode == 0, result.stderr.decode(errors="replace")
        exchange.seek(0)
        return Emulated(result.stdout, result.stderr, *pickle.load(exchange))


class Collector:
    """A `Link` that keeps every event, and has no commands."""

    def __init__(self):
        self.events = []
        self._silent, self._other_end = os.pipe()

    def send(self, batch):
        self.events += batch

    def receive(self):
        return []

    def fileno(self):
        return self._silent


def with_features(guest):
    from blockwatt.costs.devices.catalog import default_device
    from blockwatt.engine.linux.program import identify
    from blockwatt.engine.live.guest_cores import on_device
    from blockwatt.engine.options import Core

    isa = identify(guest)
    usual = on_device(guest, default_device(isa), isa)
    # A test that describes its cores keeps them.
    is_plain = set(guest.cores) == {Core(range(guest.cpus))}
    cores = usual.cores if is_plain else guest.cores
    return replace(guest, features=guest.features or usual.features, cores=cores)


def _peak_bytes():
    # getrusage's peak would include that of the process that started this one.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def _main(path):
    from blockwatt.engine.linux import emulator

    link = Collector()
    with open(path, "r+b") as exchange:
        try:
            emulator.emulate(with_features(pickle.load(exchange)), link)
        except BlockwattError as error:
            link.send([protocol.Failed(str(error))])
        exchange.seek(0)
        pickle.dump((link.events, _peak_bytes()), exchange)
    os._exit(0)


if __name__ == "__main__":
    _main(sys.argv[1])
