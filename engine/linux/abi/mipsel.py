"""MIPS32 little-endian, o32."""

import errno
import struct
from typing import ClassVar

from unicorn import mips_const as mips

from blockwatt.engine.cpu.isas.mips import STATUS_USER, STATUS_WIDE_FPU, R
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import SIGINFO_SIZE, Abi, Delivery, numbered, old_calls
from blockwatt.engine.linux.abi.cpuinfo import mips_core
from blockwatt.engine.linux.abi.generic import AsmGeneric
from blockwatt.engine.linux.abi.layouts import TIMES32, Record, by_number, stat_record
from blockwatt.engine.linux.abi.signals import Action, AltStack, SignalInfo
from blockwatt.engine.linux.memory.space import Memory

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

_IOCTLS = by_number(
    **{"TCGETS": 0x540D, "TCSETS": 0x540E, "TCSETSW": 0x540F, "TCSETSF": 0x5410},
    **{"TCSBRK": 0x5405, "TCXONC": 0x5406, "TCFLSH": 0x5407, "TIOCEXCL": 0x740D},
    **{"TIOCNXCL": 0x740E, "TIOCSCTTY": 0x5480, "TIOCGPGRP": 0x40047477, "TIOCSPGRP": 0x80047476},
    **{"TIOCOUTQ": 0x7472, "TIOCGWINSZ": 0x40087468, "TIOCSWINSZ": 0x80087467, "FIONREAD": 0x467F},
    **{"FIONBIO": 0x667E, "TIOCNOTTY": 0x5471, "TCSBRKP": 0x5486, "TIOCGSID": 0x7416},
    **{"TIOCGPTN": 0x40045430, "TIOCSPTLCK": 0x80045431, "TIOCGPTPEER": 0x20005441},
    **{"FIONCLEX": 0x6602, "FIOCLEX": 0x6601, "FIOASYNC": 0x667D, "TCGETS2": 0x4030542A},
    **{"TCSETS2": 0x8030542B, "TCSETSW2": 0x8030542C, "TCSETSF2": 0x8030542D},
)
_SOCKET_OPTIONS = by_number(
    **{"DEBUG": 1, "REUSEADDR": 4, "TYPE": 0x1008, "ERROR": 0x1007, "DONTROUTE": 0x10},
    **{"BROADCAST": 0x20, "SNDBUF": 0x1001, "RCVBUF": 0x1002, "KEEPALIVE": 8, "OOBINLINE": 0x100},
    **{"PRIORITY": 12, "LINGER": 0x80, "REUSEPORT": 0x200, "PASSCRED": 17, "PEERCRED": 18},
    **{"RCVLOWAT": 0x1004, "SNDLOWAT": 0x1003, "RCVTIMEO": 0x1006, "SNDTIMEO": 0x1005},
    **{"ACCEPTCONN": 0x1009, "PROTOCOL": 0x1028, "DOMAIN": 0x1029},
    **{"RCVTIMEO_NEW": 66, "SNDTIMEO_NEW": 67},
)
_OWNERS = "mode:I nlink:I uid:I gid:I rdev:I"


def _statfs(padding: str, count: str, end: str) -> Record:
    counts = " ".join(f"{name}:{count}" for name in ("blocks", "bfree", "files", "ffree", "bavail"))
    return layouts.statfs_record(
        f"type:I bsize:I frsize:I {padding} {counts} fsid:Q namelen:I flags:I {end}"
    )


class Mipsel(Abi):
    isa = "mipsel"
    machine_name, platform = "mips", "mips"
    word_infinity = 0x7FFFFFFF
    call_registers = (_V0, _A0, _A1, _A2, _A3)
    result_register = _V0
    thread_register = mips.UC_MIPS_REG_CP0_USERLOCAL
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
    limits = (
        *AsmGeneric.limits[:5],
        "NOFILE",
        "AS",
        "RSS",
        "NPROC",
        "MEMLOCK",
        *AsmGeneric.limits[10:],
    )
    stat = stat_record(f"dev:I 12x ino:I {_OWNERS} 8x size:I 4x {TIMES32} blksize:I blocks:I 56x")
    stat64 = stat_record(f"dev:I 12x ino:Q {_OWNERS} 12x size:Q {TIMES32} blksize:I 4x blocks:Q")
    statfs, statfs64 = _statfs("", "I", "20x"), _statfs("4x", "Q", "24x")
    open_flags = layouts.open_flags_with(
        **{"APPEND": 0x8, "DSYNC": 0x10, "NONBLOCK": 0x80, "CREAT": 0x100, "EXCL": 0x400},
        **{"NOCTTY": 0x800, "ASYNC": 0x1000, "SYNC": 0x4000, "DIRECT": 0x8000},
    )
    fcntl_commands = layouts.fcntl_commands_with(
        GETLK=14, SETOWN=24, GETOWN=23, GETLK64=33, SETLK64=34, SETLKW64=35
    )
    flock, flock64, epoll_event = "hhiii", "hh4xqqi", "I4xQ"
    poll_write_normal = 0x4
    ioctls = _IOCTLS
    terminal_keys = (0, 1, 2, 3, 6, 5, 16, 7, 8, 9, 10, 17, 12, 13, 14, 15, 4, 11, *[18] * 5)
    terminal_flags = ((0x100, 0x8000), (0x8000, 0x100), (0x2000, 0x1000))
    socket_level = 0xFFFF
    socket_options = _SOCKET_OPTIONS
    socket_types = by_number(DGRAM=1, STREAM=2, RAW=3, SEQPACKET=5)
    semaphores_status, segment_status = "3I8x", "L3LiiL8x"
    describe_core = mips_core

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
        super().start(machine, entry, stack, elf_flags)
        if elf_flags & _EF_MIPS_FP64:
            machine.write_register(mips.UC_MIPS_REG_CP0_STATUS, STATUS_USER | STATUS_WIDE_FPU)

    def hardware_capabilities(self, features: frozenset[str]) -> tuple[int, int]:
        return 0, 0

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
