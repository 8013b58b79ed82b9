"""Where the host is not the Atom that guests are told of: what it runs instead."""

from dataclasses import replace

from instructions.forms import Encoding, Target
from instructions.x86.encode import UD2, Address, is_wide
from instructions.x86.opcodes import Opcode

_HLT = b"\xf4"
#: A prefix that changes nothing.
_IDLE = b"\x3e"


def without_prefix(encoding: Encoding, prefix: bytes, opcode: bytes) -> Encoding:
    """The device ignores the prefix, and other chips do not."""
    head, *rest = (encoding.reference_code or encoding.code).partition(opcode)
    return replace(encoding, reference_code=b"".join([head.replace(prefix, _IDLE), *rest]))


def _is_refused(wide: bool, opcode: Opcode, prefixes: bytes, operand: int | Address | None) -> bool:
    """It is of later chips, or tells of the kernel's own state."""
    code, digit = opcode.code.hex(), opcode.digit
    in_memory = isinstance(operand, Address)
    selected = any(byte in prefixes for byte in b"\x66\xf2\xf3")
    match code:
        case "c4" | "c5" | "62":
            return wide or not in_memory
        case "8f" | "c6" | "c7":
            return digit != 0
        case "0f00":
            return digit in (0, 1)
        case "0f01" if in_memory:
            return digit in (0, 1, 4, 5)
        case "0f01":
            return digit != 6 and (digit != 7 or operand % 8 > 1)
        case "0f07":
            return not wide
        case "0f0d":
            return not in_memory
        case "0f20" | "0f22":
            return b"\xf0" in prefixes
        case "0fae":
            return selected or digit not in ((7,) if in_memory else (5, 6, 7))
        case "0fc7":
            return digit != 1
    return code.startswith("0f38") and code > "0f38f1"


def as_on_device(
    target: Target,
    opcode: Opcode,
    prefixes: bytes,
    operand: int | Address | None,
    encoding: Encoding,
) -> Encoding:
    code = opcode.code.hex()
    if _is_refused(is_wide(target), opcode, prefixes, operand):
        return replace(encoding, reference_code=UD2)
    if b"\xf0" in prefixes:
        return encoding
    # Linux may let a process use `rdpmc`, and AMD's chips lack `sysexit`.
    if code in ("0f33", "0f35"):
        return replace(encoding, reference_code=_HLT)
    # AMD's chips read four bytes for a `movsxd` of two, and Intel's do as `mov`.
    if opcode.mnemonic == "movsxd" and b"\x66" in prefixes:
        head, _, rest = encoding.code.partition(opcode.code)
        if head[-1] & 0xF8 != 0x48:
            return replace(encoding, reference_code=head + b"\x8b" + rest)
    return encoding
