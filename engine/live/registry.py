"""The private folder of each live run, by which a user's runs are found from anywhere.

It holds the run's socket and a few words on its progress, and is locked while its recorder lives.
Listing reads those alone, so a recorder that hangs cannot hold it up.
"""

import contextlib
import fcntl
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live.suspension import is_suspended
from blockwatt.engine.store.types import RunStatus

FOLDER_PREFIX = "blockwatt-"
SOCKET_NAME = "run.sock"
PLACE_VARIABLE = "BLOCKWATT_RUNTIME_DIR"
_CARD_NAME = "run.json"
_SPILL_NAME = "spill"
_LONGEST_ADDRESS_BYTES = 107


class LiveRun(NamedTuple):
    run: str
    #: The recorder's, on the host.
    recorder_pid: int
    command: str
    #: Also "starting", "saving", and "stopped" while it is suspended.
    state: str = "starting"
    tracing: bool = False
    instructions: int = 0
    instructions_per_second: float = 0.0
    wall_seconds: float = 0.0


class Folder:
    def __init__(self, run: Path, command: str, emulator_pid: int) -> None:
        self._emulator_pid = emulator_pid
        self._card = LiveRun(str(run), os.getpid(), command)
        place = _place()
        try:
            self._path = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX, dir=place))
        except OSError as error:
            raise _unusable(place, str(error.strerror)) from None
        self.address = str(self._path / SOCKET_NAME)
        #: For what DuckDB cannot keep in memory.
        self.spill = str(self._path / _SPILL_NAME)
        # The lock also keeps systemd's cleaner of old files away.
        self._lock = os.open(self._path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        if len(os.fsencode(self.address)) > _LONGEST_ADDRESS_BYTES:
            self.remove()
            raise _unusable(place, "its path is too long")
        self._write()

    def publish(self, status: RunStatus) -> None:
        self._card = self._card._replace(
            state=status.state if status.live else "saving",
            tracing=status.tracing,
            instructions=status.instructions,
            instructions_per_second=status.instructions_per_second,
            wall_seconds=status.wall_seconds,
        )
        self._write()

    def remove(self) -> None:
        remove_folder(self._path)
        os.close(self._lock)

    def _write(self) -> None:
        card = self._card._asdict() | {"emulator_pid": self._emulator_pid}
        draft = self._path / f"{_CARD_NAME}.new"
        with contextlib.suppress(OSError):
            draft.write_text(json.dumps(card))
            draft.replace(self._path / _CARD_NAME)


def live_runs() -> list[LiveRun]:
    """This user's, on this host, oldest first. Folders that killed recorders left are removed."""
    found = []
    for folder in Path(_place()).glob(f"{FOLDER_PREFIX}*"):
        with contextlib.suppress(OSError, ValueError, TypeError):
            if folder.lstat().st_uid == os.getuid():
                card = json.loads((folder / _CARD_NAME).read_bytes())
                if is_held(folder):
                    found.append(_as_it_is(card))
                else:
                    remove_folder(folder)
    return sorted(found, key=lambda run: (-run.wall_seconds, run.run))


def _as_it_is(card: dict[str, Any]) -> LiveRun:
    run = LiveRun(*(card[field] for field in LiveRun._fields))
    if is_suspended(run.recorder_pid) or is_suspended(card.get("emulator_pid", 0)):
        return run._replace(state="stopped", instructions_per_second=0.0)
    return run


def is_held(folder: Path) -> bool:
    """Whether its recorder lives."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder / _SPILL_NAME, ignore_errors=True)
    for name in (SOCKET_NAME, _CARD_NAME, f"{_CARD_NAME}.new"):
        with contextlib.suppress(OSError):
            (folder / name).unlink()
    with contextlib.suppress(OSError):
        folder.rmdir()


def _place() -> str:
    # Not TMPDIR, which may be on NFS or differ between logins, and not XDG_RUNTIME_DIR, which
    # goes at logout.
    usual = "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()
    return os.path.abspath(os.environ.get(PLACE_VARIABLE) or usual)


def _unusable(place: str, why: str) -> BlockwattError:
    return BlockwattError(
        f"cannot make the run's socket in {place}: {why}; name a local folder in {PLACE_VARIABLE}"
    )
