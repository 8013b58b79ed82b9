"""What a run survives: kills, lost connections, great length and a million blocks.

    python benchmarks/endurance.py kills [--times 50] [--seed 0]
    python benchmarks/endurance.py hang-ups [--times 20] [--seed 0]     needs ssh and sshd
    python benchmarks/endurance.py long [--instructions 1e11]
    python benchmarks/endurance.py blocks [--blocks 1000000]

Each exits with 1 if it misses its bound.
"""

import argparse
import bisect
import contextlib
import os
import random
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from measure import Family, Terminal, whole_process
from reprice import write_guest
from ssh_server import SshServer
from support import BLOCKWATT, build
from workloads import GUESTS, debian

from blockwatt.analysis.reports.mix import categories
from blockwatt.analysis.session.session import Session
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live.registry import PLACE_VARIABLE, live_runs

MOST_LOST_S = 2.0
MOST_FILE_BYTES = 200e6
MOST_MEMORY_RATIO = 1.2
MOST_OPENING_S = 2.0

#: Prints a dot after each call of `step`, for ever.
STEPPER = """
#include <unistd.h>
__attribute__((noinline)) void step(void) { for (volatile int i = 0; i < 200000; i++); }
int main(void) { for (;;) { step(); if (write(1, ".", 1) != 1) return 1; } }
"""
OPENING = """
import sys
from blockwatt.engine.spawn import tune_own_process
tune_own_process()
from blockwatt.analysis.reports.blocks import BLOCKS
from blockwatt.analysis.session.session import Session
session = Session(sys.argv[1])
session.overview()
print(session.answer(BLOCKS, limit=200).matched)
"""


class MissedError(Exception):
    pass


def require(condition, what):
    if not condition:
        raise MissedError(what)


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        require(time.monotonic() < deadline, what)
        time.sleep(0.05)
    return result


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def emulator_of(recorder_pid):
    return int(Path(f"/proc/{recorder_pid}/task/{recorder_pid}/children").read_text())


def recording(path):
    """What `blockwatt ps` has of a run, once it has begun."""
    return next((r for r in live_runs() if r.run == str(path) and r.instructions), None)


def steps_in(session):
    """How many steps the counts hold, and how many the call graph does."""
    query = "SELECT arg_min(count, pc) FROM blocks WHERE symbol = 'step'"
    calls = [row["calls"] for row in session.report("function").rows if row["name"] == "step"]
    return session.sql(query).rows[0][0] or 0, sum(filter(None, calls))


def trials(names, times, trial):
    """Take the names in turn. A trial gives the seconds that were lost."""
    lost, missed = {name: [] for name in names}, 0
    for number in range(times):
        name = names[number % len(names)]
        try:
            lost[name].append(trial(name, number))
        except (MissedError, BlockwattError) as error:
            missed += 1
            print(f"  trial {number} ({name}) missed: {error}", flush=True)
    for name, seconds in lost.items():
        if seconds:
            figures = f"{statistics.median(seconds):.2f} s median, {max(seconds):.2f} s worst"
            print(f"  {name:<18}{len(seconds):3} passed; lost {figures}")
    print(f"{times - missed} of {times} passed")
    return not missed


def kills(args, folder):
    guest, chance = build(STEPPER, "aarch64"), random.Random(args.seed)
    victims = ("recorder", "emulator", "emulator's crash", "both", "viewer")

    def trial(victim, number):
        path = folder / f"{number}.duckdb"
        with Family() as family:
            return kill_once(victim, path, guest, chance.uniform(0, 4), family.env)

    return trials(victims, args.times, trial)


