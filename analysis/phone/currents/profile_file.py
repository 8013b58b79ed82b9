"""The keys and numbers of a power_profile.xml: as text, compiled, or inside an APK."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.etree.ElementTree import Element

from blockwatt.analysis.phone.currents import binary_xml
from blockwatt.base import files, xml
from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.quantities import Quantity
from blockwatt.base.text import listed

MAX_APK_BYTES = 512 << 20
_MEMBER = "res/xml/power_profile.xml"
#: How much of an APK is unpacked in search of a profile that was renamed.
_SEARCHED_BYTES = 32 << 20
_FIGURE = Quantity("1.5", 0, 1e12)
#: Not that of 2,500, which may as well stand for thousands.
_DECIMAL_COMMA = re.compile(r"^(?![1-9]\d{0,2},\d{3}$)([^,]*),")


class Entries(NamedTuple):
    #: By key, in lower case. An item is an array of one.
    values: dict[str, tuple[float, ...]]
    notes: list[str]


def read_entries(path: str | os.PathLike[str]) -> Entries:
    origin = files.shown(path)
    return parse_entries(_unpacked(path) if _is_zip(path) else files.read_bytes(path), origin)


def parse_entries(data: bytes, origin: str) -> Entries:
    root = _root(data, origin)
    if xml.tag(root) != "device":
        raise BlockwattError(
            f"{origin} is not a power profile: its root is <{xml.tag(root)[:40]}>, not <device>"
        )
    values: dict[str, tuple[float, ...]] = {}
    unreadable, repeated = [], []
    for key, texts in _texts(root):
        numbers = [_number(text) for text in texts]
        if None in numbers:
            unreadable.append(f"{key} ({texts[numbers.index(None)].strip()[:20]!r})")
            continue
        found = tuple(number for number in numbers if number is not None)
        if values.get(key, found) != found:
            repeated.append(key)
        values[key] = found
    notes = []
    if unreadable:
        notes.append(f"Left out of the profile, for want of a plain number: {listed(unreadable)}.")
    if repeated:
        notes.append(f"The profile gives {listed(repeated)} twice; the last counts, as on Android.")
    return Entries(values, notes)


def _root(data: bytes, origin: str) -> Element:
    if not data.startswith(binary_xml.MAGIC):
        return xml.parse(data, origin, "a power profile", strict=False)
    with about(f"{origin} is not a power profile in XML"):
        return binary_xml.parse(data)


def _texts(root: Element) -> Iterator[tuple[str, list[str]]]:
    for element in root:
        names = (value for key, value in element.items() if key.lower() == "name")
        key = next(names, "").strip().lower()
        if xml.tag(element) == "item" and key:
            yield key, [element.text or ""]
        elif xml.tag(element) == "array" and key:
            yield key, [value.text or "" for value in element if xml.tag(value) == "value"]
        elif xml.tag(element) == "modem":
            yield from _modem(element)


def _modem(modem: Element) -> Iterator[tuple[str, list[str]]]:
    """Under keys of our own. Of several radio technologies, the first stands for all."""
    active = next((child for child in modem if xml.tag(child) == "active"), modem[:0])
    for name in ("sleep", "idle", "receive", "transmit"):
        if texts := [child.text or "" for child in (*modem, *active) if xml.tag(child) == name]:
            yield f"modem.{name}", texts


def _number(text: str) -> float | None:
    with suppress(BlockwattError):
        return _FIGURE.read(_DECIMAL_COMMA.sub(r"\1.", text.strip()))
    return None


def _is_zip(path: str | os.PathLike[str]) -> bool:
    # Only a regular file: looking into a pipe would use up its first bytes.
    with suppress(OSError, ValueError):
        if os.path.isfile(name := os.path.expanduser(path)):
            with open(name, "rb") as file:
                return file.read(4) == b"PK\x03\x04"
    return False


def _unpacked(path: str | os.PathLike[str]) -> bytes:
    origin, name = files.shown(path), os.path.expanduser(path)
    if os.path.getsize(name) > MAX_APK_BYTES:
        raise BlockwattError(f"{origin} is larger than the limit of 512 MiB for an APK")
    try:
        with zipfile.ZipFile(name) as apk:
            data = _member(apk, _MEMBER) if _MEMBER in apk.namelist() else _renamed(apk)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise BlockwattError(f"cannot unpack {origin}: {error}") from None
    if data is None:
        raise BlockwattError(
            f"{origin} holds no {_MEMBER}; give the phone's framework-res.apk, or its overlay"
        )
    return data


def _member(apk: zipfile.ZipFile, name: str) -> bytes:
    with apk.open(name) as member:
        data = member.read(files.MAX_FILE_BYTES + 1)
    if len(data) > files.MAX_FILE_BYTES:
        raise ValueError(f"{name!r} is larger than the limit of 1 MiB")
    return data


def _renamed(apk: zipfile.ZipFile) -> bytes | None:
    """`aapt2 optimize` shortens the names of resources."""
    marks = ["battery.capacity".encode(encoding) for encoding in ("utf-8", "utf-16-le")]
    left = _SEARCHED_BYTES
    for member in apk.infolist():
        if member.filename.endswith(".xml") and member.file_size <= min(left, files.MAX_FILE_BYTES):
            left -= member.file_size
            data = _member(apk, member.filename)
            # Android ships power_profile_test.xml beside the real one.
            if any(mark in data for mark in marks) and "_test" not in member.filename:
                return data
    return None
