"""Times a study of 8 equal cells on two cores against one.

    python benchmarks/study.py [--size N] [--rounds N]

Each study is confined to its cores, and chooses its number of workers by itself. It fails if two
cores are less than 1.5 times as fast, or if the results differ.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from blockwatt.sample_runs import DEMO

TARGET = 1.5
STUDY = 'command = ["{demo}", "sor", "{size}"]\ntries = 8\n'


def timed(folder, cores, size):
    """Wall seconds, and each cell's instructions."""
    command = [sys.executable, "-m", "blockwatt", "study", "eight.toml", "--again", "--quiet"]
    command += ["--format=json", f"--var=demo={DEMO}", f"--var=size={size}"]
    os.sched_setaffinity(0, cores)
    began = time.perf_counter()
    output = subprocess.check_output(command, cwd=folder)
    return time.perf_counter() - began, [row["instructions"] for row in json.loads(output)["rows"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=10, help="of the demo's SOR, in each cell")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        sys.exit("this needs two cores")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "eight.toml").write_text(STUDY)
        rounds = [[timed(folder, cores[:n], args.size) for n in (1, 2)] for _ in range(args.rounds)]
    counts = {count for pair in rounds for _, cells in pair for count in cells}
    if len(counts) != 1:
        sys.exit(f"the cells are not equal: {sorted(counts)}")
    one, two = (statistics.median(pair[n][0] for pair in rounds) for n in (0, 1))
    print(f"8 cells of {counts.pop():,} instructions, median of {args.rounds}")
    print(f"1 core {one:.1f} s, 2 cores {two:.1f} s: {one / two:.2f} times as fast")
    if one / two < TARGET:
        sys.exit(f"the target is {TARGET}")


if __name__ == "__main__":
    main()
