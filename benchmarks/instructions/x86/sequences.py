"""What only shows between instructions: QEMU works flags out late, and folds constants."""

import random
from collections import defaultdict
from dataclasses import replace
from itertools import cycle

from instructions.forms import MAX_CODE_BYTES, NO_ACCESS, READ_ONLY, Encoding, Form, together
from instructions.x86 import integer, undefined
from instructions.x86.encode import (
    AF,
    ALIGNED,
    AX,
    BX,
    CF,
    CX,
    DI,
    DX,
    OF,
    PF,
    SF,
    SI,
    SP,
    ZF,
    Place,
    at,
    is_wide,
    operand_sizes,
)
from instructions.x86.opcodes import opcodes
from instructions.x86.undefined import ARITHMETIC, FLAGS

MENDS = {
    "x86-stale-flags": ("x86_64", "flags into cmpxchg8b"),
}

#: With the flags that each leaves undefined. All work on DX and BX.
_SETTERS = {
    **dict.fromkeys(("01da", "11da", "29da", "19da", "39da", "ffc2", "ffca", "f7da", "0fc1da"), 0),
    **dict.fromkeys(("00da", "28da", "10da", "fec2", "f9", "f5", "9e", "d1c2", "d1d2"), 0),
    **dict.fromkeys(("21da", "31d2", "84da", "d1e2", "d1fa", "d0ea"), AF),
    **dict.fromkeys(("d3e2", "c1ea05", "0fa4da03"), AF | OF),
    "d3c2": OF,
    "0fafd3": FLAGS["imul"],
    "0fbcd3": FLAGS["bsf"],
    "0fa3da": FLAGS["bt"],
    "f30fb8d3": 0,
}
_CONDITIONS = (OF, CF, ZF, CF | ZF, SF, PF, SF | OF, ZF | SF | OF)
#: The code, the flags that it reads, and those that it leaves undefined. Memory is at SI.
_USERS = {
    "setcc": [(f"0f{0x90 + n:x}c0", _CONDITIONS[n // 2], 0) for n in range(16)],
    "setcc in memory": [(f"0f{0x90 + n:x}06", _CONDITIONS[n // 2], 0) for n in range(0, 16, 2)],
    "cmovcc": [(f"0f{0x40 + n:x}c7", _CONDITIONS[n // 2], 0) for n in range(1, 16, 2)],
    "jcc": [(f"{0x70 + n:x}02b001", _CONDITIONS[n // 2], 0) for n in range(16)],
    "loop": [(f"{code}02b001", ZF, 0) for code in ("e0", "e1", "e2", "e3")],
    "carries": [(code, CF, 0) for code in ("11f8", "19f8", "1106", "f01906", "ff06", "f5", "d116")],
    "rotates": [("d3c0", 0, OF), ("d306", 0, OF), ("d316", CF, OF), ("c00e03", 0, OF)],
    "shifts": [("d3e0", 0, AF | OF), ("d326", 0, AF | OF), ("0fa5f8", 0, AF | OF)],
    "bit tests": [("0fa3f8", 0, FLAGS["bt"]), ("0fba2e03", 0, FLAGS["bt"])],
    "lahf and pushf": [("9f", ARITHMETIC, 0), ("9c", ARITHMETIC, 0)],
    "cmpxchg8b": [("0fc70e", 0, 0), ("f00fc70e", 0, 0)],
    "strings": [("f3a6", 0, 0), ("f2ae", 0, 0), ("f3ac", 0, 0)],
    "others": [
        ("8706", 0, 0),
        ("0fb106", 0, 0),
        ("0f00e7", 0, 0),
        ("0faef0", 0, 0),
        ("f390", 0, 0),
    ],
}
_READERS = ("adc", "sbb", "rcl", "rcr", "cmov", "set", "lahf", "cmc")
_PLAIN = {*_READERS, *undefined.SHIFTS, "add", "sub", "cmp", "neg", "not", "inc", "dec", "mov"}
_PLAIN |= {"and", "or", "xor", "test", "mul", "imul", "bsf", "bsr", "bt", "bts", "btr", "btc"}
_PLAIN |= {"movzx", "movsx", "movsxd", "xchg", "xadd", "cmpxchg", "bswap", "cwde", "cdq", "popcnt"}
_OPEN_IN_16_BITS = ("shld", "shrd", "bswap")
_CONSTANTS = (0, 1, 2**64 - 1, 0x80, 0x8000_0000, 2**63, 0x1234_5678_9ABC_DEF1, 33, 0xFFFF, 7)


def _operands(cases, draw):
    general, count = cases["general"], len(cases)
    general[:, CX] = draw.choice([0, 0, 1, 1, 2, 5], count)
    same = draw.below(4, count) == 0
    general[same, DX] = general[same, BX]


def _pairs(target, users):
    heads = cycle(["", "48" if is_wide(target) else "", "66"])
    for setter, unknown in _SETTERS.items():
        for user, read, spoilt in users:
            head = next(heads)
            # A prefix before `popcnt` would be out of order, and 16 bits would bound a shift.
            head = "" if setter.startswith("f3") else head
            # A jump between them hides the first from the translator.
            for gap in () if read & unknown else ("", "eb00"):
                mask = replace(undefined.flags(0), bits=unknown | spoilt)
                yield Encoding(bytes.fromhex(head + setter + gap + user), masks=[mask])


def _with_constants(target, opcode, values):
    size = 8 if is_wide(target) else 4
    for width, prefixes, rex in operand_sizes(target)[:3]:
        for _ in range(6):
            chosen = {number: next(values) % 256**size for number in (AX, CX, DX)}
            loads = (
                b"\x48" * (size == 8) + bytes([0xB8 + number]) + value.to_bytes(size, "little")
                for number, value in chosen.items()
            )
            head = b"".join(loads)
            plain = integer.build(target, opcode, width, prefixes, rex, AX, DX, next(values))

            def setup(cases, draw, count=chosen[CX]):
                cases["general"][:, CX] = count

            yield replace(
                plain,
                code=head + plain.code,
                setup=together(plain.setup, setup),
                reference_code=plain.reference_code and head + plain.reference_code,
            )


def _program(target, rng, pool):
    """Instructions on a few registers, none of which reads a flag that is undefined."""
    code, unknown = b"", 0
    while len(code) < MAX_CODE_BYTES - 12:
        opcode = rng.choice(pool[rng.choice(list(pool))])
        name = opcode.mnemonic
        size, prefixes, rex = rng.choice(operand_sizes(target))
        if (unknown and name.startswith(_READERS)) or (size == 2 and name in _OPEN_IN_16_BITS):
            continue
        fields = rng.choice((AX, CX, DX, BX)), rng.choice((AX, CX, DX, BX, SP, SI))
        value = rng.choice(_CONSTANTS)
        code += integer.build(target, opcode, size, prefixes, rex, *fields, value).code
        spoilt = AF | OF | CF if name in undefined.SHIFTS else FLAGS.get(name, 0)
        unknown = 0 if name in ("add", "sub", "cmp", "neg") else unknown | spoilt
    return Encoding(code, masks=[replace(undefined.flags(0), bits=unknown)])


def _programs(target):
    pool = defaultdict(list)
    for opcode in opcodes(target, "integer"):
        name = opcode.mnemonic
        is_privileged = opcode.code.hex().startswith("0f2")
        if (name in _PLAIN or name.startswith(_READERS)) and not is_privileged:
            pool[name[:3]].append(opcode)
    rng = random.Random(0)
    return [_program(target, rng, pool) for _ in range(1500)]


def forms(target):
    aims = together(_operands, at(DI), at(SP))
    for name, users in _USERS.items():
        pairs = list(_pairs(target, users))
        yield Form(f"flags into {name}", pairs, together(aims, at(SI, ALIGNED)), weight=0.5)
        in_memory = [user for user in users if user[0][-2:] in ("06", "16", "0e", "26", "a6")]
        for page, what in ((READ_ONLY, "writing"), (NO_ACCESS, "reading")) if in_memory else ():
            setup = together(aims, at(SI, Place(page, 1)))
            pairs = list(_pairs(target, in_memory))
            yield Form(f"flags into {name}, faulting on {what}", pairs, setup, weight=0.1)
    yield Form("random programs", _programs(target), weight=0.25)
    # Eleven values, so that each comes to each operand.
    values = cycle((*_CONSTANTS, 0xFFFF_FFFF))
    for opcode in opcodes(target, "integer"):
        if opcode.mnemonic != "unassigned":
            encodings = list(_with_constants(target, opcode, values))
            yield Form(f"{opcode.name}, of constants", encodings, weight=0.04)
