"""Gets one file from one server, which may be slow or wrong."""

import os
import time
from base64 import b64encode
from dataclasses import dataclass, field
from http.client import HTTPException, InvalidURL
from pathlib import Path
from ssl import SSLError
from typing import BinaryIO
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote_to_bytes, urlsplit
from urllib.request import Request, urlopen

from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import decode
from blockwatt.engine.symbols.debuginfod.cache import Wish
from blockwatt.engine.symbols.elf import DAMAGE, SHT_NOBITS, ElfFile, is_elf

#: A server must send this much within its timeout, again and again.
_PROGRESS_BYTES = 100 << 10
_LARGEST_SOURCE_BYTES = 64 << 20
_FOREVER_SECONDS = 10.0**6


class Refused(Exception):
    """The rest of a sentence about the server."""


class Unreachable(Refused):
    """It is not worth asking for anything else."""


def _setting(name: str, default: float, unlimited: float) -> float:
    """0 or less is no limit."""
    try:
        value = int(os.environ[f"DEBUGINFOD_{name}"])
    except (KeyError, ValueError):
        return default
    return min(value, unlimited) if value > 0 else unlimited


@dataclass(frozen=True)
class Limits:
    """Those of elfutils, but someone waits for a profile, so all have a bound by default."""

    timeout_seconds: float = field(
        default_factory=lambda: _setting("TIMEOUT", 10, _FOREVER_SECONDS)
    )
    most_seconds: float = field(default_factory=lambda: _setting("MAXTIME", 60, _FOREVER_SECONDS))
    most_bytes: float = field(default_factory=lambda: _setting("MAXSIZE", 2**31, 2**63))


def transfer(server: str, wish: Wish, into: BinaryIO, limits: Limits) -> bool:
    """False if the server has no such file."""
    what = "debuginfo" if wish.source is None else f"source{quote(os.fsencode(wish.source))}"
    try:
        _receive(_request(f"{server}/buildid/{wish.build_id}/{what}"), wish, into, limits)
    except HTTPError as error:
        if error.code == 404:
            return False
        raise Refused(f"answered with status {error.code}") from None
    except URLError as error:
        if isinstance(error.reason, FileNotFoundError):
            return False
        cause = getattr(error.reason, "strerror", None) or error.reason
        raise Unreachable(f"cannot be reached ({cause})") from None
    except TimeoutError:
        raise Unreachable(f"sent too little within {limits.timeout_seconds:g} s") from None
    except (ValueError, InvalidURL, BlockwattError):
        raise Unreachable("cannot be asked with that URL and DEBUGINFOD_HEADERS_FILE") from None
    except (HTTPException, ConnectionError, SSLError):
        raise Refused("broke its answer off") from None
    if wish.source is None:
        _check(into, wish.build_id)
    return True


def _receive(request: Request, wish: Wish, into: BinaryIO, limits: Limits) -> None:
    most_bytes = limits.most_bytes
    if wish.source is not None:
        most_bytes = min(most_bytes, _LARGEST_SOURCE_BYTES)
    began = time.monotonic()
    with urlopen(request, timeout=min(limits.timeout_seconds, limits.most_seconds)) as answer:
        promised = int(text) if (text := answer.headers.get("Content-Length", "")).isdigit() else 0
        marked, marked_bytes = time.monotonic(), 0
        while data := answer.read1(1 << 20):
            is_first = not into.tell()
            into.write(data)
            now = time.monotonic()
            if max(promised, into.tell()) > most_bytes:
                raise Refused(f"has a file of over {most_bytes:,.0f} bytes (DEBUGINFOD_MAXSIZE)")
            if is_first and wish.source is None and not b"\x7fELF".startswith(data[:4]):
                raise Refused("sent something other than an ELF file")
            if now - began > limits.most_seconds:
                raise Unreachable(f"took over {limits.most_seconds:g} s (DEBUGINFOD_MAXTIME)")
            if into.tell() - marked_bytes >= _PROGRESS_BYTES:
                marked, marked_bytes = now, into.tell()
            elif now - marked > limits.timeout_seconds:
                raise TimeoutError
    if into.tell() < promised:
        raise Refused("broke its answer off")


def _check(file: BinaryIO, build_id: str) -> None:
    try:
        if not is_elf(file):
            raise Refused("sent something other than an ELF file")
        elf = ElfFile(file)
        if any(s.offset + s.size > elf.size for s in elf.sections if s.kind != SHT_NOBITS):
            raise ValueError
        if elf.build_id != build_id:
            raise Refused("sent a file of another build")
    except DAMAGE:
        raise Refused("sent a damaged file") from None


def _request(url: str) -> Request:
    """What may be secret does not follow a redirection."""
    parts = urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    request = Request(parts._replace(netloc=host).geturl())
    if user:
        basic = b64encode(unquote_to_bytes(user)).decode()
        request.add_unredirected_header("Authorization", f"Basic {basic}")
    if os.path.isfile(path := os.environ.get("DEBUGINFOD_HEADERS_FILE", "")):
        for line in decode(Path(path).read_bytes(), path).splitlines():
            name, _, value = (part.strip() for part in line.partition(":"))
            if name and value:
                request.add_unredirected_header(name, value)
    return request
