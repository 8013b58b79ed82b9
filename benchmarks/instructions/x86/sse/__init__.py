"""MMX, SSE up to 4.2, AES, PCLMULQDQ and SHA."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, product
from pathlib import Path

from instructions.forms import Encoding, Form, Target, together
from instructions.x86.encode import (
    ALIGNED,
    ANYWHERE,
    DI,
    FAULTING,
    SI,
    Address,
    Place,
    addresses,
    encode,
    is_wide,
    set_low_bits,
)
from instructions.x86.sse.masks import masks
from instructions.x86.sse.opcodes import Instruction, survey
from instructions.x86.sse.operands import control_words, float_kind, unmask, values

MENDS = {
    "sha": ("x86_64", "sha1msg1, beside SSE2"),
    "sse-invalid": ("x86_64", "no instruction 0f12"),
    "sse-prefixes": ("x86_64", "addsd *, prefixes"),
    "mmx-rex": ("x86_64", "pshufb 0f3800"),
    "sse-predicates": ("x86_64", "cmpps *, addresses"),
    "mmx-registers": ("i386", "paddb 0ffc"),
    "sse-alignment": ("x86_64", "movaps 0f28, places"),
    "sse-narrow-loads": ("x86_64", "cvtps2pd *, places"),
    "sse-whole-loads": ("x86_64", "movups 0f10, places"),
    "sse-whole-stores": ("x86_64", "movups 0f11, places"),
    "sse-masked-stores": ("x86_64", "maskmovq *, places"),
    "sse-horizontal": ("x86_64", "phaddw 660f3801"),
    "sse-strings": ("x86_64", "pcmpistri 660f3a63"),
    "sse-mxcsr": ("x86_64", "ldmxcsr"),
    "sse-arithmetic": ("x86_64", "mulsd f20f59"),
    "sse-estimates": ("x86_64", "rcpps 0f53"),
    "sse-comparisons": ("x86_64", "comisd 660f2f"),
    "sse-conversions": ("x86_64", "cvtsd2ss f20f5a"),
}

_PLAIN = Address(SI)


def _checking_alignment(encoding: Encoding) -> Encoding:
    """Intel's manual wants SHA's operands aligned. AMD's chips do not, so `movaps` goes first."""
    load_xmm7, clear_xmm7 = bytes.fromhex("0f283e"), bytes.fromhex("0f57ff")
    code = encoding.code + clear_xmm7
    return replace(encoding, code=code, reference_code=load_xmm7 + code)


class _Variants:
    """The encodings of one instruction."""

    def __init__(self, target: Target, instruction: Instruction) -> None:
        self.target, self.instruction = target, instruction
        self.immediates = cycle([(37 * n + 5) % 256 for n in range(256)])
        pairs = [(1, 2), (3, 3), (0, 7), (6, 0), (0, 0)]
        pairs += [(9, 4), (5, 14), (12, 12), (10, 2)] * is_wide(target)
        self.registers = pairs * instruction.takes_register
        self.memory = [(2, _PLAIN), (0, _PLAIN)] * instruction.takes_memory
        #: One of each.
        self.both = self.registers[:1] + self.memory[:1]
        self.widths = [0, 0x48] if is_wide(target) else [0]

    def one(self, reg, operand, *, place=ALIGNED, prefixes=None, rex=0) -> Encoding:
        instruction = self.instruction

        def aim_destination(cases, draw):
            set_low_bits(cases, DI, place.pick(len(cases), draw), 8 * cases["general"].itemsize)

        return encode(
            self.target,
            instruction.opcode,
            reg if instruction.digit is None else instruction.digit | reg & 8,
            operand,
            prefixes=instruction.selector if prefixes is None else prefixes,
            rex=rex,
            immediate=bytes([next(self.immediates)] if instruction.has_immediate else []),
            place=place,
            setup=aim_destination if self.stores_at_di else None,
        )

    @property
    def stores_at_di(self) -> bool:
        return self.instruction.mnemonic.startswith("maskmov")

    def operands(self) -> list[Encoding]:
        """With every immediate."""
        choices = list(product(self.widths, self.registers + self.memory))
        count = 256 if self.instruction.has_immediate else len(choices)
        turns = zip(range(count), cycle(choices))
        return [self.one(*pair, rex=rex) for _, (rex, pair) in turns]

    def addresses(self) -> list[Encoding]:
        kinds = addresses(self.target) * self.instruction.takes_memory
        return [self.one(1, address) for address in kinds]

    def places(self) -> list[Encoding]:
        pairs = self.registers[:1] if self.stores_at_di else self.memory[:1]
        choices = product(pairs, self.widths, (ANYWHERE, *FAULTING))
        encodings = [self.one(*pair, place=place, rex=rex) for pair, rex, place in choices]
        return [*map(_checking_alignment, encodings)] if self.instruction.is_sha else encodings

    def prefixes(self) -> list[Encoding]:
        """No run of them makes it another instruction, though some make it fault."""
        own = self.instruction.selector
        runs = [b"\x2e" + own, own + b"\x3e", own + own, b"\xf0" + own]
        if own in (b"\xf2", b"\xf3"):
            runs += [b"\x66" + own, own + b"\x66", b"\xf2\xf3" + own, b"\xf3\x66\xf2" + own]
        if is_wide(self.target):
            runs += [b"\x4d" + (own or b"\x3e")]
        return [self.one(*pair, prefixes=run) for run, pair in product(runs, self.both)]

    def traps(self) -> list[Encoding]:
        repeats = 8 if self.instruction.has_immediate else 1
        return [self.one(*pair, rex=rex) for rex, pair in product(self.widths, self.both * repeats)]


