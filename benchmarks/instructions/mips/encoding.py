"""Instruction words."""

import re
import struct
import tempfile

from support import tool
from support.compile import run_tool

from instructions.forms import CODE

#: What binutils decodes of extensions that no 24K or 74K has, and of the kernel's instructions.
_ABSENT = re.compile(
    r".*\.p[sulw].*|c1|.*c[023](?:[ft]l?)?|.*(?:recip|rsqrt)[12].*|cabs.*|bc1any.*|cop[0-3]|cache|fork"
    r"|yield|(?:[ls][bhw][ulr]?|ll|sc|cache|pref)e|lsa|lwxs|m[ft]lhx.*|m(?:add|ult)p|pperm|aset|aclr"
    r"|udi.*|\.word|0x.*"
)
#: The runner uses the other two.
REGISTERS = [n for n in range(32) if n not in (26, 27)]
SPARE, OTHER_SPARE = 26, 27
SPECIAL, REGIMM, COP1, COP1X, SPECIAL2, SPECIAL3 = 0, 1, 17, 19, 28, 31
NOP, RESERVED = 0, 59 << 26


def register_type(opcode, rs, rt, rd, sa, function):
    return opcode << 26 | rs << 21 | rt << 16 | rd << 11 | sa << 6 | function


def immediate_type(opcode, rs, rt, immediate):
    return opcode << 26 | rs << 21 | rt << 16 | immediate & 0xFFFF


def code(*words):
    return struct.pack(f"<{len(words)}I", *words)


def _listing(words):
    objdump = [tool("mipsel-linux-gnu-objdump"), "-Dz", "-bbinary", "-mmips:isa32r2", "-EL"]
    objdump += ["-Mno-aliases,gpr-names=numeric", "--no-show-raw-insn", f"--adjust-vma={CODE}"]
    with tempfile.NamedTemporaryFile() as file:
        file.write(words)
        file.flush()
        return re.findall(r"(?m)^\w+:\t(\S+)\t?(.*)", run_tool([*objdump, file.name]))


def decode(words):
    """The mnemonic and operands of each word. The mnemonic is None if the word is reserved."""
    listing = _listing(code(*words))
    absent = {name for name in dict(listing) if _ABSENT.fullmatch(name)}
    return [(None if name in absent else name, operands) for name, operands in listing]


def disassemble(words):
    return "; ".join(" ".join(line).strip() for line in _listing(words))


def uses_fpu(word):
    """Only these can differ between the FPU's modes."""
    opcode = word >> 26
    return opcode in (COP1, COP1X, 49, 53, 57, 61) or (opcode == SPECIAL and word & 63 == 1)
