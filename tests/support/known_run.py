"""A small run whose every instruction is known, and its costs worked out without Blockwatt.

Window 1, a gap with tracing off, and window 2. `shell` (PID 10) has one thread; `worker`
(PID 20) has two.
"""

import contextlib
import tomllib

from blockwatt.engine import protocol as ev
from blockwatt.engine.live.marker import Claim
from blockwatt.engine.live.repricer import Repricer
from blockwatt.engine.live.server import Server
from support import REPOSITORY
from support.runs import count_rows, open_writer

#: Block id to its image, address, mode, and the encoding and category of each instruction.
BLOCKS = {
    0: (0, 0x1000, "a32", {"010080e2": "integer", "910200e0": "multiply", "003091e5": "load"}),
    1: (0, 0x1010, "a32", {"003081e5": "store", "fcffff0a": "conditional branch"}),
    2: (0, 0x2000, "thumb", {"4018": "integer", "0b68": "load", "fcd0": "conditional branch"}),
    3: (1, 0x9000, "a32", {"ffffffff": "undefined", "1eff2fe1": "return"}),
}
PID_OF = {10: 10, 20: 20, 21: 20}
UNTRACED = 3000
#: Window, idle time, and (tid, block, count), for each epoch.
EPOCHS = [
    (1, 0, [(10, 0, 1000), (10, 1, 700)]),
    (1, 5000, [(10, 0, 50), (20, 2, 4000), (21, 2, 300)]),
    (None, 2000, []),
    (2, 0, [(20, 0, 9), (20, 3, 100), (21, 1, 2000)]),
]
CAST = [
    ev.Process(10, 1, ("/bin/shell", "-c", "work hard"), "running", 0),
    ev.Thread(10, 10, "shell"),
    ev.Process(20, 10, ("worker",), "running", 0),
    ev.Thread(20, 20, "worker"),
    ev.Thread(21, 20, "helper"),
    ev.Image(0, "program", None),
    ev.Image(1, "libbare.so", None),
    ev.JitSymbols(0, [(0x1000, 0x100, "outer"), (0x2000, 0x100, "inner")]),
]


def blocks(*ids):
    return ev.Blocks(
        [
            ev.Block(number, image, pc, pc, mode, len(code), bytes.fromhex("".join(code)), 0)
            for number in ids
            for image, pc, mode, code in [BLOCKS[number]]
        ]
    )


def counts(epoch, window, idle_ns, rows):
    traced = sum(count * len(BLOCKS[block][3]) for _, block, count in rows)
    return ev.Counts(epoch, window, traced if window else UNTRACED, idle_ns, count_rows(*rows))


EVENTS = [
    *CAST,
    blocks(*BLOCKS),
    *(counts(number, *epoch) for number, epoch in enumerate(EPOCHS)),
    ev.Syscalls(
        [ev.SyscallTotal(10, "read", 3, 1, 4096, 0), ev.SyscallTotal(20, "write", 7, 0, 0, 99)]
    ),
    ev.Output(1, b"one\n"),
    ev.Output(2, b"\xfftwo\n"),
    ev.Note("syscall", "The system call kexec_load is not supported."),
]

_PREFIXES = {"n": 1e-9, "m": 1e-3, "M": 1e6, "G": 1e9, "%": 0.01}


def figures(device):
    """A bundled device's file, with each figure as a plain number."""

    def plain(item):
        if not isinstance(item, dict):
            return item
        if "value" not in item:
            return {key: plain(value) for key, value in item.items()}
        number, _, unit = str(item["value"]).replace("%", " %").partition(" ")
        if not number.replace(".", "").isdigit():
            return item["value"]
        return float(number) * _PREFIXES.get(unit[:1], 1)

    return plain(tomllib.loads((REPOSITORY / f"costs/devices/cores/{device}.toml").read_text()))


def expected(device, model="category", *, where=lambda **_: True):
    """The costs of what `where` picks, added up an instruction at a time. `device` is figures."""
    total = {"instructions": 0, "cycles": 0.0, "seconds": 0.0, "joules": 0.0}
    for window, _, rows in EPOCHS:
        for tid, block, count in rows:
            for category in BLOCKS[block][3].values():
                if where(window=window, pid=PID_OF[tid], tid=tid, block=block, category=category):
                    cycles, joules = _one_instruction(device, model, category)
                    total["instructions"] += count
                    total["cycles"] += count * cycles
                    total["seconds"] += count * cycles / device["frequency"]
                    total["joules"] += count * joules
    return total


def only(**wanted):
    return lambda **facts: all(facts[key] == value for key, value in wanted.items())


def _one_instruction(device, model, category):
    if model == "flat":
        cpi, memory = device["flat"]["cpi"], device["memory"]
        watts = device["flat"]["core_power_w"] + memory["static_power_w"]
        accesses = memory["access_share"] * memory["access_energy_j"]
        return cpi, cpi / device["frequency"] * watts + accesses
    cost = device["undefined"] if category == "undefined" else device["categories"][category]
    return cost["cycles"], cost["cycles"] / device["frequency"] * cost["power_w"]


def costs_of(row):
    """The four costs of a report's row or totals, or of a snapshot's Cost."""
    row = row if isinstance(row, dict) else vars(row)
    return {key: row[key] for key in ("instructions", "cycles", "seconds", "joules")}


class SteppedRun(contextlib.ExitStack):
    """A live run on the real writer and socket, which goes on only when the test says so."""

    def __init__(self, path, model=None):
        super().__init__()
        self.path = path
        self.commands = []
        claim = Claim(path)
        self.callback(claim.release)
        self._writer = open_writer(path, model=model)
        self.callback(self._writer.close)
        repricer = Repricer(self._writer, lambda: None)
        self.callback(Server(claim.listener, self._writer, repricer, self.command).close)

    def commit(self, *events):
        for event in events:
            self._writer.add(event)
        self._writer.follow_device()
        self._writer.commit()

    def finish(self):
        self.commit(ev.Finished("exited", 0))
        self._writer.price()
        self.close()

    def command(self, command):
        self.commands.append(command)
        return True
