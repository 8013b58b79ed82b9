"""What x86's `cpuid` tells the guest: an Atom with the recording device's features."""

import struct

Registers = tuple[int, int, int, int]

_EDX_BITS = {"mmx": 23, "sse": 25, "sse2": 26}
_ECX_BITS = {
    "pni": 0,
    "pclmulqdq": 1,
    "ssse3": 9,
    "cx16": 13,
    "sse4_1": 19,
    "sse4_2": 20,
    "movbe": 22,
    "popcnt": 23,
    "aes": 25,
}
#: fpu, tsc, cx8, cmov, clflush and fxsr.
_EDX_ALWAYS = 1 << 0 | 1 << 4 | 1 << 8 | 1 << 15 | 1 << 19 | 1 << 24
#: Family, model and stepping. Libraries choose code by these too.
_BONNELL, _SILVERMONT = 0x106CA, 0x30678
_LINE_BYTES = 64
#: Type (1 data, 2 instruction, 3 both), level, ways and size of Bonnell's caches.
_CACHES = ((1, 1, 6, 24 << 10), (2, 1, 8, 32 << 10), (3, 2, 8, 512 << 10))
_BRAND = b"Blockwatt virtual Atom".ljust(48, b"\0")


def feature_word(features: frozenset[str], bits: dict[str, int]) -> int:
    return sum(1 << position for name, position in bits.items() if name in features)


def basic_features(features: frozenset[str]) -> int:
    return _EDX_ALWAYS | feature_word(features, _EDX_BITS)


def _cache(index: int) -> Registers:
    if index >= len(_CACHES):
        return 0, 0, 0, 0
    kind, level, ways, size = _CACHES[index]
    sets = size // ways // _LINE_BYTES
    return kind | level << 5 | 1 << 8, (ways - 1) << 22 | _LINE_BYTES - 1, sets - 1, 0


def cpuid(features: frozenset[str], leaf: int, subleaf: int) -> Registers:
    if leaf == 4:
        return _cache(subleaf)
    if 0x80000002 <= leaf <= 0x80000004:
        a, b, c, d = struct.unpack_from("<4I", _BRAND, 16 * (leaf - 0x80000002))
        return a, b, c, d
    ebx, edx, ecx = struct.unpack("<3I", b"GenuineIntel")
    leaves = {
        0: (4, ebx, ecx, edx),
        1: (
            _SILVERMONT if "sse4_2" in features else _BONNELL,
            _LINE_BYTES // 8 << 8 | 1 << 16,
            feature_word(features, _ECX_BITS),
            basic_features(features),
        ),
        # One descriptor, which says to ask leaf 4.
        2: (0xFF01, 0, 0, 0),
        0x80000000: (0x80000008, 0, 0, 0),
        # lahf; syscall, no-execute and long mode.
        0x80000001: (0, 0, 1, 1 << 11 | 1 << 20 | 1 << 29),
        0x80000008: (48 << 8 | 36, 0, 0, 0),
    }
    return leaves.get(leaf, (0, 0, 0, 0))
