"""`fxsave` and `fxrstor`, and what the x87 remembers of its last instruction."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from instructions.forms import MEMORY, NO_ACCESS, READ_ONLY, Form, Mask, Target, together
from instructions.values import Draw
from instructions.x86.encode import ALIGNED, DI, SI, Address, Place, addresses, encode, is_wide
from instructions.x86.x87.encodings import ANY_BYTE, OPCODES, masks_of
from instructions.x86.x87.operands import EXCEPTIONS, any_state

MENDS = {"fxsave": ("x86_64", "fxsave|fxrstor")}
_ESCAPE = b"\x0f\xae"
_AT_START = Place(MEMORY, 1)
_IS_INTEL = "GenuineIntel" in Path("/proc/cpuinfo").read_text()
_MXCSR = slice(24, 28)


def _in_memory(reason: str, *spans: range) -> Mask:
    bits = np.zeros(512, "u1")
    for span in spans:
        bits[span] = 0xFF
    return Mask(reason, "memory", lambda before, *after: np.tile(bits, (len(before), 1)))


def _any_mxcsr(cases: np.ndarray, draw: Draw) -> None:
    cases["mxcsr"] = draw.below(1 << 16, len(cases))


def _image(cases: np.ndarray, draw: Draw) -> None:
    """Some have a reserved bit in MXCSR. AMD's chips have a use for bit 17."""
    count = len(cases)
    mxcsr = draw.below(1 << 16, count) | draw.choice((*[0] * 12, 1 << 16, 1 << 18, 1 << 31), count)
    cases["memory"][:, _MXCSR] = mxcsr.astype("<u4").view("u1").reshape(count, 4)


def _extended_state(target: Target, name: str, digit: int) -> Iterator[Form]:
    def at(address: Address, place: Place, rex: int = 0):
        return encode(target, _ESCAPE, digit, address, place=place, rex=rex)

    setup = together(any_state, _any_mxcsr, _image)
    masks = [_in_memory("each chip has its own valid bits of MXCSR", range(28, 32)), ANY_BYTE]
    exact = [
        one for one in addresses(target) if one.index is None or one.base not in (None, one.index)
    ]
    encodings = [at(address, _AT_START) for address in exact]
    encodings += [at(Address(SI), _AT_START, 0x48)] * is_wide(target)
    yield Form(name, encodings, setup, masks, weight=4)
    places = Place(MEMORY + 1, 15), Place((NO_ACCESS if digit else READ_ONLY) - 480, 512, 16)
    yield Form(f"{name} faults", [at(Address(SI), place) for place in places], setup, masks)


def _masked(cases: np.ndarray, draw: Draw) -> None:
    any_state(cases, draw)
    cases["x87_control"] |= EXCEPTIONS
    cases["x87_status"] &= 0x7F7F


def _last_instruction(target: Target) -> Form:
    """Each instruction, and then `fnstenv`."""
    show = encode(target, b"\xd9", 6, Address(DI), place=_AT_START)
    encodings = []
    for opcode in OPCODES:
        for digit in range(8):
            for operand in (Address(SI, displacement_bytes=1, segmented=True), 0, 1):
                first = encode(target, bytes([opcode]), digit, operand, place=ALIGNED)
                code, setup = first.code + show.code, together(first.setup, show.setup)
                masks = masks_of(target.disassemble(first.code).split()[0])
                encodings.append(replace(first, code=code, setup=setup, masks=masks))
    reason = "the status word is compared in its register; a switch of tasks loses the selectors"
    masks = [_in_memory(reason, range(4, 6), range(16, 18), range(24, 26))]
    if _IS_INTEL:
        reason = "Intel's later chips note the opcode and the operand only at an exception"
        masks.append(_in_memory(reason, range(18, 24)))
    return Form("x87 last instruction", encodings, _masked, masks, weight=1 / 4)


def forms(target: Target) -> Iterator[Form]:
    yield from _extended_state(target, "fxsave", 0)
    yield from _extended_state(target, "fxrstor", 1)
    yield _last_instruction(target)
