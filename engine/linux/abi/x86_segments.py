"""The descriptors that an x86 program may set: each thread's three, and a process's own table."""

import errno
import struct
from typing import NamedTuple

from unicorn import x86_const as x86

from blockwatt.engine.cpu.isas.x86 import DATA, LDT_ADDRESS, LDT_BYTES
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.memory import PAGE_SIZE, READ
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.memory.space import Memory

TLS_ENTRIES = (12, 13, 14)
DATA_SEGMENTS = (x86.UC_X86_REG_GS, x86.UC_X86_REG_FS, x86.UC_X86_REG_ES, x86.UC_X86_REG_DS)
#: In a selector: it names an entry of the process's own table.
IS_LOCAL = 4
#: The flags of a `struct user_desc`. Two bits are its contents: data, stack, code, conforming.
_IS_32_BIT, _CONTENTS, _READ_ONLY, _IN_PAGES, _NOT_PRESENT, _USABLE = 1, 6, 8, 16, 32, 64
_CODE = 4
#: A byte past the table, which is set once it has been written to. It follows `fork` as that does.
_IN_USE = LDT_ADDRESS + LDT_BYTES
_DEFAULT_LDT_BYTES = 128


class Segment(NamedTuple):
    """A `struct user_desc`."""

    entry: int
    base: int
    limit: int
    flags: int

    @property
    def is_empty(self) -> bool:
        return (self.base, self.limit, self.flags & 0x7F) == (0, 0, _READ_ONLY | _NOT_PRESENT)

    def descriptor(self) -> bytes:
        flags = self.flags
        access = 0x71 | (flags & _CONTENTS) << 1 | (0 if flags & _READ_ONLY else 2)
        access |= 0 if flags & _NOT_PRESENT else 0x80
        sizes = (flags & _IN_PAGES) << 3 | (flags & _IS_32_BIT) << 6 | (flags & _USABLE) >> 2
        high = (self.base >> 16 & 0xFF, access, sizes | self.limit >> 16 & 15, self.base >> 24)
        return struct.pack("<HH4B", self.limit & 0xFFFF, self.base & 0xFFFF, *high)


def segment_of(entry: int, descriptor: bytes) -> Segment:
    limit, base, middle, access, sizes, top = struct.unpack("<HH4B", descriptor)
    flags = access >> 1 & _CONTENTS | (0 if access & 2 else _READ_ONLY)
    flags |= 0 if access & 0x80 else _NOT_PRESENT
    flags |= sizes >> 3 & _IN_PAGES | sizes >> 6 & _IS_32_BIT | sizes << 2 & _USABLE
    return Segment(entry, top << 24 | middle << 16 | base, (sizes & 15) << 16 | limit, flags)


def tls_descriptor(segment: Segment) -> bytes:
    if segment.is_empty or not (segment.base or segment.limit or segment.flags & 0x7F):
        return bytes(8)
    if segment.flags & (_IS_32_BIT | _CODE | _NOT_PRESENT) != _IS_32_BIT:
        raise error(errno.EINVAL)
    return segment.descriptor()


def open_local_table(memory: Memory) -> None:
    """It lies where no program reaches, and is made when it is first needed."""
    memory.pages.populate(LDT_ADDRESS, _IN_USE + PAGE_SIZE, READ, 0)


def load_segment(machine: Machine, memory: Memory, register: int, selector: int) -> None:
    """One that cannot be loaded becomes null, or for the stack the usual one."""
    if selector & IS_LOCAL:
        open_local_table(memory)
    if not machine.write_register(register, selector):
        machine.write_register(register, DATA if register == x86.UC_X86_REG_SS else 0)


def reload_segments(machine: Machine, memory: Memory, changed: int) -> None:
    """The processor keeps its own copy of a descriptor until the register is loaded again."""
    for register in DATA_SEGMENTS:
        selector = machine.read_register(register)
        if selector | 3 == changed | 3:
            load_segment(machine, memory, register, selector)


def read_local_table(memory: Memory, size: int, default: bool) -> bytes:
    if default:
        return bytes(min(size, _DEFAULT_LDT_BYTES))
    open_local_table(memory)
    in_use = memory.read(_IN_USE, 1)[0]
    return memory.read(LDT_ADDRESS, min(size, LDT_BYTES)) if in_use else b""


def write_local_entry(memory: Memory, segment: Segment, old_mode: bool) -> None:
    conforming = segment.flags & _CONTENTS == _CONTENTS
    if 8 * segment.entry >= LDT_BYTES:
        raise error(errno.EINVAL)
    if conforming and (old_mode or not segment.flags & _NOT_PRESENT):
        raise error(errno.EINVAL)
    if old_mode:
        segment = segment._replace(flags=segment.flags & ~_USABLE)
    clears = segment.is_empty or (old_mode and not segment.base and not segment.limit)
    open_local_table(memory)
    memory.write_protected(_IN_USE, b"\1")
    address = LDT_ADDRESS + 8 * segment.entry
    memory.write_protected(address, bytes(8) if clears else segment.descriptor())
