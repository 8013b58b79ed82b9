"""Near jumps, calls and returns. One that is taken ends at a breakpoint, or in a fault."""

import numpy as np

from instructions.forms import CODE, MEMORY, UNMAPPED, Encoding, Form, together
from instructions.x86 import undefined
from instructions.x86.device import without_prefix
from instructions.x86.encode import (
    CX,
    FAULTING,
    SP,
    Place,
    addresses,
    at,
    encode,
    is_wide,
    odd_prefixes,
    operand_sizes,
    register_count,
    rex_prefix,
)
from instructions.x86.opcodes import opcodes

MENDS = {
    "x86-branch-size": ("x86_64", "jmp e9"),
    "x86-return-count": ("i386", "ret c2"),
}

_SLOTS = Place(step=8)
_TARGETS = [CODE + 0x100, CODE - 0x123, CODE + 0x200, MEMORY, UNMAPPED, 0]
#: The kernel's, and two that are not canonical.
_WIDE_TARGETS = [0xFFFF_8000_0000_1000, 0x8000_0000_0000, 0x4141_4141_4141_4141]


def _targets(register=None):
    def setup(cases, draw):
        general = cases["general"]
        choices = np.array(_TARGETS + _WIDE_TARGETS * (general.itemsize == 8), general.dtype)
        picked = draw.choice(choices, len(cases))
        cases["memory"] = np.tile(picked[:, None], 512 // general.itemsize).view("u1")
        if register is not None:
            general[:, register] = picked

    return setup


def _counts(cases, draw):
    """Some reach 0 in one address size alone."""
    counts = np.array([0, 1, 2, 0x10000, 0x10001, 1 << 32, (1 << 32) + 1, 2**64 - 1], "u8")
    cases["general"][:, CX] = draw.choice(counts, len(cases))


def _heads(target):
    sized = [prefix + rex_prefix(rex) for _, prefix, rex in operand_sizes(target)]
    return [*sized, *odd_prefixes(target), b"\x67"]


def _direct(target, opcode, head):
    short = b"\x66" in head and not is_wide(target)
    if opcode.mnemonic == "ret":
        width, values = opcode.immediate_bytes[4], (8, 0x7FFE, 0x8000, 0xFFFF)
    elif opcode.immediate_bytes[4] == 1:
        width, values = 1, (0x7F, -0x40)
    else:
        width, values = 2 if short else 4, (0x180, -0x321, 0x5000, -0x3000_0000)
    for value in values if width else [0]:
        yield head + opcode.code + (value % 256**width).to_bytes(width, "little")


def _encodings(target, opcode):
    stack = together(_targets(), at(SP, _SLOTS), _counts)
    if not opcode.has_modrm:
        for head in _heads(target):
            yield from (Encoding(code, stack) for code in _direct(target, opcode, head))
        if opcode.mnemonic in ("call", "ret"):
            code = next(_direct(target, opcode, b""))
            yield from (Encoding(code, at(SP, place)) for place in FAULTING)
        return
    fields = target, opcode.code, opcode.digit
    for register in range(register_count(target)):
        yield encode(*fields, register, setup=together(stack, _targets(register)))
    for address in addresses(target):
        yield encode(*fields, address, place=_SLOTS, setup=stack)
    for head in _heads(target)[:-1]:
        yield encode(*fields, addresses(target)[0], prefixes=head, place=_SLOTS, setup=stack)


def forms(target):
    for opcode in opcodes(target, "branches"):
        encodings = list(_encodings(target, opcode))
        if is_wide(target):
            # Only AMD's chips have branches of 16 bits in 64-bit code.
            encodings = [without_prefix(each, b"\x66", opcode.code) for each in encodings]
        # On AMD's chips, these decide what `loope` and `loopne` test.
        for prefix in (b"\xf2", b"\xf3") if opcode.mnemonic.startswith("loop") else ():
            encodings = [without_prefix(each, prefix, opcode.code) for each in encodings]
        masks = undefined.BELOW_THE_STACK if opcode.mnemonic == "call" else ()
        yield Form(opcode.name, encodings, masks=masks, weight=0.25)
