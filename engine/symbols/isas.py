"""What each ISA's ELF files do their own way."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from blockwatt.base.isas import Isa
from blockwatt.engine.symbols import needs
from blockwatt.engine.symbols.elf import DAMAGE, ElfFile, ProgramHeader, open_elf

STUB_SECTIONS = (".plt", ".plt.sec", ".plt.got", ".iplt", ".MIPS.stubs")
_SHT_ARM_EXIDX = 0x70000001
#: Bits of e_flags on MIPS, and what they make the program.
_MIPS_VARIANTS = {0x20: "MIPS n32", 0x02000000: "microMIPS", 0x04000000: "MIPS16"}
_MIPS_VARIANTS |= {0x400: "MIPS with the NaNs of IEEE 754-2008"}
EF_MIPS_FP64 = 0x200
#: The segment that names the floating-point ABI, its byte that does, and those with FR=1.
_PT_MIPS_ABIFLAGS, _FP_ABI_BYTE, _WIDE_FP_ABIS = 0x70000003, 7, (b"\6", b"\7")
_MIPS_RELEASE_6 = (9, 10)

#: Each stub's offset in a section's code, and the address of the slot that it jumps through.
Slots = Iterator[tuple[int, int]]


class Conventions(NamedTuple):
    #: Clears the bit of a function's address that selects the mode, where one does.
    address_mask: int
    #: The type of a section that lists functions as .ARM.exidx does.
    unwind_index: int | None
    #: Decodes stubs, given their code, its address and that of the GOT.
    slots: Callable[[bytes, int, int], Slots]
    #: Given e_flags: the variant of the ISA that they ask for, if Blockwatt cannot run it.
    refused_variant: Callable[[int], str | None]
    #: The CPU features that a file says it was built for.
    needs: Callable[[ElfFile], Iterable[str]]
    #: Where a program's own thread-local variables begin, from the thread pointer.
    tls_offset: Callable[[ProgramHeader], int]
    #: e_flags, with any that newer files state elsewhere.
    flags_of: Callable[[ElfFile], int] = lambda elf: elf.flags


def _x86(code: bytes, address: int, got: int, wide: bool = False) -> Slots:
    # endbr, bnd, jmp *slot; stubs take 8 or 16 bytes.
    stub = re.compile(rb"(?:\xf3\x0f\x1e[\xfa\xfb])?\xf2?\xff([\x25\xa3])(....)", re.DOTALL)
    for start in range(0, len(code), 8):
        if found := stub.match(code, start):
            base = address + found.end() if wide else got * (found[1] == b"\xa3")
            yield start, base + int.from_bytes(found[2], "little", signed=True)


def _aarch64(code: bytes, address: int, _: int) -> Slots:
    words = _words(code)
    for n, word in enumerate(words[:-1]):
        # [bti c;] adrp x16, page; ldr x17, [x16, #offset]
        if word & 0x9F00001F == 0x90000010 and words[n + 1] & 0xFFC003FF == 0xF9400211:
            pages = _signed((word >> 3 & 0x1FFFFC) | (word >> 29 & 3), 21)
            page = (address + 4 * n & ~0xFFF) + (pages << 12)
            start = n - (n > 0 and words[n - 1] == 0xD503245F)
            yield 4 * start, page + (words[n + 1] >> 10 & 0xFFF) * 8


def _arm(code: bytes, address: int, _: int) -> Slots:
    words = _words(code)
    start = slot = 0
    for n, word in enumerate(words):
        rotation = (word >> 8 & 15) * 2
        immediate = (word & 255) >> rotation | (word & 255) << 32 - rotation
        # [bx pc, for Thumb;] add ip, pc, #a; add ip, ip, #b; ...; ldr pc, [ip, #c]!
        if word >> 12 == 0xE28FC:
            start = n - (n > 0 and words[n - 1] & 0xFFFF == 0x4778)
            slot = address + 4 * n + 8 + immediate
        elif word >> 12 == 0xE28CC:
            slot += immediate
        elif word >> 12 == 0xE5BCF:
            yield 4 * start, slot + (word & 0xFFF)
        # LLD's long form: ldr ip, offset; add ip, ip, pc; ldr pc, [ip]; offset
        elif word == 0xE59FC004 and n + 3 < len(words):
            yield 4 * n, address + 4 * n + 12 + words[n + 3]


def _mips(code: bytes, _address: int, _got: int) -> Slots:
    words = _words(code)
    for n, word in enumerate(words[:-1]):
        # lui t7, high; lw t9, low(t7)
        if word >> 16 == 0x3C0F and words[n + 1] >> 16 == 0x8DF9:
            yield 4 * n, (word << 16) + _signed(words[n + 1], 16)


def mips_lazy_stubs(code: bytes) -> Iterator[tuple[int, int]]:
    """Each stub's offset in .MIPS.stubs, and the index of its callee's symbol."""
    words = _words(code)
    for n, word in enumerate(words[:-3]):
        # lw t9, resolver(gp); move t7, ra; jalr t9; li t8, symbol
        if word == 0x8F998010 and words[n + 3] >> 16 in (0x2418, 0x3418):
            yield 4 * n, words[n + 3] & 0xFFFF


def _mips_variant(flags: int) -> str | None:
    if flags >> 28 in _MIPS_RELEASE_6:
        return "MIPS release 6"
    return next((variant for bit, variant in _MIPS_VARIANTS.items() if flags & bit), None)


def _mips_flags(elf: ElfFile) -> int:
    segments = (h for h in elf.program_headers if h.kind == _PT_MIPS_ABIFLAGS)
    wide = any(elf.read(h.offset + _FP_ABI_BYTE, 1) in _WIDE_FP_ABIS for h in segments)
    return int(elf.flags) | EF_MIPS_FP64 * wide


def _no_variant(flags: int) -> None:
    return None


def _words(code: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(code) // 4}I", code)


def _signed(value: int, bits: int) -> int:
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


def _tls_before(tls: ProgramHeader) -> int:
    return -tls.memory_size & -max(tls.alignment, 1)


def _tls_after(control_bytes: int) -> Callable[[ProgramHeader], int]:
    return lambda tls: max(control_bytes, tls.alignment)


CONVENTIONS: dict[Isa, Conventions] = {
    "arm": Conventions(~1, _SHT_ARM_EXIDX, _arm, _no_variant, needs.of_arm, _tls_after(8)),
    "aarch64": Conventions(~0, None, _aarch64, _no_variant, needs.of_aarch64, _tls_after(16)),
    "mipsel": Conventions(
        ~1, None, _mips, _mips_variant, lambda elf: (), lambda _: -0x7000, _mips_flags
    ),
    "i386": Conventions(~0, None, _x86, _no_variant, needs.of_x86, _tls_before),
    "x86_64": Conventions(
        ~0, None, partial(_x86, wide=True), _no_variant, needs.of_x86, _tls_before
    ),
}
#: A file of any other machine has its symbols as they are written, and no stubs.
_FOREIGN = Conventions(
    ~0, None, lambda code, address, got: iter(()), _no_variant, lambda elf: (), lambda _: 0
)


def conventions_of(elf: ElfFile) -> Conventions:
    return CONVENTIONS[elf.isa] if elf.isa else _FOREIGN


def needed_features(path: str, isa: Isa) -> frozenset[str]:
    """Empty for a file that does not say, or that is no sound ELF file of that ISA."""
    try:
        with open_elf(path) as elf:
            return frozenset(CONVENTIONS[isa].needs(elf) if elf.isa == isa else ())
    except (OSError, *DAMAGE):
        return frozenset()
