"""A small run with calls, misses and a span, in which every name is a trap for some format.

`main` calls each of `AWKWARD`, then `walk`, which recurses, and through a stub a library's
`init`. PID 20 runs the program's own `init` and stripped code, in a second window.
Every instruction is the same, so under the flat model costs are multiples of `EACH`.
"""

import struct

from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.geometry import distinct_units
from blockwatt.engine import protocol as ev
from blockwatt.engine.options import GuestOptions
from support import known_run
from support.runs import count_rows, simulated, write_run

AWKWARD = [
    '=HYPERLINK("x", "y")',
    "(7) a, b",
    "v<pair<int, char>>::operator[](long) &amp; {x|y}",
    "Ljava/lang/String;::at;",
    "two\nfn=lines\r",
    "\x1b[31mred\x1b]0;title\x07\x9b",
    "back\\N slash\\",
    "# ends in 12",
    "it's π",
]
ARGV = ("/bin/odd", "=1+1", 'a;b,"c"\nevents: X\x1b[2J')
SPAN = 'set-up "]}\n'

#: By block id: its image, function, instructions and executions.
BLOCKS = [
    (0, "main", 3, 10),
    (0, "walk", 7, 500),
    (0, "init@plt", 2, 4),
    (1, "init", 11, 4),
    (0, "init", 13, 30),
    (1, None, 5, 1000),
    *((0, name, 1 + number, 100) for number, name in enumerate(AWKWARD)),
]
MAIN, WALK, STUB, LIBRARY_INIT, OWN_INIT, STRIPPED, FIRST_AWKWARD = range(7)
SECOND = (OWN_INIT, STRIPPED)
INSTRUCTIONS = [size * count for *_, size, count in BLOCKS]
IDLE_NS, UNTRACED = 4000, 1000
#: Block id to its misses in L1I, L1D and L2, and its mispredictions.
MISSES = {WALK: (1, 40, 9, 17), LIBRARY_INIT: (2, 5, 3, 1), STRIPPED: (1, 300, 0, 2)}

_ONE = known_run.expected(known_run.figures("cortex-a9"), "flat")
EACH = {metric: total / _ONE["instructions"] for metric, total in _ONE.items()}

UNITS = ev.Units(distinct_units([load_device("cortex-a9").geometry]))


def _rows(layout, rows):
    return b"".join(struct.pack(f"<{layout}", *row) for row in rows)


def _traced(epoch, window, idle_ns, tid, blocks):
    """Each block but the stub is the entry of the context of its number."""
    callees = [block for block in blocks if block not in (MAIN, STUB, OWN_INIT)]
    caller = blocks[0]
    calls = [(tid, caller, caller, b, b, 20 if b == WALK else BLOCKS[b][3]) for b in callees]
    calls += [(tid, WALK, WALK, WALK, WALK, 480)] * (WALK in blocks)
    counts = [(tid, MAIN if b == STUB else b, b, BLOCKS[b][3]) for b in blocks]
    missed = [block for block in blocks if block in MISSES]
    misses = [(tid, b, unit, MISSES[b][unit]) for b in missed for unit in range(4)]
    executed = sum(INSTRUCTIONS[block] for block in blocks)
    yield ev.Counts(epoch, window, executed, idle_ns, count_rows(*((t, *r) for t, _, *r in counts)))
    yield ev.Calls(window, _rows("IIIQ", counts), _rows("IIIIIQ", calls))
    yield simulated(UNITS, window, events=misses)


def events():
    yield UNITS
    yield from (ev.Process(10, 1, ARGV, "running", 0), ev.Thread(10, 10, AWKWARD[5]))
    yield from (ev.Process(20, 10, ("child",), "running", 0), ev.Thread(20, 20, "child"))
    for image, path in enumerate(["/bin/odd", "/lib/libz.so.1"]):
        yield ev.Image(image, path, None)
        named = [(n, name) for n, (i, name, *_) in enumerate(BLOCKS) if i == image and name]
        yield ev.JitSymbols(image, [(0x100 * n, 0x100, name) for n, name in named])
    add = bytes.fromhex("010080e0")
    yield ev.Blocks(
        [
            ev.Block(n, image, 0x100 * n, 0x100 * n, "a32", size, add * size, 0)
            for n, (image, _, size, _) in enumerate(BLOCKS)
        ]
    )
    parents = {MAIN: ev.NO_ID, OWN_INIT: ev.NO_ID, STRIPPED: OWN_INIT}
    yield ev.Contexts(_rows("III", [(n, parents.get(n, MAIN), n) for n in range(len(BLOCKS))]))
    yield from _traced(0, 1, 0, 10, [n for n in range(len(BLOCKS)) if n not in SECOND])
    yield ev.Counts(1, None, UNTRACED, 0, b"")
    yield from _traced(2, 2, IDLE_NS, 20, SECOND)
    yield ev.Span(0, SPAN, 10, False, 0, 0)


def write(path):
    return write_run(path, events(), model="flat", options=GuestOptions(argv=ARGV))
