"""The cache that GDB and other clients share, as debuginfod-client.c of elfutils lays it out."""

import os
import re
import time
from contextlib import suppress
from typing import BinaryIO, NamedTuple

_BUILD_ID = re.compile(r"([0-9a-f]{2}){1,64}")
_MISS_SECONDS = 600
_LONGEST_ESCAPED = 117


class Wish(NamedTuple):
    """A build's debug file, or one of its sources."""

    build_id: str
    #: As the compiler saw it.
    source: str | None = None

    @property
    def is_sound(self) -> bool:
        """A run may come from anyone, and these become a path and a URL."""
        source = "/" if self.source is None else self.source
        return bool(_BUILD_ID.fullmatch(self.build_id)) and source[:1] == "/" and "\0" not in source


def servers() -> list[str]:
    """Policies for signatures, such as `ima:enforcing`, may stand between them."""
    words = os.environ.get("DEBUGINFOD_URLS", "").split()
    urls = (word.rstrip("/") for word in words if not word.startswith("ima:"))
    return [*dict.fromkeys(url if ":/" in url else f"http://{url}" for url in urls)]


def folder() -> str:
    if chosen := os.environ.get("DEBUGINFOD_CACHE_PATH"):
        return chosen
    home = os.environ.get("HOME", "/")
    if os.path.exists(older := os.path.join(home, ".debuginfod_client_cache")):
        return older
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.join(home, ".cache")
    return os.path.join(caches, "debuginfod_client")


def is_in_use() -> bool:
    return bool(servers()) or os.path.isdir(folder())


def cached(wish: Wish) -> list[str]:
    """The files that may be the one. An empty one only says that no server had it."""
    return [path for path in _places(wish) if os.path.isfile(path) and os.path.getsize(path)]


def was_missed(wish: Wish) -> bool:
    """So recently that it is no use asking again."""
    seconds = _MISS_SECONDS
    with suppress(OSError, ValueError), open(os.path.join(folder(), "cache_miss_s")) as control:
        seconds = int(control.read(20))
    with suppress(OSError):
        status = os.stat(_places(wish)[0])
        return not status.st_size and 0 <= time.time() - status.st_mtime < seconds
    return False


def store(wish: Wish, file: BinaryIO) -> None:
    """No client ever sees a part of it."""
    import shutil
    import tempfile

    path = _places(wish)[0]
    os.makedirs(folder(), 0o700, exist_ok=True)
    os.makedirs(parent := os.path.dirname(path), 0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as drafts:
        with open(draft := os.path.join(drafts, "draft"), "wb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy)
        # Older clients take an empty file for a miss only if nobody may read it.
        os.chmod(draft, 0o400 if file.tell() else 0)
        os.replace(draft, path)


def _places(wish: Wish) -> list[str]:
    if not wish.is_sound:
        return []
    names = ["debuginfo", "executable"] if wish.source is None else _source_names(wish.source)
    return [os.path.join(folder(), wish.build_id, name) for name in names]


def _source_names(source: str) -> list[str]:
    """As today's elfutils has it, and as earlier ones do."""
    path, hashed = os.fsencode(source), 5381
    for byte in path:
        hashed = hashed * 33 + byte & 0xFFFFFFFF
    escaped = re.sub(rb"[^\w.-]", b"#", path)[-_LONGEST_ESCAPED:].decode()
    older = source.replace("#", "#_").replace("/", "##")
    return [f"source-{hashed:08x}-{escaped}", f"source{older}"]
