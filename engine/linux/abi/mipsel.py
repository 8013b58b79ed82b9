"""MIPS32 little-endian, o32."""

import errno
import struct
from typing import ClassVar

from unicorn import mips_const as mips

from blockwatt.engine.cpu.isas.mips import STATUS_USER, STATUS_WIDE_FPU, R
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.linux.abi.base import SIGINFO_SIZE, Abi, Delivery, numbered
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.linux.signals.state import Action, AltStack, SignalInfo

_V0, _V1, _A0, _A1, _A2, _A3, _T9, _SP, _RA = (R[i] for i in (2, 3, 4, 5, 6, 7, 25, 29, 31))
_F = tuple(range(mips.UC_MIPS_REG_F0, mips.UC_MIPS_REG_F31 + 1))
_HI_LO, _FCSR = (mips.UC_MIPS_REG_HI, mips.UC_MIPS_REG_LO), mips.UC_MIPS_REG_FCSR
_FCSR_CAUSE = 0x3F << 12
_EF_MIPS_FP64 = 0x200

#: From asm/errno.h. Those below 35 are as on other ISAs.
_ERRNO_NAMES = {
    **numbered("NOMSG IDRM CHRNG L2NSYNC L3HLT L3RST LNRNG UNATCH NOCSI L2HLT DEADLK NOLCK", 35),
    **numbered("BADE BADR XFULL NOANO BADRQC BADSLT", 50),
    **numbered("BFONT NOSTR NODATA TIME NOSR NONET NOPKG REMOTE NOLINK ADV SRMNT COMM PROTO", 59),
    **numbered("DOTDOT MULTIHOP", 73),
    **numbered(
        "BADMSG NAMETOOLONG OVERFLOW NOTUNIQ BADFD REMCHG LIBACC LIBBAD LIBSCN LIBMAX LIBEXEC "
        "ILSEQ NOSYS LOOP RESTART STRPIPE NOTEMPTY USERS NOTSOCK DESTADDRREQ MSGSIZE PROTOTYPE "
        "NOPROTOOPT",
        77,
    ),
    **numbered(
        "PROTONOSUPPORT SOCKTNOSUPPORT OPNOTSUPP PFNOSUPPORT AFNOSUPPORT ADDRINUSE ADDRNOTAVAIL "
        "NETDOWN NETUNREACH NETRESET CONNABORTED CONNRESET NOBUFS ISCONN NOTCONN UCLEAN",
        120,
    ),
    **numbered("NOTNAM NAVAIL ISNAM REMOTEIO", 137),
    **numbered(
        "SHUTDOWN TOOMANYREFS TIMEDOUT CONNREFUSED HOSTDOWN HOSTUNREACH ALREADY INPROGRESS STALE",
        143,
    ),
    **numbered(
        "CANCELED NOMEDIUM MEDIUMTYPE NOKEY KEYEXPIRED KEYREVOKED KEYREJECTED OWNERDEAD "
        "NOTRECOVERABLE RFKILL",
        158,
    ),
    "DQUOT": 1133,
}
_ERRNOS = {getattr(errno, "E" + name): number for name, number in _ERRNO_NAMES.items()}

#: PC, the general and FP registers, FCSR, "used the FPU", HI and LO; then the mask.
_SIGCONTEXT = struct.Struct("<8xQ256s256s4xI4xI8x16s24x16s")
#: Room for the handler to save its arguments, and two words that once held a trampoline.
_FRAME_HEAD = 24
_UCONTEXT_HEAD = 24
_SIGRETURN, _RT_SIGRETURN = 0x10, 0x20


