"""How far sampling the caches moves total cycles, on every bundled device of an ISA."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import ways
from support import ISAS, blockwatt_json
from workloads import LONG, long_command

import blockwatt


def totals(way, isa, command, devices, folder):
    """The guest's output and block counts, and the cycles on each device."""
    (folder / "run.duckdb").unlink(missing_ok=True)
    (folder / "file.db").unlink(missing_ok=True)
    output = ways.run(way, isa, command, folder).stdout
    with blockwatt.open(folder / "run.duckdb") as run:
        counts = run.sql("SELECT pc, count FROM blocks ORDER BY block_id")
        return (output, counts), [run.report(device=name).totals["cycles"] for name in devices]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isa", nargs="+", choices=ISAS, default=ISAS)
    parser.add_argument("--workload", nargs="+", choices=LONG, default=LONG)
    parser.add_argument("--device", nargs="+", help="only these")
    parser.add_argument("--scale", type=float, default=1)
    args = parser.parse_args()
    listed = blockwatt_json("devices")["rows"]
    for isa in args.isa:
        devices = [row["name"] for row in listed if isa in row["isas"]]
        devices = [name for name in devices if name in (args.device or devices)]
        print(f"{isa:<8}", *(f"{name:>15}" for name in devices))
        for name in args.workload:
            command = long_command(name, isa, args.scale)
            with tempfile.TemporaryDirectory() as folder:
                exact, sampled = (
                    totals(way, isa, command, devices, Path(folder)) for way in ("exact", "default")
                )
            if exact[0] != sampled[0]:
                sys.exit(f"{name} ran differently in the two modes")
            changes = (ours / true - 1 for ours, true in zip(sampled[1], exact[1], strict=True))
            print(f"{name:<8}", *(f"{change:>+15.2%}" for change in changes), flush=True)


if __name__ == "__main__":
    main()
