"""Each instruction set's plain data.

Every layer that differs by ISA keeps its own record for each member of `Isa`, with no default.
"""

from typing import Literal, NamedTuple

Isa = Literal["arm", "aarch64", "mipsel", "i386", "x86_64"]
Mode = Literal["a32", "thumb", "a64", "mips32", "x86", "x86_64"]


class InstructionSet(NamedTuple):
    #: Its encodings, each with the label that users see.
    modes: dict[Mode, str]
    #: Bytes of a pointer and of a general register.
    word_size: int
    #: `e_machine` in an ELF header.
    elf_machine: int
    #: What Debian and Android call it, and what the names of Debian's cross tools begin with.
    debian: str
    android: str
    triplet: str
    #: Whether the instruction after a branch runs before the branch takes effect.
    delay_slots: bool


ISAS: dict[Isa, InstructionSet] = {
    "arm": InstructionSet(
        {"a32": "ARM", "thumb": "Thumb"}, 4, 40, "armhf", "arm", "arm-linux-gnueabihf", False
    ),
    "aarch64": InstructionSet(
        {"a64": "AArch64"}, 8, 183, "arm64", "arm64", "aarch64-linux-gnu", False
    ),
    "mipsel": InstructionSet({"mips32": "MIPS"}, 4, 8, "mipsel", "mips", "mipsel-linux-gnu", True),
    "i386": InstructionSet({"x86": "i386"}, 4, 3, "i386", "x86", "i686-linux-gnu", False),
    "x86_64": InstructionSet(
        {"x86_64": "x86-64"}, 8, 62, "amd64", "x86_64", "x86_64-linux-gnu", False
    ),
}
MODE_LABELS = {mode: label for isa in ISAS.values() for mode, label in isa.modes.items()}
