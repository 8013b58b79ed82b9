"""What i386 and x86-64 share."""

from unicorn import x86_const as x86

from blockwatt.engine.cpu.isas.cpuid import (
    MODEL_NAME,
    basic_features,
    cpuid,
    later_flags,
    line_bytes,
)
from blockwatt.engine.cpu.isas.x86 import LDT_ADDRESS, LDT_BYTES
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.memory import READ
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi import layouts, x86_faults
from blockwatt.engine.linux.abi.base import Delivery
from blockwatt.engine.linux.abi.generic import AsmGeneric
from blockwatt.engine.linux.abi.signals import Fault
from blockwatt.engine.linux.abi.x86_floats import reset_floats
from blockwatt.engine.linux.abi.x86_segments import open_local_table
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.options import GuestOptions

EFLAGS = x86.UC_X86_REG_EFLAGS
CR2 = x86.UC_X86_REG_CR2
_TRAP_FLAG, _DIRECTION, _RESUME = 1 << 8, 1 << 10, 1 << 16
#: What a signal's frame can set: the arithmetic flags, those two, and the alignment check.
_EFLAGS_OF_USER = 0x8D5 | _TRAP_FLAG | _DIRECTION | 1 << 18
#: The bits of CPUID that a guest can be given, as Linux names them.
_EDX = layouts.numbered(
    "fpu vme de pse tsc msr pae mce cx8 apic 11 sep mtrr pge mca cmov pat pse36 pn clflush "
    "21 dts acpi mmx fxsr sse sse2 28 ht"
)
_ECX = layouts.numbered("pni pclmulqdq 9 ssse3 12 fma cx16 19 sse4_1 sse4_2 22 movbe popcnt 25 aes")


class X86(AsmGeneric):
    call_bytes = 2
    aligned_pairs = False
    open_flags = layouts.open_flags_with()
    epoll_event = "IQ"

    def signal_stack_bytes(self) -> int:
        """Enough for the largest frame, which is i386's without `siginfo`, at any alignment."""
        return 1456

    def hardware_capabilities(self, features: frozenset[str]) -> tuple[int, int]:
        return basic_features(features), 0

    def describe_core(self, options: GuestOptions, number: int) -> dict[str, object]:
        signature, _, ecx, edx = cpuid(options, number, 1, 0)
        core = options.cores[number]
        flags = [name for name, bit in _EDX.items() if edx >> bit & 1] + ["syscall", "nx", "lm"]
        flags += [name for name, bit in _ECX.items() if ecx >> bit & 1] + ["lahf_lm"]
        return {
            "vendor_id": "GenuineIntel",
            "cpu family": signature >> 8 & 0xF,
            "model": signature >> 4 & 0xF | signature >> 12 & 0xF0,
            "model name": MODEL_NAME,
            "stepping": signature & 0xF,
            "cpu MHz": f"{max(core.frequencies_hz or [options.clock_rate]) / 10**6:.3f}",
            "cache size": f"{core.caches[-1].size_bytes >> 10 if core.caches else 0} KB",
            "physical id": 0,
            "siblings": options.cpus,
            "core id": number,
            "cpu cores": options.cpus,
            "flags": " ".join(flags + later_flags(options.features)),
            "clflush size": line_bytes(core),
        }

    def refine_fault(self, machine: Machine, memory: Memory, fault: Fault) -> Fault | None:
        if fault.trap is Trap.PAGE_FAULT and 0 <= fault.detail - LDT_ADDRESS < LDT_BYTES:
            open_local_table(memory)
            if fault.number == READ:
                return None
        return x86_faults.refine(machine, memory, fault)

    def trap_and_error(self, delivery: Delivery) -> tuple[int, int]:
        fault = delivery.info.fault
        return (fault.number, fault.detail) if fault else (0, 0)

    def saved_flags(self, machine: Machine, delivery: Delivery) -> int:
        """The processor sets the resume flag at an instruction that will run again."""
        fault = delivery.info.fault
        repeats = fault and fault.number not in x86_faults.TRAPS
        return machine.read_register(EFLAGS) & ~_RESUME | (_RESUME if repeats else 0)

    def jump_to_handler(self, machine: Machine, delivery: Delivery, frame: int) -> None:
        reset_floats(machine, self.word_size)
        cleared = _DIRECTION | _TRAP_FLAG | _RESUME
        machine.write_register(EFLAGS, machine.read_register(EFLAGS) & ~cleared)
        machine.write_register(machine.sp_register, frame)
        machine.write_register(machine.pc_register, delivery.action.handler)

    def set_flags(self, machine: Machine, flags: int) -> None:
        kept = machine.read_register(EFLAGS) & ~_EFLAGS_OF_USER
        machine.write_register(EFLAGS, kept | flags & _EFLAGS_OF_USER)
