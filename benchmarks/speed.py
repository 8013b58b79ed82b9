"""Times `blockwatt record` and its peers against qemu-user with count.c, and checks the outputs."""

import argparse
import platform
import re
import statistics
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import ways
from measure import first_frame
from support import BLOCKWATT, ISAS
from support.compile import compile_package
from support.qemu_user import split_report
from workloads import LONG, SHORT, long_command

WORKLOADS = [*LONG, *SHORT, "demo"]
#: A Python hook gets this share of a workload, and its time is scaled up by instructions.
PYTHON_HOOK_SHARE = 1 / 30


def medians(repeats, runners):
    """Each one's run of median time. They take turns, so that load hits them alike."""
    runs = {name: [] for name in runners}
    for _ in range(repeats):
        for name, runner in runners.items():
            with tempfile.TemporaryDirectory() as folder:
                runs[name].append(runner(Path(folder)))
    if len({run.stdout for results in runs.values() for run in results}) != 1:
        sys.exit("the outputs differ")
    return {
        name: sorted(results, key=lambda run: run.seconds)[repeats // 2]
        for name, results in runs.items()
    }


def side_by_side(isa, command, chosen, repeats):
    return medians(
        repeats,
        {way: lambda folder, way=way: ways.run(way, isa, command, folder) for way in chosen},
    )


def show(isa, name, instructions, peer, *cells):
    print(f"{isa:<8} {name:<14} {instructions:>14} {peer:>7}", *(f"{c:>24}" for c in cells))


def cell(seconds, ratio, peak_bytes):
    megabytes = f"{peak_bytes / 1e6:4.0f} MB" if peak_bytes else " " * 7
    return f"{seconds:.2f} s {f'{ratio:6.2f}x' if ratio else '':7} {megabytes}"


def python_hook_seconds(isa, name, instructions, args):
    command = long_command(name, isa, args.scale * PYTHON_HOOK_SHARE)
    runs = side_by_side(isa, command, ["qemu", "bare", "python-hook"], 1)
    extra_s = runs["python-hook"].seconds - runs["bare"].seconds
    return extra_s * instructions / split_report(runs["qemu"].stderr)[0]


def compare(isa, name, command, chosen, args):
    """Prints a row, and gives each way's ratio to qemu-user."""
    whole = [way for way in chosen if way != "python-hook"]
    runs = side_by_side(isa, command, ["qemu", *whole], args.repeats)
    instructions, qemu_s = split_report(runs["qemu"].stderr)[0], runs["qemu"].seconds
    results = [
        (runs[way].seconds, runs[way].peak_bytes)
        if way in runs
        else (python_hook_seconds(isa, name, instructions, args), 0)
        for way in chosen
    ]
    cells = (cell(seconds, seconds / qemu_s, peak) for seconds, peak in results)
    show(isa, name, f"{instructions:,}", f"{qemu_s:.2f}", *cells)
    return [seconds / qemu_s for seconds, _ in results]


def alone(isa, name, command, output, chosen, repeats):
    runs = side_by_side(isa, command, chosen, repeats).values()
    if any(run.stdout != output for run in runs):
        sys.exit(f"{name} did not print {output!r}")
    show(isa, name, "", "", *(cell(run.seconds, None, run.peak_bytes) for run in runs))


def measure_isa(isa, args):
    chosen = [way for way in args.way if isa == platform.machine() or way not in ways.CALLGRINDS]
    show("\nISA     ", "workload", "instructions", "qemu s", *chosen)
    ratios = [
        compare(isa, name, long_command(name, isa, args.scale), chosen, args)
        for name in LONG
        if name in args.workload
    ]
    if len(ratios) > 1:
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        show(isa, "geometric mean", f"of {len(ratios)}", "", *(f"{m:.2f}x{'':8}" for m in means))
    chosen = [way for way in chosen if way in ways.RECORDINGS]
    for name, (isas, command, output) in SHORT.items():
        if name in args.workload and isa in isas:
            if output:
                alone(isa, name, command(isa), output, chosen, args.repeats)
            else:
                compare(isa, name, command(isa), chosen, args)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isa", nargs="+", choices=ISAS, default=ISAS)
    parser.add_argument("--workload", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument(
        "--way", nargs="+", choices=ways.WAYS, default=["counting", "calls", "default"]
    )
    parser.add_argument("--scale", type=float, default=1, help="of the long workloads' sizes")
    parser.add_argument("--repeats", type=int, default=1, help="runs to take the median of")
    args = parser.parse_args()
    if args.repeats < 1 or not args.scale > 0:
        parser.error("--repeats and --scale must be above 0")

    sys.stdout.reconfigure(line_buffering=True)
    compile_package()
    cpus = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(cpus)} x {cpus[0]}" if cpus else platform.machine()
    print(f"{machine}; Python {platform.python_version()}; scale {args.scale:g}")
    for isa in args.isa:
        measure_isa(isa, args)
    if "demo" in args.workload:
        runner = {"demo": lambda folder: first_frame(BLOCKWATT, folder, watch_s=10)}
        demo = medians(args.repeats, runner)["demo"]
        show("arm", "demo's frame", "", "", cell(demo.seconds, None, demo.peak_bytes))


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as missing:
        sys.exit(missing.msg)
