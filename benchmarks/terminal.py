"""Measures the TUI on a real terminal of 80x24: what it sends, its CPU, and how soon keys answer.

    python benchmarks/terminal.py live                 the demo, running and paused
    python benchmarks/terminal.py attached [--size N]  `demo N` recorded with and without a viewer
    python benchmarks/terminal.py keys [--blocks N]    a generated run of a million blocks
    python benchmarks/terminal.py keys --run RUN       that run, generated first if it is not there

Exits with 1 if a figure is over its limit.
"""

import argparse
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from measure import Family, whole_process
from reprice import OPERATIONS

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.runs import count_rows, write_run

from blockwatt.costs.models.registry import DEFAULT_MODEL
from blockwatt.engine import protocol as ev
from blockwatt.sample_runs import DEMO

BLOCKWATT = [sys.executable, "-m", "blockwatt"]
LIVE_PANES = {"Processes": "1", "Blocks": "2", "Functions": "3", "Flame graph": "3", "Power": "4"}
#: What is timed, and the keys that do it. Each leaves the app as the next expects it.
KEYS = {
    "open Blocks": ["2"],
    "move": ["j"] * 5,
    "page": ["\x1b[6~"] * 5,
    "into a block, and back": ["\r", "\x1b"] * 3,
    "sort": ["s"] * 7,
    "open Functions": ["3"],
    "move in Functions": ["j"] * 5,
    "other panes": list("45789141"),
}
#: A screen that stays as it is for so long has the whole answer.
QUIET_S = 1.5


class Terminal:
    def __init__(self, family, folder, *arguments):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        self._started = time.perf_counter()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = family.env | {"TMPDIR": str(folder), "LC_ALL": "C.UTF-8"}
        self.process = subprocess.Popen([*BLOCKWATT, *arguments], cwd=folder, env=env, **streams)
        os.close(theirs)

    def read(self, seconds):
        ready = select.select([self._ours], [], [], max(0, seconds))[0]
        return os.read(self._ours, 1 << 16) if ready else b""

    def seconds_until(self, text):
        seen = b""
        while text not in seen:
            seen = seen[-100:] + (self.read(120) or sys.exit(f"the TUI never showed {text}"))
        return time.perf_counter() - self._started

    def cpu_s(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def watch(self, seconds):
        """Bytes a second, and the share of a core."""
        end, cpu_s, sent = time.perf_counter() + seconds, self.cpu_s(), 0
        while time.perf_counter() < end:
            sent += len(self.read(end - time.perf_counter()))
        return sent / seconds, (self.cpu_s() - cpu_s) / seconds

    def send(self, key):
        os.write(self._ours, key.encode())

    def answer(self, key):
        """Seconds until the screen first changes, until it last does, and of CPU."""
        cpu_s = self.cpu_s()
        self.send(key)
        sent, times = time.perf_counter(), []
        while self.read(QUIET_S if times else 10):
            times.append(time.perf_counter() - sent)
        return times[0], times[-1], self.cpu_s() - cpu_s


def show(label, value, unit, limit=None):
    """Whether it is within its limit."""
    verdict = "" if limit is None else f"limit {limit:g}" + "  MISSED" * (value > limit)
    print(f"{label:<46}{value:9.2f} {unit:<6}{verdict}", flush=True)
    return limit is None or value <= limit


def live(folder, seconds):
    with Family() as family:
        terminal = Terminal(family, folder)
        yield show("the demo's first frame", terminal.seconds_until(b"tracing on"), "s", 1.5)
        # Its refreshes start fast, and have slowed to the usual pace by then.
        terminal.watch(3)
        for pane, key in LIVE_PANES.items():
            terminal.send(key)
            terminal.watch(1.5)
            sent, core = terminal.watch(seconds)
            yield show(f"{pane}: sent", sent / 1000, "kB/s", 15)
            yield show(f"{pane}: share of a core", 100 * core, "%", 15)
        terminal.send(" ")
        terminal.seconds_until(b"paused")
        terminal.watch(4)
        sent, core = terminal.watch(seconds)
        yield show("paused: sent", sent, "B/s", 0)
        yield show("paused: share of a core", 100 * core, "%")


def attached(folder, size, repeats):
    run = Path(folder, "demo.duckdb")
    command = [*BLOCKWATT, "record", "-o", run, "--", DEMO, str(size)]
    viewer = ([*BLOCKWATT, "open", run], Path(f"{run}.live"))

    def seconds(**options):
        run.unlink(missing_ok=True)
        return whole_process(command, Path(folder), **options).seconds

    ratios = [seconds(viewer=viewer) / seconds() for _ in range(repeats)]
    yield show("time with a viewer at 120x40, against none", statistics.median(ratios), "x", 1.15)


def generate(path, blocks):
    """Blocks of three random instructions, twenty to a function, in four processes."""
    choose = random.Random(0)

    def block(n):
        words = [choose.randrange(15) << 28 | choose.choice(OPERATIONS) for _ in range(2)]
        return ev.Block(n, 0, 12 * n, 12 * n, "a32", 3, struct.pack("<3I", *words, 0xEAFFFFFF), 0)

    def events():
        yield ev.Image(0, "jit", None)
        yield ev.JitSymbols(0, [(12 * n, 240, f"function{n}") for n in range(0, blocks, 20)])
        for pid in range(100, 104):
            yield ev.Process(pid, 1, ("guest",), "exited", 0)
            yield ev.Thread(pid, pid, "guest")
        for epoch, start in enumerate(range(0, blocks, 10_000)):
            ids = range(start, min(blocks, start + 10_000))
            rows = [(100 + n % 4, n, int(choose.paretovariate(0.8)) % 10**9) for n in ids]
            yield ev.Blocks(list(map(block, ids)))
            yield ev.Counts(epoch, 1, sum(3 * row[2] for row in rows), 0, count_rows(*rows))

    write_run(path, events(), model=DEFAULT_MODEL)


def keys(folder, run):
    with Family() as family:
        terminal = Terminal(family, folder, "open", run)
        yield show("open, until the first rows", terminal.seconds_until(b"guest"), "s", 2)
        while terminal.read(QUIET_S):
            pass
        for label, strokes in KEYS.items():
            first, last, cpu = zip(*map(terminal.answer, strokes), strict=True)
            yield show(f"{label}: first change", 1000 * statistics.median(first), "ms", 100)
            yield show(f"{label}: last change", 1000 * statistics.median(last), "ms")
            yield show(f"{label}: CPU", 1000 * statistics.mean(cpu), "ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=("live", "attached", "keys"))
    parser.add_argument("--seconds", type=float, default=6, help="for each live figure")
    parser.add_argument("--size", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--blocks", type=int, default=10**6)
    parser.add_argument("--run", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = args.run.resolve() if args.run else Path(folder, "large.duckdb")
        if args.what == "keys" and not run.exists():
            generate(run, args.blocks)
        measures = {
            "live": live(folder, args.seconds),
            "attached": attached(folder, args.size, args.repeats),
            "keys": keys(folder, run),
        }
        results = list(measures[args.what])
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
