"""i386 and x86-64. The variant says how an instruction uses memory: load, store or update."""

import re
from functools import cache

from blockwatt.costs.isa.table import Encoding, IsaTables, Rule, Table

_STRING = re.compile("(?:movs|stos|lods|scas|cmps|ins|outs)[bwdq]")
_NO_ACCESS = re.compile("lea|nop")
_ONLY_READS = re.compile(
    "cmp|test|bt|push|l?call|l?jmp|i?mul|i?div|prefetch.*|clflush.*|v?ldmxcsr|[fx]x?rstor.*"
    "|f[ib]?ld.*|fi?(?:add|sub|mul|div|com).*"
)
_ONLY_WRITES = re.compile(
    "[vk]?p?(?:mask)?mov.*|set.*|pop|v?p?extr.*|v?stmxcsr|f[ibn]?st.*|[fx][xn]?save.*"
)
_MMX_REGISTER = re.compile(r"\bmm\d")
_WIDE_OPERAND = re.compile(r"qword|r(?:[a-z]+|\d+)\b")


def _form(mnemonic: str, operands: str) -> tuple[str, str]:
    *prefixes, bare = mnemonic.split()
    if _is_string(bare) and "xmm" not in operands:
        return bare, "rep" if any(prefix.startswith("rep") for prefix in prefixes) else "string"
    words = []
    if bare in ("mul", "imul", "div", "idiv") and _WIDE_OPERAND.match(operands):
        words.append("64")
    if "mm" in operands and _MMX_REGISTER.search(operands):
        words.append("mmx")
    if "lock" in prefixes or (bare == "xchg" and "[" in operands):
        words.append("lock")
    elif "[" in operands:
        words.append(_access(bare, "[" in operands.partition(",")[0]))
    elif bare in ("jmp", "call") and not operands[:1].isdigit():
        words.append("register")
    return bare, " ".join(words).strip()


@cache
def _is_string(bare: str) -> bool:
    return _STRING.fullmatch(bare) is not None


@cache
def _access(bare: str, memory_comes_first: bool) -> str:
    if _NO_ACCESS.fullmatch(bare):
        return ""
    if not memory_comes_first or _ONLY_READS.fullmatch(bare):
        return "load"
    return "store" if _ONLY_WRITES.fullmatch(bare) else "update"


_INTEGER = (
    "mov movabs movbe movzx movsxd? lea xchg xadd cmpxchg bswap ad[dc] sub sbb inc dec neg not "
    "and or xor cmp test sa[lr] sh[lr]d? ro[lr] rc[lr] bt[src]? bs[fr] [lt]zcnt popcnt "
    "set.* cmov.* cbw cwde? cdqe? cqo cl[cd] st[cd] cmc [ls]ahf aa[adms] da[as] "
    "andn bextr bls(i|r|msk) bzhi pdep pext rorx s[ah][lr]x ad[co]x"
)
_MOVES = "v?mov.* v?lddqu v?(ld|st)mxcsr f[ib]?ld(cw)? f[ibn]?st(p|tp|cw|sw)? set.*"
_SAVES_STATE = "[fx][xn]?save.* fnstenv"
_RESTORES_STATE = "[fx]x?rstor.* fldenv"

