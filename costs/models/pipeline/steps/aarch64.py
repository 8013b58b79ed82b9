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
    "([fsu]|sqd)?ml[as]l?2?|sqrdml[as]h|[su]r?sra|s[lr]i|bsl|bi[tf]|tbx|[su]abal?2?|[su]adalp"
    "|[su]dot|(su|us)qadd|aes[ed]|sha(?!1h).*"
)
_SMALL_SHIFT = re.compile(r".*, lsl #[0-4]")
_NARROW_LOAD = re.compile("lda?u?r(s?[bh]|sw)")
_INDEXED = re.compile(r"\w+, [xw]\d")
_CONVERTS = "fcvt.* [su]cvtf frint.* [fu]r(ecp|sqrt)[ex]"
_VECTOR_OPERATIONS = (
    Rule("transfer", "[su]mov"),
    Rule("vector move", "f?mov movi mvni"),
    Rule("vector select", "bsl bi[tf]"),
    Rule("vector logic", "and or[rn] eor3? bic mvn not"),
    Rule("table lookup", "tb[lx]"),
    Rule("vector permute", "ext rev.* rbit zip. uzp. trn. dup ins xtn2?"),
    Rule("shift accumulate", "[su]r?sra"),
    Rule("rounding shift", "[su]?(q|r|qr)sh[lr].* [su]qxtu?n2?"),
    Rule("vector variable shift", "[su]shl s[lr]i"),
    Rule("vector shift", "[su]?sh[lr].* [su]xtl2?"),
    Rule("vector reduce", "[su]?addl?v [fsu]m(ax|in)(nm)?v"),
    Rule("vector convert", _CONVERTS),
    Rule("vector float multiply add", "fml[as]l?2? fr(ecp|sqrt)s"),
    Rule("vector float multiply", "fmulx?"),
    Rule("vector float compare", "f(cm|ac).* fm(ax|in).* fabs fneg"),
    Rule("vector float", "f.*"),
    Rule("dot product", "[su]dot"),
    Rule("polynomial multiply", "pmull2?"),
    Rule("long vector multiply", "[su](qd)?m(ul|la|ls)l2?"),
    Rule("vector multiply", "(p|sqr?d)?m(ul|la|ls)h?"),
    Rule("vector accumulate", "[su]abal?2? [su]adalp"),
    Rule("vector difference", "abs [su]abdl?2? [su]addlp cl[sz] cnt"),
    Rule("vector widen", "[su](add|sub)[lw]2? r?(add|sub)hn2? (s|u|su|us)q.* addp cmtst"),
)
_OPERATIONS = (
    Rule("shifted logic", "and or[rn] eo[rn] bic mvn", "shifted integer"),
    Rule("shifted integer", ".*", "shifted integer"),
    Rule("aes mix", "aesi?mc"),
    Rule("aes", "aes."),
    Rule("sha schedule", "sha.*su. sha1h"),
    Rule("sha1 hash", "sha1.*"),
    Rule("sha hash", "sha.*"),
    Rule("crc", "crc32.*"),
    Rule("carryless multiply", "pmull2?", "crypto"),
    Rule("float multiply add", "fn?m(add|sub) fml[as] fr(ecp|sqrt)s"),
    Rule("float compare", "fc?cmpe?"),
    Rule("float move", "fmov fabs fneg fcsel f(cm|ac).* fm(ax|in).*"),
    Rule("convert", _CONVERTS),
    Rule("multiply high", "[su]mulh"),
    Rule("widening multiply", ".*", "long multiply"),
    Rule("multiply add", "madd msub"),
    Rule("constant", "mov[knz] adrp?"),
    Rule("move", "mov", "integer"),
    Rule("bit insert", "bf.*"),
    Rule("shift", "ls[lr] asr ror [su]bf.* [su]xt.", "integer"),
    Rule("double shift", "extr"),
    Rule("byte swap", "rev.* rbit"),
    Rule("carry", "(adc|sbc|ngc)s?"),
    Rule("select", "csel csetm? cs?(inc|inv|neg)"),
)
#: What an operation becomes when one of its operands is in a general register.
_TO_INTEGER = {"convert": "convert to integer"}
_FROM_INTEGER = {"convert": "convert from integer"}
#: And when its elements have 64 bits.
_DOUBLE = {
    "multiply": "multiply 64",
    "multiply add": "multiply add 64",
    "float multiply": "double multiply",
    "float multiply add": "double multiply add",
    "vector convert": "vector double convert",
    "vector divide": "vector double divide",
    "vector root": "vector double root",
}