def kill_once(victim, path, guest, delay_s, env):
    """The guest's dots, timed as they arrive here, say what it had done and when."""
    command = [*BLOCKWATT, "record", "-q", "-o", path, "--", guest]
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, **streams)
    dots = []

    def listen():
        while data := process.stdout.read1():
            dots.extend([time.monotonic()] * len(data))

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    wait_for(lambda: recording(path), "the run never began")
    emulator = emulator_of(process.pid)
    with Session(path) as session:
        session.set_category("load", "7")
    viewer = Terminal([*BLOCKWATT, "open", path], path.parent, env) if victim == "viewer" else None
    end = time.monotonic() + delay_s
    while time.monotonic() < end:
        viewer.read() if viewer else time.sleep(0.005)

    killed_at = time.monotonic()
    if viewer:
        viewer.close()
        wait_for(lambda: dots[-1] > killed_at + 0.5, "the guest stopped with its viewer")
        process.terminate()
    if victim in ("emulator", "both", "emulator's crash"):
        os.kill(emulator, signal.SIGSEGV if victim == "emulator's crash" else signal.SIGKILL)
    if victim in ("recorder", "both"):
        process.kill()
    process.wait()
    wait_for(lambda: is_gone(emulator), "the emulator was left behind", 5)
    listener.join()

    require(not recording(path), "ps still lists the run")
    with Session(path) as session:
        state, notes = session.status().state, " ".join(session.overview().notes)
        require(state == ("stopped" if viewer else "cut short"), f"the run is {state}")
        require(viewer or "cut short" in notes, "no note says that it was cut short")
        (load,) = (row for row in categories(session.question()).rows if row.name == "load")
        require(load.cycles_each == 7, "the edit was lost")
        kept = min(steps_in(session))
    done = bisect.bisect(dots, killed_at)
    require(kept <= len(dots) + 1, f"the run has {kept} steps of {len(dots)}")
    lost_s = killed_at - dots[kept] if kept < done else 0.0
    require(lost_s <= MOST_LOST_S, f"{lost_s:.2f} s were lost")
    return lost_s


def hang_ups(args, folder):
    guest, chance = build(STEPPER, "aarch64"), random.Random(args.seed)
    with SshServer(folder) as server:

        def trial(verb, number):
            path = folder / f"{number}.duckdb"
            try:
                return hang_up_once(server, verb, path, guest, chance.uniform(0, 2))
            finally:
                if left := recording(path):
                    os.kill(left.recorder_pid, signal.SIGTERM)

        return trials(("record", "run", "record --detach", "open"), args.times, trial)


