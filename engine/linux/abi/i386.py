"""32-bit x86, as a 64-bit kernel runs it."""

import errno
import struct
from collections.abc import Sequence
from typing import ClassVar

from unicorn import x86_const as x86

from blockwatt.engine.cpu.isas import x86 as processors
from blockwatt.engine.cpu.isas.x86 import CODE32, DATA, GDT, registers_named
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import (
    CLOCK_CALLS,
    SIGINFO_SIZE,
    Delivery,
    old_calls,
    write_registers,
)
from blockwatt.engine.linux.abi.generic import Generic32
from blockwatt.engine.linux.abi.signals import Fault
from blockwatt.engine.linux.abi.x86 import CR2, X86
from blockwatt.engine.linux.abi.x86_floats import floats_address, restore_floats, save_floats
from blockwatt.engine.linux.abi.x86_segments import (
    DATA_SEGMENTS,
    TLS_ENTRIES,
    Segment,
    load_segment,
    reload_segments,
    segment_of,
    tls_descriptor,
)
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.memory.space import Memory

_SS, _DS, _ES = registers_named("SS DS ES")
_SAVED = registers_named("EDI ESI EBP ESP EBX EDX ECX EAX")
_HANDLER_ARGUMENTS = registers_named("EAX EDX ECX")
#: Segments, registers; trap, error, EIP, CS, flags, ESP, SS, FP state, old mask, CR2.
_SIGCONTEXT = struct.Struct("<16s32s10I")
#: A frame without `siginfo` keeps room for FP state that is no longer stored there.
_UNUSED_SIZE = 624
_REALTIME_HEAD = 16 + SIGINFO_SIZE
_UCONTEXT_HEAD = 20
_SIGRETURN, _RT_SIGRETURN = 0x10, 0x20
_INT_80_RET = bytes.fromhex("cd80c3")

_ANY_ENTRY = 0xFFFFFFFF
_GDT_ADDRESS = processors.I386.gdt_address


