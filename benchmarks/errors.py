"""Whether the stated errors of a default recording's parts cover the changes from an exact one."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import ISAS
from workloads import AWK, busybox, debian, text

import blockwatt
from blockwatt.base.events import EVENTS

#: Each request compiles a module, after other work of the same interpreter.
COMPILING = """
source = open(__import__('bisect').__file__).read()
for turn in range(10):
    sorted(str(n * 7919 % 10007) for n in range(3000 * (1 + turn % 3)))
    compile(source, 'bisect.py', 'exec')
    __import__('posix').getppid()
"""
REQUEST = "Py_CompileStringObject"
#: An error says little of so few events.
FEWEST = 100


def script(isa):
    """Short processes between long ones."""
    long, short = text(6000), text(100)
    steps = ["gzip -c {0}", "wc {1}", "sort {0}", "md5sum {1}", "awk '{2}' {0}", "sort {1}"]
    lines = (f"/bin/busybox {step.format(long, short, AWK)} >/dev/null" for step in steps * 2)
    return busybox(isa, "sh", "-c", "; ".join(lines))


def compiling(isa):
    return debian(isa, "python3", "-S", "-c", COMPILING)


def totals(run, **selection):
    return run.report(**selection).totals


def processes(run):
    return {row["pid"]: totals(run, pid=row["pid"]) for row in run.report().rows}


def images(run):
    with blockwatt.open(run.path, native=True) as native:
        names = [row["name"] for row in native.report("image").rows if row["instructions"]]
    return {name: totals(run, only_image=name) for name in names}


def spans(run):
    return dict(enumerate(run.report("instance").rows))


def windows(run):
    return {row["window"]: totals(run, window=row["window"]) for row in run.report("window").rows}


#: The command, the options of both recordings, and the parts to compare.
CASES = {
    "script": (script, {}, [processes]),
    "spans": (compiling, {"spans": REQUEST}, [spans, images]),
    "windows": (compiling, {"trace_from": REQUEST, "trace_until": "getppid"}, [windows]),
}


def changes(ours, exact):
    """Of each part: the name of each figure, its change, and its stated error."""
    for key, row in ours.items():
        if exact[key]["cycles"]:
            yield "cycles", 1 - exact[key]["cycles"] / row["cycles"], row["sampling_error"]
        for name in (event.name for event in EVENTS):
            if min(row.get(name) or 0, exact[key].get(name) or 0) >= FEWEST:
                yield "events", 1 - exact[key][name] / row[name], row[f"{name}_error"]


def describe(found):
    for figure in ("cycles", "events"):
        if some := [(abs(change), error) for name, change, error in found if name == figure]:
            within = (sum(c <= n * e + 1e-9 for c, e in some) for n in (1, 2))
            change, error = max(some)
            yield (
                f"{figure}: of {len(some)}, {' and '.join(map(str, within))} are within "
                f"one and two errors; the worst is {change:.1%}, stated as {error:.1%}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isa", nargs="+", choices=ISAS, default=ISAS)
    parser.add_argument("--case", nargs="+", choices=CASES, default=CASES)
    args = parser.parse_args()
    for isa in args.isa:
        for name in args.case:
            command_for, options, kinds = CASES[name]
            command = command_for(isa)
            argv, options = list(map(str, command.argv)), options | {"sysroot": command.sysroot}
            with (
                tempfile.TemporaryDirectory() as folder,
                blockwatt.record(argv, Path(folder, "ours"), **options) as ours,
                blockwatt.record(argv, Path(folder, "exact"), cache="exact", **options) as exact,
            ):
                for parts in kinds:
                    for line in describe(list(changes(parts(ours), parts(exact)))):
                        print(f"{isa} {parts.__name__}, {line}", flush=True)


if __name__ == "__main__":
    main()
