"""CPython's own tests under qemu-user and under Blockwatt: the pass counts and each difference.

qemu-user does not follow `exec`, so on its side `sys.executable` is a small native program that
starts qemu-user on Python again; other programs that tests start there are the host's. Outcomes
are kept in files, and a second call runs only what has none.
"""

import argparse
import contextlib
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import BLOCKWATT, build, debian_root
from support.needs import CACHE
from support.qemu_user import qemu_command

MODULES = ("os", "mmap", "signal", "threading", "select", "fcntl", "time", "subprocess")
SIDES = ("qemu", "blockwatt")
RUNNER = Path(__file__).resolve().parent / "guests/cpython_tests.py"
TARGET = 0.97

WRAPPER = """
#include <unistd.h>
int main(int count, char **given) {
    char *words[count + 20], *start[] = {%s}, **word = words;
    for (unsigned i = 0; i < sizeof start / sizeof *start; i++) *word++ = start[i];
    *word++ = "-0", *word++ = given[0], *word++ = %s;
    for (int i = 1; i <= count; i++) *word++ = given[i];
    return execv(words[0], words);
}
"""


def python_command(side: str, isa: str, run: Path) -> list[str]:
    root = debian_root(isa).resolve()
    python = str(root / "usr/bin/python3.11")
    if side == "blockwatt":
        options = ["--force", "--trace-off", "-o", str(run), "--sysroot", str(root)]
        return [*BLOCKWATT, "record", *options, "--", python]
    start = ", ".join(map(json.dumps, qemu_command(isa, [], sysroot=root)))
    wrapper = build(WRAPPER % (start, json.dumps(python)), platform.machine(), name="python3")
    # On arm qemu-user's `statx` ignores -L, so Python must find its library beside the wrapper.
    if isa == "arm" and not wrapper.with_name("lib").exists():
        wrapper.with_name("lib").symlink_to(root / "usr/lib")
    return [str(wrapper)]


def read(path: Path) -> dict[str, str]:
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.split("\t", 1) for line in lines)


def attempt(side: str, isa: str, module: str, path: Path, patience_s: float) -> None:
    """Until the module ends, or one test has taken `patience_s`."""
    with tempfile.TemporaryDirectory() as folder, open(path.with_suffix(".log"), "a") as log:
        command = python_command(side, isa, Path(folder, "run.duckdb"))
        process = subprocess.Popen(
            [*command, RUNNER, module, path],
            cwd=folder,
            env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        size = -1
        try:
            while process.poll() is None and size != (size := path.stat().st_size):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(patience_s)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def outcomes(side: str, isa: str, module: str, args: argparse.Namespace) -> dict[str, str]:
    path = args.results.resolve() / f"{side}-{isa}-{module}.txt"
    done, known = Path(f"{path}.done"), read(path)
    if side not in args.sides:
        return known
    if args.retry and set(known.values()) != {"passed"}:
        known = {test: outcome for test, outcome in known.items() if outcome == "passed"}
        done.unlink(missing_ok=True)
    path.write_text("".join(f"{test}\t{outcome}\n" for test, outcome in known.items()))
    while not done.exists():
        attempt(side, isa, module, path, args.patience)
        before, known = known, read(path)
        if (known == before and not done.exists()) or any("_FailedTest" in test for test in known):
            sys.exit(f"test_{module} does not start; see {path.with_suffix('.log')}")
    return known


def compare(isa: str, args: argparse.Namespace) -> bool:
    print(f"\n{isa:12}{'tests':>7}{'qemu-user':>11}{'Blockwatt':>11}{'both':>7}")
    totals, differences = [0] * 4, []
    for module in args.modules:
        theirs, ours = (outcomes(side, isa, module, args) for side in SIDES)
        passed = [{t for t, said in side.items() if said == "passed"} for side in (theirs, ours)]
        row = [len(theirs | ours), *map(len, passed), len(passed[0] & passed[1])]
        totals = [total + count for total, count in zip(totals, row, strict=True)]
        print("{:12}{:7}{:11}{:11}{:7}".format(module, *row), flush=True)
        for test in sorted(passed[0] ^ passed[1]) if theirs and ours else ():
            side, said = ("Blockwatt", ours) if test in passed[0] else ("qemu-user", theirs)
            outcome = said.get(test, "not run").removesuffix("\\n").rpartition("\\n")[2]
            differences.append(f"  {side}: {test}: {outcome[:120]}")
    share = totals[3] / max(totals[1], 1)
    print("{:12}{:7}{:11}{:11}{:7}".format("all", *totals))
    print(f"Blockwatt passes {share:.1%} of what qemu-user passes. Passed by one side only:")
    print(*differences, sep="\n")
    return share >= TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--isas", nargs="+", default=["aarch64", "arm"], choices=["aarch64", "arm"])
    add("--modules", nargs="+", default=MODULES, metavar="MODULE")
    add("--sides", nargs="*", default=SIDES, choices=SIDES, help="run only these")
    add("--retry", action="store_true", help="run again what did not pass")
    add("--patience", type=float, default=120, metavar="SECONDS", help="for one test")
    add("--results", type=Path, default=CACHE / "cpython-suite", metavar="FOLDER")
    args = parser.parse_args()
    args.results.mkdir(parents=True, exist_ok=True)
    met = [compare(isa, args) for isa in args.isas]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
