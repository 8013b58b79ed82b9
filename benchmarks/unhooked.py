"""Runs a guest on Blockwatt's Linux with no recorder, and no block hook or one in Python.

unhooked.py bare|python-hook SYSROOT PROGRAM [ARG ...]
"""

import sys
from collections import Counter
from pathlib import Path

import unicorn

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

from alone import Collector, with_features

from blockwatt.engine.cpu import _probe
from blockwatt.engine.linux.emulator import Emulator
from blockwatt.engine.options import GuestOptions


def main(way, sysroot, *argv):
    options = GuestOptions(argv, sysroot or None, {"PYTHONHASHSEED": "0"}, calls=False, cache="off")
    emulator = Emulator(with_features(options), Collector())
    _probe.unhook()
    counts = Counter()

    def count(engine, address, size, data):
        counts[address] += 1

    if way == "python-hook":
        emulator.kernel.machine.unicorn.hook_add(unicorn.UC_HOOK_BLOCK, count)
    emulator.run()
    sys.exit(emulator.kernel.exit_status)


if __name__ == "__main__":
    main(*sys.argv[1:])
