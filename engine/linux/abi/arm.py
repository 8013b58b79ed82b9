"""32-bit Arm, EABI."""

import struct
from collections.abc import Iterable
from typing import ClassVar

from unicorn import arm_const as arm

from blockwatt.engine.cpu.isas.arm import CPSR_THUMB, CPSR_USER, R
from blockwatt.engine.cpu.isas.arm_identity import midr
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.memory import EXECUTE, READ, WRITE
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import (
    CLOCK_CALLS,
    SIGINFO_SIZE,
    Delivery,
    feature_bits,
    old_calls,
)
from blockwatt.engine.linux.abi.generic import Generic32
from blockwatt.engine.linux.abi.signals import Fault
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.options import GuestOptions

_D = tuple(range(arm.UC_ARM_REG_D0, arm.UC_ARM_REG_D31 + 1))
_CPSR, _FPSCR = arm.UC_ARM_REG_CPSR, arm.UC_ARM_REG_FPSCR

#: Flags, IT state, the order of bytes and the Thumb bit.
_CPSR_OF_USER = 0xFE0FFE20
#: The length and stride of short vectors, which a handler starts without.
_FPSCR_VECTORS = 0x370000
_HWCAP = layouts.numbered(
    "1 half thumb 4 fastmult 6 vfp edsp 12 neon vfpv3 15 tls vfpv4 idiva idivt vfpd32 lpae evtstrm"
)
_HWCAP2 = layouts.numbered("aes pmull sha1 sha2 crc32")
_ALWAYS = {"half", "thumb", "fastmult", "edsp", "tls"}

#: Flags, link, stack; trap, error, old mask; r0-r15; CPSR, fault address; mask; VFP record.
_UCONTEXT = struct.Struct("<8x12s3I64sIIQ120xII256sI244x")
_VFP_MAGIC, _VFP_SIZE = 0x56465001, 288
_UNDEFINED, _ABORT = 6, 14
#: In `error_code`: the bit of the access that failed, and the cause.
_ACCESSES = {READ: 0, WRITE: 1 << 11, EXECUTE: 1 << 31}
_MISALIGNED, _NOT_MAPPED, _NOT_ALLOWED = 0x1, 0x7, 0xF
_SIGRETURN, _RT_SIGRETURN = 0x500, 0x508


def _words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


_SVC, _BX_LR = 0xEF000000, 0xE12FFF1E
#: teqeq r3, #1 follows each store-exclusive; rsbs r0, r3, #0 makes the result and the carry.
_FAILED, _RESULT = 0x03330001, 0xE2730000


def arm_core(
    options: GuestOptions, features: Iterable[str], architecture: int, identity: int
) -> dict[str, object]:
    """The lines of /proc/cpuinfo that Arm and AArch64 share."""
    return {
        "BogoMIPS": f"{options.clock_rate / 10**6:.2f}",
        "Features": " ".join(features),
        "CPU implementer": f"{identity >> 24:#04x}",
        "CPU architecture": architecture,
        "CPU variant": hex(identity >> 20 & 0xF),
        "CPU part": f"{identity >> 4 & 0xFFF:#05x}",
        "CPU revision": identity & 0xF,
    }


def lacks_only_permission(fault: Fault, memory: Memory) -> bool:
    """A page with no access at all is not in the page table."""
    region = memory.regions.find(fault.address)
    return fault.signal == "SIGSEGV" and region is not None and bool(region.protection)


def _trap_record(fault: Fault | None, memory: Memory) -> tuple[int, int, int]:
    """The frame's `trap_no`, `error_code` and `fault_address`."""
    if fault and fault.trap is Trap.PAGE_FAULT:
        cause = _NOT_ALLOWED if lacks_only_permission(fault, memory) else _NOT_MAPPED
        return _ABORT, _ACCESSES[fault.number] | cause, fault.address
    if fault and fault.trap is Trap.ALIGNMENT:
        return 0, _ACCESSES[fault.number] | _MISALIGNED, 0
    return _UNDEFINED if fault and fault.trap is Trap.ILLEGAL else 0, 0, 0


