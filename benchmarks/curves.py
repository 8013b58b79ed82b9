"""How far the misses that are read from a curve lie from those of the cache itself."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.alone import emulate
from support.simulated import L2, L3, counted
from workloads import LONG, long_command

from blockwatt.costs.devices.catalog import load_device


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="raspberry-pi-5", help="one that runs AArch64")
    parser.add_argument("--workload", nargs="+", choices=LONG, default=LONG)
    parser.add_argument("--scale", type=float, default=0.05)
    args = parser.parse_args()
    own = load_device(args.device).geometry
    levels = [level for level in (L2, L3) if level in own]
    # No unit has so many ways, and a curve stands for any number.
    other = {level: own[level] | {"ways": 64} for level in levels}
    for name in args.workload:
        command = long_command(name, "aarch64", args.scale)
        with tempfile.TemporaryDirectory() as folder:
            run = emulate(
                command.argv, cwd=folder, sysroot=command.sysroot, cache="exact", geometries=(own,)
            )
        true, read = counted(run, own), counted(run, other)
        pairs = ((level, true[level]["count"], read[level]["count"]) for level in levels)
        shown = (f"{level} {exact:>9,.0f} {ours / exact - 1:+6.1%}" for level, exact, ours in pairs)
        print(f"{name:<8}", *shown, sep="  ", flush=True)


if __name__ == "__main__":
    main()
