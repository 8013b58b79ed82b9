"""A block's bytes to its instructions."""

from functools import cache, lru_cache
from threading import get_ident
from typing import NamedTuple

import capstone

from blockwatt.base.isas import Mode
from blockwatt.costs.isa import TABLES
from blockwatt.costs.isa.forms import UNDECODABLE, Form


class Instruction(NamedTuple):
    pc: int
    size: int
    text: str
    form: str


def decode(
    mode: Mode, code: bytes, pc: int, it_state: int = 0, count: int | None = None
) -> list[Instruction]:
    """Decode all of `code`; what Capstone cannot read becomes the form "undecodable".

    `it_state` is Thumb's ITSTATE on entry. `count` is how many instructions the emulator saw:
    if decoding finds fewer, undecodable ones of size 0 make up the number.
    """
    instructions: list[Instruction] = []
    offset, lead_in = 0, TABLES[mode].encoding.lead_in
    while offset < len(code):
        lead = lead_in(it_state, code[:offset]) if lead_in else b""
        found = _disassemble(mode, lead + code[offset:], pc + offset - len(lead))
        if lead:
            found = found[1:]
        instructions += found or [_unreadable(mode, code[offset:], pc + offset)]
        offset += sum([instruction.size for instruction in found]) or instructions[-1].size
    if count is not None and count > len(instructions):
        instructions += [_undecodable(mode, pc + offset, b"")] * (count - len(instructions))
    return instructions


def _disassemble(mode: Mode, code: bytes, pc: int) -> list[Instruction]:
    """Up to the first bytes that Capstone cannot read."""
    found = _disassembler(mode, get_ident()).disasm_lite(code, pc)
    # tuple.__new__ saves a Python call for each instruction.
    return [
        tuple.__new__(Instruction, (address, size, *_describe(mode, mnemonic, operands)))
        for address, size, mnemonic, operands in found
    ]


def _unreadable(mode: Mode, code: bytes, pc: int) -> Instruction:
    encoding = TABLES[mode].encoding
    code = code[: encoding.skip(code)]
    if encoding.fallback and (known := encoding.fallback(code)):
        return Instruction(pc, len(code), *_describe(mode, *known))
    return _undecodable(mode, pc, code)


@lru_cache(maxsize=64)
def _disassembler(mode: Mode, _thread: int) -> capstone.Cs:
    """One for each thread: a handle keeps Thumb's IT state while it works."""
    encoding = TABLES[mode].encoding
    modes = sum(getattr(capstone, f"CS_MODE_{name}") for name in encoding.modes)
    return capstone.Cs(getattr(capstone, f"CS_ARCH_{encoding.architecture}"), modes)


@lru_cache(maxsize=1 << 16)
def _describe(mode: Mode, mnemonic: str, operands: str) -> tuple[str, str]:
    """Text and form. Four instructions in five repeat an earlier one, and share its strings."""
    text = f"{mnemonic} {operands}" if operands else mnemonic
    return text, _name(mode, *TABLES[mode].form(mnemonic, operands))


@cache
def _name(mode: Mode, mnemonic: str, variant: str) -> str:
    return Form(mode, mnemonic, variant).name


def _undecodable(mode: Mode, pc: int, code: bytes) -> Instruction:
    text = f"{UNDECODABLE} {code.hex(' ')}".rstrip()
    return Instruction(pc, len(code), text, _name(mode, UNDECODABLE, ""))