class I386(X86, Generic32):
    isa = "i386"
    machine_name = platform = "i686"
    call_registers = registers_named("EAX EBX ECX EDX ESI EDI EBP")
    result_register = x86.UC_X86_REG_EAX
    thread_register = x86.UC_X86_REG_GS
    traced_registers = (
        *registers_named("EBX ECX EDX ESI EDI EBP EAX DS ES FS GS"),
        None,
        *registers_named("EIP CS EFLAGS ESP SS"),
    )
    traced_floats = 0x46E62B7F
    call_variants: ClassVar = {
        "set_thread_area": "set_tls",
        "get_thread_area": "get_tls_segment",
        **old_calls("getgroups setgroups chown lchown fchown sigsuspend mmap select"),
        **old_calls("getresuid getresgid setuid setgid setreuid setregid setresuid setresgid"),
        **old_calls("setfsuid setfsgid"),
    }
    clone_tls_first = True
    map_low = red_zone = 0
    stat64 = layouts.stat_record(
        f"{layouts.STAT64_HEAD} 4x size:Q blksize:I blocks:Q {layouts.TIMES32} ino:Q"
    )
    flock64 = "hhqqi"
    stack_top = 0xFFFF0000
    vdso_calls = CLOCK_CALLS | {"time"}
    pie_base = 0x56555000
    helper_address = _GDT_ADDRESS & -PAGE_SIZE
    helper_code: ClassVar = {
        _SIGRETURN: bytes.fromhex("58 b877000000 cd80"),  # pop eax; mov eax, sigreturn; int 0x80
        _RT_SIGRETURN: bytes.fromhex("b8ad000000 cd80"),
        _GDT_ADDRESS % PAGE_SIZE: GDT,
    }

    def calling_pc(self, machine: Machine, memory: Memory) -> int:
        """glibc makes every system call through two instructions of the loader's."""
        in_stub = memory.read(machine.pc - 2, 3) == _INT_80_RET
        return memory.unpack("I", machine.sp)[0] if in_stub else machine.pc

    def set_thread_pointer(
        self, machine: Machine, memory: Memory, segments: dict[int, bytes], value: int
    ) -> None:
        """`value` points at a `struct user_desc`."""
        segment = Segment(*memory.unpack("4I", value))
        entry, descriptor = segment.entry, tls_descriptor(segment)
        if entry == _ANY_ENTRY:
            entry = next((e for e in TLS_ENTRIES if not any(segments.get(e, b""))), 0)
            if not entry:
                raise error(errno.ESRCH)
            memory.pack("I", value, entry)
        if entry not in TLS_ENTRIES:
            raise error(errno.EINVAL)
        segments[entry] = descriptor
        self.install_segments(memory, segments)
        reload_segments(machine, memory, entry << 3)

    def thread_pointer(self, machine: Machine, segments: dict[int, bytes]) -> int:
        entry = machine.read_register(self.thread_register) >> 3
        return segment_of(entry, segments[entry]).base if entry in segments else 0

    def install_segments(self, memory: Memory, segments: dict[int, bytes]) -> None:
        table = b"".join(segments.get(entry, bytes(8)) for entry in TLS_ENTRIES)
        memory.write_protected(_GDT_ADDRESS + 8 * TLS_ENTRIES[0], table)

    def refine_fault(self, machine: Machine, memory: Memory, fault: Fault) -> Fault | None:
        # QEMU lets a conditional jump go past 4 GiB. Running on wraps PC round.
        fetching = fault.trap is Trap.PAGE_FAULT and fault.number == EXECUTE
        if fetching and fault.address >> 32 and fault.address % 2**32 == machine.pc:
            return None
        return super().refine_fault(machine, memory, fault)

    def _load_segments(
        self, machine: Machine, memory: Memory, registers: Sequence[int], selectors: Sequence[int]
    ) -> None:
        for register, selector in zip(registers, selectors, strict=True):
            if machine.read_register(register) != selector:
                load_segment(machine, memory, register, selector | 3 if selector else 0)

    def enter_handler(self, machine: Machine, memory: Memory, delivery: Delivery) -> None:
        number, blocked = delivery.info.number, delivery.blocked
        floats = floats_address(delivery.top, 4)
        context = _SIGCONTEXT.pack(
            machine.dump_registers(DATA_SEGMENTS, 4),
            machine.dump_registers(_SAVED, 4),
            *self.trap_and_error(delivery),
            *(machine.pc, CODE32, self.saved_flags(machine, delivery), machine.sp),
            machine.read_register(_SS),
            *(floats, blocked & 0xFFFFFFFF, machine.read_register(CR2)),
        )
        realtime = self.wants_info(delivery.action)
        if realtime:
            ucontext = bytes(8) + delivery.alt_stack + context + self.pack("Q", blocked)
            body = self.pack_info(delivery.info) + ucontext
        else:
            body = context + bytes(_UNUSED_SIZE) + self.pack("I", blocked >> 32)
        address = ((floats - 16 - len(body)) & -16) - 4
        arguments = (number, address + 16, address + _REALTIME_HEAD) if realtime else (number,)
        restorer = self.return_address(delivery.action, _RT_SIGRETURN if realtime else _SIGRETURN)
        memory.write(address, self.pack(f"I{len(arguments)}I", restorer, *arguments) + body)
        memory.write(floats, save_floats(machine, 4))
        write_registers(machine, _HANDLER_ARGUMENTS, (*arguments, 0, 0)[:3])
        self._load_segments(machine, memory, (_SS, _DS, _ES), (DATA, DATA, DATA))
        self.jump_to_handler(machine, delivery, address)

    def leave_handler(self, machine: Machine, memory: Memory, realtime: bool) -> tuple[int, int]:
        ucontext = machine.sp - 4 + _REALTIME_HEAD
        address = ucontext + _UCONTEXT_HEAD if realtime else machine.sp
        fields = _SIGCONTEXT.unpack(memory.read(address, _SIGCONTEXT.size))
        selectors, registers, _, _, pc, code, flags, _, stack, floats, blocked, _ = fields
        if code & 0xFFFF | 3 != CODE32:
            raise error(errno.EINVAL)
        if realtime:
            (blocked,) = memory.unpack("Q", address + _SIGCONTEXT.size)
        else:
            blocked |= memory.unpack("I", address + _SIGCONTEXT.size + _UNUSED_SIZE)[0] << 32
        restore_floats(machine, memory, floats, 4)
        loaded = (*struct.unpack("<HxxHxxHxxHxx", selectors), stack & 0xFFFF)
        self._load_segments(machine, memory, (*DATA_SEGMENTS, _SS), loaded)
        machine.load_registers(_SAVED, 4, registers)
        machine.write_register(machine.pc_register, pc)
        self.set_flags(machine, flags)
        return blocked, ucontext + 8 if realtime else 0


ABI = I386()
