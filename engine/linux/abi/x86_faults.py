"""What Linux makes of an x86 processor's exceptions."""

from dataclasses import replace
from typing import NamedTuple

from unicorn import x86_const as x86

from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi.signals import SI_KERNEL, Fault
from blockwatt.engine.linux.abi.x86_floats import float_error
from blockwatt.engine.linux.memory.space import Memory

_DEBUG, _BREAKPOINT, _OVERFLOW, _INVALID_OPCODE = 1, 3, 4, 6
_NOT_PRESENT, _STACK_FAULT, _PROTECTION_FAULT, _PAGE_FAULT, _ALIGNMENT_CHECK = 11, 12, 13, 14, 17
#: These come after their instruction. At any other, it can run again.
TRAPS = (_DEBUG, _BREAKPOINT, _OVERFLOW)
#: Bits of a page fault's error code.
_WAS_PRESENT, _ON_WRITE, _BY_USER, _ON_FETCH = 1, 2, 4, 16
_KERNEL_START = 2**64 - 2**47
_ILL_ILLOPN, _TRAP_BRKPT, _BUS_ADRALN, _SEGV_ACCERR = 2, 1, 1, 2
#: By vector, those that have no address.
_FROM_KERNEL = {_BREAKPOINT: "SIGTRAP", _NOT_PRESENT: "SIGBUS", _STACK_FAULT: "SIGBUS"}

_PREFIXES = bytes.fromhex("26 2e 36 3e 64 65 66 67 f0 f2 f3")
_REX = bytes(range(0x40, 0x50))
#: Opcodes that read their operand and then write it: those values of ModRM's middle bits.
_REWRITING = {
    **dict.fromkeys((8 * operation + wide for operation in range(7) for wide in (0, 1)), range(8)),
    **dict.fromkeys((0x86, 0x87, 0xC0, 0xC1, 0xD0, 0xD1, 0xD2, 0xD3), range(8)),
    **dict.fromkeys((0xFA4, 0xFA5, 0xFAB, 0xFAC, 0xFAD, 0xFB0, 0xFB1, 0xFB3, 0xFBB), range(8)),
    **dict.fromkeys((0xFC0, 0xFC1, 0xFC7), range(8)),
    **dict.fromkeys((0x80, 0x81, 0x82, 0x83), range(7)),
    **dict.fromkeys((0xF6, 0xF7), range(2, 4)),
    **dict.fromkeys((0xFE, 0xFF), range(2)),
    0xFBA: range(5, 8),
}
#: Opcodes without ModRM that reach memory: on the stack, and elsewhere.
_ON_STACK = {*range(0x50, 0x60), 0x68, 0x6A, 0x9C, 0x9D, 0xC2, 0xC3, 0xC8, 0xC9, 0xCA, 0xCB, 0xCF}
_ON_STACK |= {0xE8, 0xFA0, 0xFA1, 0xFA8, 0xFA9}
_ELSEWHERE = {*range(0xA0, 0xB0), 0xD7, 0xFF7}


class _Instruction(NamedTuple):
    prefixes: bytes
    #: 0f 38 and 0f 3a stand for all that follow them.
    opcode: int
    #: From ModRM on, if it has that.
    rest: bytes

    @property
    def digit(self) -> int:
        return self.rest[0] >> 3 & 7

    @property
    def has_stack_base(self) -> bool:
        modrm, sib = self.rest[:2]
        base = (sib if modrm & 7 == 4 else modrm) & 7
        extended = self.prefixes[-1:] in [bytes([rex]) for rex in _REX[1::2]]
        overridden = b"\x64" in self.prefixes or b"\x65" in self.prefixes
        return (base == 4 or (base == 5 and modrm >= 0x40)) and not extended and not overridden


