"""How the folders of /proc and /sys are declared, and the ways in which their files are written."""

import functools
from collections.abc import Callable, Iterable, Mapping

from blockwatt.base.cpu_lists import format_cpus
from blockwatt.engine.linux.files.nodes import Entry, Folder, Text

#: A mapping stands for a folder, a plain value for a file of one line, and a function for a file
#: whose text it makes.
Tree = Mapping[str, "Tree | Entry | str | int | Callable[[], str | bytes]"]


def entries_of(tree: Tree) -> dict[str, Entry]:
    def entry(value: Tree | Entry | str | int | Callable[[], str | bytes]) -> Entry:
        if isinstance(value, Mapping):
            return folder(lambda: value)
        if isinstance(value, Entry):
            return value
        return Text(value if callable(value) else f"{value}\n")

    return {name: entry(value) for name, value in tree.items()}


def folder(make: Callable[[], Tree]) -> Folder:
    """Made when a guest first looks inside."""
    return Folder(functools.cache(lambda: entries_of(make())))


def lines(texts: Iterable[str]) -> str:
    return "".join(text + "\n" for text in texts)


def kilobytes(figures: Mapping[str, int], prefix: str = "") -> str:
    """From bytes."""
    return lines(f"{prefix}{name + ':':<16}{size >> 10:>8} kB" for name, size in figures.items())


def cpu_mask(cores: int, count: int) -> str:
    digits = f"{cores:0{-(-count // 4)}x}"
    return ",".join(digits[max(end - 8, 0) : end] for end in range(len(digits), 0, -8)[::-1])


def cpu_list(cores: int) -> str:
    return format_cpus(number for number in range(cores.bit_length()) if cores >> number & 1)
