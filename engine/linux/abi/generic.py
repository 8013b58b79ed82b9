"""The numbers of Linux's asm-generic headers, for the ISAs that say they use them."""

import struct

from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import Abi, numbered
from blockwatt.engine.linux.abi.layouts import Record, by_number, fcntl_commands_with, stat_record

_LIMITS = (
    "CPU FSIZE DATA STACK CORE RSS NPROC NOFILE MEMLOCK AS LOCKS SIGPENDING MSGQUEUE NICE RTPRIO "
    "RTTIME"
)
_IOCTLS = by_number(
    **{"TCGETS": 0x5401, "TCSETS": 0x5402, "TCSETSW": 0x5403, "TCSETSF": 0x5404},
    **{"TCSBRK": 0x5409, "TCXONC": 0x540A, "TCFLSH": 0x540B, "TIOCEXCL": 0x540C},
    **{"TIOCNXCL": 0x540D, "TIOCSCTTY": 0x540E, "TIOCGPGRP": 0x540F, "TIOCSPGRP": 0x5410},
    **{"TIOCOUTQ": 0x5411, "TIOCGWINSZ": 0x5413, "TIOCSWINSZ": 0x5414, "FIONREAD": 0x541B},
    **{"FIONBIO": 0x5421, "TIOCNOTTY": 0x5422, "TCSBRKP": 0x5425, "TIOCGSID": 0x5429},
    **{"TIOCGPTN": 0x80045430, "TIOCSPTLCK": 0x40045431, "TIOCGPTPEER": 0x5441},
    **{"FIONCLEX": 0x5450, "FIOCLEX": 0x5451, "FIOASYNC": 0x5452, "TCGETS2": 0x802C542A},
    **{"TCSETS2": 0x402C542B, "TCSETSW2": 0x402C542C, "TCSETSF2": 0x402C542D},
)

_SOCKET_OPTIONS = by_number(
    **{"DEBUG": 1, "REUSEADDR": 2, "TYPE": 3, "ERROR": 4, "DONTROUTE": 5, "BROADCAST": 6},
    **{"SNDBUF": 7, "RCVBUF": 8, "KEEPALIVE": 9, "OOBINLINE": 10, "PRIORITY": 12, "LINGER": 13},
    **{"REUSEPORT": 15, "PASSCRED": 16, "PEERCRED": 17, "RCVLOWAT": 18, "SNDLOWAT": 19},
    **{"RCVTIMEO": 20, "SNDTIMEO": 21, "ACCEPTCONN": 30, "PROTOCOL": 38, "DOMAIN": 39},
    **{"RCVTIMEO_NEW": 66, "SNDTIMEO_NEW": 67},
)


def _statfs(word: str, count: str) -> Record:
    counts = " ".join(f"{name}:{count}" for name in ("blocks", "bfree", "bavail", "files", "ffree"))
    tail = f"fsid:Q namelen:{word} frsize:{word} flags:{word} {4 * struct.calcsize(word)}x"
    return layouts.statfs_record(f"type:{word} bsize:{word} {counts} {tail}")


class AsmGeneric(Abi):
    signals = numbered(
        "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT "
        "STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS",
        1,
        "SIG",
    )
    sigset_size = 8
    sig_block = 0
    si_timer = -2
    sa_siginfo = 4
    sa_nocldwait = 2
    map_anonymous = 0x20
    limits = _LIMITS.split()
    poll_write_normal = 0x100
    ioctls = _IOCTLS
    terminal_keys = range(19)
    terminal_flags = ()
    socket_level = 1
    socket_options = _SOCKET_OPTIONS
    socket_types = by_number(STREAM=1, DGRAM=2, RAW=3, SEQPACKET=5)


class Generic32(AsmGeneric):
    word_infinity = 2**32 - 1
    stat = stat_record(
        f"dev:I ino:I mode:H nlink:H uid:H gid:H rdev:I size:I blksize:I blocks:I "
        f"{layouts.TIMES32} 8x"
    )
    statfs, statfs64 = _statfs("I", "I"), _statfs("I", "Q")
    fcntl_commands = fcntl_commands_with(GETLK64=12, SETLK64=13, SETLKW64=14)
    flock = "hhiii"
    semaphores_status, segment_status = "QQI8x", "L3QiiL8x"


class Generic64(AsmGeneric):
    word_infinity = 2**64 - 1
    aligned_pairs = False
    statfs = statfs64 = _statfs("Q", "Q")
    fcntl_commands = fcntl_commands_with()
    flock = flock64 = "hh4xqqi"
    segment_status = "L3QiiL16x"