@cache
def _traits(mnemonic: str, kind: str) -> tuple[str, bool, bool, bool, bool, bool]:
    rules = _VECTOR_OPERATIONS if kind == "vector" else _OPERATIONS
    operation = first_match(rules, mnemonic, kind) or kind
    if mnemonic == "fsqrt":
        operation = operation.replace("divide", "root")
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
        reads = _registers(operands)
        if kind == "call":
            return (Step("indirect call" if reads else kind, ("x30",), late=reads),)
        return (Step(kind, late=reads + flags),)
    first, _, rest = operands.partition(", ")
    writes, reads = _registers(first), _registers(rest)
    late: Registers = ()
    shifted: Registers = ()
    vector = any(name[0] == "v" for name in writes + reads)
    beats = 1
    if vector:
        operation, beats = _vector(operation, first, rest, reads)
    if first[:1] in ("x", "d") or ".2d" in operands:
        operation = _DOUBLE.get(operation, operation)
    if compares:
        writes, reads = (), writes + reads
    elif merges or "[" in first:
        reads += writes
    elif accumulates:
        late = writes
    elif kind.endswith("multiply") and len(reads) == 3:
        reads, late = reads[:2], reads[2:]
    if kind == "shifted integer":
        shifted = reads[-1:]
        if mnemonic.startswith(("add", "sub", "neg", "cm")) and _SMALL_SHIFT.fullmatch(rest):
            operation = "scaled add"
    elif operation in ("shift", "bit insert", "byte swap", "double shift"):
        shifted = reads if operation == "double shift" else reads[:1]
        operation = "variable shift" if operation == "shift" and len(reads) == 2 else operation
    elif operation == "move" and not reads:
        operation = "constant"
    elif operation == "integer" and "#" in rest:
        operation = "immediate"
    if sets_flags:
        writes += (FLAGS,)
    return (Step(operation, writes, reads + flags, late, (), shifted, beats, vector=vector),)


def _vector(operation: str, first: str, rest: str, reads: Registers) -> tuple[str, int]:
    """The operation and beats of an instruction that uses a vector register."""
    if first[0] in "xw" and operation != "crc":
        return _TO_INTEGER.get(operation, "transfer"), 1
    if rest[:1] in ("x", "w"):
        return _FROM_INTEGER.get(operation, "transfer in"), 1
    beats = 2 if _WIDE.search(first) else 1
    if operation in ("float divide", "float root") and "." in first:
        return operation.replace("float", "vector"), beats
    if operation == "vector reduce":
        # Each halving of the elements is one more pass.
        passes = 2 if ".16b" in rest else 1
        return "long reduce" if ".8" in rest or passes > 1 else operation, passes
    if operation == "table lookup" and (tables := len(reads) - 1) > 1:
        return "table lookup 2" if tables == 2 else "table lookup 4", beats * tables
    if operation in ("long vector multiply", "polynomial multiply", "carryless multiply"):
        return operation, 1
    return operation, beats


def _memory(mnemonic: str, operands: str, kind: str) -> tuple[Step, ...]:
    listed, bracket, place = operands.rpartition(", [")
    if not bracket:
        listed, place = operands.partition(",")[0], "]"
    data, address = _registers(listed), _registers(place)
    stores = mnemonic.startswith("st")
    vector = bool(data) and data[0][0] == "v"
    beats = sum(_BEATS.get(size or lanes, 0.5) for size, lanes in _LOADED.findall(listed))
    if vector:
        operation, beats = _vector_access(mnemonic, listed, beats)
    else:
        operation = _access(mnemonic, place, kind)
    updates = not place.endswith("]")
    reads = data if "}[" in listed and not stores else ()
    writes, late = ((), data) if stores else (data, ())
    place = place if address and not updates else ""
    step = Step(operation, writes, reads, late, address, (), beats, place, stores, vector)
    return (step, Step("write back", address[:1], address)) if updates else (step,)


def _access(mnemonic: str, place: str, kind: str) -> str:
    if kind == "atomic":
        return "barrier" if place == "]" else "exclusive" if "x" in mnemonic[2:4] else kind
    if kind != "load":
        return kind.replace("multiple", "pair")
    if _NARROW_LOAD.fullmatch(mnemonic):
        return (
            "halfword index load"
            if place.endswith(" #1]") and _INDEXED.match(place)
            else "narrow load"
        )
    return "indexed load" if _INDEXED.match(place) else kind


def _vector_access(mnemonic: str, listed: str, beats: float) -> tuple[str, float]:
    way = "store" if mnemonic.startswith("st") else "load"
    if way == "load" and mnemonic[2].isdigit() and (mnemonic.endswith("r") or "}[" in listed):
        return "lane load", int(mnemonic[2]) / 2
    if mnemonic[2] in "234" and "}[" not in listed:
        return f"structure {way}", beats
    return f"{'vector' if beats > 1 else 'float'} {way}", beats
