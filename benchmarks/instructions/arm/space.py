"""Finds the forms of an encoding space with a decoder, by flipping bits of what it has found."""

import pickle
import random
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import capstone
from support.compile import cached

from instructions.forms import CODE

_RANDOM_VARIANTS = 3
#: A form can have several encodings that are far apart. So many are walked from.
_STARTS_OF_A_FORM = 3


def _span(first, count, *more):
    return (*range(first, first + count), *more)


@dataclass(frozen=True, eq=False)
class Space:
    name: str
    #: Capstone's architecture and mode.
    decoder: tuple[int, int]
    size: int
    #: The bits that vary, and the others' values.
    varying: int
    fixed: int
    #: The walk starts from every value of these bits: with each filling, and with random others.
    opcode: int
    fillings: Sequence[int]
    #: Where registers' numbers usually are, lowest bit first; and the numbers with a meaning.
    fields: Sequence[Sequence[int]]
    special: Sequence[int]
    #: Replacements that leave of a disassembly what its whole form shares.
    folds: Sequence[tuple[str, str]]
    #: Masks and values of the words that others enumerate.
    left_out: Sequence[tuple[int, int]] = ()
    #: More starts: the decoder's list of mnemonics shows that no walk reaches these.
    islands: Sequence[int] = ()

    def code(self, word: int) -> bytes:
        if self.name == "t32":
            word = word >> 16 | (word & 0xFFFF) << 16
        return word.to_bytes(self.size, "little")

    @cached_property
    def _capstone(self) -> capstone.Cs:
        return capstone.Cs(*self.decoder)

    @cached_property
    def _folds(self) -> list[tuple[re.Pattern, str]]:
        return [(re.compile(pattern), folded) for pattern, folded in self.folds]

    def disassemble(self, code: bytes) -> str:
        found = self._capstone.disasm_lite(code, CODE)
        return "; ".join(f"{name} {operands}".strip() for _, _, name, operands in found)

    def decode(self, word: int) -> str:
        """Empty for a word that is no instruction."""
        return self.disassemble(self.code(word))

    def form_of(self, text: str) -> str:
        for pattern, folded in self._folds:
            text = pattern.sub(folded, text)
        return text


class Found(NamedTuple):
    #: By the form's name, its words and their disassembly.
    forms: dict[str, dict[int, str]]
    #: Words that are no instruction, but one bit away from one.
    unallocated: list[int]


def _deposit(field: Sequence[int], word: int, number: int) -> int:
    for place, bit in enumerate(field):
        word = word & ~(1 << bit) | (number >> place & 1) << bit
    return word


