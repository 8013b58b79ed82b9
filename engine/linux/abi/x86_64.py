"""x86-64."""

import struct
from typing import ClassVar

from unicorn import x86_const as x86

from blockwatt.engine.cpu.isas.x86 import CODE64, DATA
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import Delivery, write_registers
from blockwatt.engine.linux.abi.generic import Generic64
from blockwatt.engine.linux.abi.x86 import X86, registers_named
from blockwatt.engine.linux.abi.x86_floats import floats_address, restore_floats, save_floats
from blockwatt.engine.linux.memory.space import Memory

_FS, _GS = registers_named("FS_BASE GS_BASE")
#: By the code that `arch_prctl` takes.
_SET_BASE, _GET_BASE = {0x1001: _GS, 0x1002: _FS}, {0x1003: _FS, 0x1004: _GS}
_SAVED = registers_named("R8 R9 R10 R11 R12 R13 R14 R15 RDI RSI RBP RBX RDX RAX RCX RSP RIP")
_HANDLER_ARGUMENTS = registers_named("RDI RSI RDX RAX")
#: Stack; registers, flags, CS, SS; trap's error and number, old mask, CR2, FP state; mask.
_UCONTEXT = struct.Struct("<16x24s136sQH4xH5Q64xQ")


class X86_64(X86, Generic64):
    isa = "x86_64"
    machine_name = platform = "x86_64"
    call_registers = registers_named("RAX RDI RSI RDX R10 R8 R9")
    result_register = x86.UC_X86_REG_RAX
    thread_register = _FS
    traced_registers = (
        *registers_named("R15 R14 R13 R12 RBP RBX R11 R10 R9 R8 RAX RCX RDX RSI RDI"),
        None,
        *registers_named("RIP CS EFLAGS RSP SS FS_BASE GS_BASE DS ES FS GS"),
    )
    traced_floats = 2
    call_variants: ClassVar = {}
    clone_tls_first = False
    map_low = 0x40
    stat = stat64 = layouts.stat_record(
        "dev:Q ino:Q nlink:Q mode:I uid:I gid:I 4x rdev:Q size:Q blksize:Q blocks:Q "
        f"{layouts.TIMES64} 24x"
    )
    semaphores_status = "Q8xQ8xQ16x"
    stack_top = helper_address = 0x7FFF_FFFF_E000
    pie_base = 0x5555_5555_4000
    red_zone = 128
    # mov rax, rt_sigreturn; syscall
    helper_code: ClassVar = {0x10: bytes.fromhex("48c7c00f000000 0f05")}

    def arch_prctl(self, machine: Machine, memory: Memory, code: int, address: int) -> None:
        if code in _SET_BASE:
            machine.write_register(_SET_BASE[code], address)
        elif code in _GET_BASE:
            memory.pack("L", address, machine.read_register(_GET_BASE[code]))
        else:
            super().arch_prctl(machine, memory, code, address)

    def enter_handler(self, machine: Machine, memory: Memory, delivery: Delivery) -> None:
        floats = floats_address(delivery.top, 8)
        trap, code = self.trap_and_error(delivery)
        context = _UCONTEXT.pack(
            delivery.alt_stack,
            machine.dump_registers(_SAVED, 8),
            self.saved_flags(machine, delivery),
            *(CODE64, DATA, code, trap, delivery.blocked, delivery.info.fault_address or 0, floats),
            delivery.blocked,
        )
        restorer = self.pack("L", self.return_address(delivery.action, 0x10))
        frame = restorer + context + self.pack_info(delivery.info)
        address = ((floats - len(frame)) & -16) - 8
        memory.write(address, frame)
        memory.write(floats, save_floats(machine, 8))
        arguments = (delivery.info.number, address + 8 + _UCONTEXT.size, address + 8, 0)
        write_registers(machine, _HANDLER_ARGUMENTS, arguments)
        self.jump_to_handler(machine, delivery, address)

    def leave_handler(self, machine: Machine, memory: Memory, realtime: bool) -> tuple[int, int]:
        address = machine.sp
        fields = _UCONTEXT.unpack(memory.read(address, _UCONTEXT.size))
        _, registers, flags, *_, floats, blocked = fields
        restore_floats(machine, memory, floats, 8)
        machine.load_registers(_SAVED, 8, registers)
        self.set_flags(machine, flags)
        return blocked, address + 16


ABI = X86_64()
