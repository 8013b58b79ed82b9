"""Opening and hashing files that a guest or a run names."""

import hashlib
import io
import os
import stat
from collections.abc import Iterator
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


def digest(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def file_sha256(path: str) -> str | None:
    try:
        with open_regular(path) as file:
            return digest(file)
    except OSError:
        return None
