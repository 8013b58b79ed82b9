"""What recording on several cores costs.

    python benchmarks/parallel.py waits [--waits 1e7]
    python benchmarks/parallel.py cores [--steps 1e8] [--times 3]

`waits` exits with 1 if the file, or the memory beside libraries, reaches 200 MB.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from measure import whole_process
from support import BLOCKWATT, build
from workloads import GUESTS

from blockwatt.analysis.session.session import Session
from blockwatt.engine.store.read.stretches import locks, stretches
from blockwatt.engine.store.saved import SavedRun

MOST_BYTES = 200e6


def record(folder, cpus, *arguments):
    guest = build(GUESTS / "waiting.c", "aarch64", ["-O2", "-static", "-pthread"])
    options = ["-q", "--force", "-o", folder / "run.duckdb", "--cpus", cpus]
    command = [*BLOCKWATT, "record", *options, "--", guest, *arguments]
    return whole_process(list(map(str, command)), folder)


def waits(args, folder):
    """A token goes round four threads on four cores."""
    measured, path = record(folder, 4, "chain", 4, int(args.waits)), folder / "run.duckdb"
    with contextlib.closing(SavedRun(path, path.name)) as run:
        counted, kept = sum(lock.waits for lock in run.read(locks())), run.read(stretches())
    began = time.process_time()
    with Session(path) as session:
        session.overview()
    size = path.stat().st_size
    print(
        f"{counted:,} waits in {measured.seconds:.0f} s. At most {measured.peak_bytes / 1e6:.0f} "
        f"MB resident, and {measured.peak_own_bytes / 1e6:.0f} MB without the pages of libraries. "
        f"A file of {size / 1e6:.0f} MB with {len(kept.tid):,} stretches, which opens and is "
        f"priced in {time.process_time() - began:.2f} s"
    )
    return counted >= args.waits and max(size, measured.peak_own_bytes) < MOST_BYTES


def cores(args, folder):
    """The least CPU time of a default recording, over that of one thread on one core."""

    def cpu_seconds(shape, threads, cpus):
        times = []
        for _ in range(args.times):
            before = sum(os.times()[2:4])
            record(folder, cpus, shape, threads, int(args.steps))
            times.append(sum(os.times()[2:4]) - before)
        return min(times)

    for shape in ("apart", "queue"):
        alone = cpu_seconds(shape, 1, 1)
        ratios = (
            f"{threads} on {cpus}: {cpu_seconds(shape, threads, cpus) / alone:.2f}"
            for threads, cpus in ((1, 4), (4, 1), (4, 4), (8, 8))
        )
        print(f"{shape}: {alone:.1f} s alone; threads on cores", *ratios, sep="  ", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = parser.add_subparsers(required=True)
    for part, options in {waits: {"--waits": 1e7}, cores: {"--steps": 1e8, "--times": 3}}.items():
        own = parts.add_parser(part.__name__)
        own.set_defaults(part=part)
        for flag, default in options.items():
            own.add_argument(flag, type=type(default), default=default)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return int(not args.part(args, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
