"""How verbs declare their options, and types of arguments that several take."""

import argparse
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from blockwatt.base.errors import BlockwattError

T = TypeVar("T")
_Type = Callable[[str], object]


class Flags:
    """Adds options to a parser, under a heading of their own if there is a `title`.

    `more` is as for `add_argument`.
    """

    def __init__(self, parser: argparse.ArgumentParser, title: str = "") -> None:
        self.add = (parser.add_argument_group(title) if title else parser).add_argument

    def switch(self, flag: str, help: str) -> None:
        self.add(*flag.split(), action="store_true", help=help)

    def value(self, flag: str, metavar: str, help: str, type: _Type = str, **more: Any) -> None:
        self.add(*flag.split(), type=type, metavar=metavar, help=help, **more)

    def repeated(self, flag: str, metavar: str, help: str, type: _Type = str, **more: Any) -> None:
        self.value(flag, metavar, help, type, action="append", default=[], **more)

    def choice(self, flag: str, choices: Collection[str], help: str, **more: Any) -> None:
        """In any letter case. Unless another is named, the first is the default."""
        more.setdefault("default", next(iter(choices)))
        self.add(flag, type=str.lower, choices=choices, help=help, **more)


def checked(read: Callable[[str], T]) -> Callable[[str], T]:
    """An argparse type whose complaints name the flag."""

    def convert(text: str) -> T:
        try:
            return read(text)
        except BlockwattError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text[:40]!r}")
    return name, value
