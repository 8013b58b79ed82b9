"""What an ISA's package tells the sweep: its targets, their forms, and what may differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from instructions.values import Draw

#: Where an encoding's first byte is. The rest of its page holds the ISA's breakpoint.
CODE = 0x2A510800
MAX_CODE_BYTES = 48
#: A case's `memory`. Its second half is in another page.
MEMORY, MEMORY_BYTES = 0x2A520F00, 512
#: Pages of zeros: one that follows the writable ones, and one without any access after it.
READ_ONLY, NO_ACCESS = 0x2A522000, 0x2A523000
UNMAPPED = 0x2A524000
#: Where the runner is linked: in reach of a direct jump, and at no edge value.
RUNNER = 0x2A600000

#: How every case starts. `pc` is 0 if the code ran to its end, and otherwise that of the signal.
#: `stray` is a sum of what an encoding's cases stored beside `memory`, given with the last one.
_COMMON = [
    *[(name, "<u4") for name in ("signal", "si_code", "killed_by", "stray")],
    *[(name, "<u8") for name in ("si_addr", "pc")],
    ("memory", "u1", MEMORY_BYTES),
]

#: Changes operands in place. The array has one record for each case.
Setup = Callable[[np.ndarray, Draw], None]
#: Puts the reference's results right, in place, where its kernel is not Linux.
Amend = Callable[[np.ndarray], None]


@dataclass(frozen=True)
class Mask:
    """Bits of one field that the architecture leaves open."""

    reason: str
    field: str
    #: The bits of each element; all by default. Or a function of the cases before, after the
    #: reference and after Blockwatt, which gives bits or booleans by case, or by case and element.
    bits: int | Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] = -1


@dataclass(frozen=True, slots=True)
class Encoding:
    #: One instruction, or a few where it needs others: an IT block, a delay slot.
    code: bytes
    #: Runs after the form's, on this encoding's cases. It points registers at `MEMORY`, say.
    setup: Setup | None = None
    masks: Sequence[Mask] = ()
    #: What the reference runs instead, where it is not the machine that guests are told of.
    reference_code: bytes | None = None
    #: Runs before the form's.
    amend: Amend | None = None


@dataclass(frozen=True)
class Form:
    #: Unique in its target.
    name: str
    encodings: Sequence[Encoding]
    #: Runs after the target's, once for the cases of all encodings.
    setup: Setup | None = None
    masks: Sequence[Mask] = ()
    #: Multiplies the cases of each encoding: less where each ends in a signal, which is slow.
    weight: float = 1
    #: Blockwatt cannot run it: every case must end with SIGILL, whatever the reference does.
    refused: bool = False
    amend: Amend | None = None


@dataclass(frozen=True, eq=False)
class Target:
    """An ISA in one mode."""

    name: str
    isa: str
    #: The bundled device whose features the guest is given.
    device: str
    #: qemu-user's `-cpu`, or None if the reference is the host.
    cpu: str | None
    #: The C file that implements runner.h, and flags for the compiler.
    part: Path
    flags: Sequence[str]
    #: The fields of the part's `struct registers`, for numpy: unsigned, and with no gaps.
    registers: list
    #: Gives every register a value. `memory` already has integers.
    setup: Setup
    disassemble: Callable[[bytes], str]
    #: Modules. Each has `forms(target)`, which yields the same forms every time, and `MENDS`:
    #: for the name of each mend, a target's name and a pattern of the forms that need it.
    families: Sequence[ModuleType]
    masks: Sequence[Mask] = ()

    @property
    def case(self) -> np.dtype:
        fields = [*_COMMON, *self.registers]
        padding = -np.dtype(fields).itemsize % 16
        return np.dtype([*fields, ("padding", "u1", padding)] if padding else fields)


def together(*setups: Setup | None) -> Setup:
    def setup(cases: np.ndarray, draw: Draw) -> None:
        for each in filter(None, setups):
            each(cases, draw)

    return setup
