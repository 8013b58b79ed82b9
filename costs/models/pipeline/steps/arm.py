"""32-bit ARM, in both its modes."""

import re
from functools import cache

from blockwatt.costs.isa.arm import STEM
from blockwatt.costs.isa.table import Rule, first_match
from blockwatt.costs.models.pipeline.steps.step import ALL_FLAGS, CARRY, FLAGS, Registers, Step

_REGISTER = re.compile(r"\b(?:[rsdq]\d+|sb|sl|fp|ip|sp|lr)\b")
_SHIFTED = re.compile(r"(\w+), (?:lsl|lsr|asr|ror|rrx)")
_COMPARES = ("cmp", "cmn", "tst", "teq")
_CONDITIONS = {"hs": (CARRY,), "lo": (CARRY,), "hi": ALL_FLAGS, "ls": ALL_FLAGS}
_SETS_CARRY = re.compile("ad[dc]|sub|sbc|rs[bc]|cm[pn]|neg|ls[lr]|asr|ror|rrx")
#: With two operands, these do not read the first.
_UNARY = re.compile("movw?|mvn|neg|adr|clz|rbit|rev.*|rrx|[su]xt.*")
_MERGES = re.compile("movt|bf[ci]")
_VECTOR_MERGES = re.compile(
    "vf?n?m[l]?[as]l?|vqdml[as]l|vr?sra|vs[lr]i|vb(sl|it|if)|vtbx|vabal?|vpadal|v[su]dot|aes[ed]|sha(?!1h).*"
)
_OPERATIONS = (
    Rule("shifted logic", "and or[rn] eor bic mvn", "shifted integer"),
    Rule("shifted integer", ".*", "shifted integer"),
    Rule("constant", "mov[wt] adr"),
    Rule("move", "mov mvn"),
    Rule("extend", "[su]xt[bh]"),
    Rule("bit insert", "bf[ci]"),
    Rule("shift", "ls[lr] asr ror rrx [su]bfx"),
    Rule("multiply add", "ml[as]"),
    Rule("float move", "vmov vabs vneg vsel.* vm(ax|in)nm"),
    Rule("float compare", "vcmpe?"),
    Rule("convert", "vcvt.* vrint.*"),
    Rule("float root", "vsqrt", "float"),
    Rule("double root", "vsqrt", "double"),
    Rule("carry", "adc sbc rsc"),
    Rule("byte swap", "rev.* rbit"),
    Rule("long multiply add", "[su]mlal.*"),
    Rule("long multiply add two", "umaal"),
    Rule("aes mix", "aesi?mc"),
    Rule("aes", "aes."),
    Rule("sha schedule", "sha.*su. sha1h"),
    Rule("sha1 hash", "sha1.*"),
    Rule("sha hash", "sha.*"),
    Rule("crc", "crc32.*"),
)
_VECTOR_OPERATIONS = (
    Rule("vector move", "vmov"),
    Rule("vector select", "vb(sl|it|if)"),
    Rule("vector logic", "vand vor[rn] veor vbic vmvn"),
    Rule("table lookup", "vtb[lx]"),
    Rule("vector permute", "vext vrev.* vzip vuzp vtrn vswp vdup vmovn"),
    Rule("shift accumulate", "vr?sra"),
    Rule("rounding shift", "v(q|r|qr)sh[lr].* vqmovu?n"),
    Rule("vector variable shift", "vs[lr]i"),
    Rule("vector shift", "vsh[lr].* vmovl"),
    Rule("vector convert", "vcvt.* vrint.* vr(ecp|sqrt)e"),
    Rule("vector float multiply add", "vfm[as] vr(ecp|sqrt)s"),
    Rule("long vector multiply", "v(qd)?m(ul|la|ls)l"),
    Rule("vector multiply", "vq?r?d?m(ul|la|ls)h?"),
    Rule("dot product", "v[su]dot"),
    Rule("vector accumulate", "vabal? vpadal"),
    Rule("vector difference", "vabs vabdl? vpaddl vcl[sz] vcnt"),
    Rule("vector widen", "v(add|sub)[lw] vr?(add|sub)hn vq.* vpadd vtst"),
)
#: NEON's operations on floating point, where the mnemonic does not tell.
_VECTOR_FLOAT = (
    Rule("vector float multiply add", "vml[as]"),
    Rule("vector float multiply", "vmul"),
    Rule("vector float compare", "va?c[egl][qet] vp?m(ax|in).* vabs vneg"),
    Rule("vector float", "vp?add vsub vabd"),
)
_SMALL_SHIFT = re.compile(r".*, lsl #[0-4]")
_INDEXED = re.compile(r"\w+, -?[a-z]")


