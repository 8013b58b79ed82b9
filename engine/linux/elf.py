"""An ELF file's header and program headers, which are all that loading needs.

They are read with `struct`: this runs at every `execve`, and before the emulator can start.
"""

import errno
import os
import struct
from dataclasses import dataclass
from typing import NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Isa

MAGIC = b"\x7fELF"
PT_LOAD, PT_INTERP, PT_NOTE, PT_GNU_STACK = 1, 3, 4, 0x6474E551
#: The head of the note that glibc links into every program.
_GLIBC_NOTE = struct.pack("<3I4s", 4, 16, 1, b"GNU")
_ET_EXEC, _ET_DYN = 2, 3
_PAGE_SIZE = 4096
#: By e_machine and the size of a word.
_ISAS: dict[tuple[int, int], Isa] = {
    (40, 4): "arm",
    (183, 8): "aarch64",
    (8, 4): "mipsel",
    (3, 4): "i386",
    (62, 8): "x86_64",
}
_MACHINES = {
    **{2: "SPARC", 3: "x86", 4: "m68k", 8: "MIPS", 20: "PowerPC", 21: "PowerPC", 22: "s390"},
    **{40: "Arm", 42: "SuperH", 43: "SPARC", 62: "x86-64", 183: "AArch64", 243: "RISC-V"},
    258: "LoongArch",
}
_KINDS = {1: "an object file that is not linked yet", 4: "a core dump"}
#: Bits of e_flags on MIPS, and what they make the program.
_MIPS_VARIANTS = {0x20: "MIPS n32", 0x02000000: "microMIPS", 0x04000000: "MIPS16"}
_MIPS_RELEASE_6 = (9, 10)


class BadProgram(BlockwattError):
    """`code` is what `execve` fails with."""

    def __init__(self, message: str, code: int = errno.ENOEXEC) -> None:
        super().__init__(message)
        self.code = code


class ForeignProgram(BadProgram):
    """A sound program that this run cannot execute, which the user should hear of."""


class Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    alignment: int


@dataclass(frozen=True)
class Elf:
    isa: Isa
    relocatable: bool
    entry: int
    flags: int
    #: Offset, entry size and number of the program headers.
    table: tuple[int, int, int]
    segments: list[Segment]
    interpreter: bytes | None
    uses_glibc: bool

    @property
    def loads(self) -> list[Segment]:
        return [s for s in self.segments if s.kind == PT_LOAD and s.memory_size]


def _unsupported(name: str, what: str) -> BadProgram:
    return ForeignProgram(
        f"{name} is built for {what}; Blockwatt runs little-endian arm, aarch64, mipsel, i386 "
        "and x86_64"
    )


def _isa_of(name: str, head: bytes) -> Isa:
    word_size, big_endian = 4 * head[4], head[5] == 2
    machine = int.from_bytes(head[18:20], "big" if big_endian else "little")
    if word_size not in (4, 8):
        raise BadProgram(f"{name} is a damaged ELF file: its class is {head[4]}")
    isa = _ISAS.get((machine, word_size))
    if isa is None or big_endian:
        label = _MACHINES.get(machine, f"ELF machine {machine}")
        raise _unsupported(name, f"{8 * word_size}-bit {'big-endian ' * big_endian}{label}")
    return isa


def _check_mips(name: str, flags: int) -> None:
    if flags >> 28 in _MIPS_RELEASE_6:
        raise _unsupported(name, "MIPS release 6")
    for bit, variant in _MIPS_VARIANTS.items():
        if flags & bit:
            raise _unsupported(name, variant)


def read_elf(fd: int, name: str) -> Elf:
    size = os.fstat(fd).st_size

    def need(end: int) -> None:
        if end > size:
            raise BadProgram(
                f"{name} is truncated: it has {size} bytes and needs at least {end}; copy it again"
            )

    head = os.pread(fd, 64, 0)
    if head[:4] != MAGIC:
        raise BadProgram(f"{name} is {'not an ELF program or a #! script' if size else 'empty'}")
    need(64)
    isa, wide = _isa_of(name, head), head[4] == 2
    kind, entry, start, flags, entry_size, count = struct.unpack_from(
        "<16xH6xQQ8xI2xHH" if wide else "<16xH6xII4xI2xHH", head
    )
    if kind not in (_ET_EXEC, _ET_DYN):
        raise BadProgram(f"{name} is {_KINDS.get(kind, f'an ELF file of type {kind}')}, no program")
    if isa == "mipsel":
        _check_mips(name, flags)
    header = struct.Struct("<IIQQ8xQQQ" if wide else "<III4xIIII")
    if entry_size != header.size:
        raise BadProgram(f"{name} is a damaged ELF file: it has no usable program headers")
    need(start + count * entry_size)
    rows = header.iter_unpack(os.pread(fd, count * entry_size, start))
    segments = [Segment._make(r if wide else (r[0], r[5], *r[1:5], r[6])) for r in rows]
    interpreter, uses_glibc = None, False
    for segment in segments:
        if segment.kind in (PT_LOAD, PT_INTERP) and segment.file_size:
            need(segment.offset + segment.file_size)
        if segment.kind == PT_INTERP and segment.file_size:
            text = os.pread(fd, min(segment.file_size, _PAGE_SIZE), segment.offset)
            interpreter = text.partition(b"\0")[0]
        if segment.kind == PT_NOTE and segment.offset < size:
            uses_glibc |= _GLIBC_NOTE in os.pread(
                fd, min(segment.file_size, _PAGE_SIZE), segment.offset
            )
    table = start, entry_size, count
    elf = Elf(isa, kind == _ET_DYN, entry, flags, table, segments, interpreter, uses_glibc)
    if not elf.loads or any(_is_damaged(segment) for segment in elf.loads):
        raise BadProgram(f"{name} is a damaged ELF file: its segments cannot be loaded")
    return elf


def _is_damaged(segment: Segment) -> bool:
    misplaced = segment.file_size and (segment.address - segment.offset) % _PAGE_SIZE
    return bool(misplaced) or segment.file_size > segment.memory_size
