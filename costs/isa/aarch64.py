"""AArch64. One mnemonic often serves integer, floating-point and vector registers."""

import re

from blockwatt.costs.isa.arm import CRYPTO
from blockwatt.costs.isa.table import Encoding, IsaTables, Rule, Table

_SCALABLE_REGISTER = re.compile(r"\b[zp]\d+\b|\bza")
_VECTOR_REGISTER = re.compile(r"\bv\d+\.")
_FLOAT_REGISTER = re.compile(r"\b([bhsdq])\d+\b")
_SHIFT = re.compile(r", (?:lsl|lsr|asr|ror|[su]xt[bhwx])")
_SHIFTED_IMMEDIATE = re.compile(r"#\w+, lsl")
_PRECISION = {"h": "f16", "s": "f32", "d": "f64"}


def _form(mnemonic: str, operands: str) -> tuple[str, str]:
    return mnemonic, _variant(mnemonic, operands)


def _variant(mnemonic: str, operands: str) -> str:
    if _SCALABLE_REGISTER.search(operands):
        return "sve"
    if _VECTOR_REGISTER.search(operands):
        return "p64" if mnemonic.startswith("pmull") and ".1q" in operands else "vector"
    if register := _FLOAT_REGISTER.search(operands):
        if mnemonic.startswith(("ld", "st")):
            return "fp"
        if mnemonic.startswith("f") or mnemonic.endswith("cvtf"):
            return _PRECISION.get(register[1], "vector")
        return "vector"
    if mnemonic in ("sdiv", "udiv"):
        return "64" if operands.startswith("x") else ""
    if "[" not in operands and _SHIFT.search(operands) and not _SHIFTED_IMMEDIATE.search(operands):
        return "shifted"
    return ""


_LSE = "casp?a?l?[bh]? swpa?l?[bh]? (ld|st)(add|clr|eor|set|[su]max|[su]min)a?l?[bh]?"

_CLASSES = (
    Rule("return", "ret reta[ab]"),
    Rule("call", "bl blr blra[ab]z?"),
    Rule("indirect branch", "br bra[ab]z?"),
    Rule("branch", r"b b\.al b\.nv"),
    Rule("conditional branch", r"bc?\..* cbn?z tbn?z"),
    Rule("atomic", f"lda?x[rp][bh]? stl?x[rp][bh]? clrex dmb dsb isb {_LSE}"),
    Rule("load multiple", "ldn?p ldpsw ld[2-4]r?"),
    Rule("store multiple", "stn?p st[2-4]"),
    Rule("load", "ld.* prfu?m"),
    Rule("store", "st.*"),
    Rule("crypto", "aes.* sha(1|256|512).* crc32.* sm[34].*"),
    Rule("crypto", "pmull2?", "p64"),
    Rule("double divide", "fdiv fsqrt", "f64"),
    Rule("float divide", "fdiv fsqrt"),
    Rule("vector", ".*", "vector"),
    Rule("float multiply", "fn?mulx? fn?madd fn?msub"),
    Rule("float", "f.* [su]cvtf"),
    Rule("long divide", "[su]div", "64"),
    Rule("divide", "[su]div"),
    Rule("long multiply", "[su]mul[lh] [su]m(add|sub|neg)l"),
    Rule("multiply", "mul madd msub mneg"),
    Rule("system", "svc brk hlt udf mrs msr dc ic sysl? wf[ei] sevl?"),
    # Cores without pointer authentication and branch targets run their hints as no-ops.
    Rule("nop", "nop yield hint bti csdb (pac|aut)i[ab](sp|z|1716) xpaclri"),
    Rule("shifted integer", ".*", "shifted"),
    Rule(
        "integer",
        "mov[knz]? mvn adrp? (add|sub|adc|sbc|neg|ngc|and|bic)s? orr orn eor eon c?cm[pn] tst "
        "lsl lsr asr ror extr cl[sz] rbit rev(16|32|64)? [su]?bf(m|i|c|iz|x|xil) [su]xt[bhw] "
        "csel csetm? cs?(inc|inv|neg)",
    ),
)

_FEATURES = (
    Rule("sve", ".*", "sve"),
    Rule("atomics", _LSE),
    Rule("aes", "aes.*"),
    Rule("sha1", "sha1.*"),
    Rule("sha2", "sha256.*"),
    Rule("sha512", "sha512.*"),
    Rule("sha3", "eor3 rax1 xar bcax"),
    Rule("crc32", "crc32.*"),
    Rule("pmull", "pmull2?", "p64"),
    Rule("asimddp", "[su]dot"),
    Rule("asimdrdm", "sqrdml[as]h"),
    Rule("lrcpc", "ldapr[bh]?"),
    Rule("ilrcpc", "ldapur.* stlur[bh]?"),
    Rule("fcma", "fcmla fcadd"),
    Rule("jscvt", "fjcvtzs"),
    Rule("asimdfhm", "fml[as]l2?"),
    Rule("sm3", "sm3.*"),
    Rule("sm4", "sm4.*"),
    Rule("asimd", ".*", "vector"),
    Rule("fp", "fcvt"),
    Rule("fphp", ".*", "f16"),
    Rule("fp", ".*", "fp"),
    Rule("fp", "f.* [su]cvtf"),
)

_ENCODING = Encoding("ARM64", ("ARM",), skip=lambda _: 4, fallback=None, lead_in=None)
_ARMV8_2 = {"atomics", "fphp", "asimdhp", "asimdrdm", "lrcpc", "dcpop", "asimddp"}

AARCH64 = IsaTables(
    {"a64": Table(_ENCODING, _form, _CLASSES, _FEATURES)},
    features=CRYPTO | _ARMV8_2 | {"fp", "asimd", "evtstrm"},
    baseline=frozenset({"fp", "asimd"}),
    default_device="cortex-a53",
)