def _instruction_at(memory: Memory, pc: int) -> _Instruction:
    size = memory.pages.accessible_length(pc, 15, 0)
    code = memory.pages.read(pc, size, 0).ljust(20, b"\0")
    body = code.lstrip(_PREFIXES + (_REX if memory.word_size == 8 else b""))
    prefixes = code[: len(code) - len(body)]
    if body[0] != 0x0F:
        return _Instruction(prefixes, body[0], body[1:])
    return _Instruction(prefixes, 0xF00 | body[1], body[3 if body[1] in (0x38, 0x3A) else 2 :])


def is_canonical(address: int) -> bool:
    return not 2**47 <= address < _KERNEL_START


def refine(machine: Machine, memory: Memory, fault: Fault) -> Fault:
    """Afterwards its number is the vector, and its detail the error code."""
    vector = fault.number
    if fault.trap is Trap.PAGE_FAULT:
        refined = _page_fault if is_canonical(fault.detail) else _wild_address
        return refined(machine, memory, fault)
    if fault.trap is Trap.ILLEGAL:
        return replace(fault, number=_INVALID_OPCODE, code=_ILL_ILLOPN)
    if fault.trap is Trap.FLOAT:
        return replace(fault, code=float_error(machine, vector))
    if vector == _DEBUG and fault.detail:
        return replace(fault, detail=0, code=_TRAP_BRKPT)
    if vector == _ALIGNMENT_CHECK:
        return replace(fault, code=_BUS_ADRALN, address=0)
    if vector in _FROM_KERNEL:
        return replace(fault, signal=_FROM_KERNEL[vector], code=SI_KERNEL, address=0)
    return fault


def _page_fault(machine: Machine, memory: Memory, fault: Fault) -> Fault:
    machine.write_register(x86.UC_X86_REG_CR2, fault.address)
    error = _BY_USER | {WRITE: _ON_WRITE, EXECUTE: _ON_FETCH}.get(fault.number, 0)
    if fault.number == READ:
        instruction = _instruction_at(memory, machine.pc)
        if instruction.digit in _REWRITING.get(instruction.opcode, ()):
            error |= _ON_WRITE
    page = fault.address & -PAGE_SIZE
    in_use = fault.code == _SEGV_ACCERR and memory.pages.resident_pages(page, page + PAGE_SIZE)
    if page >= _KERNEL_START or (in_use and memory.pages.accessible_length(page, 1, READ)):
        error |= _WAS_PRESENT
    return replace(fault, number=_PAGE_FAULT, detail=error)


def _wild_address(machine: Machine, memory: Memory, fault: Fault) -> Fault:
    """An address that is not canonical never reaches the page tables."""
    on_stack = False
    if fault.number == EXECUTE:
        _undo_branch(machine, memory)
    else:
        on_stack = _uses_stack(_instruction_at(memory, machine.pc), fault.number == WRITE)
    vector, signal = (_STACK_FAULT, "SIGBUS") if on_stack else (_PROTECTION_FAULT, "SIGSEGV")
    return Fault(Trap.PROTECTION, vector, 0, signal, SI_KERNEL, 0)


def _uses_stack(instruction: _Instruction, writes: bool) -> bool:
    opcode = instruction.opcode
    if opcode in _ON_STACK | _ELSEWHERE:
        return opcode in _ON_STACK
    pushes = opcode == 0xFF and instruction.digit > 1 and writes
    return pushes or (opcode == 0x8F and not writes) or instruction.has_stack_base


def _undo_branch(machine: Machine, memory: Memory) -> None:
    """It is the jump, call or return itself that faults."""
    if not (latest := machine.latest_block()):
        return
    branch = _instruction_at(memory, latest[1])
    if branch.opcode in (0xC2, 0xC3):
        released = int.from_bytes(branch.rest[:2], "little") if branch.opcode == 0xC2 else 0
        machine.write_register(machine.sp_register, machine.sp - 8 - released)
    elif branch.opcode == 0xFF and branch.digit in (2, 4):
        machine.write_register(machine.sp_register, machine.sp + (8 if branch.digit == 2 else 0))
    else:
        return
    machine.write_register(machine.pc_register, latest[1])
