"""Opening and hashing files that a guest or a run names."""

import errno
import hashlib
import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast


@contextmanager
def open_regular(path: str) -> Iterator[BinaryIO]:
    """Never a device or a pipe, whose mere opening may act or wait."""
    if "\0" in path or not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(0, "not a regular file")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(0, "not a regular file")
        yield file


class _Made(io.RawIOBase):
    def __init__(self, size: int, read_at: Callable[[int, int], bytes]) -> None:
        self._size, self._read_at, self._position = size, read_at, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = (0, self._position, self._size)[whence] + offset
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        left = self._size - self._position
        data = (
            self._read_at(self._position, left if size < 0 else min(size, left))
            if left > 0
            else b""
        )
        self._position += len(data)
        return data


def made_of(size: int, read_at: Callable[[int, int], bytes]) -> BinaryIO:
    """A file to read, given what gives the bytes at an offset."""
    return cast(BinaryIO, _Made(size, read_at))


def part_of(fd: int, offset: int = 0, size: int | None = None) -> BinaryIO:
    """Reading it leaves the descriptor's position alone, which a guest may share."""
    size = max(os.fstat(fd).st_size - offset, 0) if size is None else size
    return made_of(size, lambda at, count: os.pread(fd, count, offset + at))


def digest(file: BinaryIO) -> str:
    file.seek(0)
    hashed = hashlib.sha256()
    while chunk := file.read(1 << 18):
        hashed.update(chunk)
    return hashed.hexdigest()


def file_sha256(path: str) -> str | None:
    try:
        with open_regular(path) as file:
            return digest(file)
    except OSError:
        return None
