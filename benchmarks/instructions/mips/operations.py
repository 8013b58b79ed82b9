"""Every opcode and function that neither branches nor addresses memory, reserved ones too."""

import functools
import itertools
import random
import re
from collections import defaultdict

from instructions.forms import Encoding
from instructions.mips import linux
from instructions.mips.encoding import (
    COP1,
    COP1X,
    REGIMM,
    REGISTERS,
    RESERVED,
    SPECIAL,
    SPECIAL2,
    SPECIAL3,
    code,
    decode,
    immediate_type,
    register_type,
)
from instructions.mips.nans import QUIET_NAN

MENDS = {
    "mips-narrowed-nan": ("mipsel", "cvt.s.d"),
    "mips-monitor-calls": ("mipsel", "monitor call"),
}

_RS, _RT, _RD, _SA = 21, 16, 11, 6
_FIELDS = (_RS, _RT, _RD, _SA)
_IMMEDIATES = (0, 1, 2, 0x7F, 0x80, 0xFF, 0x1234, 0x7FFF, 0x8000, 0x8001, 0xFF00, 0xFFFF)
_JR, _JALR, _SYSCALL, _MONITOR_CALL = 8, 9, 12, 5
_BREAK, _MULT, _TEQ, _SDBBP = 13, 24, 52, 63
_MALFORMED = "mult with a field that must be 0"
_ENCODINGS = 120
_EXT, _INS, _INDEXED_LOADS, _RDHWR = 0, 4, 10, 59
_FORMATS = {"s": "f32", "d": "f64", "w": "i32", "l": "i64"}
_TRAPS = {f"t{test}" for test in ("eq", "ne", "ge", "lt", "geu", "ltu")}
_TRAPS |= {f"t{test}" for test in ("eqi", "nei", "gei", "lti", "geiu", "ltiu")}


def _selectors():
    """Each word that picks an operation, and the fields that it leaves for operands."""
    for function in range(64):
        if function not in (_JR, _JALR, _SYSCALL, _MONITOR_CALL):
            yield SPECIAL << 26 | function, _FIELDS
        if function != _SDBBP:
            yield SPECIAL2 << 26 | function, _FIELDS
        if function >= 16:
            yield COP1X << 26 | function, _FIELDS
        for fmt in range(16, 24):
            yield register_type(COP1, fmt, 0, 0, 0, function), _FIELDS[1:]
        if function in (_EXT, _INS):
            yield SPECIAL3 << 26 | function, _FIELDS
        elif function not in (_INDEXED_LOADS, _RDHWR):
            for sa in range(32):
                yield register_type(SPECIAL3, 0, 0, 0, sa, function), _FIELDS[:3]
    for rs in range(8):
        yield register_type(COP1, rs, 0, 0, 0, 0), (_RT, _RD)


def _operands(rng, selector, fields):
    """Each field is 0, 1, the same register as another field, or a register of its own."""
    is_float = selector >> 26 in (COP1, COP1X)

    def registers():
        # An odd register holds no double in the FPU's first mode.
        return REGISTERS[::2] if is_float and rng.random() < 0.9 else REGISTERS

    for _ in range(2):
        shared, *own = rng.sample(registers(), 1 + len(fields))
        for values in itertools.product(*[(0, shared, each) for each in own]):
            yield selector | sum(v << shift for v, shift in zip(values, fields, strict=True))
    # Every value of a field that is a count, a position, a mask or an accumulator.
    for swept, value in itertools.product(fields, range(32)):
        for cleared in (None, *fields[-2:]):
            others = (rng.choice(registers()) << f for f in fields if f not in (swept, cleared))
            yield selector | value << swept | sum(others)


