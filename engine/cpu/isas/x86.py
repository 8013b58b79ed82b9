"""i386 and x86-64."""

import ctypes
import struct
from collections.abc import Callable
from typing import ClassVar

from unicorn import unicorn_const as uc
from unicorn import x86_const as x86
from unicorn.unicorn_py3.unicorn import uclib

from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.isas.cpuid import cpuid
from blockwatt.engine.cpu.machine import BOOT_PAGE, BOOT_WORD, Machine
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.options import GuestOptions

#: Linux's selectors, which are the same for both ISAs under a 64-bit kernel.
CODE32, DATA, CODE64 = 0x23, 0x2B, 0x33
#: Flat ring-3 segments for those, marked accessed so that the processor never writes them. The
#: limit of the last is the number of the core.
GDT = struct.pack(
    "<32x3Q64xQ", 0x00CFFB000000FFFF, 0x00CFF3000000FFFF, 0x00AFFB000000FFFF, 0x0040F50000000000
)
#: Of a process's own table of segments: beyond 32 bits, and not canonical.
LDT_ADDRESS, LDT_BYTES = 0xFFFF_FFFE_0000, 1 << 16
DEFAULT_MXCSR = 0x1F80
_CR4_SSE = 1 << 9 | 1 << 10
_INTERRUPTS_ENABLED = 0x202
_BOOT_GDT, _BOOT_STACK = BOOT_PAGE + 0x800, BOOT_PAGE + 0x900
_CPUID_REGISTERS = (x86.UC_X86_REG_EAX, x86.UC_X86_REG_EBX, x86.UC_X86_REG_ECX, x86.UC_X86_REG_EDX)
_INSTRUCTION_HOOK = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_FAULTS = {
    0: Trap.DIVIDE,
    1: Trap.STEP,
    3: Trap.BREAKPOINT,
    **dict.fromkeys((4, 5, 10, 11, 12, 13), Trap.PROTECTION),
    16: Trap.FLOAT,
    17: Trap.ALIGNMENT,
    19: Trap.FLOAT,
}


def registers_named(names: str) -> tuple[int, ...]:
    return tuple(getattr(x86, f"UC_X86_REG_{name}") for name in names.split())


