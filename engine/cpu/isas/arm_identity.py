"""How an Arm core describes itself: what follows from a device's features and caches."""

from collections.abc import Mapping

from blockwatt.base.isas import Isa
from blockwatt.engine.options import GuestOptions

#: The MIDR of Arm's own cores at r0p4, without the part.
_ANY_PART = 0x410F0004
#: The first whose feature a device has: A55 or A53; A53, A15 or A9.
_PARTS = {
    "aarch64": (("atomics", 0xD05), ("", 0xD03)),
    "arm": (("crc32", 0xD03), ("idiva", 0xC0F), ("", 0xC09)),
}

#: An ID register's CRm and op2.
Place = tuple[int, int]
_MPIDR, _REVIDR = (0, 5), (0, 6)
_ISAR5, _MVFR0, _MVFR1 = (2, 5), (3, 0), (3, 1)
_PFR0, _DFR0, _ISAR0, _ISAR1, _MMFR0 = (4, 0), (5, 0), (6, 0), (6, 1), (7, 0)

#: What Linux shows of every core, with no feature at all. It hides most fields.
_BARE = {
    _MPIDR: 1 << 31,
    _REVIDR: 0,
    _MVFR0: 0x200,
    _MVFR1: 0x10011100,
    _PFR0: 0xFF0011,
    _DFR0: 6,
    _MMFR0: 0x111FF000000,
}
#: By feature, fields of four bits: the register, the lowest bit and the value. Later ones win.
_FIELDS: Mapping[str, list[tuple[Place, int, int]]] = {
    "fp": [(_PFR0, 16, 0)],
    "asimd": [(_PFR0, 20, 0)],
    "fphp": [(_PFR0, 16, 1)],
    "asimdhp": [(_PFR0, 20, 1)],
    "aes": [(_ISAR0, 4, 1), (_ISAR5, 4, 1)],
    "pmull": [(_ISAR0, 4, 2), (_ISAR5, 4, 2)],
    "sha1": [(_ISAR0, 8, 1), (_ISAR5, 8, 1)],
    "sha2": [(_ISAR0, 12, 1), (_ISAR5, 12, 1)],
    "crc32": [(_ISAR0, 16, 1), (_ISAR5, 16, 1)],
    "atomics": [(_ISAR0, 20, 2)],
    "asimdrdm": [(_ISAR0, 28, 1)],
    "asimddp": [(_ISAR0, 44, 1)],
    "dcpop": [(_ISAR1, 0, 1)],
    "lrcpc": [(_ISAR1, 20, 1)],
}


def midr(options: GuestOptions, cpu: int, isa: Isa) -> int:
    """Runtimes tune for the part. Unless the device names one, it is one with these features."""
    part = next(part for feature, part in _PARTS[isa] if not feature or feature in options.features)
    return options.cores[cpu].identity or _ANY_PART | part << 4


def id_registers(features: frozenset[str]) -> dict[Place, int]:
    """Those that Linux lets a program read, and that are the same on all cores."""
    values = {(crm, op2): 0 for crm in range(2, 8) for op2 in range(8)} | _BARE
    for feature, fields in _FIELDS.items():
        for place, shift, value in fields if feature in features else ():
            values[place] = values[place] & ~(0xF << shift) | value << shift
    return values


def cache_type(options: GuestOptions) -> int:
    """CTR_EL0, which gives the lengths of lines as logarithms of words."""
    # Linux shows one value on all cores, which is safe on each.
    caches = {cache for core in options.cores for cache in core.caches}
    data = [cache.line_bytes for cache in caches if cache.kind != "Instruction"] or [64]
    code = [cache.line_bytes for cache in caches if cache.kind != "Data"] or [64]
    longest, shortest_data, shortest_code = (
        (max(line, 4) // 4).bit_length() - 1 for line in (max(data), min(data), min(code))
    )
    # The granules of write-back and of exclusives; and an instruction cache with virtual indexes.
    return 1 << 31 | longest << 24 | longest << 20 | shortest_data << 16 | 2 << 14 | shortest_code
