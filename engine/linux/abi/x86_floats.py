"""The floating-point state of i386 and x86-64 in a signal frame, and the cause of its traps."""

import errno
import struct

from unicorn import x86_const as x86

from blockwatt.engine.cpu.isas.x86 import CODE32, DATA, DEFAULT_MXCSR
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.linux.abi.base import write_registers
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.memory.space import Memory

#: Control, status, a bit for each register in use, the last opcode and its two addresses; MXCSR
#: and its valid bits; the stack; the XMM registers.
_FXSAVE = struct.Struct("<HHBxHQQII128s256s96x")
#: Comes first on i386. Control, status, tags; the last instruction's address, selector and
#: opcode; its operand's address and selector; the stack; status again.
_FSAVE = struct.Struct("<4I2H2I80sH2x")
_WORDS = (
    *(x86.UC_X86_REG_FPCW, x86.UC_X86_REG_FPSW, x86.UC_X86_REG_FPTAG),
    *(x86.UC_X86_REG_FOP, x86.UC_X86_REG_FIP, x86.UC_X86_REG_FDP, x86.UC_X86_REG_MXCSR),
)
_SELECTORS = (x86.UC_X86_REG_FCS, x86.UC_X86_REG_FDS)
_ST = tuple(range(x86.UC_X86_REG_ST0, x86.UC_X86_REG_ST7 + 1))
#: By the size of a word.
_XMM = {size: tuple(range(x86.UC_X86_REG_XMM0, x86.UC_X86_REG_XMM0 + 2 * size)) for size in (4, 8)}
_FIRST_WORDS = (0x37F, 0, 0xFFFF, 0, 0, 0, DEFAULT_MXCSR)
_EMPTY = 3
_CONTROL_BITS, _CONTROL_ONES, _OPCODE_BITS, _MXCSR_BITS = 0x1F3F, 0x40, 0x7FF, 0xFFFF
_EXCEPTIONS, _PENDING = 0x3F, 0x8080
_SIMD_ERROR = 19
#: Exception flags and their `si_code`, in Linux's order: invalid, division by zero, overflow,
#: underflow or a denormal, inexact.
_CODES = ((0x01, 7), (0x04, 3), (0x08, 4), (0x12, 5), (0x20, 6))


def float_error(machine: Machine, vector: int) -> int:
    """The `si_code` of an x87 or SIMD exception."""
    control, status, *_, mxcsr = machine.read_registers(_WORDS)
    unmasked = mxcsr & ~(mxcsr >> 7) if vector == _SIMD_ERROR else status & ~control
    return next((code for flags, code in _CODES if unmasked & flags), 0)


def floats_address(top: int, word_size: int) -> int:
    """Where the state goes, if the frame ends at `top`."""
    return ((top - _FXSAVE.size) & -64) - (_FSAVE.size if word_size == 4 else 0)


def save_floats(machine: Machine, word_size: int) -> bytes:
    control, status, tags, opcode, ip, operand, mxcsr = machine.read_registers(_WORDS)
    in_use = sum(1 << i for i in range(8) if tags >> 2 * i & 3 != _EMPTY)
    image = _FXSAVE.pack(
        *(control, status, in_use, opcode, ip, operand, mxcsr, _MXCSR_BITS),
        machine.dump_registers(_ST, 16),
        machine.dump_registers(_XMM[word_size], 16),
    )
    if word_size == 8:
        return image
    words = (0xFFFF0000 | word for word in (control, status, tags))
    last = (ip & 0xFFFFFFFF, CODE32, 0, operand & 0xFFFFFFFF, 0xFFFF0000 | DATA)
    return _FSAVE.pack(*words, *last, machine.dump_registers(_ST, 10), status) + image


def reset_floats(machine: Machine, word_size: int) -> None:
    """A handler starts as a program does."""
    _load(machine, _FIRST_WORDS, bytes(128), bytes(256), word_size)


def restore_floats(machine: Machine, memory: Memory, address: int, word_size: int) -> None:
    if not address:
        reset_floats(machine, word_size)
        return
    image = memory.read(address + (_FSAVE.size if word_size == 4 else 0), _FXSAVE.size)
    control, status, in_use, opcode, ip, operand, mxcsr, _, stack, vectors = _FXSAVE.unpack(image)
    if mxcsr & ~_MXCSR_BITS or (word_size == 8 and address % 16):
        raise error(errno.EINVAL)
    if word_size == 4:
        # The older form is the one that handlers edit, so it wins.
        older = _FSAVE.unpack(memory.read(address, _FSAVE.size))
        control, status, tags, ip, _, opcode, operand, _, stack, _ = older
    else:
        tags = sum(_EMPTY << 2 * i for i in range(8) if not in_use >> i & 1)
    status = status & ~_PENDING | (_PENDING if status & ~control & _EXCEPTIONS else 0)
    control = control & _CONTROL_BITS | _CONTROL_ONES
    words = (control, status, tags, opcode & _OPCODE_BITS, ip, operand, mxcsr)
    _load(machine, words, stack, vectors, word_size)


def _load(
    machine: Machine, words: tuple[int, ...], stack: bytes, vectors: bytes, word_size: int
) -> None:
    write_registers(machine, (*_WORDS, *_SELECTORS), (*words, 0, 0))
    machine.load_registers(_ST, len(stack) // len(_ST), stack)
    machine.load_registers(_XMM[word_size], 16, vectors)