class X86(Machine):
    monitor_size = 0
    word_format: ClassVar[str]
    code_selector: ClassVar[int]
    #: Where a process has `GDT`, which loading a segment register reads.
    gdt_address: ClassVar[int]
    #: `iret` and a system call, in this ISA's encoding.
    iret: ClassVar[str]
    system_call: ClassVar[str]
    #: The registers that `cpuid` writes whole.
    results: ClassVar[tuple[int, int, int, int]]

    def __init__(
        self, options: GuestOptions, frames: int, limit: int, now_ns: Callable[[int], int]
    ) -> None:
        self._options = options
        super().__init__(options, frames, limit, now_ns)

    def boot(self) -> None:
        self._hooks = [
            self._replace(x86.UC_X86_INS_CPUID, self._cpuid),
            self._replace(x86.UC_X86_INS_RDTSC, self._rdtsc),
            self._replace(x86.UC_X86_INS_RDTSCP, self._rdtscp),
        ]
        self.write_register(x86.UC_X86_REG_CR4, _CR4_SSE)
        self.write_register(x86.UC_X86_REG_MXCSR, DEFAULT_MXCSR)
        self._enter_ring_3()
        self.unicorn.reg_write(x86.UC_X86_REG_GDTR, (0, self.gdt_address, len(GDT) - 1, 0))
        self._place_local_table()

    def _place_local_table(self) -> None:
        """For i386, Unicorn would cut the address to 32 bits."""
        self.unicorn.reg_write(x86.UC_X86_REG_LDTR, (0, BOOT_WORD, LDT_BYTES - 1, 0))
        context, mark = self.save(), struct.pack("<QI", BOOT_WORD, LDT_BYTES - 1)
        places = [context.index(mark)] if mark in context else []
        struct.pack_into("<Q", context, self.find_in_context("the LDT", places), LDT_ADDRESS)
        self.restore(context)

    def _replace(self, instruction: int, action: Callable[..., bool]) -> object:
        """Gives the callback, to be kept alive. Unicorn's own binding cannot hook `rdtsc`."""
        callback = _INSTRUCTION_HOOK(action)
        handle, everywhere = ctypes.c_size_t(), (1, 0)
        uclib.uc_hook_add(
            self.unicorn._uch,
            ctypes.byref(handle),
            uc.UC_HOOK_INSN,
            callback,
            None,
            *everywhere,
            ctypes.c_int(instruction),
        )
        return callback

    def _enter_ring_3(self) -> None:
        self.write_boot_page(_BOOT_GDT, GDT)
        self.unicorn.reg_write(x86.UC_X86_REG_GDTR, (0, _BOOT_GDT, len(GDT) - 1, 0))
        after_iret = BOOT_PAGE + len(self.iret) // 2
        frame = (after_iret, self.code_selector, _INTERRUPTS_ENABLED, BOOT_WORD, DATA)
        self.write_boot_page(_BOOT_STACK, struct.pack(f"<5{self.word_format}", *frame))
        self.write_register(self.sp_register, _BOOT_STACK)
        # mov eax, ss; mov ds, eax; mov es, eax
        segments = "8cd0 8ed8 8ec0" if self.code_selector == CODE32 else ""
        # xor eax, eax; fninit
        self.run_boot_code(f"{self.iret} {segments} 31c0 dbe3 {self.system_call}")

    def _cpuid(self, *hook_arguments: object) -> bool:
        leaf, _, subleaf, _ = self.read_registers(_CPUID_REGISTERS)
        values = cpuid(self._options, self.cpu, leaf, subleaf)
        for register, value in zip(self.results, values, strict=True):
            self.write_register(register, value)
        return True

    def _rdtsc(self, *hook_arguments: object) -> bool:
        high, low = divmod(self.now_ns(_probe.executed()), 2**32)
        self.write_register(self.results[0], low)
        self.write_register(self.results[3], high)
        return True

    def _rdtscp(self, *hook_arguments: object) -> bool:
        self.write_register(self.results[2], self.cpu)
        return self._rdtsc()


class I386(X86):
    isa = "i386"
    unicorn_cpu = (uc.UC_ARCH_X86, uc.UC_MODE_32, x86.UC_CPU_X86_HASWELL)
    exceptions: ClassVar = {**_FAULTS, 0x80: Trap.SYSCALL}
    word_format, code_selector, iret, system_call = "I", CODE32, "cf", "cd80"
    gdt_address = 0xFFFF_E800
    results = _CPUID_REGISTERS
    integer_registers = registers_named("EAX EBX ECX EDX ESI EDI EBP")
    hotspot_registers = registers_named("EBX EBP INVALID")
    float_registers = registers_named(" ".join(f"XMM{n} ST{n}" for n in range(8)))


class X86_64(X86):
    isa = "x86_64"
    unicorn_cpu = (uc.UC_ARCH_X86, uc.UC_MODE_64, x86.UC_CPU_X86_HASWELL)
    exceptions: ClassVar = {**_FAULTS, 0x80: Trap.FOREIGN_SYSCALL}
    word_format, code_selector, iret, system_call = "Q", CODE64, "48cf", "0f05"
    gdt_address = 0x7FFF_FFFF_E800
    results = (x86.UC_X86_REG_RAX, x86.UC_X86_REG_RBX, x86.UC_X86_REG_RCX, x86.UC_X86_REG_RDX)
    integer_registers = registers_named("RAX RBX RCX RDX RSI RDI RBP R8 R9 R10 R11 R12 R13 R14 R15")
    hotspot_registers = registers_named("RBX RBP INVALID")
    float_registers = registers_named(" ".join(f"XMM{n}" for n in range(16)))
