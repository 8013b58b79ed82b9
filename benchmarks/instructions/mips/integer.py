"""Operations on three registers."""

from instructions.forms import Encoding, Form

MENDS = {}


def forms(target):
    for function in range(32, 40):
        words = [n << 21 | 5 << 16 | d << 11 | function for n in range(26) for d in range(26)]
        yield Form(f"special {function}", [Encoding(word.to_bytes(4, "little")) for word in words])
