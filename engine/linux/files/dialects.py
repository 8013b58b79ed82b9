"""How each ISA spells flags, commands and structures. From the asm/ headers of Linux 6.1."""

import os
import struct
from collections.abc import Mapping
from operator import itemgetter
from typing import NamedTuple

from blockwatt.base.isas import Isa


class Bits:
    """Translates a set of flags. Bits that are not listed are dropped."""

    def __init__(self, host_by_guest: Mapping[int, int]) -> None:
        self._pairs = tuple(host_by_guest.items())
        self._mask = sum(host_by_guest)
        self._known: dict[int, int] = {}

    def to_host(self, flags: int) -> int:
        flags &= self._mask
        if flags not in self._known:
            self._known[flags] = sum(host for guest, host in self._pairs if flags & guest)
        return self._known[flags]

    def to_guest(self, flags: int) -> int:
        return sum(guest for guest, host in self._pairs if flags & host)


class Record:
    """A structure, as "name:format" words. A word without a name is padding."""

    def __init__(self, names: str, layout: str) -> None:
        words = [word.rpartition(":") for word in layout.split()]
        self._struct = struct.Struct("<" + "".join(code for _, _, code in words))
        fields = [(name, code) for name, _, code in words if name]
        self._pick = itemgetter(*(names.split().index(name) for name, _ in fields))
        self._masks = [(1 << 8 * struct.calcsize("<" + code)) - 1 for _, code in fields]
        self.limits = {name: mask >> 1 for (name, _), mask in zip(fields, self._masks, strict=True)}
        self.size = self._struct.size

    def pack(self, *values: int) -> bytes:
        """`values` are in the order of `names`, and are cut to fit."""
        picked = self._pick(values)
        try:
            return self._struct.pack(*picked)
        except struct.error:
            return self._struct.pack(*(v & m for v, m in zip(picked, self._masks, strict=True)))


def _open_flags(**changes: int) -> Bits:
    guest = {
        **{"WRONLY": 0x1, "RDWR": 0x2, "CREAT": 0x40, "EXCL": 0x80, "NOCTTY": 0x100},
        **{"TRUNC": 0x200, "APPEND": 0x400, "NONBLOCK": 0x800, "DSYNC": 0x1000, "ASYNC": 0x2000},
        **{"DIRECT": 0x4000, "DIRECTORY": 0x10000, "NOFOLLOW": 0x20000, "NOATIME": 0x40000},
        **{"CLOEXEC": 0x80000, "SYNC": 0x100000, "PATH": 0x200000, "TMPFILE": 0x400000},
        **changes,
    }
    # These two are written with a second flag included.
    own_bit = {"SYNC": os.O_SYNC & ~os.O_DSYNC, "TMPFILE": os.O_TMPFILE & ~os.O_DIRECTORY}
    return Bits({bit: own_bit.get(name) or getattr(os, f"O_{name}") for name, bit in guest.items()})


_OPEN = _open_flags()
_ARM_OPEN = _open_flags(DIRECTORY=0x4000, NOFOLLOW=0x8000, DIRECT=0x10000)
_MIPS_OPEN = _open_flags(
    **{"APPEND": 0x8, "DSYNC": 0x10, "NONBLOCK": 0x80, "CREAT": 0x100, "EXCL": 0x400},
    **{"NOCTTY": 0x800, "ASYNC": 0x1000, "SYNC": 0x4000, "DIRECT": 0x8000},
)


def _stat(layout: str) -> Record:
    names = "dev ino mode nlink uid gid rdev size blksize blocks as an ms mn cs cn"
    return Record(names, layout)


_TIMES32 = "as:I an:I ms:I mn:I cs:I cn:I"
_TIMES64 = "as:Q an:Q ms:Q mn:Q cs:Q cn:Q"
_STAT32 = _stat(
    f"dev:I ino:I mode:H nlink:H uid:H gid:H rdev:I size:I blksize:I blocks:I {_TIMES32} 8x"
)
_STAT64_HEAD = "dev:Q 4x ino:I mode:I nlink:I uid:I gid:I rdev:Q"
_MIPS_OWNERS = "mode:I nlink:I uid:I gid:I rdev:I"


def _statfs(layout: str) -> Record:
    return Record("type bsize blocks bfree bavail files ffree fsid namelen frsize flags", layout)


def _generic_statfs(word: str, count: str) -> Record:
    counts = " ".join(f"{name}:{count}" for name in ("blocks", "bfree", "bavail", "files", "ffree"))
    tail = f"fsid:Q namelen:{word} frsize:{word} flags:{word} {4 * struct.calcsize(word)}x"
    return _statfs(f"type:{word} bsize:{word} {counts} {tail}")


def _mips_statfs(padding: str, count: str, end: str) -> Record:
    counts = " ".join(f"{name}:{count}" for name in ("blocks", "bfree", "files", "ffree", "bavail"))
    return _statfs(f"type:I bsize:I frsize:I {padding} {counts} fsid:Q namelen:I flags:I {end}")