def hang_up_once(server, verb, path, guest, delay_s):
    """The client is killed, as when a laptop's link is reset, with `verb` on its terminal."""

    def line(*words):
        return shlex.join(map(str, [*BLOCKWATT, *words]))

    start = ["-o", path, "--", guest]
    first, last = {
        "record": ("true", line("record", *start)),
        "run": ("true", line("run", *start)),
        "record --detach": (line("record", "--detach", *start), "sleep 600"),
        "open": (line("record", "--detach", *start), line("open", path)),
    }[verb]
    pid_file = path.with_suffix(".pid")
    script = (
        f"export {PLACE_VARIABLE}={shlex.quote(os.environ[PLACE_VARIABLE])}; "
        f"echo $$ > {shlex.quote(str(pid_file))}; {first} && exec {last}"
    )
    with server.login(script) as screen:
        wait_for(lambda: recording(path), "the run never began")
        if verb in ("run", "open"):
            wait_for(lambda: b"tracing on" in screen, "the TUI never showed the run")
        time.sleep(delay_s)
    if verb != "record":
        wait_for(lambda: is_gone(int(pid_file.read_text())), "the viewer was left behind", 10)
    time.sleep(1)
    before = recording(path)
    require(before, "the run ended with its connection")
    wait_for(lambda: (r := recording(path)) and r.instructions > before.instructions, "it stood", 9)

    with server.login(line("ctl", path, "stop")):
        wait_for(lambda: is_gone(before.recorder_pid), "the next login could not stop the run")
    with Session(path) as session:
        status, output = session.status(), session.sql("FROM output").rows
        require(status.state == "stopped", f"the run is {status.state}")
        require(session.overview().totals.instructions == status.instructions, "counts were lost")
        dots = sum(len(data) // 2 for *_, data in output)
        require(all(0 <= kept - dots <= 1 for kept in steps_in(session)), "steps were lost")
    return 0.0


def long(args, folder):
    """CPython, since it has many blocks, deep calls and many misses."""
    workload = debian("aarch64", "python3", GUESTS / "words.py", str(10**9))
    peaks = []
    for instructions in (int(args.instructions) // 10, int(args.instructions)):
        path = folder / f"{instructions}.duckdb"
        options = ["-o", path, "--sysroot", workload.sysroot, "--max-instructions", instructions]
        command = list(map(str, [*BLOCKWATT, "record", "-q", *options, "--", *workload.argv]))
        began = time.monotonic()
        with Family() as family:
            subprocess.run(command, env=family.env, stdin=subprocess.DEVNULL, check=False)
        seconds, size = time.monotonic() - began, path.stat().st_size
        peaks.append(family.peak_bytes)
        with Session(path) as session:
            status, counted = session.status(), session.overview().totals.instructions
            ((epochs, by_epoch),) = session.sql(
                "SELECT count(*), sum(instructions) FROM epochs"
            ).rows
        print(
            f"  {counted:,} instructions in {seconds:.0f} s: {epochs} epochs, a file of "
            f"{size / 1e6:.0f} MB, {family.peak_bytes / 1e6:.0f} MB of memory at most",
            flush=True,
        )
        require(status.state == "limit", f"the run is {status.state}")
        require(counted == by_epoch == status.instructions >= instructions, "totals differ")
    print(f"memory of the long run over the short one's: {peaks[1] / peaks[0]:.2f}")
    return size < MOST_FILE_BYTES and peaks[1] <= MOST_MEMORY_RATIO * peaks[0]


def blocks(args, folder):
    write_guest(folder / "guest", args.blocks)
    limit = ["--max-instructions", str(20 * args.blocks)]
    path = folder / "run.duckdb"
    began = time.monotonic()
    subprocess.run(
        [*BLOCKWATT, "record", "-q", "-o", path, *limit, "--", folder / "guest"], check=False
    )
    print(f"  recorded in {time.monotonic() - began:.0f} s, as {path.stat().st_size / 1e6:.0f} MB")
    medians = []
    for name, command in (
        ("report --by block", [*BLOCKWATT, "report", path, "--by", "block"]),
        ("the TUI's first two panes", [sys.executable, "-P", "-c", OPENING, path]),
    ):
        cpu_before = sum(os.times()[2:4])
        runs = [whole_process(command, folder) for _ in range(3)]
        cpu_s = (sum(os.times()[2:4]) - cpu_before) / len(runs)
        medians.append(statistics.median(run.seconds for run in runs))
        memory = f"{runs[0].peak_bytes / 1e6:.0f} MB"
        print(f"  {name:<28}{medians[-1]:.2f} s, {cpu_s:.2f} s of CPU, {memory}; a whole process")
    require(int(runs[0].stdout) >= args.blocks, "blocks are missing")
    return max(medians) < MOST_OPENING_S


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = parser.add_subparsers(required=True)
    for part, options in {
        kills: {"--times": 50, "--seed": 0},
        hang_ups: {"--times": 20, "--seed": 0},
        long: {"--instructions": 1e11},
        blocks: {"--blocks": 1_000_000},
    }.items():
        own = parts.add_parser(part.__name__.replace("_", "-"))
        own.set_defaults(part=part)
        for flag, default in options.items():
            own.add_argument(flag, type=type(default), default=default)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        # So that only these runs are listed, and nothing is left in /tmp.
        os.environ[PLACE_VARIABLE] = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        try:
            return int(not args.part(args, folder))
        except MissedError as error:
            sys.exit(f"missed: {error}")


if __name__ == "__main__":
    sys.exit(main())
