"""i386 and x86-64."""

import re
from functools import cache
from typing import NamedTuple

from blockwatt.costs.isa.table import Rule, first_match
from blockwatt.costs.models.pipeline.steps.step import ALL_FLAGS, CARRY, FLAGS, Registers, Step

#: Each name of a general register, to the whole register.
_WHOLE = {
    name: whole
    for whole, names in {
        **{f"{x}x": f"r{x}x e{x}x {x}x {x}l {x}h" for x in "abcd"},
        **{x: f"r{x} e{x} {x} {x}l" for x in ("si", "di", "bp", "sp")},
        **{f"r{n}": f"r{n} r{n}d r{n}w r{n}b" for n in range(8, 16)},
        **{f"xmm{n}": f"xmm{n} ymm{n} zmm{n}" for n in range(32)},
        **{f"mm{n}": f"mm{n}" for n in range(8)},
    }.items()
    for name in names.split()
}
_WORD = re.compile(r"\b[a-z]\w+")
_PARTIAL = re.compile(r"[a-d][xlh]|(si|di|bp|sp)l?|r\d+[wb]")
_PREFIXES = ("lock", "rep", "repe", "repne", "repz", "repnz", "bnd", "notrack")
#: What a load hands to the step that uses it, and that to its store.
_DATA = ("data",)
#: The x87 stack is taken as one register.
_STACK = ("st",)

_OPERATIONS = (
    Rule("aes", "v?aes.*"),
    Rule("carryless multiply", "v?pclmul.*"),
    Rule("sha schedule", "sha.*msg. sha1nexte"),
    Rule("sha1 hash", "sha1.*"),
    Rule("sha hash", "sha.*"),
    Rule("crc", "crc32"),
    Rule("transfer", "v?pmovmskb v?movmskp. v?pextr. v?extractps", "vector"),
    Rule("vector permute", "v?mov(hl|lh|[sd][hld]?dup).*", "vector"),
    Rule("vector move", "v?mov.*", "vector"),
    Rule("vector logic", "v?p(andn?|x?or) v?(andn?|x?or)p.", "vector"),
    Rule("vector select", "v?p?blendv.*"),
    Rule("table lookup", "v?pshufb", "vector"),
    Rule(
        "vector permute",
        "v?p?(shuf|unpck|ack|alignr|inse?r|blend|mov[sz]x).* v?ps[lr]ldq",
        "vector",
    ),
    Rule("vector shift", "v?ps(ll|rl|ra).*", "vector"),
    Rule("vector multiply 32", "v?pmulld"),
    Rule("vector multiply", "v?p(mul|madd|sad).* v?phminposuw", "vector"),
    Rule("vector 64", "v?p(add|sub|cmpeq|cmpgt)q", "vector"),
    Rule("string compare", "v?pcmp[ei]str[im] v?dpp[sd]"),
    Rule("vector reduce", "v?p?h(add|sub).* v?mpsadbw"),
    Rule("vector divide", "v?divps"),
    Rule("vector root", "v?sqrtps"),
    Rule("vector double divide", "v?divpd"),
    Rule("vector double root", "v?sqrtpd"),
    Rule("float root", "v?sqrtss"),
    Rule("double root", "v?sqrtsd fsqrt"),
    Rule("transcendental", "(?!.*div).*", "double divide"),
    Rule("double multiply", "v?mulsd fi?mulp?"),
    Rule("convert from integer", "v?cvtsi2s."),
    Rule("convert to integer", "v?cvtt?s.2si"),
    Rule("convert", "v?cvts.2s. v?rounds[sd]"),
    Rule("float compare", "v?u?comis. fu?com.* ftst fxam"),
    Rule("float move", "fchs fabs fxch fld[1z]? fstp?"),
    Rule("vector convert", "v?cvt.* v?(round|rcp|rsqrt)p[sd]", "vector"),
    Rule("vector float multiply", "v?mulps"),
    Rule("vector double multiply", "v?mulpd"),
    Rule("vector double", ".*pd", "vector"),
    Rule("vector float compare", "v?(cmp.*|min|max)ps"),
    Rule("vector float", ".*ps", "vector"),
    Rule("extend", "mov[sz]xd? cbw cwde? cdqe? cqo"),
    Rule("move", "mov.*", "integer"),
    Rule("exchange", "xchg xadd cmpxchg", "integer"),
    Rule("population count", "popcnt"),
    Rule("barrier", "[lms]fence"),
    Rule("address", "lea"),
    Rule("carry", "adc sbb ad[co]x rc[lr]"),
    Rule("select", "cmov.*"),
    Rule("set", "set.*"),
    Rule("double shift", "sh[lr]d"),
    Rule("rotate", "ro[lr]x?"),
    Rule("shift", "s[ah][lr]x? bt[src]?"),
    Rule("byte swap", "bswap"),
    Rule("bit scan", "bs[fr] [lt]zcnt"),
)
_FLAGS_READ = (
    Rule(CARRY, "adc sbb ad[co]x rc[lr] cmc (j|set|cmov)(b|ae)"),
    Rule(FLAGS, "j(?!mp|.?cxz).* set.* f?cmov.*"),
)
_SETS_ALL_FLAGS = re.compile(
    "ad[dc]|ad[co]x|sub|sbb|and|x?or|neg|cmp|test|s[ah][lr]d?|r[oc][lr]|bt[src]?|bs[fr]|i?mul"
    "|xadd|cmpxchg|[lt]zcnt|popcnt|v?u?comis.|fu?comip?|v?ptest|clc|stc|cmc"
)
_ONLY_READS = re.compile("cmp|test|bt|v?u?comis.|v?ptest|prefetch.*")
_ONLY_WRITES = re.compile(
    "mov(?!s[sd]|[hl]+p[sd]).*|lea|set.*|bs[fr]|[lt]zcnt|popcnt|pshuf[dwhl]w?|pextr.|pmov.*|lddqu"
    "|cvtt?(p|dq|s.2si).*|pabs.|sqrtp.|aesimc|aeskeygenassist|v(?!fn?m).*|andn|s[ah][lr]x|rorx"
)
_UNALIGNED = re.compile("v?(movdqu|movup[sd]|lddqu)")
#: A base, an index and a displacement.
_THREE_PARTS = re.compile(r".*[+-].*[+-].*")
_ZEROES = re.compile("xor|sub|pxor|xorp[sd]|psub.|pcmpeq.")