@cache
def _split(mnemonic: str) -> tuple[str, str, Registers, Registers]:
    """The bare mnemonic, its types, and the flags that it reads and writes."""
    stem, _, types = mnemonic.partition(".")
    match = STEM.fullmatch(stem)
    if not match:
        return stem, types, (), ()
    bare, condition = match[1] or match[2] or match[3], match[4] or ""
    reads = _CONDITIONS.get(condition, (FLAGS,)) if condition else ()
    writes: Registers = ()
    if bare in _COMPARES or len(stem) > len(bare + condition):
        writes = ALL_FLAGS if _SETS_CARRY.fullmatch(bare) else (FLAGS,)
    return bare, types, reads, writes


@cache
def _operation(bare: str, kind: str) -> str:
    rules = _VECTOR_OPERATIONS if kind == "vector" else _OPERATIONS
    return first_match(rules, bare, kind) or kind


def _registers(text: str) -> Registers:
    found = _REGISTER.findall(text)
    if "q" not in text:
        return tuple(found)
    return tuple(part for name in found for part in _halves(name))


@cache
def _halves(name: str) -> Registers:
    return (f"d{2 * int(name[1:])}", f"d{2 * int(name[1:]) + 1}") if name[0] == "q" else (name,)


def steps(mnemonic: str, operands: str, kind: str) -> tuple[Step, ...]:
    bare, types, condition, flags = _split(mnemonic)
    if bare.startswith(("ld", "st", "vld", "vst", "pl")) or bare.endswith(("push", "pop")):
        return _memory(bare, operands, kind, condition)
    if kind == "atomic" and not bare.startswith("swp"):
        return (Step("barrier"),)
    if kind.endswith(("branch", "call", "return")):
        reads, link = _registers(operands), ("lr",) if kind == "call" else ()
        return (Step("indirect call" if link and reads else kind, link, late=reads + condition),)
    if bare[0] == "v" or bare.startswith(("aes", "sha1", "sha2")):
        return (_vector(bare, types, operands, kind, condition),)
    first, _, rest = operands.partition(", ")
    writes, reads = _registers(first), _registers(rest)
    operation = _operation(bare, kind)
    late: Registers = ()
    shifted: Registers = ()
    if bare in _COMPARES:
        writes, reads = (), writes + reads
    elif kind == "long multiply":
        writes, reads = writes + reads[:1], reads[1:]
        late = writes if operation != kind else ()
    elif kind == "multiply" and len(reads) == 3:
        reads, late = reads[:2], reads[2:]
    elif condition or _MERGES.fullmatch(bare) or ("," not in rest and not _UNARY.fullmatch(bare)):
        reads += writes
    if kind == "shifted integer":
        shifted = _registers("".join(_SHIFTED.findall(operands)))
        if bare in ("add", "sub", "rsb", "cmp") and _SMALL_SHIFT.fullmatch(rest):
            operation = "scaled add"
    elif operation == "bit insert":
        shifted = reads[:1]
    elif operation == "move" and "#" in rest:
        operation = "constant"
    elif operation == "shift":
        shifted = reads[:1]
        operation = operation if "#" in rest else "variable shift"
    elif operation == "integer" and "#" in rest:
        operation = "immediate"
    if bare in ("adc", "sbc", "rsc", "rrx"):
        reads += (CARRY,)
    return (Step(operation, writes + flags, reads + condition, late, shifted=shifted),)


