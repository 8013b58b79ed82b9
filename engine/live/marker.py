"""RUN.live: the locked file beside a live run that says who records it, and where.

The lock, which ends with its process, is what makes a run live. The socket is elsewhere, since
the run's folder may be on NFS.
"""

import contextlib
import errno
import fcntl
import json
import os
import re
import socket
import time
from pathlib import Path
from typing import NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live import registry
from blockwatt.engine.live.lock import lock_file
from blockwatt.engine.live.suspension import require_awake

_POLL_SECONDS = 0.01
#: How long a recorder may take to save its run once it has stopped listening.
_CLOSING_SECONDS = 120
#: A viewer holds the lock for an instant when it looks whether the run is live.
_LOCK_SECONDS = 0.1
#: What follows a run's name in those of the files that its recorder keeps beside it.
_BESIDE = re.compile(r"\.(live|wal(\.\w+)?|(new|guest)(-\d+)?)$")


class Holder(NamedTuple):
    host: str
    pid: int
    socket: str
    emulator_pid: int = 0
    #: What follows the run's name in that of the file being written, while an older one has it.
    draft_suffix: str = ""


class TakenError(BlockwattError):
    """Another recorder is writing that run."""


def marker_path(run: Path) -> Path:
    return run.with_name(f"{run.name}.live")


def live_run_with(path: str | os.PathLike[str]) -> str | None:
    """The live run that has this file as its own, if there is one."""
    name = os.path.realpath(path)
    while _read_if_locked(Path(f"{name}.live")) is None:
        name, shortened = _BESIDE.subn("", name)
        if not shortened:
            return None
    return name


class Claim:
    """The sole right to write a run, and the socket on which its viewers call."""

    def __init__(
        self, run: Path, command: str = "", emulator_pid: int = 0, draft_suffix: str = ""
    ) -> None:
        self._path = marker_path(run)
        with contextlib.ExitStack() as undo:
            descriptor = _lock(run)
            undo.callback(os.close, descriptor)
            _clear_stale(self._path, descriptor)
            undo.callback(self._path.unlink, missing_ok=True)
            self.folder = registry.Folder(run, command, emulator_pid)
            undo.callback(self.folder.remove)
            address = self.folder.address
            self.listener = undo.enter_context(socket.socket(socket.AF_UNIX))
            self.listener.bind(address)
            os.chmod(address, 0o600)
            self.listener.listen(64)
            holder = Holder(socket.gethostname(), os.getpid(), address, emulator_pid, draft_suffix)
            os.pwrite(descriptor, json.dumps(holder._asdict()).encode(), 0)
            self._undo = undo.pop_all()

    def release(self) -> None:
        self._undo.close()


def find_recorder(run: Path) -> Holder | None:
    """None if the run has none, or once that has saved it."""
    deadline = time.monotonic() + _CLOSING_SECONDS
    while (text := _read_if_locked(marker_path(run))) is not None:
        holder = _parse(text)
        if holder and holder.host != socket.gethostname():
            raise BlockwattError(
                f"{run} is being recorded on {holder.host}; read it there, or when it has ended"
            )
        if holder and _answers(run, holder):
            return holder
        if time.monotonic() > deadline:
            raise BlockwattError(f"{run} is being recorded, but its recorder does not answer")
        time.sleep(_POLL_SECONDS)
    return None


def _answers(run: Path, holder: Holder) -> bool:
    try:
        # Whoever wrote the marker chose this path, so only a recorder of this user is believed.
        if os.stat(holder.socket).st_uid != os.getuid() and os.getuid() != 0:
            raise PermissionError
        require_awake(run, holder.pid)
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(holder.socket)
    except PermissionError:
        raise BlockwattError(
            f"{run} is being recorded by another user; read it when it has ended"
        ) from None
    except OSError:
        return False
    return True


def _read_if_locked(path: Path) -> bytes | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno == errno.EWOULDBLOCK:
            return os.pread(descriptor, 4096, 0)
    finally:
        os.close(descriptor)
    return None


def _parse(text: bytes) -> Holder | None:
    try:
        fields = json.loads(text)
        holder = Holder(
            str(fields["host"]),
            int(fields["pid"]),
            str(fields["socket"]),
            int(fields.get("emulator_pid", 0)),
            str(fields.get("draft_suffix", "")),
        )
    except (ValueError, TypeError, KeyError):
        return None
    folder, name = os.path.split(holder.socket)
    ours = name == registry.SOCKET_NAME and os.path.basename(folder).startswith(
        registry.FOLDER_PREFIX
    )
    return holder if ours else None


def _lock(run: Path) -> int:
    path = marker_path(run)
    try:
        return lock_file(path, 0o666, _LOCK_SECONDS)
    except BlockingIOError:
        holder = _parse(_read_if_locked(path) or b"")
    by = f" by process {holder.pid} on {holder.host}" if holder else ""
    raise TakenError(f"{run} is being recorded{by}; stop that run, or choose another name with -o")


def _clear_stale(path: Path, descriptor: int) -> None:
    """Tidy up after a recorder that was killed."""
    text = os.pread(descriptor, 4096, 0)
    holder = _parse(text)
    if text and holder is None:
        raise TakenError(f"{path} is in the way; move it, or choose another name with -o")
    if holder and holder.host == socket.gethostname():
        folder = Path(holder.socket).parent
        # It is held where the marker was copied along with a run that is still live.
        with contextlib.suppress(OSError):
            if not registry.is_held(folder):
                registry.remove_folder(folder)
    os.ftruncate(descriptor, 0)
