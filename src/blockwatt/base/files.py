"""Reading and writing the small files that users keep."""

import os
import stat
import uuid
from contextlib import suppress
from pathlib import Path

from blockwatt.base.errors import BlockwattError

MAX_FILE_BYTES = 1 << 20


def shown(path: str | os.PathLike[str]) -> str:
    """A path or key for a message of one line."""
    text = os.fspath(path)
    return text if text.isprintable() and text else repr(text)


def is_same(one: str | os.PathLike[str], other: str | os.PathLike[str] | int) -> bool:
    """Whether both lead to one existing file, by any link or descriptor."""
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            # A pipe has no size to ask for.
            data = None if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise BlockwattError(f"cannot read {shown(path)}: {_reason(error)}") from None
    if data is None or len(data) > limit:
        raise BlockwattError(
            f"{shown(path)} is larger than the limit of {limit >> 20} MiB; is it the right file?"
        )
    return data


def write_text(path: str | os.PathLike[str], text: str, new_mode: int = 0o666) -> None:
    """Write a file that `read_bytes` will accept."""
    data = text.encode()
    if len(data) > MAX_FILE_BYTES:
        raise BlockwattError(f"cannot write {shown(path)}: it would pass the limit of 1 MiB")
    write_bytes(path, data, new_mode)


def write_bytes(path: str | os.PathLike[str], data: bytes, new_mode: int = 0o666) -> None:
    """Replace a file all at once, through any symbolic link, and keep its permissions.

    A new file gets `new_mode`, less the umask.
    """
    try:
        _replace(Path(os.path.realpath(os.path.expanduser(path))), data, new_mode)
    except (OSError, ValueError) as error:
        raise BlockwattError(f"cannot write {shown(path)}: {_reason(error)}") from None


def _replace(target: Path, data: bytes, new_mode: int) -> None:
    if target.exists() and not target.is_file():
        raise ValueError("it is not a regular file")
    partial = target.with_name(f".blockwatt-{uuid.uuid4().hex}")
    try:
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
        # Never more open than the file that it replaces, not even while it is written.
        creation = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(partial, creation, new_mode if mode is None else 0o600), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            partial.chmod(mode)
        partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


def _reason(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error)
