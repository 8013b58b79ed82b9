"""What x86's `cpuid` tells the guest: an Atom with the recording device's features and caches."""

import struct

from blockwatt.costs.devices.geometry import Cache
from blockwatt.engine.options import GuestOptions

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
_USUAL_LINE_BYTES = 64
_CACHE_TYPES = {"Data": 1, "Instruction": 2, "Unified": 3}
MODEL_NAME = "Blockwatt virtual Atom"
_BRAND = MODEL_NAME.encode().ljust(48, b"\0")


def feature_word(features: frozenset[str], bits: dict[str, int]) -> int:
    return sum(1 << position for name, position in bits.items() if name in features)


def basic_features(features: frozenset[str]) -> int:
    return _EDX_ALWAYS | feature_word(features, _EDX_BITS)


def line_bytes(options: GuestOptions) -> int:
    return options.caches[0].line_bytes if options.caches else _USUAL_LINE_BYTES


def _cache(cache: Cache) -> Registers:
    kind = _CACHE_TYPES[cache.kind] | cache.level << 5 | 1 << 8
    return kind, (cache.ways - 1) << 22 | cache.line_bytes - 1, cache.sets - 1, 0


def cpuid(options: GuestOptions, leaf: int, subleaf: int) -> Registers:
    features = options.features
    if leaf == 4 and subleaf < len(options.caches):
        return _cache(options.caches[subleaf])
    if 0x80000002 <= leaf <= 0x80000004:
        a, b, c, d = struct.unpack_from("<4I", _BRAND, 16 * (leaf - 0x80000002))
        return a, b, c, d
    ebx, edx, ecx = struct.unpack("<3I", b"GenuineIntel")
    leaves = {
        0: (4, ebx, ecx, edx),
        1: (
            _SILVERMONT if "sse4_2" in features else _BONNELL,
            (line_bytes(options) // 8 & 0xFF) << 8 | 1 << 16,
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