_CLASSES = (
    Rule("return", "retf?q?"),
    Rule("call", "l?call"),
    Rule("indirect branch", "jmp", "register"),
    Rule("indirect branch", "l?jmp", "load"),
    Rule("branch", "l?jmp"),
    Rule("conditional branch", "j.* loop.*"),
    Rule("atomic", ".*", "lock"),
    Rule("atomic", "[lms]fence cmpxchg(8|16)b"),
    Rule("string", ".*", "rep"),
    Rule("string", ".*", "string"),
    Rule("nop", "f?nop endbr(32|64) pause wait rdssp[dq]"),
    Rule("load multiple", f"popa[lw]? {_RESTORES_STATE}"),
    Rule("store multiple", f"pusha[lw]? enter {_SAVES_STATE}"),
    Rule("load", "pop popf[dq]? leave xlatb prefetch.*"),
    Rule("store", "push pushf[dq]? v?maskmov(q|dqu)"),
    Rule("load", _MOVES, "load"),
    Rule("store", _MOVES, "store"),
    Rule("crypto", "v?aes.* v?pclmul.* sha(1|256).* crc32"),
    Rule("long divide", "i?div", "64"),
    Rule("divide", "i?div"),
    Rule("long multiply", "i?mul", "64"),
    Rule("multiply", "i?mul mulx"),
    Rule("float divide", "v?(div|sqrt)[sp]s"),
    Rule(
        "double divide",
        "v?(div|sqrt)[sp]d fi?divr?p? fsqrt fprem1? fsin fcos fsincos fpa?tan f2xm1 fyl2x.* fscale",
    ),
    Rule("float multiply", "v?muls[sd] fi?mulp? vfn?m(add|sub)...s[sd]"),
    Rule("load and operate", _INTEGER, "load"),
    Rule("read modify write", _INTEGER, "update"),
    Rule("integer", _INTEGER),
    Rule("float", "f.* v?(add|sub|min|max|cmp.*|u?comi|round|rcp|rsqrt)s[sd] v?cvtt?s.2s."),
    Rule("system", "syscall sysenter int[13o]? hlt ud[012] cpuid rdtscp? xgetbv clflush.*"),
    Rule("vector", "p(?!config|twrite).* v(?!m[^aiou]|er[rw]).* .*p[sd] mov.* cvt.* emms"),
)

_FEATURES = (
    Rule("", ".*", "rep"),
    Rule("", ".*", "string"),
    Rule("", "push.* pop popa.* popf.* pause prefetchw"),
    Rule("avx", "v.*"),
    Rule("bmi1", "andn bextr bls(i|r|msk)"),
    Rule("bmi2", "bzhi pdep pext rorx s[ah][lr]x mulx"),
    Rule("adx", "ad[co]x"),
    Rule("abm", "lzcnt"),
    Rule("sha_ni", "sha(1|256).*"),
    Rule("xsave", "xsave.* xrstor.* xgetbv"),
    Rule("aes", "aes.*"),
    Rule("pclmulqdq", "pclmul.*"),
    Rule("popcnt", "popcnt"),
    Rule("movbe", "movbe"),
    Rule("cx16", "cmpxchg16b"),
    Rule("sse4_2", "crc32 pcmp[ei]str[im] pcmpgtq"),
    Rule(
        "sse4_1",
        "p?blend.* dpp[sd] (extract|insert)ps movntdqa mpsadbw packusdw pcmpeqq p(ext|ins)r[bdq] "
        "phminposuw pm(ax|in)(sb|sd|ud|uw) pmov[sz]x.* pmul(dq|ld) ptest round[sp][sd]",
    ),
    Rule("ssse3", "pabs. palignr ph(add|sub).* pmaddubsw pmulhrsw pshufb psign."),
    Rule("pni", "addsubp[sd] h(add|sub)p[sd] lddqu movddup movs[hl]dup fisttp"),
    Rule("sse2", "paddq psubq pmuludq cvt.*(pd|sd|dq).* movq2dq movdq2q"),
    Rule("sse", "pshufw pavg. p(ext|ins)rw pm(ax|in).* pmovmskb pmulhuw psadbw movntq", "mmx"),
    Rule("sse", ".*(ps|ss) cvt.* (ld|st)mxcsr sfence prefetch.* maskmovq"),
    Rule("mmx", ".*", "mmx"),
    Rule("mmx", "emms"),
    Rule("sse2", "p.* .*(pd|sd) mov(d|q|dq.|nti|ntdq) maskmovdqu [lm]fence"),
)


def _table(bits: str) -> Table:
    # Nothing says where the instruction after an undecodable one starts. A guess would invent some.
    encoding = Encoding("X86", (bits,), skip=len, fallback=None, lead_in=None)
    return Table(encoding, _form, _CLASSES, _FEATURES)


_BASELINE = frozenset({"mmx", "sse", "sse2"})
_LATER = {
    *("pni", "ssse3", "movbe", "cx16", "sse4_1", "sse4_2", "popcnt", "aes", "pclmulqdq"),
    *("sha_ni", "erms", "rdtscp", "3dnowprefetch"),
}

I386 = IsaTables({"x86": _table("32")}, _BASELINE | _LATER, _BASELINE, "atom-bonnell")
X86_64 = I386._replace(modes={"x86_64": _table("64")})
