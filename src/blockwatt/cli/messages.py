"""Blockwatt's own words on the terminal."""

import contextlib
import sys

from blockwatt.base.text import printable


def say(message: str) -> None:
    """Print one line on standard error, if anyone is still there to read it."""
    with contextlib.suppress(OSError):
        print(f"blockwatt: {printable(message)}", file=sys.stderr, flush=True)
