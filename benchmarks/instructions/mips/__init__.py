"""MIPS32 release 2, with 32-bit and with 64-bit floating-point registers."""

from pathlib import Path

from instructions.forms import Target
from instructions.mips import integer
from instructions.mips.encoding import disassemble

_REGISTERS = [("fpr", "<u8", 32), ("gpr", "<u4", 32), *[(n, "<u4") for n in ("hi", "lo", "fcsr")]]


def _setup(cases, draw):
    draw.fill(cases["gpr"], "i32")
    draw.fill(cases["fpr"], "f32", "f64")
    cases["hi"], cases["lo"] = draw.integers((2, len(cases)), 32)


TARGETS = [
    Target(
        name,
        "mipsel",
        "mips-74k",
        "24Kf",
        Path(__file__).with_name("part.c"),
        flags,
        _REGISTERS,
        _setup,
        disassemble,
        [integer],
    )
    for name, flags in (("mipsel", []),)
]
