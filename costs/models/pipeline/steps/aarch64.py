"""AArch64."""

import re
from functools import cache

from blockwatt.costs.isa.table import Rule, first_match
from blockwatt.costs.models.pipeline.steps.step import FLAGS, Registers, Step

_REGISTER = re.compile(r"\b(?:[xwvqdshb]\d+|sp|fp|lr)\b")
_LOADED = re.compile(r"\b([xwqdshb])(?:\d+|zr)\b(?!\.)|v\d+\.(\w+)")
_WIDE = re.compile(r"\.(?:16b|8h|4s|2d|1q)")
_BEATS = {"x": 1, "d": 1, "q": 2, "16b": 2, "8h": 2, "4s": 2, "2d": 2}
_BEATS |= dict.fromkeys(("8b", "4h", "2s", "1d"), 1)

_COMPARES = re.compile("c?cm[pn]|tst|fc?cmpe?")
_SETS_FLAGS = re.compile("(add|sub|adc|sbc|neg|ngc|and|bic)s")
_READS_FLAGS = re.compile(r"(adc|sbc|ngc)s?|f?csel|csetm?|cs?(inc|inv|neg)|f?ccm[pn]e?|bc?\..*")
_MERGES = re.compile("movk|bf(m|i|c|xil)|ins|(.*xtu?n|.*shru?n|.*hn)2")
_ACCUMULATES = re.compile(
    "[fsu]?ml[as]l?2?|[su]r?sra|s[lr]i|bsl|bi[tf]|tbx|[su]abal?2?|[su]adalp|[su]dot|aes[ed]"
    "|sha(?!1h).*"
)
_OPERATIONS = (
    Rule("aes mix", "aesi?mc"),
    Rule("aes", "aes."),
    Rule("sha schedule", "sha.*su. sha1h"),
    Rule("sha hash", "sha.*"),
    Rule("crc", "crc32.*"),
    Rule("carryless multiply", "pmull2?", "crypto"),
    Rule("transfer", "[su]mov", "vector"),
    Rule("vector move", "mov movi mvni", "vector"),
    Rule("vector logic", "and or[rn] eor bic mvn not bsl bi[tf]", "vector"),
    Rule("table lookup", "tb[lx]", "vector"),
    Rule("vector permute", "ext rev.* zip. uzp. trn. dup ins xtn2?", "vector"),
    Rule("vector shift", "[su]?q?r?sh[lr].* [su]r?sra s[lr]i [su]xtl2?", "vector"),
    Rule("vector float", "f.* [su]cvtf", "vector"),
    Rule("vector multiply", "[sup]?q?r?d?m(ul|la|ls).* [su]dot", "vector"),
    Rule("float multiply add", "fn?m(add|sub)"),
    Rule("multiply high", "[su]mulh"),
    Rule("move", "mov[knz]? adrp?", "integer"),
    Rule("shift", "ls[lr] asr ror [su]?bf.* [su]xt.", "integer"),
    Rule("double shift", "extr"),
    Rule("byte swap", "rev.* rbit"),
    Rule("carry", "(adc|sbc|ngc)s?"),
    Rule("select", "csel csetm? cs?(inc|inv|neg)"),
)


@cache
def _traits(mnemonic: str, kind: str) -> tuple[str, bool, bool, bool, bool, bool]:
    operation = (kind != "shifted integer" and first_match(_OPERATIONS, mnemonic, kind)) or kind
    patterns = (_COMPARES, _SETS_FLAGS, _READS_FLAGS, _MERGES, _ACCUMULATES)
    compares, sets, tests, merges, adds = (bool(one.fullmatch(mnemonic)) for one in patterns)
    return operation, compares, sets or compares, tests, merges, adds


@cache
def _whole(name: str) -> str:
    if name[1].isdigit():
        return ("x" if name[0] in "xw" else "v") + name[1:]
    return {"fp": "x29", "lr": "x30"}.get(name, name)


def _registers(text: str) -> Registers:
    return tuple(map(_whole, _REGISTER.findall(text)))


def steps(mnemonic: str, operands: str, kind: str) -> tuple[Step, ...]:
    if kind.startswith(("load", "store", "atomic")):
        return _memory(mnemonic, operands, kind)
    operation, compares, sets_flags, reads_flags, merges, accumulates = _traits(mnemonic, kind)
    flags = (FLAGS,) if reads_flags else ()
    if kind.endswith(("branch", "call", "return")):
        return (Step(kind, ("x30",) if kind == "call" else (), late=_registers(operands) + flags),)
    first, _, rest = operands.partition(", ")
    writes, reads = _registers(first), _registers(rest)
    late: Registers = ()
    shifted: Registers = ()
    vector = any(name[0] == "v" for name in writes + reads)
    beats = 2 if vector and _WIDE.search(operands) else 1
    if compares:
        writes, reads = (), writes + reads
    elif merges or "[" in first:
        reads += writes
    elif accumulates:
        late = writes
    elif kind.endswith("multiply") and len(reads) == 3:
        reads, late = reads[:2], reads[2:]
    if vector and writes and writes[0][0] == "x":
        operation = "transfer"
    elif operation == "multiply" and first[0] == "x":
        operation = "multiply 64"
    elif operation == "vector multiply":
        beats = 1 if mnemonic.endswith(("l", "l2")) and mnemonic != "mul" else beats
    elif operation == "carryless multiply":
        beats = 1
    elif operation == "table lookup":
        beats *= max(len(reads) - 1, 1)
    elif operation == "shifted integer":
        shifted = reads[-1:]
    elif operation == "shift":
        shifted = reads[:1]
        operation = "variable shift" if len(reads) == 2 and not merges else operation
    elif operation == "integer" and "#" in rest:
        operation = "immediate"
    if sets_flags:
        writes += (FLAGS,)
    return (Step(operation, writes, reads + flags, late, (), shifted, beats, vector=vector),)


def _memory(mnemonic: str, operands: str, kind: str) -> tuple[Step, ...]:
    listed, bracket, place = operands.rpartition(", [")
    if not bracket:
        listed, place = operands.partition(",")[0], "]"
    data, address = _registers(listed), _registers(place)
    stores = mnemonic.startswith("st")
    vector = bool(data) and data[0][0] == "v"
    beats = sum(_BEATS.get(size or lanes, 0.5) for size, lanes in _LOADED.findall(listed))
    operation = kind.replace("multiple", "pair")
    if vector:
        operation = "vector store" if stores else "vector load"
    updates = not place.endswith("]")
    reads = data if "}[" in listed and not stores else ()
    writes, late = ((), data) if stores else (data, ())
    place = place if address and not updates else ""
    step = Step(operation, writes, reads, late, address, (), beats, place, stores, vector)
    return (step, Step("write back", address[:1], address)) if updates else (step,)