def _numbered(**numbers: int) -> dict[int, str]:
    return {number: name for name, number in numbers.items()}


def _fcntl_commands(**changes: int) -> dict[int, str]:
    numbers = {
        **{"DUPFD": 0, "GETFD": 1, "SETFD": 2, "GETFL": 3, "SETFL": 4},
        **{"GETLK": 5, "SETLK": 6, "SETLKW": 7, "SETOWN": 8, "GETOWN": 9},
        **{"SETSIG": 10, "GETSIG": 11, "SETOWN_EX": 15, "GETOWN_EX": 16},
        **{"OFD_GETLK": 36, "OFD_SETLK": 37, "OFD_SETLKW": 38},
        **{"SETLEASE": 1024, "GETLEASE": 1025, "NOTIFY": 1026, "DUPFD_CLOEXEC": 1030},
        **{"SETPIPE_SZ": 1031, "GETPIPE_SZ": 1032, "ADD_SEALS": 1033, "GET_SEALS": 1034},
    }
    return _numbered(**(numbers | changes))


_IOCTLS = _numbered(
    **{"TCGETS": 0x5401, "TCSETS": 0x5402, "TCSETSW": 0x5403, "TCSETSF": 0x5404},
    **{"TCSBRK": 0x5409, "TCXONC": 0x540A, "TCFLSH": 0x540B, "TIOCEXCL": 0x540C},
    **{"TIOCNXCL": 0x540D, "TIOCSCTTY": 0x540E, "TIOCGPGRP": 0x540F, "TIOCSPGRP": 0x5410},
    **{"TIOCOUTQ": 0x5411, "TIOCGWINSZ": 0x5413, "TIOCSWINSZ": 0x5414, "FIONREAD": 0x541B},
    **{"FIONBIO": 0x5421, "TIOCNOTTY": 0x5422, "TCSBRKP": 0x5425, "TIOCGSID": 0x5429},
    **{"TIOCGPTN": 0x80045430, "TIOCSPTLCK": 0x40045431, "TIOCGPTPEER": 0x5441},
    **{"FIONCLEX": 0x5450, "FIOCLEX": 0x5451, "FIOASYNC": 0x5452, "TCGETS2": 0x802C542A},
    **{"TCSETS2": 0x402C542B, "TCSETSW2": 0x402C542C, "TCSETSF2": 0x402C542D},
)
_MIPS_IOCTLS = _numbered(
    **{"TCGETS": 0x540D, "TCSETS": 0x540E, "TCSETSW": 0x540F, "TCSETSF": 0x5410},
    **{"TCSBRK": 0x5405, "TCXONC": 0x5406, "TCFLSH": 0x5407, "TIOCEXCL": 0x740D},
    **{"TIOCNXCL": 0x740E, "TIOCSCTTY": 0x5480, "TIOCGPGRP": 0x40047477, "TIOCSPGRP": 0x80047476},
    **{"TIOCOUTQ": 0x7472, "TIOCGWINSZ": 0x40087468, "TIOCSWINSZ": 0x80087467, "FIONREAD": 0x467F},
    **{"FIONBIO": 0x667E, "TIOCNOTTY": 0x5471, "TCSBRKP": 0x5486, "TIOCGSID": 0x7416},
    **{"TIOCGPTN": 0x40045430, "TIOCSPTLCK": 0x80045431, "TIOCGPTPEER": 0x20005441},
    **{"FIONCLEX": 0x6602, "FIOCLEX": 0x6601, "FIOASYNC": 0x667D, "TCGETS2": 0x4030542A},
    **{"TCSETS2": 0x8030542B, "TCSETSW2": 0x8030542C, "TCSETSF2": 0x8030542D},
)

_SOCKET_OPTIONS = _numbered(
    **{"DEBUG": 1, "REUSEADDR": 2, "TYPE": 3, "ERROR": 4, "DONTROUTE": 5, "BROADCAST": 6},
    **{"SNDBUF": 7, "RCVBUF": 8, "KEEPALIVE": 9, "OOBINLINE": 10, "PRIORITY": 12, "LINGER": 13},
    **{"REUSEPORT": 15, "PASSCRED": 16, "PEERCRED": 17, "RCVLOWAT": 18, "SNDLOWAT": 19},
    **{"RCVTIMEO": 20, "SNDTIMEO": 21, "ACCEPTCONN": 30, "PROTOCOL": 38, "DOMAIN": 39},
    **{"RCVTIMEO_NEW": 66, "SNDTIMEO_NEW": 67},
)
_MIPS_SOCKET_OPTIONS = _numbered(
    **{"DEBUG": 1, "REUSEADDR": 4, "TYPE": 0x1008, "ERROR": 0x1007, "DONTROUTE": 0x10},
    **{"BROADCAST": 0x20, "SNDBUF": 0x1001, "RCVBUF": 0x1002, "KEEPALIVE": 8, "OOBINLINE": 0x100},
    **{"PRIORITY": 12, "LINGER": 0x80, "REUSEPORT": 0x200, "PASSCRED": 17, "PEERCRED": 18},
    **{"RCVLOWAT": 0x1004, "SNDLOWAT": 0x1003, "RCVTIMEO": 0x1006, "SNDTIMEO": 0x1005},
    **{"ACCEPTCONN": 0x1009, "PROTOCOL": 0x1028, "DOMAIN": 0x1029},
    **{"RCVTIMEO_NEW": 66, "SNDTIMEO_NEW": 67},
)

