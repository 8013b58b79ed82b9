"""Times `blockwatt record` beside qemu-user with count.c, whole process, and checks the outputs."""

import argparse
import platform
import re
import statistics
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from measure import first_frame, whole_process
from support import BLOCKWATT, ISAS
from support.compile import compile_package
from support.qemu_user import qemu_command, split_report
from workloads import LONG, SHORT

EXTRAS = ["tui", "demo"]
WORKLOADS = [*LONG, *SHORT, *EXTRAS]
#: Python would otherwise hash, and so work, differently on each run under qemu-user.
GUEST_ENV = {"PYTHONHASHSEED": "0"}
ROW = "{:<8} {:<14} {:>14} {:>8} {:>12} {:>7} {:>8}"


def under_qemu(isa, command, folder):
    argv = qemu_command(isa, command.argv, sysroot=command.sysroot, plugin_options=[])
    return whole_process(argv, folder, env=GUEST_ENV)


def under_blockwatt(command, folder, *, watched=False):
    run = folder / "run.duckdb"
    argv = [*BLOCKWATT, "record", "-o", run, *(f"--env={k}={v}" for k, v in GUEST_ENV.items())]
    argv += ["--sysroot", command.sysroot] if command.sysroot else []
    viewer = ([*BLOCKWATT, "open", run], run) if watched else None
    return whole_process([*map(str, argv), "--", *map(str, command.argv)], folder, viewer=viewer)


def medians(repeats, *ways):
    """Each way's run of median time. The ways take turns, so that load hits them alike."""
    runs = [[] for _ in ways]
    for _ in range(repeats):
        for way, results in zip(ways, runs, strict=True):
            with tempfile.TemporaryDirectory() as folder:
                results.append(way(Path(folder)))
    if len({run.stdout for results in runs for run in results}) != 1:
        sys.exit("the outputs differ")
    return [sorted(results, key=lambda run: run.seconds)[repeats // 2] for results in runs]


def show(isa, name, ours, *, instructions="", qemu_s="", ratio=""):
    seconds, megabytes = f"{ours.seconds:.2f}", f"{ours.peak_bytes / 1e6:.0f}"
    print(ROW.format(isa, name, instructions, qemu_s, seconds, ratio, megabytes), flush=True)


def compare(isa, name, command, repeats):
    theirs, ours = medians(
        repeats,
        lambda folder: under_qemu(isa, command, folder),
        lambda folder: under_blockwatt(command, folder),
    )
    ratio = ours.seconds / theirs.seconds
    count, qemu_s = f"{split_report(theirs.stderr)[0]:,}", f"{theirs.seconds:.2f}"
    show(isa, name, ours, instructions=count, qemu_s=qemu_s, ratio=f"{ratio:.2f}x")
    return ratio


def alone(isa, name, command, output, repeats):
    (ours,) = medians(repeats, lambda folder: under_blockwatt(command, folder))
    if ours.stdout != output:
        sys.exit(f"{name} printed {ours.stdout!r}")
    show(isa, name, ours)


def with_tui(isa, command, repeats):
    plain, watched = medians(
        repeats,
        lambda folder: under_blockwatt(command, folder),
        lambda folder: under_blockwatt(command, folder, watched=True),
    )
    show(isa, "gzip with TUI", watched, ratio=f"{watched.seconds / plain.seconds - 1:+.0%}")


def long_command(name, isa, scale):
    size, command = LONG[name]
    return command(isa, max(1, round(size * scale)))


def measure_isa(isa, args):
    ratios = [
        compare(isa, name, long_command(name, isa, args.scale), args.repeats)
        for name in LONG
        if name in args.workload
    ]
    if len(ratios) > 1:
        mean = f"{statistics.geometric_mean(ratios):.2f}x"
        print(ROW.format(isa, "geometric mean", f"of {len(ratios)}", "", "", mean, ""))
    for name, (isas, command, output) in SHORT.items():
        if name in args.workload and isa in isas:
            if output:
                alone(isa, name, command(isa), output, args.repeats)
            else:
                compare(isa, name, command(isa), args.repeats)
    if "tui" in args.workload:
        with_tui(isa, long_command("gzip", isa, args.scale), args.repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isa", nargs="+", choices=ISAS, default=ISAS)
    parser.add_argument("--workload", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--scale", type=float, default=1, help="of the long workloads' sizes")
    parser.add_argument("--repeats", type=int, default=1, help="runs to take the median of")
    args = parser.parse_args()
    if args.repeats < 1 or not args.scale > 0:
        parser.error("--repeats and --scale must be above 0")

    compile_package()
    cpus = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(cpus)} x {cpus[0]}" if cpus else platform.machine()
    print(f"{machine}; Python {platform.python_version()}; scale {args.scale:g}\n")
    print(
        ROW.format("ISA", "workload", "instructions", "qemu s", "blockwatt s", "ratio", "peak MB")
    )
    for isa in args.isa:
        measure_isa(isa, args)
    if "demo" in args.workload:
        (demo,) = medians(args.repeats, lambda folder: first_frame(BLOCKWATT, folder, watch_s=10))
        show("arm", "demo's frame", demo)


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as missing:
        sys.exit(missing.msg)