def _words(rng):
    selectors = list(_selectors())
    # Some operations are known only with fields that are not 0.
    bare = decode([selector for selector, _ in selectors])
    filled = decode([word | sum(2 << shift for shift in fields) for word, fields in selectors])
    for (selector, fields), (first, _), (second, _) in zip(selectors, bare, filled, strict=True):
        if first or second:
            yield from _operands(rng, selector, fields)
        else:
            yield selector | sum(rng.choice(REGISTERS) << shift for shift in fields[-2:])
    for immediate, _ in itertools.product(_IMMEDIATES, range(2)):
        first, second = rng.sample(REGISTERS, 2)
        for opcode, rs, rt in itertools.product(range(8, 16), (0, first), (0, first, second)):
            yield immediate_type(opcode, rs, rt, immediate)
        for trap in range(8, 16):
            yield immediate_type(REGIMM, first, trap, immediate)
    for rd, rt in itertools.product((0, 1, 3, 4, 5, 28, 30, 31), (0, 3, 31)):
        yield register_type(SPECIAL3, 0, rt, rd, 0, _RDHWR)


def _foreign_words():
    """Of the other coprocessors, of MIPS64 and of MSA."""
    for opcode, rs in itertools.product((16, 18, 24, 25, 26, 27, 30), range(32)):
        yield register_type(opcode, rs, 4, 5, 0, 0)
    for opcode, function in itertools.product((16, 30), range(64)):
        yield register_type(opcode, 16, 0, 0, 0, function)
    for rs in (*range(11, 16), *range(24, 32)):
        yield register_type(COP1, rs, 4, 5, 0, 0)


@functools.cache
def _by_name():
    words, found, reserved = list(dict.fromkeys(_words(random.Random(0)))), defaultdict(list), {}
    for word, (mnemonic, operands) in zip(words, decode(words), strict=True):
        if mnemonic and not re.search(r"\$2[67]", operands):
            found[mnemonic].append(word)
        elif not mnemonic and not any(word >> shift & 30 == 26 for shift in _FIELDS):
            # One for each value of the field that most often goes with the function.
            reserved[word & (0xFFE0003F if word >> 26 == COP1 else 0xFC0007FF)] = word
    for word in reserved.values():
        malformed = word & 0xFC00003E == _MULT and word >> _SA & 31
        found[_MALFORMED if malformed else f"reserved in opcode {word >> 26}"].append(word)
    return found


def _setup_of(name):
    """The last suffix of a floating-point mnemonic is its operands' format."""
    kind = _FORMATS.get(name.rpartition(".")[2])

    def setup(cases, draw):
        if kind:
            draw.fill(cases["fpr"], kind)
        # Comparisons need equal operands, and shifts small ones.
        for field in ("gpr", "fpr"):
            cases[field][::8, 1:] = cases[field][::8, 1:2]

    return setup


def _forms():
    rng = random.Random(1)
    for name, words in _by_name().items():
        reserved = " " in name
        chosen = words if reserved else rng.sample(words, min(_ENCODINGS, len(words)))
        yield linux.form(
            name,
            [linux.encoding(word) for word in chosen],
            setup=_setup_of(name),
            masks=[QUIET_NAN] if name.endswith((".s", ".d")) else [],
            weight=1 / 32 if reserved else 1 / 8 if name in (*_TRAPS, "break") else 1,
            refused=name == _MALFORMED,
        )
    # qemu-user runs some of MSA's as if they were no-ops.
    encodings = [Encoding(code(word), reference_code=code(RESERVED)) for word in _foreign_words()]
    yield linux.form("other coprocessors and architectures", encodings, weight=1 / 32)
    # QEMU calls a boot monitor of its own with this function. Processors reserve it.
    words = [register_type(SPECIAL, 4, 5, 2, sa, _MONITOR_CALL) for sa in range(32)]
    encodings = [Encoding(code(word), reference_code=code(RESERVED)) for word in words]
    yield linux.form("monitor call", encodings, weight=1 / 8)
    # The codes that stand for an overflow and a division by zero.
    words = [number << shift | _BREAK for number in (6, 7) for shift in (_SA, _RT)]
    words += [register_type(SPECIAL, 4, 5, 0, number, _TEQ) for number in (6, 7)]
    encodings = [linux.encoding(word) for word in words]
    yield linux.form("traps of arithmetic", encodings, setup=_setup_of("teq"))
    # It enters a hardware debugger.
    yield linux.form("sdbbp", [Encoding(code(SPECIAL2 << 26 | _SDBBP))], refused=True)


def forms(target):
    return linux.in_mode(target, _forms())
