"""Follows i386's stack pointer. A caller pushes arguments, which its callee names another way."""

import re

_WORD = 4
_MOVES = {"push": -_WORD, "pop": _WORD, "call": -_WORD, "ret": _WORD}
_ADJUSTS = re.compile(r"(add|sub) esp, (0x[0-9a-f]+|\d+)")
_SLOT = re.compile(r"\[esp(?: \+ (0x[0-9a-f]+|\d+))?]")


class Frames:
    def __init__(self) -> None:
        self._offset = 0
        self._at_calls: list[int] = []

    def place(self, text: str, named: str) -> str:
        """A name for what an instruction accesses, which is the same in every frame."""
        if not named and text.startswith(("push ", "pop ")):
            return f"[stack {self._offset - _WORD * text.startswith('push')}]"
        found = _SLOT.fullmatch(named)
        return f"[stack {self._offset + int(found[1] or '0', 0)}]" if found else named

    def run(self, text: str) -> None:
        mnemonic = text.partition(" ")[0]
        if mnemonic == "call":
            self._at_calls.append(self._offset)
        if mnemonic == "ret" and self._at_calls:
            # The callee may have moved the pointer in ways that are not followed.
            self._offset = self._at_calls.pop()
        elif found := _ADJUSTS.fullmatch(text):
            self._offset += int(found[2], 0) * (1 if found[1] == "add" else -1)
        else:
            self._offset += _MOVES.get(mnemonic, 0)
