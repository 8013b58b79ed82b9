"""`blockwatt sysroot`: unpack Debian packages for a guest."""

import argparse
import sys
from pathlib import Path

from blockwatt.base.isas import ISAS
from blockwatt.cli.arguments import Flags
from blockwatt.cli.messages import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags = Flags(parser)
    flags.value("isa", "ISA", f"{', '.join(ISAS)}, or Debian's name for it")
    flags.value("root", "DIR", "a new folder, or a root to add to", Path)
    flags.value("packages", "PACKAGE", "NAME or NAME=VERSION", nargs="+")
    text = "a sources.list line ('deb URL SUITE main') to use in place of this machine's"
    flags.repeated("--source", "LINE", text)
    text = "where downloads are kept (default: ~/.cache/blockwatt/apt)"
    flags.value("--cache", "DIR", text, Path)


def run(args: argparse.Namespace) -> int:
    from blockwatt.engine.sysroot import parse_isa, unpack

    def note(text: str) -> None:
        _show("")
        say(text)

    isa = parse_isa(args.isa)
    try:
        held = unpack(
            isa,
            args.root,
            args.packages,
            cache=args.cache,
            sources=args.source,
            progress=_show,
            note=note,
        )
    finally:
        _show("")
    say(f"{args.root} holds {len(held)} {isa} package{'' if len(held) == 1 else 's'}")
    return 0


def _show(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text[:79]}", end="", file=sys.stderr, flush=True)
