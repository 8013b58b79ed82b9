"""Interrupts, single steps, the alignment check, and the limits of addresses and of code."""

from itertools import product

import numpy as np

from instructions.forms import CODE, MEMORY, Encoding, Form, Mask, together
from instructions.x86 import undefined
from instructions.x86.encode import (
    AF,
    AX,
    BP,
    CX,
    DI,
    SI,
    SP,
    UD2,
    Place,
    at,
    is_wide,
    set_low_bits,
)
from instructions.x86.undefined import FLAGS

MENDS = {
    "x86-interrupts": ("i386", "int cd"),
    "x86-syscall": ("x86_64", "syscall"),
    "x86-single-step": ("x86_64", "single step"),
    "x86-checked-accesses": ("x86_64", "alignment check"),
    "x86-page-end": ("x86_64", "end of the page"),
}

_TRAP_FLAG, _ALIGNMENT_FLAG = 1 << 8, 1 << 18
_POPF = b"\x9d"
_PAGE_END = (CODE | 0xFFF) + 1
_RESUME = Mask("only Intel's chips set it between the rounds of a string", "trap_flags", 1 << 16)
#: mov, add, xchg, movzx, setc, push and pop; movs, rep stos; movd, movq, fld, fstp.
_ACCESSES = "8a06 668b06 8b06 8906 0106 8706 0fb706 0f9206 ff36 8f06 a5 66a5 f3ab"
_ACCESSES += " 660f6e06 f30f7e06 660fd606 d906 dd06 d9eedd1e"


def _no_call(cases, draw):
    """A number that Linux has no system call for."""
    cases["general"][:, AX] = 0x7FF


def _with_flag(flag):
    """For code that starts with `popf`."""

    def setup(cases, draw):
        cases["memory"][:, :8] = (cases["flags"] | flag).astype("<u8")[:, None].view("u1")
        set_low_bits(cases, CX, draw.below(3, len(cases)), 64)

    return together(setup, at(SP, Place(MEMORY, 1)), at(SI), at(DI))


def _codes(text):
    return [bytes.fromhex(word) for word in text.split()]


def _steps(target):
    # Among them: pause, mov ss, jumps, rep, pushf, system calls, int3, a fault, and x87 and SSE.
    steps = "90 f390 01d8 8cd08ed0 eb00 7200 e200 f3a4 f3a6 9c 50 cd80 cc 0f0b d9e8 0f58c1"
    for code in _codes(steps + " 0f05" * is_wide(target)):
        # A selector's load is not stepped to.
        code = code[:2] + _POPF + code[2:] if code.startswith(b"\x8c") else _POPF + code
        yield Encoding(code + b"\x90\x90", together(_with_flag(_TRAP_FLAG), _no_call))


def _at_page_end(target):
    """Writes two `inc`, or one and a half, at the end of the code's page, and jumps there."""
    store = b"\xc7\x04\x25" + (_PAGE_END - 4).to_bytes(4, "little")
    jump = b"\xe9" + (_PAGE_END - 4 - (CODE + 16)).to_bytes(4, "little")
    return [Encoding(store + tail + jump) for tail in _codes("ffc0ffc3 ffc090ff ffc081c3 90909066")]


def _rewriting():
    """Each changes the immediate of the next instruction, after one that sets flags."""
    for store in _codes("8814 8914 1114 f01114 8714 0fc114 0fb114 0f9a04 d114 ff04 0fba2c"):
        tail = b"\x03" * store.startswith(b"\x0f\xba")
        address = CODE + 2 + len(store) + 5 + len(tail) + 1
        code = b"\x29\xfe" + store + b"\x25" + address.to_bytes(4, "little") + tail
        yield Encoding(
            code + b"\xbb\x01\x02\x03\x04", masks=[undefined.flags(FLAGS["bt"])] * len(tail)
        )


def _wild(cases, draw):
    tops = np.array([0x8000_0000_0000, 0xFFFF_7FFF_FFFF_F000, 2**63, 0xFFFF_9000_0000_0000], "u8")
    cases["general"][:, [SP, BP, SI, DI]] = draw.choice(tops, (len(cases), 1)) + np.uint64(64)


def forms(target):
    interrupts = [Encoding(bytes([0xCD, number])) for number in range(256)]
    yield Form("int cd", interrupts, _no_call, weight=0.1)
    traps = [head + code for head, code in product((b"", b"\x66", b"\xf0"), _codes("cc ce f1"))]
    yield Form("int3, into and int1", [Encoding(code + b"\x90") for code in traps], weight=0.25)
    # Linux returns from these two to its vDSO, which guests lack.
    refused = _codes("0f34" + " 0f05" * (not is_wide(target)))
    yield Form("sysenter", [Encoding(code, reference_code=UD2) for code in refused], _no_call)
    yield Form("single step", list(_steps(target)), masks=[_RESUME], weight=0.25)
    checked = [Encoding(_POPF + code) for code in _codes(_ACCESSES)]
    yield Form("alignment check", checked, _with_flag(_ALIGNMENT_FLAG), weight=0.5)
    yield Form("end of the page", _at_page_end(target), weight=0.1)
    yield Form("code that rewrites itself", list(_rewriting()), weight=0.25)
    long = [b"\x3e" * count + code for count in range(8, 17) for code in _codes("90 81c301020304")]
    yield Form("15 bytes", [Encoding(code) for code in long], weight=0.1)
    vex = _codes("c5f1fec2 c4e270f2c3 c5f877 62f17548fec2 8fe878c2c001")
    heads = _codes("2e 3e 26 36 64 65 66 67 f0 f2 f3") + [b"", b"\x40"][: 1 + is_wide(target)]
    hidden = [Encoding(head + code, reference_code=UD2) for head, code in product(heads, vex)]
    yield Form("VEX, EVEX and XOP", hidden, weight=0.1)
    if is_wide(target):
        yield Form("syscall", [Encoding(b"\x0f\x05")], _no_call)
        wild = _codes("8b06 8906 8b4500 8b0424 8b442500 8b042e 50 58 c3 c9 a4 e800000000 ff36 2106")
        masks = [undefined.flags(AF)]
        yield Form("wild addresses", [Encoding(code) for code in wild], _wild, masks, weight=0.25)
