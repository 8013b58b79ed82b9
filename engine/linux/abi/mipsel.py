"""MIPS32 little-endian, o32."""

import errno
import struct
from dataclasses import replace
from typing import ClassVar

from unicorn import mips_const as mips

from blockwatt.engine.cpu.isas.mips import Mips, R
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import (
    CLOCK_CALLS,
    SIGINFO_SIZE,
    Abi,
    Delivery,
    old_calls,
    write_registers,
)
from blockwatt.engine.linux.abi.generic import AsmGeneric
from blockwatt.engine.linux.abi.layouts import TIMES32, Record, by_number, numbered, stat_record
from blockwatt.engine.linux.abi.signals import SI_KERNEL, Action, AltStack, Fault
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.symbols.isas import EF_MIPS_FP64

_V0, _V1, _A0, _A1, _A2, _A3, _T9, _SP, _RA = (R[i] for i in (2, 3, 4, 5, 6, 7, 25, 29, 31))
_HI_LO, _FCSR = (mips.UC_MIPS_REG_HI, mips.UC_MIPS_REG_LO), mips.UC_MIPS_REG_FCSR
#: FCSR has five flags, their enables, their causes, and "unimplemented", which always traps.
_ENABLES, _ENABLE_TO_CAUSE, _UNIMPLEMENTED = 31 << 7, 5, 1 << 17
#: The `si_code` of each cause, in the order in which Linux looks: FPE_FLTINV, DIV, OVF, UND, RES.
_FLOAT_CODES = {1 << 16: 7, 1 << 15: 3, 1 << 14: 4, 1 << 13: 5, 1 << 12: 6}
_FPE_FLTUNK = 14
_KERNEL_SPACE = 1 << 31
_USED_FPU, _USED_WIDE_FPU = 1, 2

#: From asm/errno.h. Those below 35 are as on other ISAs.
_ERRNO_NAMES = numbered(
    "35 NOMSG IDRM CHRNG L2NSYNC L3HLT L3RST LNRNG UNATCH NOCSI L2HLT DEADLK NOLCK "
    "50 BADE BADR XFULL NOANO BADRQC BADSLT "
    "59 BFONT NOSTR NODATA TIME NOSR NONET NOPKG REMOTE NOLINK ADV SRMNT COMM PROTO "
    "73 DOTDOT MULTIHOP "
    "77 BADMSG NAMETOOLONG OVERFLOW NOTUNIQ BADFD REMCHG LIBACC LIBBAD LIBSCN LIBMAX LIBEXEC "
    "ILSEQ NOSYS LOOP RESTART STRPIPE NOTEMPTY USERS NOTSOCK DESTADDRREQ MSGSIZE PROTOTYPE "
    "NOPROTOOPT "
    "120 PROTONOSUPPORT SOCKTNOSUPPORT OPNOTSUPP PFNOSUPPORT AFNOSUPPORT ADDRINUSE ADDRNOTAVAIL "
    "NETDOWN NETUNREACH NETRESET CONNABORTED CONNRESET NOBUFS ISCONN NOTCONN UCLEAN "
    "137 NOTNAM NAVAIL ISNAM REMOTEIO "
    "143 SHUTDOWN TOOMANYREFS TIMEDOUT CONNREFUSED HOSTDOWN HOSTUNREACH ALREADY INPROGRESS STALE "
    "158 CANCELED NOMEDIUM MEDIUMTYPE NOKEY KEYEXPIRED KEYREVOKED KEYREJECTED OWNERDEAD "
    "NOTRECOVERABLE RFKILL 1133 DQUOT"
)
_ERRNOS = {getattr(errno, "E" + name): number for name, number in _ERRNO_NAMES.items()}

#: PC, the general and FP registers, FCSR, "used the FPU", DSPControl, HI and LO, the DSP's three
#: further pairs of those; then the mask.
_SIGCONTEXT = struct.Struct("<8xQ256s256s4xI4xII4xI4xI4x6I16s")
#: Room for the handler to save its arguments, and two words that once held a trampoline.
_FRAME_HEAD = 24
_UCONTEXT_HEAD = 24
_SIGRETURN, _RT_SIGRETURN = 0x10, 0x20

