"""Blockwatt's own words on the terminal."""

import contextlib
import sys


def printable(text: str) -> str:
    """The text on one line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    """Print one line on standard error, if anyone is still there to read it."""
    with contextlib.suppress(OSError):
        print(f"blockwatt: {printable(message)}", file=sys.stderr, flush=True)
