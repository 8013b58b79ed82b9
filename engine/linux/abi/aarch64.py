"""AArch64."""

import struct
from dataclasses import replace
from typing import ClassVar

from unicorn import arm64_const as a64

from blockwatt.engine.cpu.isas.aarch64 import X
from blockwatt.engine.cpu.isas.arm_identity import midr
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.memory import EXECUTE, READ, WRITE
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.arm import arm_core, lacks_only_permission
from blockwatt.engine.linux.abi.base import (
    CLOCK_CALLS,
    SIGINFO_SIZE,
    Delivery,
    feature_bits,
    write_registers,
)
from blockwatt.engine.linux.abi.generic import Generic64
from blockwatt.engine.linux.abi.signals import Fault
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.options import GuestOptions

_SAVED = (*X, a64.UC_ARM64_REG_SP, a64.UC_ARM64_REG_PC)
_Q = tuple(range(a64.UC_ARM64_REG_Q0, a64.UC_ARM64_REG_Q31 + 1))
_PSTATE, _FPSR, _FPCR = a64.UC_ARM64_REG_PSTATE, a64.UC_ARM64_REG_FPSR, a64.UC_ARM64_REG_FPCR
_NZCV = 0xF0000000
_HWCAP = layouts.numbered(
    "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm "
    "15 lrcpc dcpop 20 asimddp"
)
_ALWAYS = {"cpuid"}
_SA_EXPOSE_TAGBITS = 0x800

#: Flags, link, stack, mask; fault address, registers, PSTATE; the FP record; the ESR record.
_UCONTEXT = struct.Struct("<16x24sQ128xQ264sQ8xIIII512sIIQ3552x")
_FPSIMD_MAGIC, _FPSIMD_SIZE, _ESR_MAGIC, _ESR_SIZE = 0x46508001, 528, 0x45535201, 16
#: ESR by the access that failed. An alignment fault of none is SP's.
_ABORTS = {READ: 0x92000000, WRITE: 0x92000040, EXECUTE: 0x82000000}
_MISALIGNMENTS = {READ: 0x92000021, WRITE: 0x92000061, EXECUTE: 0x8A000000, 0: 0x9A000000}
_NOT_MAPPED, _NOT_ALLOWED = 0x07, 0x0F


def _syndrome(fault: Fault | None, memory: Memory) -> tuple[int, int]:
    """The frame's `fault_address` and ESR."""
    if fault and fault.trap is Trap.ALIGNMENT:
        return fault.address if fault.number in (READ, WRITE) else 0, _MISALIGNMENTS[fault.number]
    if fault and fault.trap is Trap.PAGE_FAULT:
        status = _NOT_ALLOWED if lacks_only_permission(fault, memory) else _NOT_MAPPED
        return fault.address, _ABORTS[fault.number] | status
    return 0, 0


class Aarch64(Generic64):
    isa = "aarch64"
    machine_name = platform = "aarch64"
    call_registers = (X[8], *X[:6])
    result_register = X[0]
    thread_register = a64.UC_ARM64_REG_TPIDR_EL0
    traced_registers, traced_floats = (*_SAVED, _PSTATE), None
    call_bytes = 4
    call_variants: ClassVar = {}
    clone_tls_first = True
    map_low = red_zone = 0
    stat = stat64 = layouts.stat_record(
        "dev:Q ino:Q mode:I nlink:I uid:I gid:I rdev:Q 8x size:Q blksize:I 4x blocks:Q "
        f"{layouts.TIMES64} 8x"
    )
    open_flags = layouts.ARM_OPEN_FLAGS
    epoll_event = "I4xQ"
    semaphores_status = "3Q16x"
    stack_top = helper_address = 0xFFFF_FFFF_E000
    vdso_calls = CLOCK_CALLS
    pie_base = 0xAAAA_AAAA_0000
    # mov x8, #rt_sigreturn; svc 0. Unwinders know a signal frame by these two.
    helper_code: ClassVar = {0x10: bytes.fromhex("681180d2 010000d4")}

    def hardware_capabilities(self, features: frozenset[str]) -> tuple[int, int]:
        return feature_bits(features | _ALWAYS, _HWCAP), 0

    def signal_stack_bytes(self) -> int:
        # Beside those two, a frame record and room to align it all.
        return SIGINFO_SIZE + _UCONTEXT.size + 32

    def answers_getregs(self) -> bool:
        return False

    def describe_core(self, options: GuestOptions, number: int) -> dict[str, object]:
        names = [name for name in _HWCAP if name in options.features | _ALWAYS]
        return arm_core(options, names, 8, midr(options, number, self.isa))

    def core_registers(self, options: GuestOptions, number: int) -> dict[str, int]:
        return {"midr_el1": midr(options, number, self.isa), "revidr_el1": 0}

    def narrow_machine_name(self) -> str:
        return "armv8l"

    def untagged(self, address: int) -> int:
        """Bit 55 marks the kernel's addresses, which stay as they are."""
        return address if address >> 55 & 1 else address & (1 << 56) - 1

    def refine_fault(self, machine: Machine, memory: Memory, fault: Fault) -> Fault:
        if fault.trap is Trap.PAGE_FAULT and fault.number == EXECUTE and machine.pc % 4:
            return Fault(Trap.ALIGNMENT, EXECUTE, machine.pc, "SIGBUS", 1, machine.pc)
        return replace(fault, address=self.untagged(fault.address))

    def enter_handler(self, machine: Machine, memory: Memory, delivery: Delivery) -> None:
        info = delivery.info
        fault_address, syndrome = _syndrome(info.fault, memory)
        if info.fault and fault_address and delivery.action.flags & _SA_EXPOSE_TAGBITS:
            info = replace(info, details=self.pack("L", info.fault.detail))
        context = _UCONTEXT.pack(
            delivery.alt_stack,
            delivery.blocked,
            fault_address,
            machine.dump_registers(_SAVED, 8),
            machine.read_register(_PSTATE) & _NZCV,
            _FPSIMD_MAGIC,
            _FPSIMD_SIZE,
            *machine.read_registers((_FPSR, _FPCR)),
            machine.dump_registers(_Q, 16),
            *((_ESR_MAGIC, _ESR_SIZE, syndrome) if syndrome else (0, 0, 0)),
        )
        frame_record = machine.dump_registers(X[29:], 8)
        frame = self.pack_info(info) + context + frame_record
        address = (delivery.top - len(frame)) & -16
        memory.write(address, frame)
        write_registers(machine, X[:3], (info.number, address, address + SIGINFO_SIZE))
        machine.write_register(X[29], address + len(frame) - len(frame_record))
        machine.write_register(X[30], self.return_address(delivery.action, 0x10))
        machine.write_register(machine.sp_register, address)
        machine.write_register(machine.pc_register, self.untagged(delivery.action.handler))

    def leave_handler(self, machine: Machine, memory: Memory, realtime: bool) -> tuple[int, int]:
        address = machine.sp + SIGINFO_SIZE
        fields = _UCONTEXT.unpack(memory.read(address, _UCONTEXT.size))
        _, blocked, _, registers, pstate, _, _, fpsr, fpcr, vectors = fields[:10]
        machine.load_registers(_SAVED, 8, registers)
        machine.write_register(machine.pc_register, self.untagged(machine.pc))
        write_registers(machine, (_PSTATE, _FPSR, _FPCR), (pstate & _NZCV, fpsr, fpcr))
        machine.load_registers(_Q, 16, vectors)
        return blocked, address + 16


ABI = Aarch64()
