"""32-bit ARM, in both its modes.

A form drops the condition (but for `b`), the `s` that sets flags, `.w` and NEON's element types.
"""

import re
from functools import cache

from blockwatt.costs.isa.table import Encoding, IsaTables, Rule, Table

_SETS_FLAGS = (
    "adc|add|and|asr|bic|eor|lsl|lsr|mla|mov|mul|mvn|neg|orn|orr|ror|rrx|rsb|rsc|sbc|sub"
    "|[su]mull|[su]mlal"
)
_ONLY_LOOKS_CONDITIONAL = (
    "teq|[sh]vc|hlt|(?:sm|v|vn)?mls|vcls|vceq|va?c[gl][et]|vsel(?:eq|ge|gt|vs)"
)
STEM = re.compile(
    f"(?:({_SETS_FLAGS})s?|({_ONLY_LOOKS_CONDITIONAL})|(.+?))"
    "(eq|ne|hs|cs|lo|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
)
_IT = re.compile("it[te]{0,3}")
_SHIFT = re.compile(", (?:lsl|lsr|asr|ror|rrx)")
_SINGLE_REGISTER = re.compile(r"\bs\d")
_VFP_MOVES = re.compile(r"vldr|vstr|vpush|vpop|v(?:ld|st)m\w*|vmrs|vmsr|vmov")
_ONLY_READS_FIRST_OPERAND = re.compile(r"st.*|cmp|cmn|tst|teq|bx|blx|bxj")


@cache
def _split(mnemonic: str) -> tuple[str, str]:
    """The bare mnemonic, and the types after its dot."""
    stem, _, types = mnemonic.partition(".")
    match = STEM.fullmatch(stem)
    bare = (match[1] or match[2] or match[3]) if match else stem
    if _IT.fullmatch(stem):
        return "it", ""
    return (stem if bare == "b" else bare), types


def _form(mnemonic: str, operands: str) -> tuple[str, str]:
    bare, types = _split(mnemonic)
    if bare[0] == "v":
        return bare, _float_variant(bare, types, operands)
    if bare == "bx":
        return bare, "lr" if operands == "lr" else ""
    if "pc" in operands and (variant := _pc_variant(bare, operands)):
        return bare, variant
    return bare, "shifted" if "[" not in operands and _SHIFT.search(operands) else ""


def _pc_variant(bare: str, operands: str) -> str:
    """For an instruction that writes the PC: "pc", and where from if that makes it a return."""
    if bare == "pop":
        return "pc"
    if bare.startswith("ldm") and "pc}" in operands:
        return "pc stack" if operands.startswith(("sp", "fp")) else "pc"
    if not operands.startswith("pc,") or _ONLY_READS_FIRST_OPERAND.fullmatch(bare):
        return ""
    if operands == "pc, lr":
        return "pc lr"
    return "pc stack" if operands.startswith("pc, [sp], ") else "pc"


def _float_variant(bare: str, types: str, operands: str) -> str:
    if "f64" in types:
        return "f64"
    if types in ("", "32") and _VFP_MOVES.fullmatch(bare):
        return ""
    if _SINGLE_REGISTER.search(operands):
        return "f32"
    return "p64" if types == "p64" else "vector"


_CLASSES = (
    Rule("return", "bx", "lr"),
    Rule("return", "pop", "pc"),
    Rule("return", "mov", "pc lr"),
    Rule("return", "ldr ldm.*", "pc stack"),
    Rule("indirect branch", ".*", "pc"),
    Rule("indirect branch", "bx bxj tbb tbh"),
    Rule("call", "bl blx"),
    Rule("branch", "b"),
    Rule("conditional branch", "b(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le) cbn?z"),
    Rule("atomic", "ldrex.? strex.? ldaex.? stlex.? swpb? clrex dmb dsb isb"),
    Rule("load multiple", "pop ldm.* ldrd vpop vldm.* fldm.*"),
    Rule("store multiple", "push stm.* strd vpush vstm.* fstm.*"),
    Rule("load", "ldr.* lda[bh]? vldr vld[1-4] pldw? pli"),
    Rule("store", "str.* stl[bh]? vstr vst[1-4]"),
    Rule("crypto", "aes.* sha1.* sha256.* crc32.*"),
    Rule("crypto", "vmull", "p64"),
    Rule("vector", "v.*", "vector"),
    Rule("double divide", "vdiv vsqrt", "f64"),
    Rule("float divide", "vdiv vsqrt"),
    Rule("float multiply", "vn?mul vn?ml[as] vfn?m[as]"),
    Rule("float", "v.*"),
    Rule("divide", "[su]div"),
    Rule("long multiply", "[su]mull [su]mlal.* smlsld.? umaal"),
    Rule("multiply", "mul ml[as] smul.* smla.* smlsd.? smm.* smu[as]d.? usada?8"),
    Rule("system", "svc bkpt udf trap hlt mrs msr mr?rc2? mcrr?2? cps.* setend wf[ei] sevl?"),
    Rule("nop", "nop yield it hint csdb"),
    Rule("shifted integer", ".*", "shifted"),
    Rule(
        "integer",
        "mov[wt]? mvn neg ad[cr] addw? subw? sbc rs[bc] and orr orn eor bic cmp cmn tst teq "
        "lsl lsr asr ror rrx clz rbit rev.* bf[ci] [su]bfx [su]xta?(b|h|b16) sel pkh.* "
        "[su]sat(16)? qd?(add|sub) (s|u|q|uq|sh|uh)(add8|add16|sub8|sub16|asx|sax)",
    ),
)

_FEATURES = (
    Rule("aes", "aes.*"),
    Rule("sha1", "sha1.*"),
    Rule("sha2", "sha256.*"),
    Rule("crc32", "crc32.*"),
    Rule("pmull", "vmull", "p64"),
    Rule("asimddp", "v[su]dot"),
    Rule("asimdrdm", "vqrdml[as]h"),
    Rule("vfpv4", "vfn?m[as]"),
    Rule("neon", "v.*", "vector"),
    Rule("vfp", "v.* f(ld|st)m.*"),
)


def _thumb_size(code: bytes) -> int:
    return 4 if code[1:2] >= b"\xe8" else 2


def _pending_it(state: int, code: bytes) -> bytes:
    """Capstone shows conditions only after an IT in the same call, whose low byte is ITSTATE."""
    offset = 0
    while offset < len(code):
        if code[offset + 1] == 0xBF and code[offset] & 0x0F:
            state = code[offset]
        else:
            state = (state & 0xE0) | ((state << 1) & 0x1F) if state & 0x07 else 0
        offset += _thumb_size(code[offset : offset + 2])
    return bytes((state, 0xBF)) if state & 0x0F else b""


_A32 = Encoding("ARM", ("V8",), skip=lambda _: 4, fallback=None, lead_in=None)
_THUMB = Encoding("ARM", ("THUMB", "V8"), skip=_thumb_size, fallback=None, lead_in=_pending_it)
#: ARMv8's, in both its ISAs.
CRYPTO = frozenset({"aes", "pmull", "sha1", "sha2", "crc32"})

ARM = IsaTables(
    {
        "a32": Table(_A32, _form, _CLASSES, (Rule("idiva", "[su]div"), *_FEATURES)),
        "thumb": Table(_THUMB, _form, _CLASSES, (Rule("idivt", "[su]div"), *_FEATURES)),
    },
    features=CRYPTO
    | {"vfp", "vfpv3", "vfpd32", "neon", "vfpv4", "idiva", "idivt", "lpae", "evtstrm"},
    baseline=frozenset({"vfp", "vfpv3"}),
    default_device="cortex-a9",
)
