"""Finds the instructions, by asking a decoder about every opcode after 0f, 0f 38 and 0f 3a."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import product

import capstone

SELECTORS = (b"", b"\x66", b"\xf3", b"\xf2")
_ESCAPES = (b"\x0f", b"\x0f\x38", b"\x0f\x3a")
#: The decoder's names of extensions that Blockwatt does not run.
_ABSENT = {"3dnow", "sse4a", "gfni"}
_REGISTER_FORM = 0xC0


@dataclass(frozen=True)
class Instruction:
    mnemonic: str
    selector: bytes
    opcode: bytes
    #: ModRM's first field, where that chooses the instruction.
    digit: int | None
    takes_register: bool
    takes_memory: bool
    has_immediate: bool

    @property
    def is_sha(self) -> bool:
        return self.mnemonic.startswith("sha")

    @property
    def name(self) -> str:
        digit = "" if self.digit is None else f"/{self.digit}"
        return f"{self.mnemonic} {(self.selector + self.opcode).hex()}{digit}"


@dataclass(frozen=True)
class Gap:
    """What lies between an opcode's instructions."""

    selector: bytes
    opcode: bytes
    digit: int
    with_memory: bool


_DECODER = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_32)
_DECODER.detail = True


@cache
def _decode(selector: bytes, opcode: bytes, modrm: int):
    """The decoder skips a prefix that selects nothing, but then gives the same as without it."""
    found = next(_DECODER.disasm(selector + opcode + bytes([modrm, 0x80]), 0, 1), None)
    plain = _decode(b"", opcode, modrm) if selector else None
    if found and plain and (found.id, found.op_str) == (plain.id, plain.op_str):
        return None
    return found


def _is_absent(decoded) -> bool:
    groups = map(decoded.group_name, decoded.groups)
    return not _ABSENT.isdisjoint(groups) or decoded.mnemonic.startswith("gf2p8")


def _has_vectors(opcode: bytes) -> bool:
    tries = product(SELECTORS, (0x10, _REGISTER_FORM | 0x10))
    found = (_decode(selector, opcode, modrm) for selector, modrm in tries)
    return any(one and re.search(r"mm\d", one.op_str) and not _is_absent(one) for one in found)


@cache
def survey() -> tuple[list[Instruction], list[Gap]]:
    instructions, gaps = [], []
    opcodes = [escape + bytes([last]) for escape in _ESCAPES for last in range(256)]
    opcodes = [opcode for opcode in opcodes if opcode not in _ESCAPES and _has_vectors(opcode)]
    for opcode, selector in product(opcodes, SELECTORS):
        has_digit = not any(_decode(one, opcode, m) for one in SELECTORS for m in (0, 0xC0))
        for digit in range(8) if has_digit else [0]:
            pair = [_decode(selector, opcode, digit << 3 | mode) for mode in (_REGISTER_FORM, 0)]
            if any(one and _is_absent(one) for one in pair):
                continue
            gaps += [Gap(selector, opcode, digit, bool(i)) for i in (0, 1) if not pair[i]]
            if found := pair[0] or pair[1]:
                instruction = Instruction(
                    found.mnemonic,
                    selector,
                    opcode,
                    digit if has_digit else None,
                    *map(bool, pair),
                    has_immediate=found.size > len(selector + opcode) + 1,
                )
                instructions.append(instruction)
    return instructions, gaps
