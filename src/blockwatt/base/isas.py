"""The instruction sets, and their modes."""

from typing import Literal

Isa = Literal["arm", "aarch64", "mipsel", "i386", "x86_64"]
Mode = Literal["a32", "thumb", "a64", "mips32", "x86", "x86_64"]
