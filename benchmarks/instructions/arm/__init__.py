"""AArch64, A32 and Thumb."""

import signal
from pathlib import Path

from instructions.arm import a32, a32_system, a64, a64_system
from instructions.arm.operands import FZ16, MODES, float_status
from instructions.arm.space import A32, A64, T32
from instructions.forms import CODE, Mask, Target

_HERE = Path(__file__).parent
_MASKS = [
    Mask(
        "qemu-user gives ILL_ILLOPN where Linux gives ILL_ILLOPC",
        "si_code",
        lambda before, expected, got: (got["signal"] == signal.SIGILL) & (got["si_code"] == 1),
    )
]


def _setup_64(cases, draw):
    draw.fill(cases["x"], "i64", "i64", "i32")
    draw.fill(cases["v"], "i64", "f32")
    cases["nzcv"] = draw.below(16, len(cases)) << 28
    cases["fpcr"], cases["fpsr"] = float_status(draw, len(cases), MODES | FZ16)


def _setup_32(cases, draw):
    draw.fill(cases["r"], "i32", "i32", "i16", "i8")
    draw.fill(cases["d"], "i64", "f32")
    # NZCV, Q and GE.
    cases["apsr"] = draw.below(1 << 32, len(cases)) & 0xF80F0000
    modes, flags = float_status(draw, len(cases), MODES | 0xF0000000)
    cases["fpscr"] = modes | flags


def _aarch64(name, cpu):
    words = [(field, "<u8") for field in ("nzcv", "fpcr", "fpsr", "unused")]
    registers = [("v", "<u8", (32, 2)), ("x", "<u8", 32), *words]
    machines = name, "aarch64", "cortex-a55", cpu
    return Target(
        *machines,
        _HERE / "a64.c",
        [f"-Wl,--defsym=code={CODE:#x}"],
        registers,
        _setup_64,
        A64.disassemble,
        [a64, a64_system],
        _MASKS,
    )


def _arm(name, space):
    words = [(field, "<u4") for field in ("apsr", "fpscr", "state", "unused")]
    registers = [("d", "<u8", 32), ("r", "<u4", 16), *words]
    part = _HERE / "a32.c", ["-marm", f"-DTHUMB={int(space is T32)}"]
    return Target(
        name,
        "arm",
        "cortex-a55",
        "max",
        *part,
        registers,
        _setup_32,
        space.disassemble,
        [a32, a32_system],
        _MASKS,
    )


TARGETS = [
    _aarch64("aarch64", "cortex-a76"),
    _aarch64("aarch64-later", "max"),
    _arm("arm", A32),
    _arm("thumb", T32),
]
