"""x86-64."""

import errno
import struct
from typing import ClassVar

from unicorn import x86_const as x86

from blockwatt.engine.cpu.isas import x86 as processors
from blockwatt.engine.cpu.isas.x86 import CODE64, DATA, GDT, registers_named
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import CLOCK_CALLS, Delivery, write_registers
from blockwatt.engine.linux.abi.generic import Generic64
from blockwatt.engine.linux.abi.signals import Fault
from blockwatt.engine.linux.abi.x86 import CR2, X86
from blockwatt.engine.linux.abi.x86_floats import floats_address, restore_floats, save_floats
from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.memory.space import Memory

_FS, _GS = registers_named("FS_BASE GS_BASE")
#: By the code that `arch_prctl` takes.
_SET_BASE, _GET_BASE = {0x1001: _GS, 0x1002: _FS}, {0x1003: _FS, 0x1004: _GS}
_SAVED = registers_named("R8 R9 R10 R11 R12 R13 R14 R15 RDI RSI RBP RBX RDX RAX RCX RSP RIP")
_HANDLER_ARGUMENTS = registers_named("RDI RSI RDX RAX")
#: Stack; registers, flags, CS, SS; trap's error and number, old mask, CR2, FP state; mask.
_UCONTEXT = struct.Struct("<16x24s136sQH4xH5Q64xQ")
_INT_80_REGISTERS = registers_named("RAX RBX RCX RDX RSI RDI RBP")
#: The calls that take no structure, offset or id of another size there.
_SAME_ON_I386 = """
    exit exit_group fork vfork read write open openat creat close dup dup2 dup3 pipe pipe2 link
    unlink symlink readlink rename mkdir rmdir chdir fchdir getcwd chmod fchmod access umask fsync
    getpid getppid gettid getpgid setpgid setsid kill tkill tgkill pause alarm sched_yield brk
    munmap mprotect getrandom uname
"""
_GDT_ADDRESS = processors.X86_64.gdt_address
#: Old static programs call `gettimeofday`, `time` and `getcpu` at fixed addresses. For each, the
#: place of its stub in the kernel's page, and the call's number.
_VSYSCALLS = {
    0xFFFF_FFFF_FF60_0000: (0x20, 96),
    0xFFFF_FFFF_FF60_0400: (0x30, 201),
    0xFFFF_FFFF_FF60_0800: (0x40, 309),
}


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
    stack_top = helper_address = _GDT_ADDRESS & -PAGE_SIZE
    vdso_calls = CLOCK_CALLS | {"time", "getcpu"}
    pie_base = 0x5555_5555_4000
    red_zone = 128
    helper_code: ClassVar = {
        0x10: bytes.fromhex("48c7c00f000000 0f05"),  # mov rax, rt_sigreturn; syscall
        # mov eax, number; syscall; ret
        **{at: struct.pack("<BI3s", 0xB8, n, b"\x0f\x05\xc3") for at, n in _VSYSCALLS.values()},
        _GDT_ADDRESS % PAGE_SIZE: GDT,
    }

    def foreign_call(self, machine: Machine) -> tuple[int, ...]:
        # Few programs need it, and it would slow every start.
        from blockwatt.engine.linux.abi.i386 import ABI as I386

        number, *arguments = (word % 2**32 for word in machine.read_registers(_INT_80_REGISTERS))
        name = I386.call_names.get(number) or f"number {number}"
        if name not in _SAME_ON_I386.split():
            raise Unsupported(f"i386's {name}", errno.ENOSYS)
        return next(n for n, own in self.call_names.items() if own == name), *arguments

    def narrow_machine_name(self) -> str:
        return "i686"

    def refine_fault(self, machine: Machine, memory: Memory, fault: Fault) -> Fault | None:
        fetching = fault.trap is Trap.PAGE_FAULT and fault.number == EXECUTE
        if fetching and fault.address in _VSYSCALLS:
            stub = self.helper_address + _VSYSCALLS[fault.address][0]
            machine.write_register(machine.pc_register, stub)
            return None
        return super().refine_fault(machine, memory, fault)

    def arch_prctl(self, machine: Machine, memory: Memory, code: int, address: int) -> None:
        if code in _SET_BASE:
            if address >= 2**47 - PAGE_SIZE:
                raise error(errno.EPERM)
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
            *(CODE64, DATA, code, trap, delivery.blocked, machine.read_register(CR2), floats),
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
        _, registers, flags, selector, *_, floats, blocked = fields
        if selector | 3 != CODE64:
            raise error(errno.EINVAL)
        restore_floats(machine, memory, floats, 8)
        machine.load_registers(_SAVED, 8, registers)
        self.set_flags(machine, flags)
        return blocked, address + 16


ABI = X86_64()