class Arm(Generic32):
    isa = "arm"
    machine_name, platform = "armv7l", "v7l"
    call_registers = (R[7], *R[:6])
    result_register = R[0]
    thread_register = arm.UC_ARM_REG_C13_C0_3
    traced_registers, traced_floats = (*R, _CPSR, R[0]), None
    aligned_pairs = True
    call_bytes = 4
    call_variants = old_calls(
        "getresuid getresgid getgroups setgroups chown lchown fchown sigsuspend "
        "setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid"
    )
    clone_tls_first = True
    map_low = red_zone = 0
    stat64 = layouts.stat_record(
        f"{layouts.STAT64_HEAD} 8x size:Q blksize:I 4x blocks:Q {layouts.TIMES32} ino:Q"
    )
    open_flags = layouts.ARM_OPEN_FLAGS
    flock64, epoll_event = "hh4xqqi", "I4xQ"
    stack_top = 0xBF000000
    vdso_calls = CLOCK_CALLS
    pie_base = 0x00400000
    helper_address = 0xFFFF0000
    # The entry points are those of Linux's Documentation/arm/kernel_user_helpers.rst.
    helper_code: ClassVar = {
        _SIGRETURN: _words(0xE3A07077, _SVC),
        _RT_SIGRETURN: _words(0xE3A070AD, _SVC),
        # cmpxchg64: load both values into r4-r7, then loop on ldrexd and strexdeq.
        0xF60: _words(0xE92D00F0, 0xE1C040D0, 0xE1C160D0, 0xE1B20F9F, 0xE0303004, 0x00313005)
        + _words(0x01A23F96, _FAILED, 0x0AFFFFF9, _RESULT, 0xE8BD00F0, _BX_LR),
        # memory_barrier: dmb ish.
        0xFA0: _words(0xF57FF05B, _BX_LR),
        # cmpxchg: loop on ldrex and strexeq.
        0xFC0: _words(0xE1923F9F, 0xE0533000, 0x01823F91, _FAILED, 0x0AFFFFFA, _RESULT, _BX_LR),
        # get_tls: mrc p15, 0, r0, c13, c0, 3.
        0xFE0: _words(0xEE1D0F70, _BX_LR),
        # The version.
        0xFFC: _words(5),
    }

    def hardware_capabilities(self, features: frozenset[str]) -> tuple[int, int]:
        return feature_bits(features | _ALWAYS, _HWCAP), feature_bits(features, _HWCAP2)

    def describe_core(self, options: GuestOptions, number: int) -> dict[str, object]:
        names = [name for name in _HWCAP | _HWCAP2 if name in options.features | _ALWAYS]
        lines = arm_core(options, names, 7, midr(options, number, self.isa))
        return {"model name": f"ARMv7 Processor rev {lines['CPU revision']} (v7l)", **lines}

    def jump(self, machine: Machine, address: int) -> None:
        machine.write_register(R[15], address | bool(machine.read_register(_CPSR) & CPSR_THUMB))

    def repeat_call(self, machine: Machine) -> None:
        thumb = machine.read_register(_CPSR) & CPSR_THUMB
        machine.write_register(R[15], (machine.pc - 2) | 1 if thumb else machine.pc - 4)

    def enter_handler(self, machine: Machine, memory: Memory, delivery: Delivery) -> None:
        action = delivery.action
        realtime = self.wants_info(action)
        trap_number, error_code, fault_address = _trap_record(delivery.info.fault, memory)
        fpscr = machine.read_register(_FPSCR)
        context = _UCONTEXT.pack(
            delivery.alt_stack,
            trap_number,
            error_code,
            delivery.blocked & 0xFFFFFFFF,
            machine.dump_registers(R, 4),
            machine.read_register(_CPSR),
            fault_address,
            delivery.blocked,
            _VFP_MAGIC,
            _VFP_SIZE,
            machine.dump_registers(_D, 8),
            fpscr,
        )
        frame = (self.pack_info(delivery.info) if realtime else b"") + context
        address = (delivery.top - len(frame)) & -8
        memory.write(address, frame)
        machine.write_register(_CPSR, CPSR_USER)
        machine.write_register(_FPSCR, fpscr & ~_FPSCR_VECTORS)
        machine.write_register(R[0], delivery.info.number)
        if realtime:
            machine.write_register(R[1], address)
            machine.write_register(R[2], address + SIGINFO_SIZE)
        machine.write_register(R[13], address)
        trampoline = _RT_SIGRETURN if realtime else _SIGRETURN
        machine.write_register(R[14], self.return_address(action, trampoline))
        machine.write_register(R[15], action.handler)

    def leave_handler(self, machine: Machine, memory: Memory, realtime: bool) -> tuple[int, int]:
        address = machine.sp + (SIGINFO_SIZE if realtime else 0)
        fields = _UCONTEXT.unpack(memory.read(address, _UCONTEXT.size))
        registers, cpsr, _, blocked, _, _, doubles, fpscr = fields[4:]
        machine.load_registers(R, 4, registers)
        machine.write_register(_CPSR, cpsr & _CPSR_OF_USER | CPSR_USER)
        machine.load_registers(_D, 8, doubles)
        machine.write_register(_FPSCR, fpscr)
        return blocked, address + 8 if realtime else 0


ABI = Arm()
