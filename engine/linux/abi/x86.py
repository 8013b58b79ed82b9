"""What i386 and x86-64 share, which is mostly the floating-point part of a signal frame."""

from dataclasses import replace

from unicorn import x86_const as x86

from blockwatt.engine.cpu.isas.cpuid import basic_features, cpuid
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import Delivery
from blockwatt.engine.linux.abi.generic import AsmGeneric
from blockwatt.engine.linux.abi.signals import Fault
from blockwatt.engine.linux.abi.x86_floats import float_error, reset_floats
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.options import GuestOptions

EFLAGS = x86.UC_X86_REG_EFLAGS
#: The arithmetic flags and the direction flag.
_EFLAGS_OF_USER, _EFLAGS_FIXED, _DIRECTION = 0xCD5, 0x202, 0x400
_PAGE_FAULT, _BY_USER, _ON_WRITE = 14, 4, 2
#: The bits of CPUID that a guest can be given, as Linux names them.
_EDX = layouts.numbered(
    "fpu vme de pse tsc msr pae mce cx8 apic 11 sep mtrr pge mca cmov pat pse36 pn clflush "
    "21 dts acpi mmx fxsr sse sse2"
)
_ECX = layouts.numbered("pni pclmulqdq 9 ssse3 12 fma cx16 19 sse4_1 sse4_2 22 movbe popcnt 25 aes")


def registers_named(names: str) -> tuple[int, ...]:
    return tuple(getattr(x86, f"UC_X86_REG_{name}") for name in names.split())


class X86(AsmGeneric):
    call_bytes = 2
    aligned_pairs = False
    open_flags = layouts.open_flags_with()
    epoll_event = "IQ"

    def hardware_capabilities(self, features: frozenset[str]) -> tuple[int, int]:
        return basic_features(features), 0

    def describe_core(self, options: GuestOptions, number: int) -> dict[str, object]:
        signature, _, ecx, edx = cpuid(options.features, 1, 0)
        flags = [name for name, bit in _EDX.items() if edx >> bit & 1] + ["syscall", "nx", "lm"]
        flags += [name for name, bit in _ECX.items() if ecx >> bit & 1]
        return {
            "vendor_id": "GenuineIntel",
            "cpu family": signature >> 8 & 0xF,
            "model": signature >> 4 & 0xF | signature >> 12 & 0xF0,
            "model name": "Blockwatt virtual Atom",
            "stepping": signature & 0xF,
            "cpu MHz": f"{options.clock_rate / 10**6:.3f}",
            "physical id": 0,
            "siblings": options.cpus,
            "core id": number,
            "cpu cores": options.cpus,
            "flags": " ".join(flags),
            "clflush size": 64,
        }

    def trap_and_error(self, delivery: Delivery) -> tuple[int, int]:
        fault = delivery.info.fault
        if fault is None:
            return 0, 0
        if fault.trap is Trap.PAGE_FAULT:
            return _PAGE_FAULT, _BY_USER | (_ON_WRITE if delivery.info.fault_was_write else 0)
        return (6, 0) if fault.trap is Trap.ILLEGAL else (fault.number, fault.detail)

    def saved_flags(self, machine: Machine, delivery: Delivery) -> int:
        """The processor sets the resume flag at an instruction that will run again."""
        repeats = delivery.info.fault and self.trap_and_error(delivery)[0] not in (1, 3, 4)
        return machine.read_register(EFLAGS) | (1 << 16 if repeats else 0)

    def refine_fault(self, machine: Machine, memory: Memory, fault: Fault) -> Fault | None:
        if fault.trap is Trap.FLOAT:
            return replace(fault, code=float_error(machine, fault.number))
        return replace(fault, code=2) if fault.trap is Trap.ILLEGAL else fault

    def jump_to_handler(self, machine: Machine, delivery: Delivery, frame: int) -> None:
        reset_floats(machine, self.word_size)
        self.set_flags(machine, machine.read_register(EFLAGS) & ~_DIRECTION)
        machine.write_register(machine.sp_register, frame)
        machine.write_register(machine.pc_register, delivery.action.handler)

    def set_flags(self, machine: Machine, flags: int) -> None:
        machine.write_register(EFLAGS, flags & _EFLAGS_OF_USER | _EFLAGS_FIXED)
