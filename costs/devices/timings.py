"""How long each operation takes on a core, and which ports it needs."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import CYCLES, Quantity

#: Each operation, to the one whose timing it has where a device gives it none.
OPERATIONS: dict[str, str] = {
    operation: parent
    for parent, operations in {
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
    }.items()
    for operation in operations.split(", ")
}

_CYCLES = CYCLES.within(0, 200, "3 or 0.5")
TIMING_FIGURES = {
    "latency": _CYCLES,
    "interval": _CYCLES,
    "beat": Quantity("1 or 0.5", 0, 16),
    "late": _CYCLES,
    "slots": Quantity("1", 0, 200),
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


def timing_of(timings: Mapping[str, Timing], operation: str) -> Timing:
    while operation not in timings and operation != "integer":
        operation = OPERATIONS[operation]
    return timings.get(operation, Timing())


def clean_ports(text: str) -> str:
    ports = re.sub(r" ?\| ?", "|", " ".join(text.lower().split()))
    if not _PORTS.fullmatch(ports):
        raise BlockwattError(
            'expected up to 4 groups of up to 8 ports, such as "alu0|alu1 shifter"'
        )
    return ports
