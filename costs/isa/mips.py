"""MIPS32 release 2. The mnemonic says nearly everything."""

from blockwatt.costs.isa.table import Rule, Table


def _form(mnemonic: str, operands: str) -> tuple[str, str]:
    return mnemonic, "ra" if mnemonic.startswith("jr") and operands == "$ra" else ""


_FLOAT = r".*\.(s|d|w|l|ps) [mc][ft]h?c1 mov[ft]"

_CLASSES = (
    Rule("return", r"jr(\.hb)?", "ra"),
    Rule("indirect branch", r"jr(\.hb)?"),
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

TABLE = Table(_form, _CLASSES, (Rule("fpu", f"{_FLOAT} .*c1 bc1.*"),))
