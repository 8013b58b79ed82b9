"""How long each operation takes on a core, and which ports it needs."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import CYCLES, Quantity


def _parents(children: dict[str, str]) -> dict[str, str]:
    return {child: parent for parent, names in children.items() for child in names.split(", ")}


_MAIN = _parents(
    {
        "integer": "integer, move, immediate, shift, carry, select, address, bit scan, "
        "shifted integer, multiply, divide, load, store, write back, branch, float, vector, "
        "system, nop",
        "shift": "rotate, variable shift, double shift, byte swap",
        "multiply": "long multiply, multiply 64",
        "long multiply": "long multiply add",
        "long multiply add": "long multiply add two",
        "multiply 64": "multiply high",
        "divide": "long divide",
        "load": "load multiple, operand load, vector load, atomic, string",
        "load multiple": "load pair",
        "store": "store multiple, result store, vector store",
        "store multiple": "store pair",
        "branch": "conditional branch, indirect branch, call, return",
        "float": "float multiply, float divide, vector float, transfer",
        "float multiply": "float multiply add",
        "float divide": "double divide",
        "vector": "vector logic, vector shift, vector permute, vector multiply, vector 64, crypto",
        "vector logic": "vector move",
        "vector permute": "table lookup",
        "crypto": "aes, sha hash, sha schedule, carryless multiply, crc",
        "aes": "aes mix",
    }
)
#: Special cases of another operation. A change to that one reaches their rows too.
_VARIANTS = _parents(
    {
        "integer": "exchange, population count",
        "move": "constant, extend",
        "constant": "fused constant",
        "select": "set",
        "address": "long address",
        "shifted integer": "scaled add, shifted logic",
        "shift": "bit insert",
        "double shift": "double shift 64",
        "multiply": "multiply add",
        "long multiply": "widening multiply",
        "multiply 64": "multiply add 64",
        "load": "narrow load, indexed load",
        "narrow load": "halfword index load",
        "vector load": "float load, lane load, structure load, unaligned load",
        "vector store": "float store, structure store, unaligned store",
        "atomic": "exclusive, barrier",
        "conditional branch": "fused branch",
        "call": "indirect call",
        "store": "push",
        "float": "float move, float compare, convert",
        "convert": "convert from integer",
        "transfer": "transfer in, convert to integer",
        "float multiply": "double multiply",
        "float multiply add": "double multiply add",
        "float divide": "float root, vector divide",
        "double divide": "double root, vector double divide, transcendental",
        "vector divide": "vector root",
        "vector double divide": "vector double root",
        "vector float": "vector float compare, vector float multiply, vector double, "
        "vector convert",
        "vector float multiply": "vector float multiply add, vector double multiply",
        "vector convert": "vector double convert",
        "vector": "vector widen, vector difference, vector accumulate, vector reduce, "
        "string compare",
        "vector reduce": "long reduce",
        "vector logic": "vector select",
        "vector shift": "vector variable shift, rounding shift, shift accumulate",
        "table lookup": "table lookup 2",
        "table lookup 2": "table lookup 4",
        "vector multiply": "vector multiply 32, long vector multiply, dot product",
        "long vector multiply": "polynomial multiply",
        "sha hash": "sha1 hash",
    }
)
#: Each operation, to the one whose timing it has where a device gives it none. That comes first.
OPERATIONS = _MAIN | _VARIANTS

_CYCLES = CYCLES.within(0, 200, "3 or 0.5")
TIMING_FIGURES = {
    "latency": _CYCLES,
    "interval": _CYCLES,
    "beat": Quantity("1 or 0.5", 0, 100),
    "late": _CYCLES,
    "slots": Quantity("1", 0, 200),
    "beat_slots": Quantity("1", 0, 16),
    "early": _CYCLES,
}
_PORTS = re.compile(r"(\w{1,16}(\|\w{1,16}){0,7}( |$)){0,4}", re.ASCII)


class Timing(NamedTuple):
    #: Cycles until its result can be used.
    latency: float = 1
    #: Cycles for which it holds its ports.
    interval: float = 1
    #: It needs one port of each group, as in "alu0|alu1 shifter".
    ports: str = ""
    #: Cycles for each 64 bits of data, where that comes to more than the interval.
    beat: float = 0
    #: How many cycles after issue it needs an accumulator, data to store or a branch's flags.
    late: float = 0
    #: Issue slots.
    slots: float = 1
    #: Issue slots for each 64 bits of data, where that comes to more than `slots`.
    beat_slots: float = 0
    #: How many cycles sooner its result is ready for use as an address.
    early: float = 0


def timing_of(timings: Mapping[str, Timing], operation: str) -> Timing:
    while operation not in timings and operation != "integer":
        operation = OPERATIONS[operation]
    return timings.get(operation, Timing())


def changed_rows(
    timings: Mapping[str, Timing], operation: str, timing: Timing
) -> dict[str, Timing]:
    """The new row, and those of the operation's variants with the same figures changed."""
    before = timing_of(timings, operation)._asdict()
    changes = {key: value for key, value in timing._asdict().items() if value != before[key]}

    def follows(name: str) -> bool:
        parent = OPERATIONS[name]
        passes_on = parent != name and (name in _VARIANTS or name not in timings)
        return passes_on and (parent == operation or follows(parent))

    variants = [name for name in timings if changes and name in _VARIANTS and follows(name)]
    return {operation: timing} | {name: timings[name]._replace(**changes) for name in variants}


def clean_ports(text: str) -> str:
    ports = re.sub(r" ?\| ?", "|", " ".join(text.lower().split()))
    if not _PORTS.fullmatch(ports):
        raise BlockwattError(
            'expected up to 4 groups of up to 8 ports, such as "alu0|alu1 shifter"'
        )
    return ports
