"""The numbers of Linux's asm-generic headers, for the ISAs that say they use them."""

import struct

from blockwatt.engine.linux.abi import layouts
from blockwatt.engine.linux.abi.base import Abi
from blockwatt.engine.linux.abi.layouts import Record, by_number, fcntl_commands_with, numbered

_LIMITS = (
    "CPU FSIZE DATA STACK CORE RSS NPROC NOFILE MEMLOCK AS LOCKS SIGPENDING MSGQUEUE NICE RTPRIO "
    "RTTIME"
)


def _statfs(word: str, count: str) -> Record:
    counts = " ".join(f"{name}:{count}" for name in ("blocks", "bfree", "bavail", "files", "ffree"))
    tail = f"fsid:Q namelen:{word} frsize:{word} flags:{word} {4 * struct.calcsize(word)}x"
    return layouts.statfs_record(f"type:{word} bsize:{word} {counts} {tail}")


class AsmGeneric(Abi):
    signals = numbered(
        "1 HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT "
        "STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS",
        prefix="SIG",
    )
    sigset_size = 8
    sig_block = 0
    siginfo_head = "i4xi"
    si_timer = -2
    sa_siginfo = 4
    sa_nocldwait = 2
    map_flags = numbered(
        "5 ANONYMOUS 8 GROWSDOWN 11 DENYWRITE EXECUTABLE LOCKED NORESERVE POPULATE NONBLOCK STACK "
        "HUGETLB"
    )
    limits = _LIMITS.split()
    poll_write_normal = 0x100
    ioctls = by_number(
        "0x5401 TCGETS TCSETS TCSETSW TCSETSF 0x5409 TCSBRK TCXONC TCFLSH TIOCEXCL TIOCNXCL "
        "TIOCSCTTY TIOCGPGRP TIOCSPGRP TIOCOUTQ 0x5413 TIOCGWINSZ TIOCSWINSZ 0x541B FIONREAD "
        "0x5421 FIONBIO TIOCNOTTY 0x5425 TCSBRKP 0x5429 TIOCGSID 0x5441 TIOCGPTPEER "
        "0x5450 FIONCLEX FIOCLEX FIOASYNC 0x80045430 TIOCGPTN 0x40045431 TIOCSPTLCK "
        "0x802C542A TCGETS2 0x402C542B TCSETS2 TCSETSW2 TCSETSF2 "
        "0x5405 TCGETA TCSETA TCSETAW TCSETAF 0x5423 TIOCSETD TIOCGETD 0x40045436 TIOCSIG "
        "0x80045439 TIOCGPTLCK 0x80045440 TIOCGEXCL 0x80045200 RNDGETENTCNT "
        "0x8901 FIOSETOWN SIOCSPGRP FIOGETOWN SIOCGPGRP SIOCATMARK SIOCGSTAMP SIOCGSTAMPNS"
    )
    terminal_keys = range(19)
    terminal_flags = ()
    socket_level = 1
    socket_options = layouts.socket_options_with(
        "2 REUSEADDR TYPE ERROR DONTROUTE BROADCAST SNDBUF RCVBUF KEEPALIVE OOBINLINE 13 LINGER "
        "15 REUSEPORT PASSCRED PEERCRED RCVLOWAT SNDLOWAT RCVTIMEO SNDTIMEO 30 ACCEPTCONN PEERSEC "
        "SNDBUFFORCE RCVBUFFORCE 38 PROTOCOL DOMAIN"
    )
    socket_types = by_number("1 STREAM DGRAM RAW 5 SEQPACKET")


class Generic32(AsmGeneric):
    word_infinity = 2**32 - 1
    stat = layouts.stat_record(
        f"dev:I ino:I mode:H nlink:H uid:H gid:H rdev:I size:I blksize:I blocks:I "
        f"{layouts.TIMES32} 8x"
    )
    statfs, statfs64 = _statfs("I", "I"), _statfs("I", "Q")
    fcntl_commands = fcntl_commands_with("12 GETLK64 SETLK64 SETLKW64")
    flock = "hhiii"
    semaphores_status, segment_status = "QQI8x", "L3QiiL8x"


class Generic64(AsmGeneric):
    word_infinity = 2**64 - 1
    aligned_pairs = False
    statfs = statfs64 = _statfs("Q", "Q")
    fcntl_commands = fcntl_commands_with()
    flock = flock64 = "hh4xqqi"
    segment_status = "L3QiiL16x"