class _Traits(NamedTuple):
    operation: str
    flags_read: Registers
    flags_written: Registers
    only_reads: bool
    only_writes: bool
    #: Whether, given one register twice, its result does not depend on it.
    zeroes: bool


@cache
def _traits(mnemonic: str, kind: str) -> _Traits:
    if kind in ("load and operate", "read modify write"):
        kind = "integer"
    read = first_match(_FLAGS_READ, mnemonic, "")
    written = (FLAGS,) if mnemonic in ("inc", "dec") else ()
    return _Traits(
        first_match(_OPERATIONS, mnemonic, kind) or kind,
        (read,) if read else (),
        ALL_FLAGS if _SETS_ALL_FLAGS.fullmatch(mnemonic) else written,
        *(bool(one.fullmatch(mnemonic)) for one in (_ONLY_READS, _ONLY_WRITES, _ZEROES)),
    )


def _registers(text: str) -> Registers:
    if text in _WHOLE:
        return (_WHOLE[text],)
    return tuple([_WHOLE[word] for word in _WORD.findall(text) if word in _WHOLE])


def steps(mnemonic: str, operands: str, kind: str) -> tuple[Step, ...]:
    while mnemonic in _PREFIXES and operands:
        mnemonic, _, operands = operands.partition(" ")
    if kind == "string":
        return (Step(kind, ("si", "di"), address=("si", "di")),)
    traits = _traits(mnemonic, kind)
    parts = operands.split(", ")
    memory = next((part for part in parts if "[" in part), "")
    address, place = _registers(memory), memory.partition("ptr ")[2]
    # The same text names another address at each instruction.
    place = "" if "rip" in place else place
    first = () if parts[0] == memory else _registers(parts[0])
    others = tuple([_WHOLE[part] for part in parts[1:] if part in _WHOLE])
    vector = "mm" in operands or mnemonic[0] == "f"
    beats = 2 if "xmm" in operands else 4 if "ymm" in operands else 1
    if mnemonic[0] == "f":
        first, others = _STACK, _STACK if kind != "load" else ()
    if kind.startswith("store"):
        data = first + others + traits.flags_read
        operation = _access(mnemonic, "store", memory) if vector else kind
        if mnemonic.startswith("push"):
            operation = "push" if kind == "store" else kind
            return (Step(operation, (), (), data, ("sp", *address), stores=True),)
        return (Step(operation, (), (), data, address, (), beats, place, True, vector),)
    merged = first if _PARTIAL.fullmatch(parts[0]) else ()
    if kind in ("load", "load multiple"):
        operation = _access(mnemonic, "load", memory) if vector else kind
        return (
            Step(operation, first, (), merged, address if memory else ("sp",), (), beats, place),
        )
    if mnemonic == "lea":
        operation = "long address" if _THREE_PARTS.fullmatch(memory) else "address"
        return (Step(operation, first, address=address),)
    load = (Step("operand load", _DATA, address=address, place=place),) if memory else ()
    others += (_DATA if memory else ()) + traits.flags_read
    if kind.endswith(("branch", "call", "return")):
        operation = "indirect call" if kind == "call" and (first or memory) else kind
        return (*load, Step(operation, late=first + others))
    operation, writes, reads = _compute(mnemonic, parts, kind, traits, first, others + merged)
    if operation == "vector move" and "mm" not in parts[0]:
        operation = "transfer"
    elif operation == "vector move" and "mm" not in parts[-1]:
        operation = "transfer in"
    elif operation == "vector shift" and "mm" in parts[-1]:
        operation = "vector variable shift"
    updates = parts[0] == memory != "" and not traits.only_reads and not writes
    writes += (_DATA if updates else ()) + traits.flags_written
    found = (*load, Step(operation, writes, reads, beats=beats, vector=vector))
    if updates:
        return (*found, Step("result store", (), (), _DATA, address, place=place, stores=True))
    return found


