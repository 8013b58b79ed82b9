"""Every opcode from 0xd8 to 0xdf with every ModRM byte, and `fwait`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from instructions.forms import Encoding, Form, Mask, Target, together
from instructions.values import Draw
from instructions.x86.encode import ALIGNED, FAULTING, SI, Address, addresses, encode
from instructions.x86.x87.operands import C0, C1, C2, C3, TOP_SHIFT, any_state, decimals, extended

MENDS = {"x87": ("i386", "x87 fprem d9f8")}
OPCODES = range(0xD8, 0xE0)
FWAIT = b"\x9b"
_ALIGNMENT_CHECK = 1 << 18

_SET_ALL_CONDITIONS = (
    *("fcom", "fcomp", "fcompp", "fucom", "fucomp", "fucompp", "ficom", "ficomp", "ftst", "fxam"),
    *("fprem", "fprem1", "fninit", "fnsave", "frstor", "fldenv"),
)
_SET_C2 = ("fsin", "fcos", "fsincos", "fptan")
_LEAVE_C1_OPEN = (
    *("ffree", "ffreep", "fnop", "wait", "fldcw", "fnstcw", "fnstsw", "fnstenv", "fnclex"),
    # Intel's manual has them clear it, and AMD's chips keep it.
    *("fcomi", "fcompi", "fucomi", "fucompi"),
)


def _is_full_with_a_gap(before: np.ndarray, *after: np.ndarray) -> np.ndarray:
    last = ((before["x87_status"] >> TOP_SHIFT) + 7) % 8
    return C1 * (before["x87_tags"] >> last & 1) * (before["x87_tags"] != 0xFF)


def _is_same_operand(before: np.ndarray, expected: np.ndarray, got: np.ndarray) -> np.ndarray:
    return abs(expected["si_addr"].astype("i8") - got["si_addr"].astype("i8")) < 512


ANY_BYTE = Mask(
    "a chip may try the bytes of a saved state in any order", "si_addr", _is_same_operand
)


def masks_of(mnemonic: str) -> list[Mask]:
    undefined = 0 if mnemonic in _SET_ALL_CONDITIONS else C0 | C3 | C2 * (mnemonic not in _SET_C2)
    undefined |= C1 * (mnemonic in _LEAVE_C1_OPEN or mnemonic.startswith("fcmov"))
    masks = [Mask("condition codes that the manual leaves undefined", "x87_status", undefined)]
    if mnemonic in ("fld", "fxtract", "fptan", "fsincos"):
        reason = "the manual does not say whether a stack's overflow or its underflow comes first"
        masks.append(Mask(reason, "x87_status", _is_full_with_a_gap))
    return masks + [ANY_BYTE] * (mnemonic in ("fnstenv", "fldenv", "fnsave", "frstor"))


def _fill_memory(text: str):
    """With what the disassembly says is there, at each multiple of 16."""

    def setup(cases: np.ndarray, draw: Draw) -> None:
        memory = cases["memory"]
        shape = len(cases), memory.shape[1] // 16
        if text.startswith("fbld"):
            memory[:] = decimals(draw, shape).reshape(memory.shape)
        elif "xword" in text or "tbyte" in text:
            memory[:] = extended(draw, shape).view("u1").reshape(memory.shape)
        else:
            bits = 64 if "qword" in text else 32 if "dword" in text else 16
            draw.fill(memory, f"{'i' if text.startswith('fi') or bits == 16 else 'f'}{bits}")

    return setup


def _check_alignment(cases: np.ndarray, draw: Draw) -> None:
    cases["flags"] |= _ALIGNMENT_CHECK


def _with_memory(target: Target, opcode: int, digit: int) -> Iterator[Form]:
    def at(address: Address, **options) -> Encoding:
        return encode(target, bytes([opcode]), digit, address, **options)

    plain = at(Address(SI), place=ALIGNED)
    text = target.disassemble(plain.code)
    mnemonic = text.split()[0]
    name, masks = f"x87 {mnemonic} {opcode:x}/{digit}", masks_of(mnemonic)
    setup = together(any_state, _fill_memory(text))
    if mnemonic == "(invalid)":
        yield Form(name, [plain], setup)
        return
    yield Form(name, [plain, replace(plain, code=plain.code + FWAIT)], setup, masks, weight=64)
    others = [at(address) for address in addresses(target)]
    others += [at(Address(SI), prefixes=bytes([byte])) for byte in b"\x66\xf2\xf3"]
    if target.isa == "x86_64":
        others += [at(Address(SI), rex=0x4C, prefixes=one) for one in (b"", b"\x66")]
    yield Form(f"{name} addressing", others, setup, masks)
    checked = [at(Address(SI), prefixes=one, setup=_check_alignment) for one in (b"", b"\x66")]
    yield Form(f"{name} alignment", checked, setup, masks)
    yield Form(f"{name} faults", [at(Address(SI), place=one) for one in FAULTING], setup, masks, 2)


def forms(target: Target) -> Iterator[Form]:
    yield Form("x87 wait", [Encoding(FWAIT)], any_state, masks_of("wait"), weight=16)
    for opcode in OPCODES:
        for digit in range(8):
            yield from _with_memory(target, opcode, digit)
        groups = defaultdict(list)
        for modrm in range(0xC0, 0x100):
            code = bytes([opcode, modrm])
            groups[target.disassemble(code).split()[0], modrm // 8].append(code)
        for (mnemonic, _), codes in groups.items():
            name = f"x87 {mnemonic} {codes[0].hex()}"
            weight = 1 / 4 if mnemonic == "(invalid)" else 128 / len(codes)
            codes += [codes[-1] + FWAIT, b"\x66" + codes[-1]]
            codes += [b"\x4f" + codes[0]] * (target.isa == "x86_64")
            yield Form(name, list(map(Encoding, codes)), any_state, masks_of(mnemonic), weight)
