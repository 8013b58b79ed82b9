"""Branches and jumps, each with every kind of instruction in its delay slot."""

from instructions.forms import CODE, MEMORY, NO_ACCESS, UNMAPPED, Encoding
from instructions.mips import linux
from instructions.mips.encoding import (
    COP1,
    NOP,
    REGIMM,
    SPARE,
    SPECIAL,
    SPECIAL3,
    code,
    decode,
    immediate_type,
    register_type,
)
from instructions.mips.nans import QUIET_NAN

MENDS = {"mips-odd-code": ("mipsel", "jalx|jr to *")}

_LEFT, _RIGHT, _POINTER, _BAD_POINTER, _RA = 4, 5, 6, 7, 31
_J, _JAL, _JALX, _JR, _JALR = 2, 3, 29, 8, 9
_HAZARD_BARRIER = 16
#: What a taken branch goes past, and the place after it.
_SKIPPED, _NEAR = immediate_type(9, 1, 1, 1), CODE + 12
_FAR = (CODE - 0x400, CODE + 0x400, UNMAPPED)
_SLOTS = (
    NOP,
    immediate_type(14, _LEFT, _LEFT, 0x8001),  # xori of what the branch has read
    register_type(SPECIAL, _LEFT, 0, _LEFT, 0, 39),  # nor, likewise
    register_type(SPECIAL, _RA, 0, 2, 0, 37),  # or from the link
    immediate_type(9, _RA, _RA, 4),  # addiu to the link
    register_type(SPECIAL, 8, 9, 2, 0, 32),  # add, which may overflow
    register_type(SPECIAL, 8, 9, 2, 0, 11),  # movn
    register_type(SPECIAL, 8, 9, 0, 0, 26),  # div
    register_type(SPECIAL, 8, 9, 0, 7, 48),  # tge, with the code of a division by zero
    register_type(SPECIAL, 0, 7, 0, 0, 13),  # break, likewise
    register_type(SPECIAL, 0, 0, 0, 0, 15),  # sync
    register_type(SPECIAL3, 0, 2, 1, 0, 59),  # rdhwr
    immediate_type(35, _POINTER, _LEFT, 0),  # lw
    immediate_type(42, _POINTER, _LEFT, 1),  # swl
    immediate_type(48, _POINTER, _LEFT, 0),  # ll
    immediate_type(35, _BAD_POINTER, 2, 0),  # lw, which faults
    immediate_type(43, _BAD_POINTER, 2, 0),  # sw, likewise
    immediate_type(REGIMM, _POINTER, 31, 0),  # synci
    register_type(COP1, 17, 2, 4, 0, 60),  # c.lt.d, which changes the condition
    register_type(COP1, 17, 2, 4, 6, 3),  # div.d, which may trap
    register_type(COP1, 17, 1, 4, 6, 17),  # movt.d, for which QEMU branches too
    register_type(COP1, 6, 0, 31, 0, 0),  # ctc1
    59 << 26,  # reserved
)


def _setup(cases, draw):
    registers = cases["gpr"]
    registers[::3, _RIGHT] = registers[::3, _LEFT]
    registers[:, _POINTER], registers[:, _BAD_POINTER] = MEMORY + 64, NO_ACCESS


def _to(targets):
    def setup(cases, draw):
        _setup(cases, draw)
        cases["gpr"][:, _LEFT] = draw.choice(targets, len(cases))

    return setup


def _relative():
    """For each operation, its words without an offset."""
    pairs = ((_LEFT, _RIGHT), (_LEFT, _LEFT), (_LEFT, 0), (0, _LEFT), (0, 0))
    for opcode in (4, 5, 20, 21):
        yield [immediate_type(opcode, rs, rt, 0) for rs, rt in pairs]
    for opcode in (6, 7, 22, 23):
        yield [immediate_type(opcode, rs, 0, 0) for rs in (_LEFT, 0)]
    for kind in (*range(8), *range(16, 31)):
        yield [immediate_type(REGIMM, rs, kind, 0) for rs in ((0,) if kind == 28 else (_LEFT, 0))]
    for kind in range(4):
        yield [immediate_type(COP1, 8, condition << 2 | kind, 0) for condition in (0, 1, 7)]
    for rs in (9, 10):
        yield [immediate_type(COP1, rs, 0, 0)]


def _with_slots(words):
    return [linux.encoding(word, slot, _SKIPPED) for word in words for slot in _SLOTS]


def _jump(opcode, target):
    return opcode << 26 | target >> 2 & 0x3FFFFFF


def _fetch_misaligned(results):
    results["signal"] = linux.SIGBUS
    results["pc"] += 2


def _forms():
    groups, reserved = list(_relative()), []
    for words, (name, _) in zip(groups, decode([g[0] for g in groups]), strict=True):
        if not name:
            reserved.append(Encoding(code(words[0] | 2, NOP, _SKIPPED)))
            continue
        encodings = _with_slots([word | 2 for word in words])
        for target in _FAR:
            encodings += [Encoding(code(w | (target - CODE - 4) // 4 & 0xFFFF, NOP)) for w in words]
        yield linux.form(name, encodings, setup=_setup, masks=[QUIET_NAN], weight=1 / 2)
    yield linux.form("reserved branches", reserved, weight=1 / 16)
    for name, opcode in (("j", _J), ("jal", _JAL)):
        encodings = _with_slots([_jump(opcode, target) for target in (_NEAR, *_FAR)])
        yield linux.form(name, encodings, setup=_setup, masks=[QUIET_NAN], weight=1 / 8)
    targets = [_NEAR] * 4 + [*_FAR, 0, MEMORY, NO_ACCESS, 0x80000000]
    for name, function, links in (("jr", _JR, [0]), ("jalr", _JALR, [_RA, 2, 0])):
        for suffix, hint in (("", 0), (".hb", _HAZARD_BARRIER)):
            words = [register_type(SPECIAL, _LEFT, 0, link, hint, function) for link in links]
            yield linux.form(
                name + suffix,
                _with_slots(words),
                setup=_to(targets),
                masks=[QUIET_NAN],
                weight=1 / 2,
            )
    jump = register_type(SPECIAL, _LEFT, 0, 0, 0, _JR)
    # qemu-user aborts at it, so it jumps to the breakpoint two bytes before.
    aligned = immediate_type(9, _LEFT, SPARE, -2), register_type(SPECIAL, SPARE, 0, 0, 0, _JR), NOP
    encodings = [Encoding(code(jump, NOP), reference_code=code(*aligned), amend=_fetch_misaligned)]
    yield linux.form("jr to a misaligned address", encodings, setup=_to([CODE + 0x402]))
    # Both go on in MIPS16 code, at `li $2, 1; break`.
    mips16 = 0xE8056A01
    encodings = [Encoding(code(jump, NOP, mips16))]
    yield linux.form("jr to MIPS16 code", encodings, setup=_to([_NEAR + 1]), refused=True)
    yield linux.form("jalx", [Encoding(code(_jump(_JALX, _NEAR), NOP, NOP, mips16))], refused=True)


def forms(target):
    return linux.in_mode(target, _forms())