_LIMITS = AsmGeneric.limits
_OWNERS = "mode:I nlink:I uid:I gid:I rdev:I"


def _statfs(padding: str, count: str, end: str) -> Record:
    counts = " ".join(f"{name}:{count}" for name in ("blocks", "bfree", "files", "ffree", "bavail"))
    return layouts.statfs_record(
        f"type:I bsize:I frsize:I {padding} {counts} fsid:Q namelen:I flags:I {end}"
    )


#: By the middle byte of PRId.
_PARTS = {0x93: "24Kc", 0x95: "34Kc", 0x96: "24KEc", 0x97: "74Kc", 0x99: "1004Kc"}


def _mips(machine: Machine) -> Mips:
    assert isinstance(machine, Mips)
    return machine


def _trapping_causes(fcsr: int) -> int:
    return fcsr & ((fcsr & _ENABLES) << _ENABLE_TO_CAUSE | _UNIMPLEMENTED)


class Mipsel(Abi):
    isa = "mipsel"
    machine_name, platform = "mips", "mips"
    word_infinity = 0x7FFFFFFF
    call_registers = (_V0, _A0, _A1, _A2, _A3)
    result_register = _V0
    thread_register = mips.UC_MIPS_REG_CP0_USERLOCAL
    # Register 0 stands in for padding, and for what only the kernel sees.
    traced_registers = (*[R[0]] * 6, *R, *_HI_LO[::-1], mips.UC_MIPS_REG_PC, *[R[0]] * 4)
    traced_floats = None
    call_bytes = 4
    aligned_pairs = True
    call_variants = old_calls("sigaction sigprocmask sigpending") | {
        "pipe": "pipe_in_registers",
        "set_thread_area": "set_tls",
        "fadvise64": "fadvise64_64",
    }
    clone_tls_first = True
    map_low = red_zone = 0
    stack_top = helper_address = 0x7FFF0000
    vdso_calls = CLOCK_CALLS
    pie_base = 0x55550000
    # li v0, NUMBER; syscall. Unwinders know a signal frame by these two.
    helper_code: ClassVar = {
        _SIGRETURN: struct.pack("<II", 0x24020000 | 4119, 12),
        _RT_SIGRETURN: struct.pack("<II", 0x24020000 | 4193, 12),
    }
    signals = numbered(
        "1 HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM USR1 USR2 CHLD PWR "
        "WINCH URG IO STOP TSTP CONT TTIN TTOU VTALRM PROF XCPU XFSZ",
        prefix="SIG",
    )
    sigset_size = 16
    sig_block = 1
    siginfo_head = "ii"
    si_timer = -3
    sa_siginfo = 8
    sa_nocldwait = 0x10000
    map_flags = numbered(
        "10 NORESERVE ANONYMOUS GROWSDOWN DENYWRITE EXECUTABLE LOCKED POPULATE NONBLOCK STACK "
        "HUGETLB"
    )
    limits = (*_LIMITS[:5], "NOFILE", "AS", "RSS", "NPROC", "MEMLOCK", *_LIMITS[10:])
    stat = stat_record(f"dev:I 12x ino:I {_OWNERS} 8x size:I 4x {TIMES32} blksize:I blocks:I 56x")
    stat64 = stat_record(f"dev:I 12x ino:Q {_OWNERS} 12x size:Q {TIMES32} blksize:I 4x blocks:Q")
    statfs, statfs64 = _statfs("", "I", "20x"), _statfs("4x", "Q", "24x")
    open_flags = layouts.open_flags_with(
        **{"APPEND": 0x8, "DSYNC": 0x10, "NONBLOCK": 0x80, "CREAT": 0x100, "EXCL": 0x400},
        **{"NOCTTY": 0x800, "ASYNC": 0x1000, "SYNC": 0x4000, "DIRECT": 0x8000},
    )
    fcntl_commands = layouts.fcntl_commands_with(
        "14 GETLK 23 GETOWN SETOWN 33 GETLK64 SETLK64 SETLKW64"
    )
    flock, flock64, epoll_event = "hhiii", "hh4xqqi", "I4xQ"
    poll_write_normal = 0x4
    ioctls = by_number(
        "0x467F FIONREAD 0x5405 TCSBRK TCXONC TCFLSH 0x540D TCGETS TCSETS TCSETSW TCSETSF "
        "0x5471 TIOCNOTTY 0x5480 TIOCSCTTY 0x5486 TCSBRKP 0x6601 FIOCLEX FIONCLEX "
        "0x667D FIOASYNC FIONBIO 0x740D TIOCEXCL TIOCNXCL 0x7416 TIOCGSID 0x7472 TIOCOUTQ "
        "0x40047477 TIOCGPGRP 0x80047476 TIOCSPGRP 0x40087468 TIOCGWINSZ 0x80087467 TIOCSWINSZ "
        "0x40045430 TIOCGPTN 0x80045431 TIOCSPTLCK 0x20005441 TIOCGPTPEER "
        "0x4030542A TCGETS2 0x8030542B TCSETS2 TCSETSW2 TCSETSF2 "
        "0x5401 TCGETA TCSETA TCSETAW TCSETAF 0x7400 TIOCGETD TIOCSETD 0x80045436 TIOCSIG "
        "0x40045439 TIOCGPTLCK 0x40045440 TIOCGEXCL 0x40045200 RNDGETENTCNT "
        "0x8004667C FIOSETOWN 0x4004667B FIOGETOWN 0x80047308 SIOCSPGRP 0x40047309 SIOCGPGRP "
        "0x40047307 SIOCATMARK 0x8906 SIOCGSTAMP SIOCGSTAMPNS"
    )
    terminal_keys = (0, 1, 2, 3, 6, 5, 16, 7, 8, 9, 10, 17, 12, 13, 14, 15, 4, 11, *[18] * 5)
    terminal_flags = ((0x100, 0x8000), (0x8000, 0x100), (0x2000, 0x1000))
    socket_level = 0xFFFF
    socket_options = layouts.socket_options_with(
        "4 REUSEADDR 8 KEEPALIVE 16 DONTROUTE PASSCRED PEERCRED 30 PEERSEC SNDBUFFORCE BROADCAST "
        "RCVBUFFORCE 0x80 LINGER 0x100 OOBINLINE 0x200 REUSEPORT "
        "0x1001 SNDBUF RCVBUF SNDLOWAT RCVLOWAT SNDTIMEO RCVTIMEO ERROR TYPE ACCEPTCONN "
        "0x1028 PROTOCOL DOMAIN"
    )
    socket_types = by_number("1 DGRAM STREAM RAW 5 SEQPACKET")
    semaphores_status, segment_status = "3I8x", "L3LiiL8x"

    def guest_errno(self, code: int) -> int:
        return _ERRNOS.get(code, code)

    def stack_arguments(self, machine: Machine, memory: Memory, count: int) -> tuple[int, ...]:
        return memory.unpack(f"{count}I", machine.sp + 16)

    def set_result(self, machine: Machine, result: int) -> None:
        failed = -4096 < result < 0
        machine.write_register(_V0, self.guest_errno(-result) if failed else result)
        machine.write_register(_A3, failed)

    def set_second_result(self, machine: Machine, value: int) -> None:
        machine.write_register(_V1, value)

    def start(self, machine: Machine, entry: int, stack: int, elf_flags: int) -> None:
        machine = _mips(machine)
        traps_misaligned = machine.traps_misaligned
        super().start(machine, entry, stack, elf_flags)
        machine.traps_misaligned = traps_misaligned
        machine.has_wide_floats = bool(elf_flags & EF_MIPS_FP64)

    def hardware_capabilities(self, features: frozenset[str]) -> tuple[int, int]:
        return 0, 0

    def answers_getregs(self) -> bool:
        return False

    def describe_core(self, options: GuestOptions, number: int) -> dict[str, object]:
        identity = options.cores[number].identity
        name, revision = _PARTS.get(identity >> 8 & 0xFF, "24Kc"), identity & 0xFF
        return {
            "cpu model": f"MIPS {name} V{revision >> 4}.{revision & 0xF}  FPU V0.0",
            "BogoMIPS": f"{options.clock_rate / 10**6:.2f}",
            "isa": "mips1 mips2 mips32r1 mips32r2",
            "ASEs implemented": " ".join(sorted(options.features & {"dsp", "dsp2"})),
            "core": number,
        }

    def refused_mode(self, machine: Machine) -> str | None:
        return "MIPS16" if _mips(machine).is_in_mips16 else None

    def refine_fault(self, machine: Machine, memory: Memory, fault: Fault) -> Fault:
        """As arch/mips/kernel/traps.c and unaligned.c, which tell little."""
        trap = fault.trap
        if trap is Trap.FLOAT:
            fcsr = machine.read_register(_FCSR)
            causes = _trapping_causes(fcsr)
            machine.write_register(_FCSR, fcsr & ~causes)
            codes = (code for cause, code in _FLOAT_CODES.items() if causes & cause)
            return replace(fault, code=next(codes, _FPE_FLTUNK))
        if trap is Trap.ALIGNMENT or (trap is Trap.PAGE_FAULT and fault.address >= _KERNEL_SPACE):
            return replace(fault, signal="SIGBUS", code=SI_KERNEL, address=0)
        if trap is Trap.ILLEGAL or (
            trap is Trap.BREAKPOINT and fault.number == Mips.TRAP_EXCEPTION
        ):
            return replace(fault, code=SI_KERNEL, address=0)
        return replace(fault, address=0) if trap is Trap.BREAKPOINT else fault

    def enter_handler(self, machine: Machine, memory: Memory, delivery: Delivery) -> None:
        machine, realtime = _mips(machine), self.wants_info(delivery.action)
        # The fetch of a delay slot in another page may have faulted.
        machine.leave_delay_slot()
        *halves, dsp_control = machine.accumulators
        context = _SIGCONTEXT.pack(
            machine.pc | machine.is_in_mips16,
            machine.dump_registers(R, 8),
            machine.doubles,
            machine.read_register(_FCSR),
            _USED_FPU | _USED_WIDE_FPU * machine.has_wide_floats,
            dsp_control,
            *(half for number in range(4) for half in halves[number::4]),
            delivery.blocked.to_bytes(self.sigset_size, "little"),
        )
        if realtime:
            context = struct.pack("<8x12s4x", delivery.alt_stack) + context
        info = self.pack_info(delivery.info) if realtime else b""
        frame = bytes(_FRAME_HEAD) + info + context
        address = (delivery.top - len(frame) - 32) & -16
        memory.write(address, frame)
        handler, head = delivery.action.handler, address + _FRAME_HEAD
        arguments = (delivery.info.number, head if realtime else 0, head + len(info))
        write_registers(machine, (_A0, _A1, _A2), arguments)
        trampoline = self.helper_address + (_RT_SIGRETURN if realtime else _SIGRETURN)
        write_registers(machine, (_SP, _RA, _T9), (address, trampoline, handler))
        machine.write_register(machine.pc_register, handler)

    def leave_handler(self, machine: Machine, memory: Memory, realtime: bool) -> tuple[int, int]:
        ucontext = machine.sp + _FRAME_HEAD + SIGINFO_SIZE
        address = ucontext + _UCONTEXT_HEAD if realtime else machine.sp + _FRAME_HEAD
        fields = _SIGCONTEXT.unpack(memory.read(address, _SIGCONTEXT.size))
        pc, registers, doubles, fcsr, _, dsp_control, *pairs, blocked = fields
        if pc & 1:
            # It would go on in MIPS16 code.
            raise error(errno.EFAULT)
        machine = _mips(machine)
        machine.load_registers(R[1:], 8, registers[8:])
        machine.doubles = doubles
        machine.accumulators = (*pairs[::2], *pairs[1::2], dsp_control)
        machine.write_register(_FCSR, fcsr & ~_trapping_causes(fcsr))
        machine.write_register(machine.pc_register, pc)
        return int.from_bytes(blocked, "little"), ucontext + 8 if realtime else 0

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
