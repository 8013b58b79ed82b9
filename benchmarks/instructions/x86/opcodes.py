"""Walks the opcodes of the general-purpose instructions, and asks a decoder what each takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import capstone

from instructions.forms import Target
from instructions.x86.encode import is_wide

_PREFIXES = {0x0F, 0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF0, 0xF2, 0xF3}
_X87 = {0x9B, *range(0xD8, 0xE0)}
_OF_SEGMENTS = {"lar", "lsl", "verr", "verw", "arpl", "les", "lds", "lss", "lfs", "lgs"}
_OF_SEGMENTS |= {"lcall", "ljmp", "retf", "iretd"}
#: After 0f.
_VECTORS = {*range(0x10, 0x18), *range(0x28, 0x30), 0x38, 0x3A, *range(0x50, 0x80), 0xC2}
_VECTORS |= {0xC4, 0xC5, 0xC6, *range(0xD0, 0xFF)}


@dataclass(frozen=True)
class Opcode:
    code: bytes
    #: What must come before it to select the instruction.
    selector: bytes
    #: The decoder's, or "unassigned".
    mnemonic: str
    has_modrm: bool
    #: ModRM's middle bits, where they select the instruction.
    digit: int | None
    #: By the size of the operands: 2, 4 or 8.
    immediate_bytes: dict[int, int]

    @property
    def name(self) -> str:
        digit = "" if self.digit is None else f"/{self.digit}"
        return f"{self.mnemonic} {(self.selector + self.code).hex()}{digit}"


def _decode(decoder: capstone.Cs, code: bytes) -> tuple[int, str]:
    found = next(decoder.disasm_lite(code + bytes(14), 0, 1), (0, 0, "unassigned"))
    return found[1], found[2].split()[-1]


def _describe(target: Target, decoder: capstone.Cs, code: bytes, selector: bytes) -> list[Opcode]:
    head = selector + code
    # Mode 2 adds a displacement of four bytes to mode 0.
    near = [_decode(decoder, head + bytes([digit << 3])) for digit in range(8)]
    far = [_decode(decoder, head + bytes([0x80 | digit << 3])) for digit in range(8)]
    has_modrm = any(b - a == 4 for (a, _), (b, _) in zip(near, far, strict=True)) or not near[0][0]
    digits = range(8) if len({mnemonic for _, mnemonic in near}) > 1 and has_modrm else [None]
    found = []
    for digit in digits:
        modrm = bytes([(digit or 0) << 3]) * has_modrm
        heads = {2: b"\x66" + head, 4: head, 8: selector + b"\x48" * is_wide(target) + code}
        lengths = {
            size: max(0, _decode(decoder, each + modrm)[0] - len(each + modrm))
            for size, each in heads.items()
        }
        found.append(Opcode(code, selector, near[digit or 0][1], has_modrm, digit, lengths))
    return found


def _codes(target: Target) -> Iterator[tuple[bytes, bytes]]:
    for byte in range(256):
        if byte not in _PREFIXES | _X87 and not (is_wide(target) and byte >> 4 == 4):
            yield bytes([byte]), b""
        if byte not in _VECTORS:
            yield bytes([0x0F, byte]), b""
    yield b"\x0f\xb8", b"\xf3"
    for byte in range(0xF0, 0x100):
        yield bytes([0x0F, 0x38, byte]), b""
    yield from ((bytes([0x0F, 0x38, byte]), b"\xf2") for byte in (0xF0, 0xF1))


def _family(opcode: Opcode) -> str:
    code, name, digit = opcode.code.hex(), opcode.mnemonic, opcode.digit
    if code in ("cc", "cd", "ce", "f1", "0f05", "0f34"):
        return "traps"
    if code == "0fae" and digit in range(4):
        return "floats"
    if name in _OF_SEGMENTS or code in ("8c", "8e") or (code == "ff" and digit in (3, 5)):
        return "segments"
    if name in ("push", "pop") and code < "20":
        return "segments"
    if name.startswith(("j", "loop")) or name in ("call", "ret"):
        return "branches"
    return "implicit" if (code[0] == "a" and name != "test") or code == "d7" else "integer"


def opcodes(target: Target, family: str) -> list[Opcode]:
    """Those that the module of this name sweeps."""
    return [opcode for opcode in _all(target) if _family(opcode) == family]


@cache
def _all(target: Target) -> list[Opcode]:
    """But for those of the x87, MMX and SSE."""
    mode = capstone.CS_MODE_64 if is_wide(target) else capstone.CS_MODE_32
    decoder = capstone.Cs(capstone.CS_ARCH_X86, mode)
    return [each for code in _codes(target) for each in _describe(target, decoder, *code)]