def _access(mnemonic: str, way: str, memory: str) -> str:
    """The operation that loads or stores a floating-point or vector register."""
    if _UNALIGNED.fullmatch(mnemonic):
        return f"unaligned {way}"
    return f"{'vector' if 'mmword' in memory else 'float'} {way}"


def _compute(
    mnemonic: str, parts: list[str], kind: str, traits: _Traits, first: Registers, rest: Registers
) -> tuple[str, Registers, Registers]:
    """The operation, and what it writes and reads besides the flags that it sets."""
    operation = traits.operation
    if kind in ("divide", "long divide"):
        return operation, ("ax", "dx"), (*first, *rest, "ax", "dx")
    if kind in ("multiply", "long multiply"):
        if len(parts) == 1:
            widening = "multiply high" if kind == "long multiply" else "long multiply"
            return widening, ("ax", "dx"), (*first, *rest, "ax")
        operation = "multiply 64" if kind == "long multiply" else operation
        return operation, first, rest if len(parts) == 3 else first + rest
    if mnemonic in ("cdq", "cqo", "cwd", "cdqe", "cwde", "cbw"):
        return operation, ("dx" if mnemonic in ("cdq", "cqo", "cwd") else "ax",), ("ax",)
    if mnemonic == "xchg" and kind == "integer":
        return operation, first + rest, first + rest
    if operation == "shift" and parts[-1] == "cl" and len(parts) == 2:
        operation = "variable shift"
    elif operation == "double shift" and parts[0][0] == "r" and parts[0][-1] not in "dw":
        operation = "double shift 64"
    elif operation == "move" and not rest:
        operation = "constant"
    if traits.only_reads:
        return operation, (), first + rest
    if traits.zeroes and parts[0] == parts[-1]:
        return "constant" if operation == "integer" else operation, first, ()
    return operation, first, rest if traits.only_writes else first + rest
