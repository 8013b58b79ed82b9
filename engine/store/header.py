"""What a file is, by its first bytes. Imports no DuckDB, which a recorder loads late."""

import stat
from pathlib import Path

from blockwatt.base.errors import BlockwattError

HOW_TO_MAKE = "`blockwatt record` makes one"
_OTHER_FILES = {
    b"SQLite format 3": "an SQLite database",
    b"\x7fELF": "a program",
    b"\x1f\x8b": "a gzip archive",
}


def is_database(path: Path) -> bool:
    try:
        _check_magic(path, str(path))
    except BlockwattError:
        return False
    return True


def check_header(path: Path, name: str) -> None:
    """DuckDB would take many other files for something, and fetch an extension to read them."""
    _check_magic(path, name)
    log = Path(f"{path}.wal")
    if log.is_symlink() or (log.exists() and not log.is_file()):
        raise BlockwattError(f"{name}.wal is not a plain file, so it is not the run's log; move it")


def _check_magic(path: Path, name: str) -> None:
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            what = "a folder" if stat.S_ISDIR(mode) else "a pipe or device"
            raise BlockwattError(f"{name} is {what}, not a run; name a run's .duckdb file")
        with path.open("rb") as file:
            header = file.read(16)
    except OSError as error:
        raise BlockwattError(f"cannot read {name}: {error.strerror}") from None
    if header[8:12] != b"DUCK":
        kinds = [f"{kind}, " for magic, kind in _OTHER_FILES.items() if header.startswith(magic)]
        what = "".join(kinds) if header else "empty, "
        raise BlockwattError(f"{name} is {what}not a Blockwatt run; {HOW_TO_MAKE}")
