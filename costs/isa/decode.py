"""A block's bytes to its instructions."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from threading import get_ident
from typing import Literal, NamedTuple

import capstone

from blockwatt.base.isas import Mode
from blockwatt.costs.isa import TABLES, class_of, mips
from blockwatt.costs.isa.forms import UNDECODABLE, Form, parse_form


class Instruction(NamedTuple):
    pc: int
    size: int
    text: str
    form: str


class _Encoding(NamedTuple):
    architecture: int
    mode: int
    #: The size of the undecodable instruction at the start of these bytes.
    skip: Callable[[bytes], int]
    delay_slots: int = 0
    #: Whether position-independent code reads the PC by calling the very next instruction.
    calls_to_read_pc: bool = False
    #: Mnemonic and operands of what Capstone is known to miss.
    fallback: Callable[[bytes], tuple[str, str] | None] = lambda _: None


def _thumb_size(code: bytes) -> int:
    return 4 if code[1:2] >= b"\xe8" else 2


_ENCODINGS: dict[Mode, _Encoding] = {
    "a32": _Encoding(capstone.CS_ARCH_ARM, capstone.CS_MODE_V8, lambda _: 4),
    "thumb": _Encoding(
        capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_V8, _thumb_size
    ),
    "a64": _Encoding(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM, lambda _: 4),
    "mips32": _Encoding(
        capstone.CS_ARCH_MIPS, capstone.CS_MODE_MIPS32, lambda _: 4, 1, True, mips.decode_compare
    ),
    # Nothing says where the next x86 instruction starts, and a guess would invent some.
    "x86": _Encoding(capstone.CS_ARCH_X86, capstone.CS_MODE_32, len, 0, True),
    "x86_64": _Encoding(capstone.CS_ARCH_X86, capstone.CS_MODE_64, len, 0, True),
}


def decode(
    mode: Mode, code: bytes, pc: int, it_state: int = 0, count: int | None = None
) -> list[Instruction]:
    """Decode all of `code`; what Capstone cannot read becomes the form "undecodable".

    `it_state` is Thumb's ITSTATE on entry. `count` is how many instructions the emulator saw:
    if decoding finds fewer, undecodable ones of size 0 make up the number.
    """
    instructions: list[Instruction] = []
    offset = 0
    while offset < len(code):
        state = _it_state_after(it_state, code[:offset]) if mode == "thumb" else 0
        found = _disassemble(mode, code[offset:], pc + offset, state)
        instructions += found or [_unreadable(mode, code[offset:], pc + offset)]
        offset += sum([instruction.size for instruction in found]) or instructions[-1].size
    if count is not None and count > len(instructions):
        instructions += [_undecodable(mode, pc + offset, b"")] * (count - len(instructions))
    return instructions


def block_end(instructions: Sequence[Instruction]) -> Literal["call", "return"] | None:
    """How a block ends. A conditional call or return counts, though it may not be taken."""
    if not instructions:
        return None
    encoding = _ENCODINGS[parse_form(instructions[-1].form).mode]
    for last in instructions[-1 - encoding.delay_slots :]:
        kind = class_of(last.form)
        if kind == "return":
            return "return"
        if kind == "call":
            following = last.pc + last.size * (1 + encoding.delay_slots)
            reads_pc = encoding.calls_to_read_pc and last.text.endswith(f" {following:#x}")
            return None if reads_pc else "call"
    return None


def _disassemble(mode: Mode, code: bytes, pc: int, it_state: int = 0) -> list[Instruction]:
    """Up to the first bytes that Capstone cannot read."""
    if it_state:
        # Capstone shows conditions only after an IT in the same call, whose low byte is ITSTATE.
        return _disassemble(mode, bytes((it_state, 0xBF)) + code, pc - 2)[1:]
    found = _disassembler(mode, get_ident()).disasm_lite(code, pc)
    # tuple.__new__ saves a Python call for each instruction.
    return [
        tuple.__new__(Instruction, (address, size, *_describe(mode, mnemonic, operands)))
        for address, size, mnemonic, operands in found
    ]


def _unreadable(mode: Mode, code: bytes, pc: int) -> Instruction:
    encoding = _ENCODINGS[mode]
    code = code[: encoding.skip(code)]
    if known := encoding.fallback(code):
        return Instruction(pc, len(code), *_describe(mode, *known))
    return _undecodable(mode, pc, code)


def _it_state_after(state: int, code: bytes) -> int:
    offset = 0
    while offset < len(code):
        if code[offset + 1] == 0xBF and code[offset] & 0x0F:
            state = code[offset]
        else:
            state = (state & 0xE0) | ((state << 1) & 0x1F) if state & 0x07 else 0
        offset += _thumb_size(code[offset : offset + 2])
    return state if state & 0x0F else 0


@lru_cache(maxsize=64)
def _disassembler(mode: Mode, _thread: int) -> capstone.Cs:
    """One for each thread: a handle keeps Thumb's IT state while it works."""
    return capstone.Cs(_ENCODINGS[mode].architecture, _ENCODINGS[mode].mode)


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
