"""Terminal codes: a guest's output as inert lines, keys as the bytes it expects, and copying."""

import base64
import re
from collections.abc import Mapping

from blockwatt.tui.widgets.text import plain

_TOKEN = re.compile(
    r"\x1b\[(?P<argument>[0-?]*)[ -/]*(?P<command>[@-~])"
    r"|\x1b[\]P^_][^\x07\x1b]{0,512}(?:\x07|\x1b\\)|\x1b[()][0-~]|\x1b[78=>Mc]|\x07"
    r"|(?P<motion>[\r\b])|(?P<text>[^\x1b\r\b\x07]+|\x1b)"
)
_SCREEN_CHUNK = 76
_SEQUENCES = {
    "enter": b"\n",
    "tab": b"\t",
    "backspace": b"\x7f",
    "delete": b"\x1b[3~",
    "up": b"\x1b[A",
    "down": b"\x1b[B",
    "right": b"\x1b[C",
    "left": b"\x1b[D",
    "home": b"\x1b[H",
    "end": b"\x1b[F",
}


def settled(line: bytes) -> str:
    """One line of output as it ended up: without colours, and after any overtyping."""
    cells: list[str] = []
    column = 0
    for token in _TOKEN.finditer(line.decode("utf-8", "surrogateescape")):
        if text := token["text"]:
            cells[column : column + len(text)] = text
            column += len(text)
        elif token["motion"]:
            column = 0 if token["motion"] == "\r" else max(0, column - 1)
        elif token["command"] in ("K", "J"):
            del cells[column if token["argument"] in ("", "0") else 0 :]
            column = min(column, len(cells))
        elif token["command"] in ("C", "D"):
            steps = int(token["argument"][:6]) if token["argument"].isdigit() else 1
            column += steps if token["command"] == "C" else -steps
            column = max(0, min(column, len(cells)))
    return plain("".join(cells).expandtabs())


def clipboard_request(content: str, environment: Mapping[str, str]) -> str:
    """OSC 52. GNU screen does not know it, but passes on short pieces that are marked for that."""
    request = f"\x1b]52;c;{base64.b64encode(content.encode('utf-8', 'replace')).decode()}\a"
    if "STY" not in environment or "TMUX" in environment:
        return request
    starts = range(0, len(request), _SCREEN_CHUNK)
    return "".join(f"\x1bP{request[at : at + _SCREEN_CHUNK]}\x1b\\" for at in starts)


def keystroke(key: str, character: str | None) -> bytes:
    """What a terminal sends for a key; nothing for one that it has no code for."""
    if key in _SEQUENCES:
        return _SEQUENCES[key]
    if re.fullmatch(r"ctrl\+[a-z]", key):
        return bytes([ord(key[-1]) & 0x1F])
    return (character or "").encode("utf-8", "replace")