def _variants(space: Space, rng: random.Random, free: int) -> Iterator[int]:
    """Values for the bits that can change without changing the form."""
    yield from (0, free)
    for _ in range(_RANDOM_VARIANTS):
        yield rng.getrandbits(32)
    # A run of equal bits makes an immediate small, or large.
    for _ in range(free.bit_count() // 4):
        run = (1 << rng.randrange(8, 20)) - 1 << rng.randrange(16)
        yield rng.getrandbits(32) & ~run | rng.choice((0, run))
    fields = [field for field in space.fields if sum(free >> bit & 1 for bit in field) >= 3]
    for field in fields:
        for number in space.special:
            yield _deposit(field, rng.getrandbits(32), number)
    # One register as several operands, and neighbours: halves of a vector, or parts of a list.
    for count in range(2, len(fields) + 1):
        for chosen in combinations(fields, count):
            for step in (0, 1) if count == 2 else (0,):
                word, number = rng.getrandbits(32), rng.choice((0, 2, 4, 6))
                for field in rng.sample(chosen, count):
                    word, number = _deposit(field, word, number), number + step
                yield word


def _walk(space: Space) -> Found:
    rng = random.Random(0)
    bits = [1 << bit for bit in range(32) if space.varying >> bit & 1]
    forms, unallocated = defaultdict(dict), set()
    # By form, the words that it was walked from, and their free bits.
    starts: dict[str, list[tuple[int, int]]] = defaultdict(list)
    waiting: deque[int] = deque()

    @cache
    def look(word: int) -> tuple[str | None, str]:
        if any(word & mask == value for mask, value in space.left_out):
            return None, ""
        if text := space.decode(word):
            waiting.append(word)
        return text and space.form_of(text), text

    opcodes = [0]
    for bit in bits:
        opcodes += [opcode | bit for opcode in opcodes if bit & space.opcode]
    for opcode in opcodes:
        for filling in (rng.getrandbits(32), *space.fillings):
            look(opcode | filling & space.varying & ~space.opcode | space.fixed)
    for word in space.islands:
        look(word)
    while waiting:
        word = waiting.popleft()
        form, text = look(word)
        known = starts[form]
        if len(known) == _STARTS_OF_A_FORM or any(not (word ^ at) & ~free for at, free in known):
            continue
        neighbours = {bit: look(word ^ bit)[0] for bit in bits}
        free = sum(bit for bit, other in neighbours.items() if other == form)
        known.append((word, free))
        forms[form][word] = text
        unallocated.update(word ^ bit for bit, other in neighbours.items() if other == "")
        for variant in _variants(space, rng, free):
            varied = word & ~free | variant & free
            other, text = look(varied)
            if other:
                forms[other][varied] = text
    return Found(dict(sorted(forms.items())), sorted(unallocated))


@cache
def explore(space: Space) -> Found:
    inputs = [capstone.__version__, space.name, Path(__file__).read_text()]
    path = cached("forms", inputs, lambda output: output.write_bytes(pickle.dumps(_walk(space))))
    return pickle.loads(path.read_bytes())


_NUMBERS = (r"#-?[\d.][\w.+-]*", "#"), (r"\[\d\w*\]", "[i]")
_A64_CONDITIONS = "eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le|al|nv"
A64 = Space(
    "a64",
    (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
    4,
    0xFFFFFFFF,
    0,
    0xFFE00000,
    [0, 0x1F0000, 0x1F03E0, 0x1FFFFF, 0x1E0000, 0x8000, 0x80800, 0x800, 0x400, 0x7C00],
    [_span(0, 5), _span(5, 5), _span(16, 5), _span(10, 5)],
    [31],
    [
        (r"\b([xwbhsdqv])(?:\d+|zr|sp)\b", r"\1"),
        (r"\bsp\b", "x"),
        *_NUMBERS,
        (rf"\b(?:{_A64_CONDITIONS})\b", "cc"),
        (r"\bp(?:ld|li|st)l\d\w+", "#"),
    ],
    # The system instructions, SVE and SME.
    [(0xFFC00000, 0xD5000000), (0x1A000000, 0)],
    # cset, setf8, svc, retaa, braa, paciza, xpaci, stgp
    [
        0x1A9F17E0,
        0x3A00080D,
        0xD4000001,
        0xD65F0BFF,
        0xD71F0800,
        0xDAC123E0,
        0xDAC143E0,
        0x69000000,
    ],
)

_A32_FOLDS = [
    (r"\b(?:r\d+|sb|sl|fp|ip|sp|lr|pc)\b", "r"),
    (r"(?<![.\w])([sdqpc])\d+\b", r"\1"),
    (r"\b(?:fpinst2|mvfr\d)(?=[^{]*\})", "d"),
    *_NUMBERS,
    (r"^((?:ldm|stm|push|pop|f?v?(?:ldm|stm|push|pop))\S* [^{]*)\{(.).*\}", r"\1{\2...}"),
    (r", -r", ", r"),
    (r"\{\d\w*\}", "#"),
]
_A32_FIELDS = [_span(12, 4, 22), _span(16, 4, 7), _span(0, 4, 5), _span(8, 4)]
_V8 = capstone.CS_MODE_V8
_A32, _THUMB = ((capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB * n | _V8) for n in (0, 1))
#: The first three bits are ones. In A32 that is the condition "always", or the mark of none.
_WIDE = 4, 0x1FFFFFFF, 0xE0000000, 0x1FF000F0, [0, 0xFFFFF, 0xF8F00, 0x10A00]
#: nop, dmb, clrex, ldrexd
_A32_ISLANDS = [0xE320F000, 0xF57FF05B, 0xF57FF01F, 0xE1B20F9F]
A32 = Space("a32", _A32, *_WIDE, _A32_FIELDS, [13, 15], _A32_FOLDS, (), _A32_ISLANDS)
#: The island is tbb. Words whose first half is a whole instruction are left out.
T32 = Space("t32", _THUMB, *_WIDE, _A32_FIELDS, [13, 15], _A32_FOLDS, [(3 << 27, 0)], [0xE8D0F001])
T16 = Space(
    "t16",
    _THUMB,
    2,
    0xFFFF,
    0,
    0xFFC0,
    [0],
    [_span(0, 3, 7), _span(3, 4), _span(6, 3)],
    [13, 15],
    _A32_FOLDS,
    # First halves of longer instructions; `it` and the hints.
    [(0xF800, 0xE800), (0xF000, 0xF000), (0xFF00, 0xBF00)],
)