def _forms_of(target: Target, instruction: Instruction) -> Iterator[Form]:
    variants, mnemonic = _Variants(target, instruction), instruction.mnemonic
    setup = values(mnemonic)
    calculates = float_kind(mnemonic) or mnemonic.startswith("cvt")
    weight = 1 if instruction.has_immediate else 8 if calculates else 2
    for suffix, encodings, form_setup, form_weight in (
        ("", variants.operands(), setup, weight),
        (", addresses", variants.addresses(), setup, 1 / 8),
        (", places", variants.places(), setup, 1),
        (", prefixes", variants.prefixes(), setup, 1 / 8),
        (", traps", variants.traps(), together(setup, unmask), weight / 2),
    ):
        if encodings:
            name = instruction.name + suffix
            yield Form(name, encodings, form_setup, masks(mnemonic), form_weight)


def _state_forms(target: Target) -> Iterator[Form]:
    setup, selectors = together(values("mov"), unmask), (b"\x66", b"\xf2", b"\xf3")
    emms = [Encoding(prefix + b"\x0f\x77") for prefix in (b"", *selectors)]
    yield Form("emms", emms, setup)
    for name, digit in ("ldmxcsr", 2), ("stmxcsr", 3):
        options = [
            *((address, {"place": Place(step=4)}) for address in addresses(target)),
            *((_PLAIN, {"place": place}) for place in FAULTING),
            *((_PLAIN, {"prefixes": prefix}) for prefix in selectors),
        ]
        encodings = [encode(target, b"\x0f\xae", digit, at, **more) for at, more in options]
        yield Form(name, encodings, together(setup, control_words))


def _sha_on_any_host() -> Form:
    """With one register as both operands, `sha1msg1` gives each half the two halves' `xor`."""
    sha1msg1, pshufd_and_pxor, clear_xmm2 = "0f38c9c9", "660f70d14e 660fefca", "660fefd2"
    ours, theirs = (bytes.fromhex(code + clear_xmm2) for code in (sha1msg1, pshufd_and_pxor))
    return Form("sha1msg1, beside SSE2", [Encoding(ours, reference_code=theirs)])


def forms(target: Target) -> Iterator[Form]:
    instructions, gaps = survey()
    host_has_sha = "sha_ni" in Path("/proc/cpuinfo").read_text()
    for instruction in instructions:
        if host_has_sha or not instruction.is_sha:
            yield from _forms_of(target, instruction)
    yield _sha_on_any_host()
    yield from _state_forms(target)
    by_opcode: dict[bytes, list[Encoding]] = {}
    for gap in gaps:
        operand = _PLAIN if gap.with_memory else 2
        by_opcode.setdefault(gap.opcode, []).append(
            encode(target, gap.opcode, gap.digit, operand, prefixes=gap.selector, immediate=b"\x90")
        )
    for opcode, encodings in by_opcode.items():
        yield Form(f"no instruction {opcode.hex()}", encodings, unmask, weight=1 / 16)
