"""What x86's `cpuid` tells the guest: an Atom with the recording device's features and cores."""

import struct

from blockwatt.costs.devices.geometry import Cache
from blockwatt.engine.options import Core, GuestOptions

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
#: In EBX of leaf 7, and in ECX and EDX of leaf 0x80000001.
_LATER_BITS = {"erms": 9, "sha_ni": 29}
_EXTENDED_ECX_BITS, _EXTENDED_EDX_BITS = {"3dnowprefetch": 8}, {"rdtscp": 27}
#: Says that the count of cores is valid.
_SEVERAL_CORES = 1 << 28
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


def later_flags(features: frozenset[str]) -> list[str]:
    """The features that leaf 1 has no bit for."""
    every = _EXTENDED_EDX_BITS | _EXTENDED_ECX_BITS | _LATER_BITS
    return [name for name in every if name in features]


def line_bytes(core: Core) -> int:
    return core.caches[0].line_bytes if core.caches else _USUAL_LINE_BYTES


def _identifiers(cores: int, most: int) -> int:
    """How many so many cores take up."""
    return min(1 << (cores - 1).bit_length(), most)


def _cache(options: GuestOptions, cpu: int, cache: Cache) -> Registers:
    kind = _CACHE_TYPES[cache.kind] | cache.level << 5 | 1 << 8
    kind |= _identifiers(len(options.sharers(cpu, cache)), 4096) - 1 << 14
    kind |= _identifiers(options.cpus, 64) - 1 << 26
    return kind, (cache.ways - 1) << 22 | cache.line_bytes - 1, cache.sets - 1, 0


def cpuid(options: GuestOptions, cpu: int, leaf: int, subleaf: int) -> Registers:
    features, core = options.features, options.cores[cpu]
    if leaf == 4 and subleaf < len(core.caches):
        return _cache(options, cpu, core.caches[subleaf])
    if 0x80000002 <= leaf <= 0x80000004:
        a, b, c, d = struct.unpack_from("<4I", _BRAND, 16 * (leaf - 0x80000002))
        return a, b, c, d
    ebx, edx, ecx = struct.unpack("<3I", b"GenuineIntel")
    later = feature_word(features, _LATER_BITS)
    place = (cpu & 0xFF) << 24 | _identifiers(options.cpus, 128) << 16
    leaves = {
        0: (7 if later else 4, ebx, ecx, edx),
        1: (
            core.identity or (_SILVERMONT if "sse4_2" in features else _BONNELL),
            place | (line_bytes(core) // 8 & 0xFF) << 8,
            feature_word(features, _ECX_BITS),
            basic_features(features) | _SEVERAL_CORES * (options.cpus > 1),
        ),
        # One descriptor, which says to ask leaf 4.
        2: (0xFF01, 0, 0, 0),
        7: (0, 0 if subleaf else later, 0, 0),
        0x80000000: (0x80000008, 0, 0, 0),
        # lahf; syscall, no-execute and long mode.
        0x80000001: (
            0,
            0,
            1 | feature_word(features, _EXTENDED_ECX_BITS),
            1 << 11 | 1 << 20 | 1 << 29 | feature_word(features, _EXTENDED_EDX_BITS),
        ),
        0x80000008: (48 << 8 | 36, 0, 0, 0),
    }
    return leaves.get(leaf, (0, 0, 0, 0))
