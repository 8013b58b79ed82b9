"""x86-64 and i386, against the host's own processor."""

import pkgutil
from importlib import import_module
from pathlib import Path

import capstone
import numpy as np

from instructions.forms import CODE, Mask, Target
from instructions.values import Draw
from instructions.x86.encode import AF, CF, DF, OF, PF, SF, ZF

_PAGE_FAULT = 14
_FXSAVE = [
    ("x87_control", "<u2"),
    ("x87_status", "<u2"),
    # A bit for each physical register that is in use.
    ("x87_tags", "u1"),
    ("x87_last", "u1", 19),
    ("mxcsr", "<u4"),
    ("mxcsr_mask", "<u4"),
    # From the top of the stack: the significand, then the sign and the exponent.
    ("st", "<u8", (8, 2)),
    ("xmm", "u1", (16, 16)),
    ("reserved", "u1", 96),
]
_OTHERS = [
    ("flags", "<u4"),
    ("segment_base", "<u4"),
    ("selectors", "<u2", 4),
    *[(name, "<u4") for name in ("trap", "error", "trap_flags", "unused")],
]
_FAMILIES = [
    module
    for found in pkgutil.walk_packages(__path__, f"{__name__}.")
    if hasattr(module := import_module(found.name), "MENDS")
]
_WAS_PRESENT = Mask(
    "whether a page is present is the kernel's choice",
    "error",
    lambda before, expected, got: (expected["trap"] == _PAGE_FAULT).astype("u4"),
)


def _setup(cases: np.ndarray, draw: Draw) -> None:
    """The x87's stack is empty, and all floating-point exceptions are masked."""
    count, general = len(cases), cases["general"]
    general[:] = draw.integers(general.shape, bits=8 * general.itemsize)
    cases["flags"] = draw.below(1 << 12, count) & (CF | PF | AF | ZF | SF | DF | OF) | 0x202
    cases["x87_control"], cases["mxcsr"] = 0x37F, 0x1F80
    cases["st"] = draw.rng.integers(2**64, size=(count, 8, 2), dtype="u8")
    cases["st"][:, :, 1] &= 0xFFFF
    vectors = cases["xmm"][:, : general.shape[1]]
    vectors[:] = draw.rng.integers(256, size=vectors.shape, dtype="u1")


def _target(isa: str, mode: int, general: tuple[str, int]) -> Target:
    decoder = capstone.Cs(capstone.CS_ARCH_X86, mode)

    def disassemble(code: bytes) -> str:
        lines = (f"{name} {rest}".strip() for _, _, name, rest in decoder.disasm_lite(code, CODE))
        return "; ".join(lines) or "(invalid)"

    return Target(
        name=isa,
        isa=isa,
        device="atom-silvermont",
        cpu=None,
        part=Path(__file__).with_name("part.c"),
        flags=["-fno-pie"],
        registers=[*_FXSAVE, *_OTHERS, ("general", *general)],
        setup=_setup,
        disassemble=disassemble,
        families=_FAMILIES,
        masks=[_WAS_PRESENT],
    )


TARGETS = [
    _target("x86_64", capstone.CS_MODE_64, ("<u8", 16)),
    _target("i386", capstone.CS_MODE_32, ("<u4", 8)),
]
