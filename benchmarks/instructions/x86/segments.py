"""Segment registers, their descriptors, and far jumps, calls and returns."""

from dataclasses import replace

import numpy as np

from instructions.forms import CODE, UNMAPPED, Encoding, Form, Mask, together
from instructions.x86 import undefined
from instructions.x86.encode import (
    BX,
    DX,
    SI,
    SP,
    UD2,
    Address,
    Place,
    at,
    encode,
    is_wide,
    operand_sizes,
    rex_prefix,
    set_low_bits,
)
from instructions.x86.opcodes import opcodes

MENDS = {"x86-other-modes": ("x86_64", "far return to another mode")}

#: Null; Linux's for programs, with two privileges; its own; none; and one of the local table.
_SELECTORS = [0, 3, 0x2B, 0x2B, 0x28, 0x23, 0x33, 0x10, 0x18, 0x3B, 0x83, 0xFFF3, 0x0F]
_START = Place(span=1)
_FAR = ("lcall", "ljmp", "retf", "iretd")
_LIMIT_BITS = undefined.registers("`lar` leaves them undefined", BX, bits=0xF0000)
_UPPER_HALF = Mask(
    "a push of a selector may write it or not", "memory", lambda before, a, b: b["memory"] == 0
)


def _selectors(cases, draw):
    picked = draw.choice(_SELECTORS, len(cases)).astype("<u2")
    cases["memory"] = np.tile(picked[:, None], 256).view("u1")
    set_low_bits(cases, DX, picked, 16)


def _frame(target, size, inward=True):
    """As `iret` takes it. Other far transfers take its first two words."""
    own = 0x33 if is_wide(target) else 0x23

    def setup(cases, draw):
        count = len(cases)
        words = [
            draw.choice([CODE + 0x100, CODE + 0x100, UNMAPPED], count),
            draw.choice([own] * 8 + [3, 0x2B, 0x83, 0x0F] + [0, 0x10, own - 3] * inward, count),
            draw.below(1 << 22, count) & ~0x20100,
            draw.below(1 << 32, count),
            draw.choice([0x2B] * 8 + [0, own, 0x28], count),
        ]
        frame = np.stack(words, axis=1).astype(f"<u{size}").view("u1")
        cases["memory"][:, 192 : 192 + 5 * size] = frame

    return together(setup, at(SP, _START))


def _far(target, opcode):
    for size, prefix, rex in operand_sizes(target)[:3]:
        head, setup = prefix + rex_prefix(rex), _frame(target, size)
        if opcode.has_modrm:
            # With REX.W, AMD's chips read a shorter pointer than Intel's.
            for operand in () if rex else (DX, Address(SI)):
                options = {"prefixes": prefix, "place": _START, "setup": setup}
                yield encode(target, opcode.code, opcode.digit, operand, **options)
        elif opcode.mnemonic in ("lcall", "ljmp"):
            offset = ((CODE + 0x100) % 256**size).to_bytes(size, "little")
            for selector in (0x23, 0x20, 0, 0x2B, 0x10, 0x83):
                yield Encoding(head + opcode.code + offset + bytes([selector, 0]), setup)
        else:
            yield Encoding(head + opcode.code + b"\x08\0"[: opcode.immediate_bytes[4]], setup)
            if opcode.immediate_bytes[4]:
                # A return to more privilege would have two faults, in no defined order.
                yield Encoding(head + opcode.code + b"\xf0\xff", _frame(target, size, inward=False))


def _near(target, opcode):
    setup = together(_selectors, at(SP, Place(step=2)))
    masks = {"lar": [_LIMIT_BITS], "push": [_UPPER_HALF]}.get(opcode.mnemonic, [])
    reg = BX if opcode.digit is None else opcode.digit
    for _, prefix, rex in operand_sizes(target):
        if not opcode.has_modrm:
            yield Encoding(prefix + rex_prefix(rex) + opcode.code, setup, masks)
            continue
        for operand in (DX, Address(SI)):
            options = {"prefixes": prefix, "rex": rex, "place": Place(step=2), "setup": setup}
            encoding = encode(target, opcode.code, reg, operand, masks=masks, **options)
            # VEX; and a pointer whose length Intel's and AMD's chips disagree on.
            is_vex = opcode.mnemonic in ("les", "lds") and operand == DX
            if is_vex or (rex & 8 and opcode.mnemonic in ("lss", "lfs", "lgs")):
                encoding = replace(encoding, reference_code=UD2)
            yield encoding


def forms(target):
    # The runner's libc needs its segment.
    libcs = ("8e/4", "0fa1", "0fb4") if is_wide(target) else ("8e/5", "0fa9", "0fb5")
    # push the selector of the other width; push an address; retf
    pushes, retf = ("6a23 6a00", "48cb") if is_wide(target) else ("6a33 6a00", "cb")
    head = bytes.fromhex(pushes)
    change = Encoding(head + bytes.fromhex(retf), at(SP), reference_code=head + UD2)
    yield Form("far return to another mode", [change], weight=0.25)
    for opcode in opcodes(target, "segments"):
        if opcode.mnemonic in _FAR or opcode.code == b"\xff":
            yield Form(opcode.name, list(_far(target, opcode)), weight=2)
        elif not opcode.name.endswith(libcs):
            yield Form(opcode.name, list(_near(target, opcode)))
