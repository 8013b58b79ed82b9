"""MIPS32 release 2 with the DSP extension, in both modes of the FPU's registers."""

from functools import partial
from pathlib import Path

from instructions.forms import Target
from instructions.mips import accesses, branches, operations
from instructions.mips.encoding import disassemble

_REGISTERS = [("fpr", "<u8", 32), ("gpr", "<u4", 32), ("hi", "<u4", 4), ("lo", "<u4", 4)]
_REGISTERS += [("fcsr", "<u4"), ("dsp_control", "<u4")]
#: Rounding, flags, conditions and flushing to zero.
_FCSR_WITHOUT_TRAPS = 0xFF80007F


def _setup(cases, draw):
    count = len(cases)
    draw.fill(cases["gpr"], "i32", "i32", "i16", "i8")
    cases["gpr"][:, 0] = 0
    draw.fill(cases["fpr"], "f32", "f64")
    cases["hi"], cases["lo"] = draw.integers((2, count, 4), 32)
    cases["dsp_control"] = draw.below(1 << 32, count)
    # An exception is either one whose trap is enabled, or one that the last operation caused.
    enabled = draw.below(32, count) * (draw.below(8, count) == 0)
    caused = draw.below(32, count) & ~enabled
    cases["fcsr"] = draw.below(1 << 32, count) & _FCSR_WITHOUT_TRAPS | enabled << 7 | caused << 12


_target = partial(
    Target,
    isa="mipsel",
    device="mips-74k",
    cpu="74Kf",
    part=Path(__file__).with_name("part.c"),
    registers=_REGISTERS,
    setup=_setup,
    disassemble=disassemble,
    families=[operations, accesses, branches],
)
TARGETS = [_target("mipsel", flags=["-mfp32"]), _target("mipsel-fp64", flags=["-mfp64"])]
