"""Types of arguments that several verbs take."""

import argparse
from collections.abc import Callable
from typing import TypeVar

from blockwatt.base.errors import BlockwattError

T = TypeVar("T")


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
