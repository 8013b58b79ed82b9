"""`blockwatt sysroot`: unpack Debian packages for a guest."""

import argparse
import sys
from pathlib import Path

from blockwatt.base.isas import ISAS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("isa", metavar="ISA", help=f"{', '.join(ISAS)}, or Debian's name for it")
    parser.add_argument("root", metavar="DIR", type=Path, help="a new folder, or a root to add to")
    parser.add_argument("packages", metavar="PACKAGE", nargs="+", help="NAME or NAME=VERSION")
    parser.add_argument(
        "--source",
        metavar="LINE",
        action="append",
        default=[],
        help="a sources.list line ('deb URL SUITE main') to use in place of this machine's",
    )
    parser.add_argument(
        "--cache",
        metavar="DIR",
        type=Path,
        help="where downloads are kept (default: ~/.cache/blockwatt/apt)",
    )


def run(args: argparse.Namespace) -> int:
    from blockwatt.cli.messages import say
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