class Mipsel(Abi):
    isa = "mipsel"
    machine_name, platform = "mips", "mips"
    word_size = 4
    word_infinity = 0x7FFFFFFF
    call_registers = (_V0, _A0, _A1, _A2, _A3)
    result_register, second_result_register = _V0, _V1
    aligned_pairs = True
    obsolete_calls = frozenset({"sigaction", "sigprocmask", "sigsuspend", "sigpending"})
    stack_top = helper_address = 0x7FFF0000
    pie_base = 0x55550000
    # li v0, NUMBER; syscall. Unwinders know a signal frame by these two.
    helper_code: ClassVar = {
        _SIGRETURN: struct.pack("<II", 0x24020000 | 4119, 12),
        _RT_SIGRETURN: struct.pack("<II", 0x24020000 | 4193, 12),
    }
    signals = numbered(
        "HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM USR1 USR2 CHLD PWR "
        "WINCH URG IO STOP TSTP CONT TTIN TTOU VTALRM PROF XCPU XFSZ",
        1,
        "SIG",
    )
    sigset_size = 16
    sig_block = 1
    si_timer = -3
    sa_siginfo = 8
    sa_nocldwait = 0x10000
    map_anonymous = 0x800
    limits = (*Abi.limits[:5], "NOFILE", "AS", "RSS", "NPROC", "MEMLOCK", *Abi.limits[10:])

    def guest_errno(self, code: int) -> int:
        return _ERRNOS.get(code, code)

    def stack_arguments(self, machine: Machine, memory: Memory, count: int) -> tuple[int, ...]:
        return memory.unpack(f"{count}I", machine.sp + 16)

    def set_result(self, machine: Machine, result: int) -> None:
        failed = -4096 < result < 0
        machine.write_register(_V0, self.guest_errno(-result) if failed else result)
        machine.write_register(_A3, failed)

    def start(self, machine: Machine, entry: int, stack: int, elf_flags: int) -> None:
        super().start(machine, entry, stack, elf_flags)
        if elf_flags & _EF_MIPS_FP64:
            machine.write_register(mips.UC_MIPS_REG_CP0_STATUS, STATUS_USER | STATUS_WIDE_FPU)

    def hardware_capabilities(self, features: frozenset[str]) -> tuple[int, int]:
        return 0, 0

    def set_thread_pointer(
        self, machine: Machine, memory: Memory, segments: dict[int, bytes], value: int
    ) -> None:
        machine.write_register(mips.UC_MIPS_REG_CP0_USERLOCAL, value)

    def enter_handler(self, machine: Machine, memory: Memory, delivery: Delivery) -> None:
        realtime = self.wants_info(delivery.action)
        fcsr = machine.read_register(_FCSR) & ~_FCSR_CAUSE
        context = _SIGCONTEXT.pack(
            machine.pc,
            machine.dump_registers(R, 8),
            machine.dump_registers(_F, 8),
            fcsr,
            1,
            machine.dump_registers(_HI_LO, 8),
            delivery.blocked.to_bytes(self.sigset_size, "little"),
        )
        if realtime:
            context = struct.pack("<8x12s4x", delivery.alt_stack) + context
        info = self.pack_info(delivery.info) if realtime else b""
        frame = bytes(_FRAME_HEAD) + info + context
        address = (delivery.top - len(frame) - 32) & -16
        memory.write(address, frame)
        machine.write_register(_FCSR, fcsr)
        machine.write_register(_A0, delivery.info.number)
        machine.write_register(_A1, address + _FRAME_HEAD if realtime else 0)
        machine.write_register(_A2, address + _FRAME_HEAD + len(info))
        machine.write_register(_SP, address)
        machine.write_register(
            _RA, self.helper_address + (_RT_SIGRETURN if realtime else _SIGRETURN)
        )
        machine.write_register(_T9, delivery.action.handler)
        machine.write_register(machine.pc_register, delivery.action.handler)

    def leave_handler(self, machine: Machine, memory: Memory, realtime: bool) -> tuple[int, int]:
        ucontext = machine.sp + _FRAME_HEAD + SIGINFO_SIZE
        address = ucontext + _UCONTEXT_HEAD if realtime else machine.sp + _FRAME_HEAD
        fields = _SIGCONTEXT.unpack(memory.read(address, _SIGCONTEXT.size))
        pc, registers, floats, fcsr, _, hi_lo, blocked = fields
        machine.load_registers(R[1:], 8, registers[8:])
        machine.load_registers(_F, 8, floats)
        machine.load_registers(_HI_LO, 8, hi_lo)
        machine.write_register(_FCSR, fcsr & ~_FCSR_CAUSE)
        machine.write_register(machine.pc_register, pc)
        return int.from_bytes(blocked, "little"), ucontext + 8 if realtime else 0

    def pack_info(self, info: SignalInfo) -> bytes:
        head = self.pack("iii", info.number, info.code, 0)
        return (head + info.details).ljust(SIGINFO_SIZE, b"\0")

    def read_info(self, memory: Memory, address: int, number: int) -> SignalInfo:
        (code,) = memory.unpack("4xi", address)
        return SignalInfo(number, code, super().read_info(memory, address, number).details)

    def read_action(self, memory: Memory, address: int) -> Action:
        flags, handler, low, high = memory.unpack("IIQQ", address)
        return Action(handler, flags, 0, high << 64 | low)

    def write_action(self, memory: Memory, address: int, action: Action) -> None:
        memory.pack("IIQQ", address, action.flags, action.handler, action.mask, action.mask >> 64)

    def read_stack(self, memory: Memory, address: int) -> tuple[AltStack, int]:
        base, size, flags = memory.unpack("III", address)
        return AltStack(base, size), flags

    def pack_stack(self, stack: AltStack, flags: int) -> bytes:
        return self.pack("III", stack.base, stack.size, flags)


ABI = Mipsel()
