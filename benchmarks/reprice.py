"""Times an edit, from the call to the panes being priced anew, on a live and a saved run; and the
pricing of a saved run, just opened, for each bundled board.

    python benchmarks/reprice.py [--blocks N]   a generated ARM guest that loops over N blocks
    python benchmarks/reprice.py --run RUN      a copy of a saved run

Exits with 1 if the median of any edit or board is over its limit.
"""

import argparse
import random
import shutil
import statistics
import struct
import sys
import tempfile
import time
from pathlib import Path

import blockwatt
from blockwatt.analysis.reports.blocks import BLOCKS, disassembly
from blockwatt.analysis.reports.breakdown import breakdown
from blockwatt.analysis.reports.functions import FUNCTIONS
from blockwatt.analysis.reports.mix import categories, forms
from blockwatt.analysis.reports.processes import THREADS
from blockwatt.analysis.session.session import Session
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.costs.devices.catalog import bundled_boards
from blockwatt.engine.live import background
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions

LIMIT_MS = 200
BOARD_LIMIT_MS = 1000
REPEATS = 15
#: As often as the TUI refreshes.
TICK_S = 0.5
BASE = 0x10000
HEADERS = struct.Struct("<16sHHIIIIIHHHHHH8I")
#: Each of ARM's 16 data operations, with a register and with a constant; mul; ldr from the stack.
OPERATIONS = [0x00100001 | code << 21 | constant << 25 for code in range(16) for constant in (0, 1)]
OPERATIONS += [0x00000291, 0x059D3000]


def write_guest(path, blocks, forks=0):
    """Blocks of six instructions under any condition, each jumping to the next, for ever.

    Each fork doubles the processes. All run a tenth of the blocks, and each a share of the rest.
    """
    choose = random.Random(0)

    def code(count):
        for _ in range(count):
            yield from (choose.randrange(15) << 28 | choose.choice(OPERATIONS) for _ in range(5))
            yield 0xEAFFFFFF  # b .+4

    # mov r7, #2; svc 0; cmp r0, #0; addeq r8, r8, #1 << n
    words = [
        w for n in range(forks) for w in (0xE3A07002, 0xEF000000, 0xE3500000, 0x02888000 | 1 << n)
    ]
    start, processes = BASE + HEADERS.size + 4 * len(words), 1 << forks
    shared = blocks // 10 if forks else 0
    own = (blocks - shared) // processes
    if forks:
        words += [*code(shared), 0xE79FF108, 0]  # ldr pc, [pc, r8, lsl #2]
        first = BASE + HEADERS.size + 4 * (len(words) + processes)
        words += [first + 4 * (6 * own + 2) * n for n in range(processes)]
    for _ in range(processes):
        words += [*code(own), 0xE51FF004, start]  # ldr pc, =start
    size = HEADERS.size + 4 * len(words)
    file_header = (b"\x7fELF\1\1\1", 2, 40, 1, BASE + HEADERS.size, 52, 0, 5 << 24, 52, 32, 1, 40)
    segment = (1, 0, BASE, BASE, size, size, 5, 4096)
    path.write_bytes(
        HEADERS.pack(*file_header, 0, 0, *segment) + struct.pack(f"<{len(words)}I", *words)
    )
    path.chmod(0o755)


def every_pane(session):
    session.overview()
    session.answer(THREADS)
    disassembly(session.question(), session.answer(BLOCKS, limit=200).rows[0].block_id)
    session.timeline()
    categories(session.question())
    forms(session.question())
    session.answer(FUNCTIONS, limit=200)
    breakdown(session.question())
    for kind in ("core", "lock"):
        session.report(kind)


def edits(session):
    form = forms(session.question())[0].form
    device = session.devices()[-1].name
    return {
        "category's cycles": lambda: session.set_category("load", "7.5"),
        "move a form": lambda: session.move([form], "divide"),
        "frequency": lambda: session.set_frequency("1.234 GHz"),
        "model": lambda: session.set_model(
            {"flat": "pipeline"}.get(session.status().model, "flat")
        ),
        "device": lambda: session.set_device(device),
    }


