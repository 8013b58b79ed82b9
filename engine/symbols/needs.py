"""The CPU features that an ELF file says it was built for, by their names in /proc/cpuinfo."""

import re
import struct
from collections.abc import Iterator

from blockwatt.engine.symbols.elf import ElfFile

_NT_GNU_PROPERTY, _X86_ISA_NEEDED = 5, 0xC0008002
#: What x86-64-v2, v3 and v4 each add, as far as a device's features tell.
_X86_LEVELS = (
    frozenset({"cx16", "pni", "popcnt", "sse4_1", "sse4_2", "ssse3"}),
    frozenset({"avx", "avx2", "bmi1", "bmi2", "fma", "movbe"}),
    frozenset({"avx512f"}),
)
#: Tags of Arm's build attributes, and the first values that mean ARMv8 and VFPv4.
_CPU_ARCH, _FP_ARCH, _DIV_USE, _ARMV8, _VFPV4, _DIVIDES = 6, 10, 44, 14, 5, 2
_ARM_ATTRIBUTES = re.compile(rb"A....aeabi\0\x01....", re.DOTALL)


def of_x86(elf: ElfFile) -> Iterator[str]:
    go_level = int(_go_setting(elf, "GOAMD64").removeprefix("v") or 1)
    for level in _X86_LEVELS[: max(_marked_level(elf), go_level) - 1]:
        yield from level


def _marked_level(elf: ElfFile) -> int:
    properties, unit = elf.gnu_note(_NT_GNU_PROPERTY), elf.bits // 8
    while properties:
        kind, size = struct.unpack_from("<II", properties)
        if kind == _X86_ISA_NEEDED:
            return int.from_bytes(properties[8:12], "little").bit_length()
        properties = properties[8 + size + -size % unit :]
    return 1


def of_aarch64(elf: ElfFile) -> Iterator[str]:
    version, *extras = (_go_setting(elf, "GOARM64") or "v8.0").split(",")
    if version != "v8.0" or "lse" in extras:
        yield "atomics"
    if "crypto" in extras:
        yield from ("aes", "pmull", "sha1", "sha2")


def _go_setting(elf: ElfFile, name: str) -> str:
    """Go's runtime refuses to start on less than it was built for."""
    section = elf.section(".go.buildinfo")
    found = section and re.search(rf"\nbuild\t{name}=(.*)".encode(), elf.data(section))
    return found[1].decode() if found else ""


def of_arm(elf: ElfFile) -> Iterator[str]:
    section = elf.section(".ARM.attributes")
    attributes = dict(_arm_attributes(elf.data(section))) if section else {}
    if attributes.get(_FP_ARCH, 0) >= _VFPV4:
        yield "vfpv4"
    if attributes.get(_DIV_USE) == _DIVIDES:
        yield from ("idiva", "idivt")
    # No feature stands for ARMv8 itself, but only its cores have this one.
    if attributes.get(_CPU_ARCH, 0) >= _ARMV8:
        yield "crc32"


def _arm_attributes(data: bytes) -> Iterator[tuple[int, int]]:
    """Those up to `_DIV_USE`. They come in order, and a byte holds each of their numbers."""
    header = _ARM_ATTRIBUTES.match(data)
    rest = data[header.end() :] if header else b""
    while rest:
        tag = rest[0]
        if tag in (4, 5, 32, 67):
            rest = rest[2 if tag == 32 else 1 :].partition(b"\0")[2]
        elif tag > _DIV_USE:
            return
        else:
            yield tag, rest[1]
            rest = rest[2:]
