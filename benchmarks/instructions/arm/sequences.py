"""Several instructions in one block, on constants, for the translator's optimizer."""

import random
from collections.abc import Callable, Iterator, Sequence

from instructions.arm.space import A32, A64, T32, Space, explore
from instructions.forms import Encoding, Form

_SEQUENCES, _LENGTH, _REGISTERS = 1500, 8, 4
#: mov or its inverse: the word, the bits of its constant, and the place of its register.
_MOVES = {
    A64: (0x12800000, 0xC03FFFE0, 0),
    A32: (0xE3A00000, 0x400FFF, 12),
    T32: (0xF04F0000, 0x42070FF, 8),
}


def _with_low_registers(space: Space, name: str, word: int) -> int:
    """So that it reads the constants, and the results of the others."""
    for field in space.fields:
        lowered = word & ~sum(1 << bit for bit in field[2:])
        if space.form_of(space.decode(lowered)) == name:
            word = lowered
    return word


def sequences(
    spaces: Sequence[Space],
    is_plain: Callable[[Space, int, str], bool],
    is_integer: Callable[[str], bool],
) -> Iterator[Form]:
    """Of the words that neither branch, fault nor reach memory."""
    rng, integer, vector = random.Random(0), [], []
    for space in spaces:
        for name, words in explore(space).forms.items():
            plain = [word for word, text in words.items() if is_plain(space, word, text)]
            if is_integer(name):
                plain = [_with_low_registers(space, name, word) for word in plain[:6]]
                plain = [word for word in plain if is_plain(space, word, space.decode(word))]
            if plain:
                (integer if is_integer(name) else vector).append(list(map(space.code, plain)))
    move, constant, place = _MOVES[spaces[0]]

    def sequence(pool: list[list[bytes]]) -> Encoding:
        values = [
            rng.choice((0, rng.getrandbits(32), rng.getrandbits(32))) for _ in range(_REGISTERS)
        ]
        moves = [move | value & constant | n << place for n, value in enumerate(values)]
        others = [rng.choice(rng.choice(pool)) for _ in range(_LENGTH)]
        return Encoding(b"".join([*map(spaces[0].code, moves), *others]))

    for label, pool in (("integer", integer), ("any", integer + vector)):
        encodings = [sequence(pool) for _ in range(_SEQUENCES)]
        yield Form(f"sequences of {label} instructions", encodings, weight=1 / 4)
