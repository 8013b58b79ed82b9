"""Every general-purpose opcode that needs no more than its operands aimed."""

from dataclasses import replace
from itertools import count, cycle

import numpy as np

from instructions.forms import Encoding, Form, Mask, together
from instructions.x86 import undefined
from instructions.x86.device import as_on_device
from instructions.x86.encode import (
    ALIGNED,
    ANYWHERE,
    AX,
    BP,
    BX,
    CX,
    DX,
    FAULTING,
    SI,
    SP,
    Address,
    Place,
    addresses,
    at,
    encode,
    every_address,
    is_wide,
    odd_prefixes,
    operand_sizes,
    register_count,
    rex_prefix,
    set_low_bits,
)
from instructions.x86.opcodes import opcodes

MENDS = {
    "x86-hidden": ("x86_64", "vmptrld 0fc7/6"),
    "x86-lock": ("x86_64", "mov 89, prefixed"),
    "x86-privileged": ("x86_64", "in ec"),
    "x86-aliases": ("x86_64", "test f6/1"),
    "x86-idle-prefixes": ("x86_64", "lahf 9f"),
    "x86-repeat-prefixes": ("x86_64", "popcnt f30fb8, prefixed"),
    "x86-relative-double-shift": ("x86_64", "shld 0fa4"),
    "x86-locked-neg": ("x86_64", "neg f7/3, prefixed"),
    "x86-cmpxchg": ("x86_64", "cmpxchg 0fb1"),
    "x86-bit-scan": ("x86_64", "bsf 0fbc"),
    "x86-enter": ("x86_64", "enter c8"),
    "x86-untouched-memory": ("x86_64", "clflush 0fae/7, faulting"),
    "x86-flags-at-faults": ("x86_64", "rcl d1/2, faulting"),
}

_IN_ONE_LINE = Place(ANYWHERE.start + 16, 32)
_STACK = ("push", "pop", "enter", "leave")
_IMMEDIATES = (1, 2**64 - 1, 0x7F7F7F7F7FFFFF7F, 0, 0x8000000080008080, 0x123456789ABCDE0A, 17, 32)
_PAIRS = [(1, 2), (0, 0), (3, 3), (4, 4), (4, 0), (0, 4), (2, 1), (6, 7), (9, 9), (3, 12), (10, 0)]


def _sparse_dividends(cases, draw):
    """Most random ones overflow."""
    general = cases["general"]
    fits = draw.below(4, len(cases))
    general[fits == 1, DX] = 0
    general[fits == 2, DX] = ~general.dtype.type(0)
    general[fits == 2, AX] |= general.dtype.type(0x8000FF00)
    general[fits == 3, AX] &= general.dtype.type(0x1FF)
    general[fits == 3, DX] = 0


def _often_equal(operand):
    def setup(cases, draw):
        rows = np.flatnonzero(draw.below(2, len(cases)))
        byte = draw.below(256, len(rows)).astype("u8")
        cases["memory"][rows] = byte[:, None]
        word = byte * np.uint64(0x0101010101010101)
        for register in (AX, DX, operand if isinstance(operand, int) else AX):
            upper = draw.choice([0, 0, 0x5A << 40], len(rows)).astype("u8")
            cases["general"][rows, register] = word ^ upper

    return setup


def _near_bit(register, size):
    def setup(cases, draw):
        set_low_bits(cases, register, draw.below(2048, len(cases)) - 1024, 8 * size)

    return setup


def _defined_count(cases, draw):
    """An undefined result beside `memory` would be the next case's operand."""
    set_low_bits(cases, CX, draw.below(16, len(cases)), 8)


def _setup(opcode, size, reg, operand, stack):
    name = opcode.mnemonic
    if name.startswith(_STACK):
        return together(at(SP, stack), at(BP, stack) if name in ("enter", "leave") else None)
    if name.startswith("cmpxchg"):
        return _often_equal(operand)
    if name in ("div", "idiv"):
        return _sparse_dividends
    if name.startswith("bt") and opcode.digit is None and isinstance(operand, Address):
        return _near_bit(reg, size)
    return None


def _masks(opcode, size, rex, operand, immediate) -> list[Mask]:
    name, code = opcode.mnemonic, opcode.code
    if name in undefined.SHIFTS:
        by_cl = code[-1] in (0xD2, 0xD3, 0xA5, 0xAD)
        size = size if code[0] == 0x0F or code[0] & 1 else 1
        return undefined.after_shift(name, size, None if by_cl else (immediate or [1])[0])
    if name in undefined.FLAGS:
        return [undefined.flags(undefined.FLAGS[name])]
    if name == "bswap" and size == 2:
        number = code[1] % 8 + rex % 2 * 8
        return [undefined.registers("it is undefined for 16 bits", number, bits=0xFFFF)]
    if name == "rdtsc" or (name, operand) in (("invlpg", 1), ("invlpg", 9)):
        return [undefined.CLOCK]
    if name == "enter":
        return undefined.BELOW_THE_STACK
    if name == "pushal":
        return [*undefined.BELOW_THE_STACK, undefined.EITHER_SLOT]
    if name == "popal":
        return [undefined.HALF_POPPED, undefined.EITHER_SLOT]
    return [undefined.IDENTITY] if name == "cpuid" else []


