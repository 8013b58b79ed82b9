"""Parts from which ISAs build their flags and structures. From the asm/ headers of Linux 6.1."""

import os
import struct
from collections.abc import Mapping
from operator import itemgetter


def numbered(table: str, prefix: str = "") -> dict[str, int]:
    """As in a C enum, names count up: from 0, or from the number that stands before them."""
    numbers, number = {}, 0
    for word in table.split():
        if word[0].isdigit():
            number = int(word, 0)
        else:
            numbers[prefix + word] = number
            number += 1
    return numbers


def by_number(table: str) -> dict[int, str]:
    return {number: name for name, number in numbered(table).items()}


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


def open_flags_with(**changes: int) -> Bits:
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


ARM_OPEN_FLAGS = open_flags_with(DIRECTORY=0x4000, NOFOLLOW=0x8000, DIRECT=0x10000)


def stat_record(layout: str) -> Record:
    names = "dev ino mode nlink uid gid rdev size blksize blocks as an ms mn cs cn"
    return Record(names, layout)


TIMES32 = "as:I an:I ms:I mn:I cs:I cn:I"
TIMES64 = "as:Q an:Q ms:Q mn:Q cs:Q cn:Q"
STAT64_HEAD = "dev:Q 4x ino:I mode:I nlink:I uid:I gid:I rdev:Q"


def statfs_record(layout: str) -> Record:
    return Record("type bsize blocks bfree bavail files ffree fsid namelen frsize flags", layout)


def fcntl_commands_with(changes: str = "") -> dict[int, str]:
    return by_number(
        "DUPFD GETFD SETFD GETFL SETFL GETLK SETLK SETLKW SETOWN GETOWN SETSIG GETSIG "
        "15 SETOWN_EX GETOWN_EX 36 OFD_GETLK OFD_SETLK OFD_SETLKW 1024 SETLEASE GETLEASE NOTIFY "
        f"1030 DUPFD_CLOEXEC SETPIPE_SZ GETPIPE_SZ ADD_SEALS GET_SEALS {changes}"
    )


def socket_options_with(own: str) -> dict[int, str]:
    return by_number(
        "1 DEBUG 11 NO_CHECK PRIORITY 14 BSDCOMPAT 25 BINDTODEVICE ATTACH_FILTER DETACH_FILTER "
        "PEERNAME TIMESTAMP 34 PASSSEC TIMESTAMPNS MARK TIMESTAMPING 40 RXQ_OVFL WIFI_STATUS "
        "PEEK_OFF NOFCS LOCK_FILTER SELECT_ERR_QUEUE BUSY_POLL MAX_PACING_RATE BPF_EXTENSIONS "
        "INCOMING_CPU ATTACH_BPF ATTACH_REUSEPORT_CBPF ATTACH_REUSEPORT_EBPF CNX_ADVICE 55 MEMINFO "
        "INCOMING_NAPI_ID COOKIE 59 PEERGROUPS ZEROCOPY TXTIME BINDTOIFINDEX TIMESTAMP_NEW "
        "TIMESTAMPNS_NEW TIMESTAMPING_NEW RCVTIMEO_NEW SNDTIMEO_NEW DETACH_REUSEPORT_BPF "
        "PREFER_BUSY_POLL BUSY_POLL_BUDGET NETNS_COOKIE BUF_LOCK RESERVE_MEM TXREHASH RCVMARK "
        + own
    )
