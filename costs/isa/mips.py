"""MIPS32 release 2. The mnemonic says nearly everything."""

from blockwatt.costs.isa.table import Encoding, IsaTables, Rule, Table


def _form(mnemonic: str, operands: str) -> tuple[str, str]:
    if mnemonic == "bltzal" and operands.startswith("$zero"):
        return mnemonic, "zero"
    return mnemonic, "ra" if mnemonic.startswith("jr") and operands == "$ra" else ""


_CONDITIONS = ("f", "un", "eq", "ueq", "olt", "ult", "ole", "ule")
_CONDITIONS_SIGNALLING = ("sf", "ngle", "seq", "ngl", "lt", "nge", "le", "ngt")


def _decode_compare(code: bytes) -> tuple[str, str] | None:
    """`c.cond.fmt`, which Capstone 5 reads only if it sets $fcc0. GCC uses all eight flags."""
    word = int.from_bytes(code, "little")
    if word & 0xFFC000F0 != 0x46000030:
        return None
    condition = (_CONDITIONS_SIGNALLING if word & 8 else _CONDITIONS)[word & 7]
    operands = f"$fcc{word >> 8 & 7}, $f{word >> 11 & 31}, $f{word >> 16 & 31}"
    return f"c.{condition}.{'sd'[word >> 21 & 1]}", operands


_FLOAT = r".*\.(s|d|w|l|ps) [mc][ft]h?c1 mov[ft]"

_CLASSES = (
    Rule("return", r"jr(\.hb)?", "ra"),
    Rule("indirect branch", r"jr(\.hb)?"),
    # Never taken: it only reads the PC.
    Rule("integer", "bltzal", "zero"),
    Rule("call", r"jalx? jalr(\.hb)? bal b(ge|lt)zall?"),
    Rule("branch", "b j"),
    Rule("conditional branch", "b(eq|ne)z?l? b(ge|gt|le|lt)zl? bc1[ft]l?"),
    Rule("atomic", "ll sc sync"),
    Rule("load", "l[bh]u? lw[lr]? l[wdu]x?c1 prefx? lwx lhx lbux"),
    Rule("store", "s[bh] sw[lr]? s[wdu]x?c1"),
    Rule("double divide", r"(div|r?sqrt|recip)\.d"),
    Rule("float divide", r"(div|r?sqrt|recip)\.s"),
    Rule("float multiply", r"(mul|n?madd|n?msub)\.[sd]"),
    Rule("float", _FLOAT),
    Rule("divide", "divu?"),
    Rule("multiply", "mul mfhi mflo"),
    Rule("long multiply", "multu? maddu? msubu?"),
    Rule("system", "syscall break sdbbp rdhwr synci cache wait"),
    Rule("nop", "nop ssnop ehb pause"),
    Rule(
        "integer",
        "move mov[nz] li lui addi?u? subu? negu? not nor (and|or|xor)i? (sll|srl|sra|rotr)v? "
        "slti?u? cl[oz] ext ins se[bh] wsbh mthi mtlo t(eq|ne|ge|lt)i?u?",
    ),
)

_ENCODING = Encoding("MIPS", ("MIPS32",), skip=lambda _: 4, fallback=_decode_compare, lead_in=None)

MIPSEL = IsaTables(
    {"mips32": Table(_ENCODING, _form, _CLASSES, (Rule("fpu", f"{_FLOAT} .*c1 bc1.*"),))},
    features=frozenset({"fpu"}),
    baseline=frozenset({"fpu"}),
    default_device="mips-24k",
)