_FLOCK64 = "hh4xqqi"


class Dialect(NamedTuple):
    """The defaults are asm-generic's."""

    stat: Record
    stat64: Record
    statfs: Record
    statfs64: Record
    open_flags: Bits = _OPEN
    fcntl_commands: Mapping[int, str] = _fcntl_commands()
    #: struct flock up to its PID: type, whence, start, length.
    flock: str = _FLOCK64
    flock64: str = _FLOCK64
    epoll_event: str = "I4xQ"
    #: POLLWRNORM. On MIPS it is POLLOUT itself, but not in epoll.
    poll_write_normal: int = 0x100
    ioctls: Mapping[int, str] = _IOCTLS
    #: For each of the guest's control characters, its index in asm-generic's `c_cc`.
    terminal_keys: tuple[int, ...] = tuple(range(19))
    #: Bits of `c_lflag` that differ, as (guest, asm-generic).
    terminal_flags: tuple[tuple[int, int], ...] = ()
    socket_level: int = 1
    socket_options: Mapping[int, str] = _SOCKET_OPTIONS
    socket_types: Mapping[int, str] = _numbered(STREAM=1, DGRAM=2, RAW=3, SEQPACKET=5)


def _wide(stat: Record) -> Dialect:
    statfs = _generic_statfs("Q", "Q")
    return Dialect(stat, stat, statfs, statfs)


def _narrow(stat64: Record) -> Dialect:
    return Dialect(
        _STAT32,
        stat64,
        _generic_statfs("I", "I"),
        _generic_statfs("I", "Q"),
        fcntl_commands=_fcntl_commands(GETLK64=12, SETLK64=13, SETLKW64=14),
        flock="hhiii",
    )


DIALECTS: dict[Isa, Dialect] = {
    "x86_64": _wide(
        _stat(
            "dev:Q ino:Q nlink:Q mode:I uid:I gid:I 4x rdev:Q size:Q blksize:Q blocks:Q "
            f"{_TIMES64} 24x"
        )
    )._replace(epoll_event="IQ"),
    "aarch64": _wide(
        _stat(
            "dev:Q ino:Q mode:I nlink:I uid:I gid:I rdev:Q 8x size:Q blksize:I 4x blocks:Q "
            f"{_TIMES64} 8x"
        )
    )._replace(open_flags=_ARM_OPEN),
    "i386": _narrow(
        _stat(f"{_STAT64_HEAD} 4x size:Q blksize:I blocks:Q {_TIMES32} ino:Q")
    )._replace(flock64="hhqqi", epoll_event="IQ"),
    "arm": _narrow(
        _stat(f"{_STAT64_HEAD} 8x size:Q blksize:I 4x blocks:Q {_TIMES32} ino:Q")
    )._replace(open_flags=_ARM_OPEN),
    "mipsel": Dialect(
        _stat(f"dev:I 12x ino:I {_MIPS_OWNERS} 8x size:I 4x {_TIMES32} blksize:I blocks:I 56x"),
        _stat(f"dev:I 12x ino:Q {_MIPS_OWNERS} 12x size:Q {_TIMES32} blksize:I 4x blocks:Q"),
        _mips_statfs("", "I", "20x"),
        _mips_statfs("4x", "Q", "24x"),
        open_flags=_MIPS_OPEN,
        fcntl_commands=_fcntl_commands(
            GETLK=14, SETOWN=24, GETOWN=23, GETLK64=33, SETLK64=34, SETLKW64=35
        ),
        flock="hhiii",
        poll_write_normal=0x4,
        ioctls=_MIPS_IOCTLS,
        terminal_keys=(0, 1, 2, 3, 6, 5, 16, 7, 8, 9, 10, 17, 12, 13, 14, 15, 4, 11, *[18] * 5),
        terminal_flags=((0x100, 0x8000), (0x8000, 0x100), (0x2000, 0x1000)),
        socket_level=0xFFFF,
        socket_options=_MIPS_SOCKET_OPTIONS,
        socket_types=_numbered(DGRAM=1, STREAM=2, RAW=3, SEQPACKET=5),
    ),
}
