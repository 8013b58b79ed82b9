"""The devices that come with Blockwatt."""

import re
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import fold, one_of
from blockwatt.base.toml import Document
from blockwatt.costs.devices import board_reader, device_reader, edits, validation
from blockwatt.costs.devices.device import MAX_NAME_LENGTH, Device

_CORES, _BOARDS = (Path(__file__).with_name(name) for name in ("cores", "boards"))


def bundled_names() -> list[str]:
    """Of the cores. By family, and within one by number: cortex-a9 comes before cortex-a53."""
    names = (path.stem for path in _CORES.glob("*.toml"))
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(4), name))


def board_names() -> list[str]:
    return sorted(path.stem for path in _BOARDS.glob("*.toml"))


def bundled_text(name: str) -> str:
    folder = _BOARDS if is_board(name) else _CORES
    return (folder / f"{name}.toml").read_text(encoding="utf-8")


def is_board(name: str) -> bool:
    return fold(name) in map(fold, board_names())


def has(name: str) -> bool:
    return fold(name) in map(fold, bundled_names()) or is_board(name)


def find(name: str) -> Device:
    # All names are listed, with no guess: cortex-a8 is no answer to cortex-a7.
    if not has(name):
        raise BlockwattError(
            f"unknown device {name[:MAX_NAME_LENGTH]!r}; the bundled boards are "
            f"{', '.join(board_names())}; the cores are {', '.join(bundled_names())}"
        )
    return find_board(name)[0] if is_board(name) else find_core(name)


def find_core(name: str) -> Device:
    if is_board(name) or not has(name):
        cause = f"{name} is a board" if has(name) else f"unknown core {name[:MAX_NAME_LENGTH]!r}"
        raise BlockwattError(f"{cause}; the bundled cores are {', '.join(bundled_names())}")
    return _load(one_of(name, bundled_names(), "core"))


def find_board(name: str) -> tuple[Device, Document]:
    """With its file."""
    if not is_board(name):
        cause = f"{name} is a core" if has(name) else f"unknown board {name[:MAX_NAME_LENGTH]!r}"
        raise BlockwattError(f"{cause}; the bundled boards are {', '.join(board_names())}")
    return _load_board(one_of(name, board_names(), "board"))


@cache
def _load_board(name: str) -> tuple[Device, Document]:
    document = tomllib.loads(bundled_text(name))
    board = board_reader.read(document, board_reader.Finder(find_board, find_core), name)
    return _as_bundled(board), document


@cache
def _load(name: str) -> Device:
    """No user typed its figures: each category gives those of the class of its name."""
    read = device_reader.read(tomllib.loads(bundled_text(name)), find, name)
    typed = {each.name: each.typed for each in (read.undefined, *read.categories) if each.typed}
    return _as_bundled(edits.plain_categories(replace(read, class_costs=typed or read.class_costs)))


def _as_bundled(device: Device) -> Device:
    if held_out := validation.by_name().get(device.given_name):
        device = replace(device, given_validation=str(held_out))
    return replace(device, original=device)
