"""What i386 and x86-64 share, which is mostly the floating-point part of a signal frame."""

import struct

from unicorn import x86_const as x86

from blockwatt.engine.cpu.isas.cpuid import basic_features, cpuid
from blockwatt.engine.cpu.isas.x86 import DEFAULT_MXCSR
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import Delivery, write_registers
from blockwatt.engine.linux.abi.generic import AsmGeneric
from blockwatt.engine.options import GuestOptions

EFLAGS = x86.UC_X86_REG_EFLAGS
FXSAVE = struct.Struct("<HHB19xII128s256s96x")
_ST = tuple(range(x86.UC_X86_REG_ST0, x86.UC_X86_REG_ST7 + 1))
_XMM = tuple(range(x86.UC_X86_REG_XMM0, x86.UC_X86_REG_XMM15 + 1))
_CONTROL = (x86.UC_X86_REG_FPCW, x86.UC_X86_REG_FPSW, x86.UC_X86_REG_FPTAG, x86.UC_X86_REG_MXCSR)
_DEFAULT_CONTROL = (0x37F, 0, 0xFFFF, DEFAULT_MXCSR)
_EMPTY = 3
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
        if delivery.info.fault_address is None:
            return 0, 0
        return _PAGE_FAULT, _BY_USER | (_ON_WRITE if delivery.info.fault_was_write else 0)

    def save_floats(self, machine: Machine) -> bytes:
        """As `fxsave` would."""
        control, status, tags, mxcsr = machine.read_registers(_CONTROL)
        in_use = sum(1 << i for i in range(8) if tags >> 2 * i & 3 != _EMPTY)
        stack = machine.dump_registers(_ST, 16)
        vectors = machine.dump_registers(_XMM[: 2 * self.word_size], 16)
        return FXSAVE.pack(control, status, in_use, mxcsr, 0xFFFF, stack, vectors)

    def restore_floats(self, machine: Machine, data: bytes) -> None:
        control, status, in_use, mxcsr, _, stack, vectors = FXSAVE.unpack(data)
        tags = sum(_EMPTY << 2 * i for i in range(8) if not in_use >> i & 1)
        write_registers(machine, _CONTROL, (control, status, tags, mxcsr & 0xFFFF))
        machine.load_registers(_ST, 16, stack)
        machine.load_registers(_XMM[: 2 * self.word_size], 16, vectors)

    def jump_to_handler(self, machine: Machine, delivery: Delivery, frame: int) -> None:
        write_registers(machine, _CONTROL, _DEFAULT_CONTROL)
        self.set_flags(machine, machine.read_register(EFLAGS) & ~_DIRECTION)
        machine.write_register(machine.sp_register, frame)
        machine.write_register(machine.pc_register, delivery.action.handler)

    def set_flags(self, machine: Machine, flags: int) -> None:
        machine.write_register(EFLAGS, flags & _EFLAGS_OF_USER | _EFLAGS_FIXED)
