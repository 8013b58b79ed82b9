"""Instruction words."""

import capstone

from instructions.forms import CODE

_DECODER = capstone.Cs(capstone.CS_ARCH_MIPS, capstone.CS_MODE_MIPS32)


def disassemble(code):
    return "; ".join(f"{name} {text}" for _, _, name, text in _DECODER.disasm_lite(code, CODE))