def show(label, samples_s):
    median_ms = 1000 * statistics.median(samples_s)
    print(f"  {label:<40}{median_ms:7.1f} ms median{1000 * max(samples_s):8.1f} ms worst")
    return median_ms


def time_edits(session):
    """The worst median, in milliseconds."""
    medians = []
    for label, edit in edits(session).items():
        samples = []
        for _ in range(REPEATS):
            session.refresh()
            every_pane(session)
            began = time.perf_counter()
            edit()
            every_pane(session)
            samples.append(time.perf_counter() - began)
            if session.status().can_undo:
                session.undo()
        medians.append(show(label, samples))
    return max(medians)


def time_ticks(session):
    samples = []
    for _ in range(REPEATS):
        time.sleep(TICK_S)
        began = time.process_time()
        session.refresh()
        session.overview()
        session.answer(BLOCKS, limit=200)
        samples.append(time.process_time() - began)
    show("viewer's CPU for a refresh of two panes", samples)


def describe(kind, session):
    ((blocks, rows),) = session.sql(
        "SELECT (SELECT count(*) FROM _raw.blocks), (SELECT count(*) FROM _raw.timeline)"
    ).rows
    print(
        f"{kind}: {blocks:,} blocks, {len(forms(session.question()))} forms, {rows:,} timeline rows"
    )


def time_live(folder, blocks):
    write_guest(folder / "guest", blocks)
    guest = GuestOptions(argv=(str(folder / "guest"),))
    recording = background.start(Request(guest, output=str(folder / "run.duckdb")))
    try:
        with Session(recording.wait_until_ready()) as session:
            while session.status().live and session.answer(BLOCKS, limit=0).matched < blocks:
                time.sleep(TICK_S)
                session.refresh(sparing=False)
            if not session.status().live:
                sys.exit(f"the guest ended: {' '.join(session.overview().notes)}")
            describe("live", session)
            time_ticks(session)
            return time_edits(session)
    finally:
        recording.cancel()


def time_saved(path):
    began = time.perf_counter()
    with Session(path) as session:
        every_pane(session)
        opening_s = time.perf_counter() - began
        describe("saved", session)
        show("opening, and every pane", [opening_s])
        # These two are not in the limit: one prices the run at each clock, and one reads all time.
        for kind in ("frequency", "path"):
            began = time.perf_counter()
            session.report(kind)
            show(f"the {kind} pane", [time.perf_counter() - began])
        return time_edits(session)


def record_on_all_cores(folder, blocks):
    """Eight processes, so that every cluster of a board is priced."""
    write_guest(folder / "forking", blocks, forks=3)
    path, limit = folder / "forking.duckdb", 60 * blocks
    blockwatt.record([folder / "forking"], path, cpus=8, max_instructions=limit).close()
    return path


def time_boards(path, kind):
    """The worst median, in milliseconds of CPU time: that of all DuckDB's threads too."""
    with Viewer(path) as viewer:
        boards = bundled_boards(viewer.facts.run.isa)
        print(f"{kind}: {len(viewer.facts.counts.count):,} counts of a block in a thread")
    medians = []
    for board in boards:
        samples = []
        for _ in range(3):
            with Viewer(path) as viewer:
                began = time.process_time()
                viewer.report("process", device=board)
                samples.append(time.process_time() - began)
        medians.append(show(board.name, samples))
    return max(medians, default=0.0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--blocks", type=int, default=100_000)
    parser.add_argument("--run", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, worst_ms = Path(name), 0.0
        if args.run:
            shutil.copy(args.run, folder / "run.duckdb")
        else:
            worst_ms = time_live(folder, args.blocks)
        worst_ms = max(worst_ms, time_saved(folder / "run.duckdb"))
        board_ms = time_boards(folder / "run.duckdb", "for another board")
        if not args.run:
            forking = record_on_all_cores(folder, args.blocks)
            board_ms = max(board_ms, time_boards(forking, "with eight processes"))
    print(f"slowest edit: {worst_ms:.0f} ms; the limit is {LIMIT_MS} ms")
    print(f"slowest board: {board_ms:.0f} ms; the limit is {BOARD_LIMIT_MS} ms")
    return int(worst_ms > LIMIT_MS or board_ms > BOARD_LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
