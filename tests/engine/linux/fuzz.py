"""Property tests, in a process without threads so that each example can have a fork of it.

Usage: fuzz.py calls|elf ISA PROGRAM FOLDER EXAMPLES [SEED]

It prints how each run ended, and how many different system calls it made.

Every path that a guest can name leads into a new folder below FOLDER. Guests have a console in
place of the real streams, no sockets of the host, and can name no process of the host.
"""

import os
import random
import resource
import struct
import sys
import tempfile
import time
import traceback
from pathlib import Path

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from blockwatt.base.errors import BlockwattError
from blockwatt.engine import protocol
from blockwatt.engine.commands import Control
from blockwatt.engine.linux.abi import abi_for
from blockwatt.engine.linux.emulator import emulate
from blockwatt.engine.linux.files.paths import Layout
from blockwatt.engine.linux.syscalls.common.registry import HANDLERS
from blockwatt.engine.options import GuestOptions

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "support"))

from alone import Collector, with_features


class Impatient(Collector):
    """A guest may well loop for ever."""

    def receive(self):
        return [Control("stop")] if time.process_time() > 2 else []


def run_confined(jail):
    Layout.locate = lambda self, path: f"{jail}{path}"
    os.chdir("/")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24, 1 << 24))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    link = Impatient()
    limits = {"memory_limit_bytes": 64 << 20, "task_limit": 64, "time_slice": 100_000}
    try:
        emulate(with_features(GuestOptions(("/program",), console=True, **limits)), link)
    except BlockwattError as refusal:
        assert not link.events, f"refused after it began: {refusal}"
    else:
        assert isinstance(link.events[-1], protocol.Finished)
        totals = (event.totals for event in link.events if isinstance(event, protocol.Syscalls))
        print(
            link.events[-1].reason, len({row.name for rows in totals for row in rows}), flush=True
        )


def survives(folder, files):
    """The emulator finishes the run or refuses the program, and never fails itself."""
    with tempfile.TemporaryDirectory(dir=folder) as jail:
        for name, data in files.items():
            Path(jail, name).write_bytes(data)
        if not (child := os.fork()):
            try:
                run_confined(jail)
                os._exit(0)
            finally:
                traceback.print_exc(limit=-4)
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0


def calls(isa, program):
    abi = abi_for(isa)
    names = abi.call_names.items()
    known = [n for n, name in names if abi.call_variants.get(name, name) in HANDLERS]

    def table(number):
        chance = random.Random(number)
        rows = (struct.pack("<I8s", chance.choice(known), chance.randbytes(8)) for _ in range(2500))
        return {"program": program, "calls": b"".join(rows)}

    return st.integers(0, 2**32).map(table)


def elf(isa, program):
    def spoiled(changes, length):
        data = bytearray(program)
        for offset, new in changes:
            data[offset : offset + len(new)] = new
        return {"program": data[:length]}

    edges = [bytes(4), b"\xff" * 4, b"\xff" * 8, b"\0\xf0\xff\xff", b"\0\0\0\x80", b"\3", b"\1"]
    field = st.integers(4, 75).map(lambda index: 4 * index)
    change = st.tuples(
        field | st.integers(4, 300), st.sampled_from(edges) | st.binary(min_size=1, max_size=4)
    )
    length = st.sampled_from([None] * 8 + [60, 200, len(program) // 2])
    return st.builds(spoiled, st.lists(change, min_size=1, max_size=4), length)


def main(subject, isa, program, folder, examples, number=0):
    @seed(int(number))
    @settings(
        max_examples=int(examples),
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=["generate"],
    )
    @given(st.data())
    def check(data):
        survives(folder, data.draw(strategy))

    strategy = {"calls": calls, "elf": elf}[subject](isa, Path(program).read_bytes())
    check()


if __name__ == "__main__":
    main(*sys.argv[1:])