def build(target, opcode, size, prefixes, rex, reg, operand, value, place=ANYWHERE, stack=ANYWHERE):
    width = opcode.immediate_bytes[size]
    immediate = (value % 256**width).to_bytes(width, "little")
    reg = reg if opcode.digit is None else opcode.digit
    setup = _setup(opcode, size, reg, operand, stack)
    masks = _masks(opcode, size, rex, operand, immediate)
    if opcode.mnemonic in ("bsf", "bsr") and prefixes.rfind(b"\xf3") > prefixes.rfind(b"\xf2"):
        masks = [undefined.flags(undefined.FLAGS["lzcnt"])]
    selected = prefixes + opcode.selector
    if opcode.mnemonic == "unassigned":
        # If the reference knows it after all, it finds an immediate or does nothing.
        immediate = b"\x90" * 4
    if place is ANYWHERE and (opcode.mnemonic == "xchg" or b"\xf0" in prefixes):
        # Linux may slow or kill a process whose locked operand is in two lines of the cache.
        place = _IN_ONE_LINE
    if opcode.has_modrm:
        options = {"immediate": immediate, "place": place, "setup": setup, "masks": masks}
        encoding = encode(target, opcode.code, reg, operand, prefixes=selected, rex=rex, **options)
    else:
        head = selected + rex_prefix(rex)
        encoding = Encoding(head + opcode.code + immediate, setup, masks)
    return as_on_device(target, opcode, selected, operand, encoding)


def _operands(target, opcode, size, rex):
    """Pairs of ModRM's two fields."""
    if not opcode.has_modrm:
        return [(0, None)] * (4 if opcode.immediate_bytes[4] else 1)
    pairs = _PAIRS if opcode.digit is None else [(0, rm) for rm in (*range(8), 9, 12)]
    pairs = [pair for pair in pairs if max(pair) < register_count(target)]
    places = addresses(target) if (size, rex) == (4, 0) else addresses(target)[-4::-4]
    for address, reg in zip(places, cycle((AX, SP, 7, SI, DX)), strict=False):
        # A bit's number must not be an address too.
        while opcode.mnemonic.startswith("bt") and reg in (address.base, address.index):
            reg = (reg + 1) % 8
        pairs.append((reg, address))
    return pairs


def _plain(target, opcode):
    values = cycle(_IMMEDIATES)
    sizes = operand_sizes(target)
    if is_wide(target) and not opcode.has_modrm and opcode.code != b"\x90":
        sizes = [*sizes, (4, b"", 0x41), (8, b"", 0x49), (2, b"\x66", 0x41)]
    elif is_wide(target) and not opcode.has_modrm:
        sizes = [*sizes, (4, b"", 0x41), (8, b"", 0x49)]
    for size, prefixes, rex in sizes:
        place = ALIGNED if opcode.mnemonic == "cmpxchg8b" and rex else ANYWHERE
        for reg, operand in _operands(target, opcode, size, rex):
            yield build(target, opcode, size, prefixes, rex, reg, operand, next(values), place)


def _prefixed(target, opcode):
    turns = count()
    for prefixes in odd_prefixes(target):
        size = 2 if b"\x66" in prefixes else 4
        for operand in (DX, Address(SI)) if opcode.has_modrm else (None,):
            value = _IMMEDIATES[next(turns) % len(_IMMEDIATES)]
            yield build(target, opcode, size, prefixes, 0, BX, operand, value)
    for size, prefixes, rex in operand_sizes(target)[1:] if opcode.has_modrm else ():
        yield build(target, opcode, size, b"\xf0" + prefixes, rex, AX, Address(SI), 5, ALIGNED)


def _faulting(target, opcode):
    for size, prefixes, rex in operand_sizes(target)[:3]:
        for place in FAULTING:
            head = target, opcode, size, prefixes, rex, BX
            if opcode.has_modrm:
                yield build(*head, Address(SI), 3, place)
            if opcode.mnemonic.startswith(_STACK):
                yield build(*head, Address(SI), 3, stack=replace(place, span=40))


def _counts(target, opcode):
    for size, prefixes, rex in operand_sizes(target)[:3]:
        for value in (*range(66), 0x80, 0xFF):
            yield build(target, opcode, size, prefixes, rex, BX, DX, value)


def _zero_counts(target, opcode):
    """No device has `tzcnt` and `lzcnt`, but a program that is built for them expects a count."""
    for size, prefixes, rex in operand_sizes(target):
        for operand in (BX, DX, Address(SI)):
            yield build(target, opcode, size, prefixes + b"\xf3", rex, BX, operand, 0)


def forms(target):
    for opcode in opcodes(target, "integer"):
        # Each case of these ends in a signal.
        slow = opcode.mnemonic == "unassigned"
        yield Form(opcode.name, list(_plain(target, opcode)), weight=0.04 if slow else 1)
        yield Form(f"{opcode.name}, prefixed", list(_prefixed(target, opcode)), weight=0.25)
        if not slow and (faulting := list(_faulting(target, opcode))):
            yield Form(
                f"{opcode.name}, faulting",
                faulting,
                _defined_count,
                [undefined.EITHER_PAGE],
                weight=0.5,
            )
        if opcode.mnemonic in ("bsf", "bsr"):
            yield Form(f"{opcode.name}, as a count", list(_zero_counts(target, opcode)))
        if opcode.mnemonic in (*undefined.SHIFTS, "aam", "aad") and opcode.immediate_bytes[4]:
            yield Form(f"{opcode.name}, every count", list(_counts(target, opcode)), weight=0.5)
    for name, code in {"lea": b"\x8d", "mov": b"\x8b"}.items():
        rex = 0x48 * is_wide(target)
        encodings = [encode(target, code, AX, each, rex=rex) for each in every_address(target)]
        yield Form(f"{name}, every address", encodings, weight=0.25)