def _vector(bare: str, types: str, operands: str, kind: str, condition: Registers) -> Step:
    if bare == "vmrs":
        writes = _registers(operands) or ALL_FLAGS
        return Step("transfer", writes, ("fpscr",), vector=True)
    first, _, rest = operands.partition(", ")
    writes, reads = _registers(first), _registers(rest)
    operation = _operation(bare, kind)
    beats = 2 if "q" in operands else 1
    late: Registers = ()
    if bare.startswith("vcmp"):
        writes, reads = ("fpscr",), writes + reads
    elif bare in ("vzip", "vuzp", "vtrn", "vswp"):
        writes = reads = writes + reads
        beats *= 2
    elif bare == "vmov" and writes and not _is_vector(writes[0]):
        operation = "transfer"
        writes += tuple(name for name in reads if not _is_vector(name))
        reads = tuple(filter(_is_vector, reads))
    elif bare in ("vmov", "vdup") and reads and not _is_vector(reads[-1]):
        operation = "transfer in"
        if "[" in first:
            reads += writes
        else:
            writes += tuple(filter(_is_vector, reads))
            reads = tuple(name for name in reads if not _is_vector(name))
    elif _VECTOR_MERGES.fullmatch(bare):
        late = writes
    elif "[" in first:
        reads += writes
    if kind == "crypto" and bare == "vmull":
        operation, beats = "carryless multiply", 1
    elif kind == "float multiply":
        operation = f"{'double' if '64' in types else 'float'} multiply{' add' if late else ''}"
    elif kind == "vector" and "f" in types and (as_float := first_match(_VECTOR_FLOAT, bare, "")):
        operation = as_float
    elif operation.endswith("vector multiply"):
        # Its work is that of its sources, and twice as much for 32-bit elements.
        beats = (2 if "q" in rest else 1) * (2 if "32" in types else 1)
        if operation == "vector multiply":
            operation += " 32" * ("32" in types)
        elif "p" in types:
            operation = "polynomial multiply"
    elif operation == "table lookup":
        beats = len(reads) // 2
        operation += " 2" * (beats > 1)
    elif bare == "vshl" and "#" not in rest:
        operation = "vector variable shift"
    elif "shift" in operation and "q" not in first:
        beats = 1
    return Step(operation, writes, reads + condition, late, beats=beats, vector=True)


def _is_vector(name: str) -> bool:
    return name[0] in "sd" and name[1].isdigit()


def _memory(bare: str, operands: str, kind: str, condition: Registers) -> tuple[Step, ...]:
    stores = bare.startswith(("st", "vst")) or bare.endswith("push")
    place = ""
    address: Registers
    if bare.endswith(("push", "pop")):
        data, address, updates = _registers(operands), ("sp",), True
    elif operands.endswith("}"):
        base, _, listed = operands.partition(", ")
        data, address, updates = _registers(listed), _registers(base), base.endswith("!")
    else:
        listed, _, place = operands.rpartition("[")
        data, address, updates = _registers(listed), _registers(place), not place.endswith("]")
    vector = bare[0] == "v"
    beats = sum(1 if name[0] == "d" else 0.5 for name in data)
    if vector:
        operation, beats = _vector_access(bare, operands, "store" if stores else "load", beats)
    elif kind == "load" and bare.endswith(("b", "h")):
        halfword_index = _INDEXED.match(place) and place.endswith(" #1]")
        operation = "halfword index load" if halfword_index else "narrow load"
    elif kind == "load" and _INDEXED.match(place):
        operation = "indexed load"
    elif kind == "atomic" and "ex" in bare:
        operation = "exclusive"
    elif bare in ("ldrd", "strd"):
        operation = "store pair" if stores else "load pair"
    elif kind.endswith(("branch", "return")):
        operation = "load multiple" if len(data) > 1 else "load"
    else:
        operation = kind
    # One lane is loaded into what the register holds already.
    reads = condition + (data if vector and "]}" in operands and not stores else ())
    writes, late = ((), data) if stores else (data, ())
    place = "" if updates else place
    found = [Step(operation, writes, reads, late, address, (), beats, place, stores, vector)]
    if updates and address:
        found.append(Step("write back", address[:1], address))
    if kind.endswith(("branch", "return")):
        found.append(Step(kind))
    return tuple(found)


def _vector_access(bare: str, operands: str, way: str, beats: float) -> tuple[str, float]:
    if bare in ("vldr", "vstr"):
        return f"float {way}", beats
    if "]}" in operands:
        return "lane load" if way == "load" else "float store", int(bare[3]) / 2
    return f"{'structure' if bare[3] in '234' else 'vector'} {way}", beats
